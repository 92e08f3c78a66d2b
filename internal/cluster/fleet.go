package cluster

import (
	"context"
	"maps"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"terraform-provider-tenant/internal/kube"
	"terraform-provider-tenant/internal/mesh"
	"terraform-provider-tenant/internal/routing"
)

// fleetPageSize bounds the memory of the concurrent lists. A decoded page includes managedFields,
// and takes about ten times the size of its JSON.
const fleetPageSize = 200

// Fleet holds the cluster-wide lists, grouped by tenant. It is safe for concurrent use.
type Fleet struct {
	// ReadErrors has an entry for each list that failed.
	ReadErrors []mesh.ReadError

	reader    *Reader
	injectors []mesh.Injector
	tenants   map[string]*fleetTenant
}

// fleetTenant has one field for each list, so the concurrent lists of [Reader.ListFleet] need no lock.
type fleetTenant struct {
	isManaged, hasWaypoint bool
	labels                 map[string]string
	endpoints              readyEndpointIDs

	objects, pods, sidecars, httpRoutes, grpcRoutes, gateways, policies []encodedObject
}

// ListFleet lists every namespace that has an object of this provider. The number of lists does not
// depend on the number of tenants.
func (r *Reader) ListFleet(ctx context.Context) *Fleet {
	fleet := &Fleet{reader: r, tenants: map[string]*fleetTenant{}}
	var mu sync.Mutex
	fleet.ReadErrors = r.forEachRoutingObject(ctx, metav1.NamespaceAll, metav1.ListOptions{Limit: fleetPageSize}, func(object *unstructured.Unstructured) {
		if routing.IsTemporary(object.GetNamespace(), routing.GetRef(object)) {
			return
		}
		encoded := encodeStatusObject(object)
		mu.Lock()
		defer mu.Unlock()
		tenant := fleet.tenants[object.GetNamespace()]
		if tenant == nil {
			tenant = &fleetTenant{endpoints: readyEndpointIDs{}}
			fleet.tenants[object.GetNamespace()] = tenant
		}
		tenant.objects = append(tenant.objects, encoded)
		tenant.isManaged = tenant.isManaged || routing.IsManaged(object)
		tenant.hasWaypoint = tenant.hasWaypoint || routing.GetWaypoint(object) != nil
	})
	maps.DeleteFunc(fleet.tenants, func(_ string, tenant *fleetTenant) bool { return !tenant.isManaged })
	if len(fleet.ReadErrors) == 0 && len(fleet.tenants) > 0 {
		fleet.listMeshObjects(ctx)
	}
	return fleet
}

// fleetList is one cluster-wide list, with the function that stores a tenant's object.
type fleetList struct {
	resource schema.GroupVersionResource
	name     string
	store    func(*fleetTenant, *unstructured.Unstructured)
}

func (f *Fleet) listMeshObjects(ctx context.Context) {
	type object = *unstructured.Unstructured
	lists := []fleetList{
		{kube.Pods, mesh.AllPods, func(t *fleetTenant, o object) { t.pods = append(t.pods, encodeStatusPod(o)) }},
		{namespaces, "Namespace/*", func(t *fleetTenant, o object) { t.labels = o.GetLabels() }},
		{endpointSliceResource, allEndpointSlices, func(t *fleetTenant, o object) { t.endpoints.addSlice(o) }},
		{sidecars, mesh.AllSidecars, func(t *fleetTenant, o object) { t.sidecars = append(t.sidecars, encodeStatusObject(o)) }},
		{mesh.HTTPRoutes, "HTTPRoute/*", func(t *fleetTenant, o object) { t.httpRoutes = append(t.httpRoutes, encodeStatusObject(o)) }},
		{mesh.GRPCRoutes, "GRPCRoute/*", func(t *fleetTenant, o object) { t.grpcRoutes = append(t.grpcRoutes, encodeStatusObject(o)) }},
	}
	if slices.ContainsFunc(slices.Collect(maps.Values(f.tenants)), func(tenant *fleetTenant) bool { return tenant.hasWaypoint }) {
		lists = append(lists,
			fleetList{mesh.Gateways, mesh.AllGateways, func(t *fleetTenant, o object) { t.gateways = append(t.gateways, encodeStatusObject(o)) }},
			fleetList{routing.KindAuthorizationPolicy.GetResource(), mesh.AllPolicies, func(t *fleetTenant, o object) { t.policies = append(t.policies, encodeStatusObject(o)) }},
		)
	}
	errs := make([]error, len(lists))
	var group sync.WaitGroup
	for index, list := range lists {
		group.Go(func() { errs[index] = f.runList(ctx, list) })
	}
	injectors, injectorsErr := f.reader.listInjectors(ctx)
	group.Wait()
	f.injectors, f.ReadErrors = injectors, toReadErrors(append(errs, injectorsErr)...)
}

func (f *Fleet) runList(ctx context.Context, list fleetList) error {
	options := metav1.ListOptions{Limit: fleetPageSize}
	if list.resource == kube.Pods {
		options.FieldSelector = unfinishedPods
	}
	return newListError(list.name, f.reader.client.ForEach(ctx, list.resource, metav1.NamespaceAll, options, func(object *unstructured.Unstructured) bool {
		namespace := object.GetNamespace()
		if list.resource == namespaces {
			namespace = object.GetName()
		}
		if tenant := f.tenants[namespace]; tenant != nil {
			list.store(tenant, object)
		}
		return true
	}))
}

// ListTenants returns the tenants' namespaces in order.
func (f *Fleet) ListTenants() []string { return slices.Sorted(maps.Keys(f.tenants)) }

// BuildSnapshot decodes one tenant, as [Reader.ReadStatusSnapshot] would read it. It reads the
// settings of a revision of istiod once for the whole fleet.
func (f *Fleet) BuildSnapshot(ctx context.Context, namespace string) mesh.Snapshot {
	tenant := f.tenants[namespace]
	snapshot := mesh.Snapshot{
		Namespace: namespace, Labels: tenant.labels, Objects: routing.Objects{}, Pods: decodeRunningPods(tenant.pods),
		Sidecars: decodeObjects(tenant.sidecars), GatewayAPIRoutes: decodeObjects(slices.Concat(tenant.httpRoutes, tenant.grpcRoutes)),
		Injectors: f.injectors, ReadyEndpoints: tenant.endpoints.countByService(), ReadErrors: slices.Clone(f.ReadErrors),
	}
	hasRoute := false
	for _, object := range decodeObjects(tenant.objects) {
		ref := routing.GetRef(object)
		snapshot.Objects[ref] = object
		hasRoute = hasRoute || (ref.Kind == routing.KindVirtualService && routing.IsManaged(object))
	}
	if hasRoute && tenant.hasWaypoint {
		snapshot.WaypointObjects = &mesh.WaypointObjects{Gateways: decodeObjects(tenant.gateways), Policies: decodeObjects(tenant.policies)}
	} else {
		snapshot.ReadErrors = slices.DeleteFunc(snapshot.ReadErrors, func(e mesh.ReadError) bool { return e.Object == mesh.AllGateways || e.Object == mesh.AllPolicies })
	}
	if hasRoute {
		f.reader.addControlPlanes(ctx, &snapshot)
	}
	return snapshot
}
