package plan

import (
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-tenant/internal/dataplane"
	"terraform-provider-tenant/internal/routing"
)

// serviceChange is what a plan does to one service: to its Service, and to its route.
type serviceChange struct {
	name string
	// before is nil for a Service that does not exist, and after for one that will not.
	before, after *corev1.ServiceSpec
	// routeBefore is nil if the service has no owned route, and routeAfter if it will have none.
	routeBefore, routeAfter *routing.LiveRoute
	// waypointBefore and waypointAfter are "" where no waypoint in the namespace serves the Service.
	waypointBefore, waypointAfter string
	// service and route are nil for an object that does not change.
	service, route *Change

	// toEdge means that requests will reach the legacy environment in a way that they do not now.
	toEdge bool
	// disruptionAllowed means that the user expects its requests to fail.
	disruptionAllowed bool
}

func (b *builder) listServiceChanges() []*serviceChange {
	byName := map[string]*serviceChange{}
	getChange := func(name string) *serviceChange {
		if byName[name] == nil {
			byName[name] = &serviceChange{name: name}
		}
		return byName[name]
	}
	// A route that someone has pointed at another host is not a route of any service.
	parseRoute := func(object *unstructured.Unstructured) *routing.LiveRoute {
		if route, ok := routing.ParseRoute(object); ok && routing.GetRoutedService(object) != "" {
			return &route
		}
		return nil
	}

	for ref, live := range b.plan.Owned {
		switch ref.Kind {
		case routing.KindService:
			c := getChange(ref.Name)
			c.before, c.waypointBefore = new(routing.DecodeServiceSpec(live)), b.getWaypointName(live)
			c.after, c.waypointAfter = c.before, c.waypointBefore
		case routing.KindVirtualService:
			if route := parseRoute(live); route != nil {
				c := getChange(route.Service)
				c.routeBefore, c.routeAfter = route, route
			}
		default:
		}
	}
	for ref, change := range b.changes {
		live := b.plan.Owned[ref]
		switch ref.Kind {
		case routing.KindService:
			c := getChange(ref.Name)
			if c.service, c.after, c.waypointAfter = &change, nil, ""; !change.isDelete() {
				merged := change.BuildObject(live)
				c.after, c.waypointAfter = new(routing.DecodeServiceSpec(merged)), b.getWaypointName(merged)
			}
		case routing.KindVirtualService:
			// The two services differ if svc-x is renamed to x, because both have the same route name.
			if live != nil && routing.GetRoutedService(live) != "" {
				c := getChange(routing.GetRoutedService(live))
				if c.routeAfter = nil; change.isDelete() {
					c.route = &change
				}
			}
			if route := parseRoute(change.Object); route != nil {
				c := getChange(route.Service)
				c.route, c.routeAfter = &change, route
			}
		default:
		}
	}

	var services []*serviceChange
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		c := byName[name]
		c.toEdge = c.routeAfter != nil && c.routeAfter.Edge.IsEdge() && (c.usesNewEdgePath() || b.hasChange(b.writesEdge) || b.followsInterruptedApply())
		services = append(services, c)
	}
	return services
}

func (b *builder) getWaypointName(service *unstructured.Unstructured) string {
	if waypoint, bound := b.snapshot.FindWaypoint(service.GetLabels()); bound && waypoint.Namespace == b.request.Tenant {
		return waypoint.Name
	}
	return ""
}

// writesEdge reports whether a change creates an edge object or modifies its spec.
func (b *builder) writesEdge(change Change) bool {
	return isEdge(b.request.Tenant, change.Ref) && !change.isDelete() && change.AffectsTraffic
}

// repairsEdge reports whether the plan writes a part of an edge that exists already.
func (b *builder) repairsEdge() bool {
	exists := slices.ContainsFunc(b.desired, func(object routing.Object) bool {
		return isEdge(b.request.Tenant, object.Ref) && b.plan.Owned[object.Ref] != nil
	})
	return exists && b.hasChange(b.writesEdge)
}

// followsInterruptedApply reports whether the namespace has objects that only an unfinished apply
// leaves. The proxies may then hold, or be about to receive, any version of the routes.
func (b *builder) followsInterruptedApply() bool {
	var entryCount int
	for ref := range b.plan.Owned {
		change, changes := b.changes[ref]
		if routing.IsTemporary(b.request.Tenant, ref) {
			return true
		} else if ref.Kind == routing.KindServiceEntry && (change.isDelete() && changes || b.isDesired(ref)) {
			entryCount++
		}
	}
	return entryCount > 1
}

func (b *builder) isDesired(ref routing.Ref) bool {
	return slices.ContainsFunc(b.desired, func(object routing.Object) bool { return object.Ref == ref })
}

func (b *builder) hasChange(matches func(Change) bool) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(b.changes)), matches)
}

func (c *serviceChange) usesNewEdgePath() bool {
	before, after := c.routeBefore, c.routeAfter
	return before == nil || before.Edge != after.Edge || before.EdgeHost != after.EdgeHost || before.Host != after.Host ||
		!maps.Equal(before.RequestHeaders, after.RequestHeaders) || !after.Local.Covers(before.Local) ||
		(c.waypointAfter != "" && c.waypointAfter != c.waypointBefore)
}

// toLocal reports whether requests that reach the legacy environment now will reach local pods.
func (c *serviceChange) toLocal() bool {
	local := routing.Local{Percent: 100}
	if c.routeAfter != nil {
		local = c.routeAfter.Local
	}
	return c.routeBefore != nil && c.before != nil && c.after != nil && !c.routeBefore.Local.Covers(local)
}

// changesService reports whether the Service changes in a way that clients may notice.
func (c *serviceChange) changesService() bool { return c.service != nil && c.service.AffectsTraffic }

// changesRoute reports whether the route changes in a way that clients may notice.
func (c *serviceChange) changesRoute() bool { return c.route != nil && c.route.AffectsTraffic }

func (c *serviceChange) changesServiceSpec() bool {
	return c.changesService() && !reflect.DeepEqual(c.before, c.after)
}

// newEndpoints describes the change to the pods behind one port that the Service will have.
func (c *serviceChange) newEndpoints(port corev1.ServicePort) dataplane.Endpoints {
	return dataplane.Endpoints{Service: c.name, Port: port, Before: c.before, After: c.after}
}

func (c *serviceChange) newPort(port corev1.ServicePort) dataplane.ServicePort {
	return dataplane.ServicePort{Service: c.name, Port: int64(port.Port)}
}

// getMainPort returns the first port, or the zero value if someone has left the Service without one.
func getMainPort(service *corev1.ServiceSpec) corev1.ServicePort {
	if service == nil || len(service.Ports) == 0 {
		return corev1.ServicePort{}
	}
	return service.Ports[0]
}

// listPortsOnlyIn returns the ports that service has and other lacks.
func listPortsOnlyIn(service, other *corev1.ServiceSpec) []corev1.ServicePort {
	return slices.DeleteFunc(slices.Clone(service.Ports), func(port corev1.ServicePort) bool {
		_, shared := routing.FindPort(*other, port)
		return shared
	})
}

// isHTTP reports whether Istio applies HTTP routes to a port of a Service.
func isHTTP(service *corev1.ServiceSpec, port corev1.ServicePort) bool {
	return service.Type == corev1.ServiceTypeClusterIP && slices.Contains(routing.Protocols, routing.Protocol(routing.GetIstioProtocol(port)))
}
