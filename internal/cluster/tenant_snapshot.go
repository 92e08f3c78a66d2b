package cluster

import (
	"context"
	"errors"
	"maps"
	"strings"
	"sync"

	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"terraform-provider-tenant/internal/kube"
	"terraform-provider-tenant/internal/mesh"
	"terraform-provider-tenant/internal/routing"
)

// The data sources know a tenant only by its namespace, and report a failed read as a finding.

const allEndpointSlices = "EndpointSlice/*"

var endpointSliceResource = discoveryv1.SchemeGroupVersion.WithResource("endpointslices")

// ListNamespaceObjects returns a namespace's objects of [routing.Kinds], owned or not, except the
// temporary ones of an edge check. The objects are incomplete if there are errors.
func (r *Reader) ListNamespaceObjects(ctx context.Context, namespace string) (routing.Objects, []mesh.ReadError) {
	objects := routing.Objects{}
	var mu sync.Mutex
	readErrors := r.forEachRoutingObject(ctx, namespace, metav1.ListOptions{}, func(object *unstructured.Unstructured) {
		mu.Lock()
		defer mu.Unlock()
		objects[routing.GetRef(object)] = object
	})
	maps.DeleteFunc(objects, func(ref routing.Ref, _ *unstructured.Unstructured) bool { return routing.IsTemporary(namespace, ref) })
	return objects, readErrors
}

// forEachRoutingObject lists the kinds concurrently, so visit must be safe for concurrent use.
func (r *Reader) forEachRoutingObject(ctx context.Context, namespace string, options metav1.ListOptions, visit func(*unstructured.Unstructured)) []mesh.ReadError {
	errs := make([]error, len(routing.Kinds))
	var group sync.WaitGroup
	for index, kind := range routing.Kinds {
		group.Go(func() {
			err := r.client.ForEach(ctx, kind.GetResource(), namespace, options, func(object *unstructured.Unstructured) bool {
				visit(object)
				return true
			})
			errs[index] = newListError(string(kind)+"/*", err)
		})
	}
	group.Wait()
	return toReadErrors(errs...)
}

// newListError returns nil if the list succeeded, or if the cluster lacks the API and so has no such object.
func newListError(object string, err error) error {
	if errors.Is(err, kube.ErrNotServed) {
		return nil
	}
	return newReadError(object, err)
}

// ReadStatusSnapshot adds all that the status needs to a namespace's objects. It reads the pods
// even if no service is redirected, because a proxy may still have a stale route.
func (r *Reader) ReadStatusSnapshot(ctx context.Context, namespace string, objects routing.Objects) mesh.Snapshot {
	tenant := mesh.ParseTenant(namespace, objects)
	var endpointSlices []*unstructured.Unstructured
	var waypointObjects *mesh.WaypointObjects
	var endpointsErr, gatewaysErr, policiesErr error
	var group sync.WaitGroup
	group.Go(func() {
		endpointSlices, endpointsErr = r.listOptional(ctx, endpointSliceResource, namespace, metav1.ListOptions{})
	})
	if len(tenant.Routes) > 0 && len(tenant.Waypoints) > 0 {
		waypointObjects = &mesh.WaypointObjects{}
		group.Go(func() {
			waypointObjects.Gateways, gatewaysErr = r.listOptional(ctx, mesh.Gateways, namespace, metav1.ListOptions{})
		})
		group.Go(func() {
			waypointObjects.Policies, policiesErr = r.listOptional(ctx, routing.KindAuthorizationPolicy.GetResource(), namespace, metav1.ListOptions{})
		})
	}
	pods, podsErr := r.ListRunningPods(ctx, namespace)
	snapshot := mesh.Snapshot{Namespace: namespace, Objects: objects, Pods: pods}
	if len(tenant.Routes) > 0 {
		snapshot = r.ReadMesh(ctx, namespace, objects, pods)
	}
	group.Wait()

	endpoints := readyEndpointIDs{}
	for _, slice := range endpointSlices {
		endpoints.addSlice(slice)
	}
	snapshot.ReadyEndpoints, snapshot.WaypointObjects = endpoints.countByService(), waypointObjects
	snapshot.ReadErrors = append(snapshot.ReadErrors, toReadErrors(
		newReadError(mesh.AllPods, podsErr), newReadError(allEndpointSlices, endpointsErr),
		newReadError(mesh.AllGateways, gatewaysErr), newReadError(mesh.AllPolicies, policiesErr),
	)...)
	return snapshot
}

// readyEndpointIDs holds a set for each Service, because a pod of a dual-stack Service is in two EndpointSlices.
type readyEndpointIDs map[string]sets.Set[string]

func (e readyEndpointIDs) addSlice(object *unstructured.Unstructured) {
	if object.Object["endpoints"] == nil {
		return
	}
	object.SetManagedFields(nil)
	slice := convert[discoveryv1.EndpointSlice](object)
	service := slice.Labels[discoveryv1.LabelServiceName]
	for _, endpoint := range slice.Endpoints {
		id := strings.Join(endpoint.Addresses, ",")
		if endpoint.TargetRef != nil {
			id = endpoint.TargetRef.Name
		}
		if ready := endpoint.Conditions.Ready; ready == nil || *ready {
			if e[service] == nil {
				e[service] = sets.New[string]()
			}
			e[service].Insert(id)
		}
	}
}

func (e readyEndpointIDs) countByService() map[string]int64 {
	counts := map[string]int64{}
	for service, ids := range e {
		counts[service] = int64(ids.Len())
	}
	return counts
}
