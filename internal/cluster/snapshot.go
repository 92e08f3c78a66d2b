package cluster

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-tenant/internal/kube"
	"terraform-provider-tenant/internal/manifest"
	"terraform-provider-tenant/internal/mesh"
	"terraform-provider-tenant/internal/plan"
	"terraform-provider-tenant/internal/routing"
)

// recentTTL lets consecutive calls share their reads: Terraform plans a resource right after it
// refreshes it, and again right before it applies it.
const recentTTL = time.Second

type recentKey struct{ tenant, part string }

// readRecent returns a tenant's cached value if isUsable accepts it. It caches only a new value
// that was read without an error, so reuse never extends a value's lifetime.
func readRecent[T any](r *Reader, key recentKey, isUsable func(T) bool, read func() (T, error)) (T, error) {
	if cached, ok := r.recent.Get(key); ok && isUsable(cached.(T)) {
		return cached.(T), nil
	}
	value, err := read()
	if err == nil {
		r.recent.Set(key, value, recentTTL)
	}
	return value, err
}

// Invalidate makes the next snapshot of a tenant read the API again.
func (r *Reader) Invalidate(tenant string) {
	for _, part := range []string{"objects", "pods", "mesh"} {
		r.recent.Delete(recentKey{tenant, part})
	}
}

func (r *Reader) readRecentObjects(ctx context.Context, request plan.Request) (objectList, error) {
	isUsable := func(list objectList) bool {
		return list.covers(request) && (!list.isShared || !r.sharingStopped.Load())
	}
	return readRecent(r, recentKey{request.Tenant, "objects"}, isUsable, func() (objectList, error) {
		return r.readObjects(ctx, request)
	})
}

// ListRecentPods is like [Reader.ListRunningPods], and shares its result with the next snapshot.
func (r *Reader) ListRecentPods(ctx context.Context, tenant string) ([]mesh.Pod, error) {
	return readRecent(r, recentKey{tenant, "pods"}, func([]mesh.Pod) bool { return true }, func() ([]mesh.Pod, error) {
		return r.ListRunningPods(ctx, tenant)
	})
}

func (r *Reader) readRecentMesh(ctx context.Context, snapshot mesh.Snapshot) mesh.Snapshot {
	isComplete := func(cached mesh.Snapshot) bool {
		return !slices.ContainsFunc(cached.ReadErrors, func(err mesh.ReadError) bool { return kube.Classify(err) != kube.Forbidden })
	}
	read, _ := readRecent(r, recentKey{snapshot.Namespace, "mesh"}, isComplete, func() (mesh.Snapshot, error) {
		return r.ReadMesh(ctx, snapshot.Namespace, nil, snapshot.Pods), nil
	})
	read.Objects, read.Pods = snapshot.Objects, snapshot.Pods
	return read
}

// ReadRefreshSnapshot reads what a refresh needs: the objects, and the mesh only if another route may conflict.
func (r *Reader) ReadRefreshSnapshot(ctx context.Context, request plan.Request) (plan.Snapshot, error) {
	isRedirected := len(request.GetSpec().ListRedirectedServices()) > 0
	var gatewayAPIRoutes []*unstructured.Unstructured
	var lookup sync.WaitGroup
	if isRedirected {
		lookup.Go(func() { gatewayAPIRoutes, _ = r.listGatewayAPIRoutes(ctx, request.Tenant) })
	}
	list, err := r.readRecentObjects(ctx, request)
	lookup.Wait()

	snapshot := plan.Snapshot{Snapshot: mesh.Snapshot{Namespace: request.Tenant, Objects: list.objects}, IstioMissing: list.istioMissing}
	if err == nil && isRedirected && (len(gatewayAPIRoutes) > 0 || mesh.HasConflictingVirtualService(list.objects, request.GetSpec())) {
		// Without the pods, conflicts are evaluated for the namespace's next pod.
		snapshot.Pods, _ = r.ListRecentPods(kube.WithRetryTimeout(ctx, 0), request.Tenant)
		snapshot.Snapshot = r.readRecentMesh(ctx, snapshot.Snapshot)
	}
	return snapshot, cmp.Or(err, ctx.Err())
}

// ReadSnapshot reads what an apply needs. It omits each read that cannot affect the plan.
func (r *Reader) ReadSnapshot(ctx context.Context, request plan.Request) (plan.Snapshot, error) {
	// Disabling the redirect depends on no read but that of the objects.
	guardCtx := ctx
	if request.IsRedirectDisabled() {
		var cancel context.CancelFunc
		guardCtx, cancel = withOptionalTimeouts(ctx)
		defer cancel()
	}
	toFatalError := func(kind routing.Kind, err error) error {
		if err == nil || request.IsRedirectDisabled() || kube.Classify(err) == kube.Forbidden {
			return nil
		}
		return NewRequestError(request.Tenant, "list", routing.Ref{Kind: kind}, err)
	}

	snapshot := plan.Snapshot{Snapshot: mesh.Snapshot{Namespace: request.Tenant}, PodsListed: true}
	var group errgroup.Group
	group.Go(func() error {
		snapshot.Pods, snapshot.PodsErr = r.ListRecentPods(guardCtx, request.Tenant)
		return toFatalError("Pod", snapshot.PodsErr)
	})
	list, err := r.readRecentObjects(ctx, request)
	if err = cmp.Or(err, group.Wait()); err != nil {
		return snapshot, err
	}
	// An interrupted apply may have left these kinds before it bound a Service, or after it unbound the last.
	hasWaypointPods := slices.ContainsFunc(snapshot.Pods, func(pod mesh.Pod) bool { return pod.GetWaypointName() != "" })
	if !list.hasWaypointKinds && (hasWaypointPods || request.GetSpec().Waypoint != nil) {
		if list, err = r.addWaypointObjects(ctx, request.Tenant, list); err != nil {
			return snapshot, err
		}
	}
	snapshot.Objects, snapshot.IstioMissing = list.objects, list.istioMissing

	spec, core := request.GetSpec(), snapshot.Snapshot
	changesServices := snapshot.MayHavePods() && mayChangeServices(request, list.objects)
	if !list.istioMissing && (spec.IsRedirectEnabled() || hasWaypointPods || (changesServices && request.Desired != nil)) {
		group.Go(func() error {
			snapshot.Snapshot = r.readRecentMesh(ctx, core)
			return nil
		})
	}
	if changesServices {
		group.Go(func() error {
			snapshot.GatewayRoutes, snapshot.GatewayRoutesErr = r.listGatewayRoutes(guardCtx, request.Tenant, list.objects)
			return toFatalError(routing.KindVirtualService, snapshot.GatewayRoutesErr)
		})
	}
	if spec.Waypoint != nil {
		group.Go(func() error {
			snapshot.Waypoint, snapshot.WaypointErr = r.getOptional(ctx, mesh.Gateways, request.Tenant, spec.Waypoint.Name)
			return nil
		})
	}
	if request.Adopt {
		snapshot.ManualEndpointSlices = r.listManualEndpointSlices(ctx, request.Tenant)
	}
	err = group.Wait()
	return snapshot, cmp.Or(err, ctx.Err())
}

// mayChangeServices reports whether an apply may create, change or delete a Service.
func mayChangeServices(request plan.Request, objects routing.Objects) bool {
	for ref, object := range objects {
		if _, isDesired := request.GetSpec().Services[ref.Name]; ref.Kind == routing.KindService && !isDesired && routing.IsManaged(object) {
			return true
		}
	}
	return request.Desired != nil && slices.ContainsFunc(request.Desired.RenderObjects(), func(object routing.Object) bool {
		live := objects[object.Ref]
		return object.Kind == routing.KindService && (live == nil || manifest.AffectsTraffic(live, request.NewChange(object).BuildObject(live)))
	})
}

// listManualEndpointSlices returns none without the permission, which is optional.
func (r *Reader) listManualEndpointSlices(ctx context.Context, tenant string) []*unstructured.Unstructured {
	selector := discoveryv1.LabelManagedBy + " notin (endpointslice-controller.k8s.io, endpointslicemirroring-controller.k8s.io)"
	slices, _ := r.listOptional(ctx, discoveryv1.SchemeGroupVersion.WithResource("endpointslices"), tenant, metav1.ListOptions{LabelSelector: selector})
	return slices
}
