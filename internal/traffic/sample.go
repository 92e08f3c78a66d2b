package traffic

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"terraform-provider-tenant/internal/concurrent"
	"terraform-provider-tenant/internal/envoy"
	"terraform-provider-tenant/internal/mesh"
	"terraform-provider-tenant/internal/routing"
)

const (
	maxConcurrentQueries = 16
	// sampleTimeout bounds the queries to all proxies of one tenant.
	sampleTimeout = time.Minute
)

var (
	errSampleTimeout     = errors.New("the queries to the tenant's proxies timed out after " + sampleTimeout.String())
	errSidecarNotRunning = errors.New("its sidecar is not running")
)

// sample is one reading of all of a tenant's proxies.
type sample struct {
	tenant  mesh.Tenant
	objects mesh.Objects
	proxies []proxySample
	// time is when the last proxy had been read.
	time time.Time
}

// proxySample is one reading of a sidecar or a waypoint replica. If err is set, only pod is valid.
type proxySample struct {
	pod       mesh.Pod
	startTime time.Time
	counters  routing.Counters
	// uncounted holds the services for which the proxy has a route of this provider and no counter.
	uncounted sets.Set[string]
	err       error
}

// readProxies reads every waypoint of the namespace, because one that the provider has not bound also applies the routes.
func (m Meter) readProxies(ctx context.Context, tenant mesh.Tenant, pods []mesh.Pod) []proxySample {
	ctx, cancel := context.WithTimeoutCause(ctx, sampleTimeout, errSampleTimeout)
	defer cancel()
	pods = slices.DeleteFunc(slices.Clone(pods), func(pod mesh.Pod) bool { return !pod.HasSidecar() && pod.GetWaypointName() == "" })
	return concurrent.Map(pods, maxConcurrentQueries, func(pod mesh.Pod) proxySample {
		proxy, err := m.readProxy(ctx, tenant, pod)
		proxy.err = err
		return proxy
	})
}

func (m Meter) readProxy(ctx context.Context, tenant mesh.Tenant, pod mesh.Pod) (proxySample, error) {
	proxy := proxySample{pod: pod}
	if pod.HasSidecar() && !pod.IsSidecarRunning() {
		return proxy, errSidecarNotRunning
	}
	client := envoy.NewClient(m.Dialer, pod.Namespace, pod.Name, pod.GetAdminPort())
	defer client.Close()

	var ports []envoy.HostPort
	for service := range tenant.Services {
		host, port := tenant.GetMainAddress(service, pod)
		ports = append(ports, envoy.HostPort{Host: host, Port: port})
	}
	getRoutes := client.GetSidecarRoutes
	if !pod.HasSidecar() {
		getRoutes = client.GetWaypointRoutes
	}
	routes, err := getRoutes(ctx, ports...)
	if err != nil {
		return proxy, err
	}
	uptime, err := client.GetUptime(ctx)
	if err != nil {
		return proxy, err
	}
	// Envoy updates its uptime every few seconds, so this is never earlier than the real start.
	proxy.startTime = time.Now().Add(-uptime)
	if proxy.counters, err = client.GetRouteCounters(ctx); err != nil {
		return proxy, err
	}
	proxy.uncounted = findUncountedServices(routes, proxy.counters)
	return proxy, nil
}

// findUncountedServices relies on the counter of attempts, which Envoy creates with the route unless
// its stats matcher excludes it. The counter of a status exists only after its first response.
func findUncountedServices(routesByPort map[envoy.HostPort]envoy.Routes, counters routing.Counters) sets.Set[string] {
	uncounted := sets.New[string]()
	for port, routes := range routesByPort {
		for _, route := range routes {
			service, localWeight, hasPrefix := routing.ParseStatPrefix(route.GetStatPrefix())
			_, isCounted := counters[routing.CounterKey{Service: service, LocalWeight: localWeight, Status: routing.Attempts}]
			usesEdge := envoy.Routes{route}.UsesEdge()
			// An EnvoyFilter can send a rule to the edge while its counter says local.
			if (!isCounted && (hasPrefix || usesEdge)) || (usesEdge && localWeight == 100) {
				uncounted.Insert(port.GetService())
			}
			if match := route.GetMatch(); match.GetPrefix() == "/" && len(match.GetHeaders())+len(match.GetQueryParameters()) == 0 {
				// No request reaches the routes after a catch-all one.
				break
			}
		}
	}
	return uncounted
}

// getRestartCount returns how often the kubelet has restarted the proxy's container.
func (p proxySample) getRestartCount() int32 {
	for _, status := range slices.Concat(p.pod.Status.InitContainerStatuses, p.pod.Status.ContainerStatuses) {
		if status.Name == mesh.ProxyContainer {
			return status.RestartCount
		}
	}
	return 0
}
