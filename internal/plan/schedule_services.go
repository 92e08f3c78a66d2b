package plan

import (
	"cmp"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-tenant/internal/dataplane"
	"terraform-provider-tenant/internal/mesh"
	"terraform-provider-tenant/internal/routing"
)

// scheduleService adds the changes to a Service. route is the spec that its route has meanwhile.
func (s *scheduler) scheduleService(c *serviceChange, route routing.Fields) {
	switch {
	case c.service == nil:
	case c.service.isDelete():
		s.deleteService(c)
	default:
		s.add(UpdateServices, *c.service)
		if c.changesServiceSpec() {
			s.openPorts(c, route)
			s.requireService(c)
			s.requireGateways(c)
		}
	}
}

func (s *scheduler) deleteService(c *serviceChange) {
	if route, changes := s.changes[routing.NewRouteRef(s.request.Tenant, c.name)]; changes && !route.isDelete() && c.route == nil {
		// From svc-x to x, the route keeps its name. The old Service must not outlive the route's host.
		s.add(DeleteRenamed, *c.service)
		s.requireRemovedService(UpdateRoutes, c)
		return
	}
	s.add(DeleteServices, *c.service)
	if c.route == nil {
		s.requireRemovedService(DeleteEdge, c)
	}
}

func (s *scheduler) openPorts(c *serviceChange, route routing.Fields) {
	condition, port := s.getCondition(UpdateServices), getMainPort(c.after)
	livePort, exists := routing.FindPort(*cmp.Or(c.before, &corev1.ServiceSpec{}), port)
	requireRoute := func(service *corev1.ServiceSpec) {
		if !exposesRouteHash(route, service) {
			condition.Unverifiable = true
			return
		}
		condition.Routes = append(condition.Routes, dataplane.Route{ServicePort: c.newPort(getMainPort(service)), Hash: routing.GetRouteHash(route)})
	}

	switch {
	case (!exists || routing.IsPlaceholderPort(livePort)) && s.mayPassThrough(c) && isHTTP(c.after, port):
		// Until a sidecar or ztunnel knows a port, it passes connections through to the cluster IP, and they stay
		// on that pod for as long as they are open. So the port gets its endpoints only afterwards.
		if !exists {
			s.add(OpenPorts, c.service.withInterimSpec(routing.WithPlaceholderPort(routing.GetSpec(c.service.Object))))
		}
		condition.Listeners = append(condition.Listeners, c.newPort(port))
		if route != nil {
			requireRoute(c.after)
		}
	case route != nil && c.before != nil && len(listPortsOnlyIn(c.after, c.before)) > 0:
		// A new extra port must not exist before the rule that keeps it local.
		requireRoute(c.before)
	}
}

// mayPassThrough reports whether a sidecar or ztunnel could pass a connection for a Service through to a pod.
func (s *scheduler) mayPassThrough(c *serviceChange) bool {
	return s.snapshot.PodsErr != nil || ((s.hasSidecars() || c.waypointAfter != "") && len(dataplane.SelectPods(*c.after, s.snapshot.Pods)) > 0)
}

// requireService makes the apply wait until the proxies have a Service's new spec.
func (s *scheduler) requireService(c *serviceChange) {
	s.requireEndpoints(Analyze, c)
	if c.before == nil {
		return
	}
	s.requireRemovedPorts(Analyze, c, listPortsOnlyIn(c.before, c.after))
	outcome := s.getCondition(Analyze)
	if former, kept := routing.FindPort(*c.before, getMainPort(c.after)); kept && !isHTTP(c.before, former) && isHTTP(c.after, getMainPort(c.after)) {
		outcome.Listeners = append(outcome.Listeners, c.newPort(former))
	}
	if len(c.after.Ports) < 2 || reflect.DeepEqual(c.before.Ports, c.after.Ports) {
		return
	}
	if s.hasSidecarResources() {
		// A Sidecar resource may hide the extra ports.
		outcome.Unverifiable = true
		return
	}
	for _, port := range c.after.Ports[1:] {
		if port.Protocol == corev1.ProtocolTCP {
			outcome.Endpoints = append(outcome.Endpoints, c.newEndpoints(port))
		}
	}
}

func (s *scheduler) hasSidecarResources() bool {
	for _, plane := range s.snapshot.ControlPlanes {
		if len(plane.RootSidecars) > 0 {
			return true
		}
	}
	return len(s.snapshot.Sidecars)+len(s.snapshot.ReadErrors) > 0
}

// requireGateways makes the apply wait for the gateways that have a route to a Service.
func (s *scheduler) requireGateways(c *serviceChange) {
	if c.before == nil && len(dataplane.SelectPods(*c.after, s.snapshot.Pods)) == 0 {
		return
	}
	outcome := s.getCondition(Analyze)
	outcome.Unverifiable = outcome.Unverifiable || s.snapshot.GatewayRoutesErr != nil
	for _, route := range mesh.FindGatewayRoutes(s.snapshot.GatewayRoutes, s.request.Tenant, c.name) {
		port, found := routing.FindPort(*c.after, corev1.ServicePort{Port: cmp.Or(int32(route.Port), getMainPort(c.after).Port), Protocol: corev1.ProtocolTCP})
		index := slices.IndexFunc(s.snapshot.GatewayRoutes, func(object *unstructured.Unstructured) bool {
			return object.GetNamespace() == route.Namespace && routing.GetRef(object) == route.Ref
		})
		if found {
			outcome.GatewayEndpoints = append(outcome.GatewayEndpoints, dataplane.GatewayEndpoints{Endpoints: c.newEndpoints(port), Route: s.snapshot.GatewayRoutes[index]})
		}
	}
}

// requireEndpoints makes a phase wait for the pods behind a Service's main port.
func (s *scheduler) requireEndpoints(name PhaseName, c *serviceChange) {
	condition := s.getCondition(name)
	condition.Endpoints = append(condition.Endpoints, c.newEndpoints(getMainPort(c.after)))
}

// requireRemovedPorts skips a number that stays under another transport protocol.
func (s *scheduler) requireRemovedPorts(name PhaseName, c *serviceChange, ports []corev1.ServicePort) {
	condition := s.getCondition(name)
	for _, port := range ports {
		if _, stays := routing.FindPort(*c.after, corev1.ServicePort{Port: port.Port, Protocol: corev1.ProtocolTCP}); !stays {
			condition.RemovedPorts = append(condition.RemovedPorts, c.newPort(port))
		}
	}
}

// requireRemovedService adds nothing if someone else has a Service of that name.
func (s *scheduler) requireRemovedService(name PhaseName, c *serviceChange) {
	if c.before != nil || s.snapshot.Objects[routing.NewServiceRef(c.name)] == nil {
		condition := s.getCondition(name)
		condition.RemovedPorts = append(condition.RemovedPorts, c.newPort(getMainPort(c.before)))
	}
}
