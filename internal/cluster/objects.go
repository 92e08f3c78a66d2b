package cluster

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"terraform-provider-tenant/internal/kube"
	"terraform-provider-tenant/internal/plan"
	"terraform-provider-tenant/internal/routing"
)

const (
	managedSelector = routing.LabelManagedBy + "=" + routing.ManagedBy
	// maxUnfilteredServices is the size from which a namespace's Services are listed by label.
	maxUnfilteredServices = 100
	maxConcurrentReads    = 16
)

// serviceFilter says which Services to list, because a namespace may hold thousands of unrelated
// ones. Istio's kinds are always listed whole, because any route may conflict with the redirect.
type serviceFilter int

const (
	allServices serviceFilter = iota
	managedServices
	// allServicesIfFew falls back on managedServices in a namespace with maxUnfilteredServices or more.
	allServicesIfFew
)

// objectList holds a namespace's objects of the provider's kinds, whoever owns them.
type objectList struct {
	objects      routing.Objects
	istioMissing bool
	// isShared means that the objects are from a cluster-wide list; see [Reader.StopSharing].
	isShared bool
	// hasWaypointKinds means that the kinds in [routing.WaypointKinds] were listed too.
	hasWaypointKinds bool
	// filtered means that it has only the Services with the provider's label, and those in lookedUp.
	filtered bool
	lookedUp []string
}

// readObjects reads every object that matters to a request.
func (r *Reader) readObjects(ctx context.Context, request plan.Request) (objectList, error) {
	filter := managedServices
	if len(request.Owner.UIDs) == 0 {
		filter = allServicesIfFew
	}
	list, err := r.listTenantObjects(ctx, request.Tenant, filter, request.GetSpec().Waypoint != nil)
	switch {
	case err != nil || list.covers(request):
		return list, err
	case !request.Owner.IsCompleteIn(list.objects):
		// An owned Service may have lost its label.
		return r.listTenantObjects(ctx, request.Tenant, allServices, request.GetSpec().Waypoint != nil)
	}

	list.lookedUp = list.listUnknownServices(request)
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxConcurrentReads)
	for _, name := range list.lookedUp {
		group.Go(func() error {
			service, err := r.GetObject(ctx, request.Tenant, routing.NewServiceRef(name))
			if service != nil {
				mu.Lock()
				defer mu.Unlock()
				list.objects[routing.NewServiceRef(name)] = service
			}
			return err
		})
	}
	return list, group.Wait()
}

// covers reports whether no Service that matters to a request can be missing from the list.
func (l objectList) covers(request plan.Request) bool {
	return !l.filtered || (len(l.listUnknownServices(request)) == 0 && request.Owner.IsCompleteIn(l.objects))
}

// listUnknownServices returns the names that are desired or routed, and that an unowned Service may have.
func (l objectList) listUnknownServices(request plan.Request) []string {
	names := sets.KeySet(request.GetSpec().Services)
	for ref, object := range l.objects {
		if ref.Kind == routing.KindVirtualService && routing.IsManaged(object) {
			names.Insert(routing.GetRoutedService(object))
		}
	}
	return slices.DeleteFunc(sets.List(names), func(name string) bool {
		return name == "" || l.objects[routing.NewServiceRef(name)] != nil || slices.Contains(l.lookedUp, name)
	})
}

// ListObjects returns all objects of the provider's kinds in a namespace.
func (r *Reader) ListObjects(ctx context.Context, tenant string) (routing.Objects, error) {
	list, err := r.listTenantObjects(ctx, tenant, allServices, false)
	return list.objects, err
}

// ListManagedObjects returns the objects that may hold a lease. Every finished set has one of them too.
func (r *Reader) ListManagedObjects(ctx context.Context, tenant string) (routing.Objects, error) {
	list, err := r.listKinds(ctx, tenant, []routing.Kind{routing.KindDestinationRule, routing.KindService}, managedServices)
	return list.objects, err
}

// listTenantObjects lists the kinds that only a tenant with a waypoint has if it needs or has a waypoint.
func (r *Reader) listTenantObjects(ctx context.Context, tenant string, filter serviceFilter, needsWaypoint bool) (list objectList, err error) {
	list, found := r.findSharedObjects(ctx, tenant)
	if !found {
		list, err = r.listKinds(ctx, tenant, routing.Kinds, filter)
	}
	isBound := slices.ContainsFunc(slices.Collect(maps.Values(list.objects)), func(object *unstructured.Unstructured) bool { return routing.GetWaypoint(object) != nil })
	if err != nil || (!needsWaypoint && !isBound) {
		return list, err
	}
	return r.addWaypointObjects(ctx, tenant, list)
}

func (r *Reader) addWaypointObjects(ctx context.Context, tenant string, list objectList) (objectList, error) {
	list.objects, list.hasWaypointKinds = maps.Clone(list.objects), true
	for _, kind := range routing.WaypointKinds {
		// Without the permission, a plan that needs the kind fails when it writes.
		more, err := r.listKinds(ctx, tenant, []routing.Kind{kind}, allServices)
		if err != nil && kube.Classify(err) != kube.Forbidden {
			return list, err
		}
		maps.Copy(list.objects, more.objects)
	}
	return list, nil
}

func (r *Reader) listKinds(ctx context.Context, tenant string, kinds []routing.Kind, filter serviceFilter) (objectList, error) {
	list := objectList{objects: routing.Objects{}}
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	for _, kind := range kinds {
		group.Go(func() (err error) {
			var objects []*unstructured.Unstructured
			if kind == routing.KindService {
				objects, list.filtered, err = r.listServices(ctx, tenant, filter)
			} else {
				objects, err = r.client.List(ctx, kind.GetResource(), tenant)
			}

			mu.Lock()
			defer mu.Unlock()
			if errors.Is(err, kube.ErrNotServed) {
				list.istioMissing = true
			} else if err != nil {
				return NewRequestError(tenant, "list", routing.Ref{Kind: kind}, err)
			}
			for _, object := range objects {
				list.objects[routing.Ref{Kind: kind, Name: object.GetName()}] = object
			}
			return nil
		})
	}
	err := group.Wait()
	return list, err
}

func (r *Reader) listServices(ctx context.Context, tenant string, filter serviceFilter) (services []*unstructured.Unstructured, filtered bool, err error) {
	resource := routing.KindService.GetResource()
	switch filter {
	case allServices:
		services, err = r.client.List(ctx, resource, tenant)
		return services, false, err
	case allServicesIfFew:
		err = r.client.ForEach(ctx, resource, tenant, metav1.ListOptions{Limit: maxUnfilteredServices}, func(service *unstructured.Unstructured) bool {
			services = append(services, service)
			return len(services) < maxUnfilteredServices
		})
		if len(services) < maxUnfilteredServices {
			return services, false, err
		}
	case managedServices:
	}
	services, err = r.client.ListMatching(ctx, resource, tenant, metav1.ListOptions{LabelSelector: managedSelector})
	return services, true, err
}

// GetObject returns nil for an object that does not exist. It lists, so that the role needs no other verb.
func (r *Reader) GetObject(ctx context.Context, tenant string, ref routing.Ref) (*unstructured.Unstructured, error) {
	objects, err := r.client.ListMatching(ctx, ref.Kind.GetResource(), tenant, metav1.ListOptions{FieldSelector: "metadata.name=" + ref.Name})
	switch {
	case err != nil:
		return nil, NewRequestError(tenant, "list", routing.Ref{Kind: ref.Kind}, err)
	case len(objects) == 0:
		return nil, nil
	}
	return objects[0], nil
}
