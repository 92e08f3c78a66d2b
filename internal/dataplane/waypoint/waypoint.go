// Package waypoint implements the data plane of a tenant's waypoint proxies, in Istio's ambient mode.
package waypoint

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"terraform-provider-tenant/internal/dataplane"
	"terraform-provider-tenant/internal/dataplane/proxyset"
	"terraform-provider-tenant/internal/envoy"
	"terraform-provider-tenant/internal/mesh"
	"terraform-provider-tenant/internal/routing"
)

// defaultDrainTime is how long Istio lets a connection use an earlier version of a listener.
const defaultDrainTime = 45 * time.Second

type dataPlane struct {
	*proxyset.Set
	tenant *proxyset.Tenant
}

// New returns the data plane of the waypoints in a tenant's namespace.
func New(tenant *proxyset.Tenant, dialer envoy.Dialer, failures *proxyset.FailureClock) dataplane.DataPlane {
	return &dataPlane{proxyset.New(tenant.Spec.Tenant, dialer, failures), tenant}
}

func (d *dataPlane) listPods(ctx context.Context) []mesh.Pod {
	return proxyset.Filter(d.tenant.ListPods(ctx), func(pod mesh.Pod) bool { return pod.GetWaypointName() != "" && pod.IsReady() })
}

func (d *dataPlane) ReadCounters(ctx context.Context) dataplane.Counters {
	return d.Set.ReadCounters(ctx, d.listPods(ctx))
}

func (d *dataPlane) CheckEdge(ctx context.Context, check dataplane.EdgeCheck) error {
	if check.Waypoint == "" {
		return nil
	}
	pods := proxyset.Filter(d.listPods(ctx), func(pod mesh.Pod) bool { return pod.GetWaypointName() == check.Waypoint })
	if len(pods) == 0 {
		return d.NewImpossibleError(fmt.Errorf("from the waypoint %q, which has no ready pod", check.Waypoint))
	}
	return d.Set.CheckEdge(ctx, check, pods, d.NewProxySenderFactory(routing.WaypointCheckPort))
}

func (d *dataPlane) WaitFor(ctx context.Context, condition dataplane.Condition) error {
	err := d.Set.WaitFor(ctx, d.listPods, func(pod mesh.Pod) []proxyset.Check { return d.listChecks(pod, condition) })
	if condition.Drained && (d.tenant.PodsErr != nil || errors.As(err, new(*dataplane.QueryError))) {
		select {
		case <-time.After(defaultDrainTime):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return err
}

// listChecks returns the checks for the parts of a condition that concern the services of a pod's waypoint.
func (d *dataPlane) listChecks(pod mesh.Pod, condition dataplane.Condition) []proxyset.Check {
	name := pod.GetWaypointName()
	qualify := func(port dataplane.ServicePort) envoy.HostPort { return proxyset.NewHostPort(d.tenant.Spec, pod, port) }

	selectServed := func(ports []dataplane.ServicePort) (served []envoy.HostPort) {
		for _, port := range ports {
			if condition.Waypoints[port.Service] == name {
				served = append(served, qualify(port))
			}
		}
		return served
	}

	endpoints := map[string]dataplane.Endpoints{}
	for _, change := range condition.Endpoints {
		if condition.Waypoints[change.Service] == name && change.Port == change.After.Ports[0] {
			endpoints[qualify(dataplane.ServicePort{Service: change.Service, Port: int64(change.Port.Port)}).GetWaypointClusterName()] = change
		}
	}
	hashes := map[envoy.HostPort]string{}
	for _, route := range condition.Routes {
		if condition.Waypoints[route.Service] == name {
			hashes[qualify(route.ServicePort)] = route.Hash
		}
	}

	var checks []proxyset.Check
	if condition.Edge != nil && slices.Contains(condition.EdgeWaypoints, name) {
		checks = append(checks, d.NewEdgeClusterCheck(pod, *condition.Edge))
	}
	if slices.Contains(slices.Collect(maps.Values(condition.Waypoints)), name) {
		for _, policy := range condition.Policies {
			checks = append(checks, newPolicyCheck(policy))
		}
	}
	if removed := selectServed(condition.RemovedPorts); len(removed) > 0 {
		checks = append(checks, newPortsCheck(removed, 0, fmt.Sprint("the removal of ", removed[0])))
	}
	if listeners := selectServed(condition.Listeners); len(listeners) > 0 {
		checks = append(checks, newPortsCheck(listeners, len(listeners), fmt.Sprint("the listener for ", listeners[0])))
	}
	if len(endpoints) > 0 {
		checks = append(checks, proxyset.NewEndpointsCheck(endpoints, d.tenant.ListPods))
	}
	if len(hashes) > 0 {
		checks = append(checks, proxyset.NewRoutesCheck((*envoy.Client).GetWaypointRoutes, hashes))
	}
	// A waypoint that has just stopped serving a Service drains too.
	if condition.Drained {
		checks = append(checks, checkDrained)
	}
	return checks
}

func newPolicyCheck(name string) proxyset.Check {
	return func(ctx context.Context, client *envoy.Client) (*proxyset.Lag, error) {
		if enforced, err := client.HasWaypointPolicy(ctx, name); !enforced || err != nil {
			return &proxyset.Lag{Missing: fmt.Sprintf("the AuthorizationPolicy %q", name)}, err
		}
		return nil, nil
	}
}

// newPortsCheck checks that a waypoint serves expectedCount of the ports. istiod sends them to ztunnel in the same push.
func newPortsCheck(ports []envoy.HostPort, expectedCount int, missing string) proxyset.Check {
	return func(ctx context.Context, client *envoy.Client) (*proxyset.Lag, error) {
		if routes, err := client.GetWaypointRoutes(ctx, ports...); len(routes) != expectedCount || err != nil {
			return &proxyset.Lag{Missing: missing}, err
		}
		return nil, nil
	}
}

func checkDrained(ctx context.Context, client *envoy.Client) (*proxyset.Lag, error) {
	if draining, err := client.IsDraining(ctx); draining || err != nil {
		return &proxyset.Lag{Missing: "the end of its drain"}, err
	}
	return nil, nil
}
