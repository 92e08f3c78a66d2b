package envoy_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"terraform-provider-tenant/internal/envoy"
	"terraform-provider-tenant/internal/routing"
)

var (
	auth  = envoy.HostPort{Host: "svc-auth.tenant-a.svc.cluster.local", Port: 60081}
	other = envoy.HostPort{Host: "svc-other.tenant-a.svc.cluster.local", Port: 60084}
	edge  = routing.Destination{Host: "dev.example.com.0a1b2c3d" + routing.AliasSuffix, Port: routing.AliasPort}
)

type dialerFunc func(context.Context) (net.Conn, error)

func (f dialerFunc) PortForward(ctx context.Context, _, _ string, _ int) (net.Conn, error) {
	return f(ctx)
}

func newClient(t *testing.T, handler http.HandlerFunc) (client *envoy.Client, dialCount *atomic.Int64) {
	server, dialCount := httptest.NewServer(handler), new(atomic.Int64)
	t.Cleanup(server.Close)
	client = envoy.NewClient(dialerFunc(func(ctx context.Context) (net.Conn, error) {
		dialCount.Add(1)
		return new(net.Dialer).DialContext(ctx, "tcp", server.Listener.Addr().String())
	}), "tenant-a", "app", 15000)
	t.Cleanup(client.Close)
	return client, dialCount
}

// configEntry is one entry of a list in /config_dump.
type configEntry struct{ resource, name, json string }

// newDumpClient returns a client for a stand-in that filters entries as Envoy does.
func newDumpClient(t *testing.T, entries ...configEntry) *envoy.Client {
	client, _ := newClient(t, func(w http.ResponseWriter, r *http.Request) {
		query, matches := r.URL.Query(), []string{}
		for _, entry := range entries {
			isIncluded := entry.resource != "dynamic_endpoint_configs" || query.Has("include_eds")
			if isIncluded && entry.resource == query.Get("resource") && regexp.MustCompile("^(?:"+query.Get("name_regex")+")$").MatchString(entry.name) {
				matches = append(matches, entry.json)
			}
		}
		fmt.Fprintf(w, `{"configs": [%s]}`, strings.Join(matches, ","))
	})
	return client
}

func newStatsClient(t *testing.T, stats string) *envoy.Client {
	client, _ := newClient(t, func(w http.ResponseWriter, r *http.Request) {
		for line := range strings.Lines(stats) {
			if name, _, _ := strings.Cut(line, ": "); regexp.MustCompile(r.URL.Query().Get("filter")).MatchString(name) {
				fmt.Fprint(w, line)
			}
		}
	})
	return client
}

func newClusterEntry(resource, name, source string) configEntry {
	return configEntry{resource, name, fmt.Sprintf(`{"@type": "type.googleapis.com/envoy.admin.v3.ClustersConfigDump.DynamicCluster",
"cluster": {"@type": "type.googleapis.com/envoy.config.cluster.v3.Cluster", "name": %q, "metadata": {"filter_metadata": {"istio": {"config": %q}}}}}`, name, source)}
}

func TestGetEdgeClusterState_RequiresDestinationRule(t *testing.T) {
	const rule = "/apis/networking.istio.io/v1/namespaces/tenant-a/destination-rule/edge"
	for entry, expected := range map[configEntry]envoy.ClusterState{
		newClusterEntry("dynamic_active_clusters", edge.GetClusterName(), rule):  envoy.ClusterActive,
		newClusterEntry("dynamic_warming_clusters", edge.GetClusterName(), rule): envoy.ClusterWarming,
		newClusterEntry("dynamic_active_clusters", edge.GetClusterName(), ""):    envoy.ClusterMissing,
		newClusterEntry("dynamic_active_clusters", auth.GetClusterName(), rule):  envoy.ClusterMissing,
	} {
		state, err := newDumpClient(t, entry).GetEdgeClusterState(t.Context(), edge)
		require.NoError(t, err)
		assert.Equal(t, expected, state, entry)
	}
}

func TestHasAnyCluster_TreatsPortZeroAsWildcard(t *testing.T) {
	client := newDumpClient(t, newClusterEntry("dynamic_active_clusters", auth.GetClusterName(), ""))
	for port, expected := range map[envoy.HostPort]bool{auth: true, {Host: auth.Host}: true, {Host: auth.Host, Port: 6008}: false, {Host: other.Host}: false} {
		found, err := client.HasAnyCluster(t.Context(), other, port)
		require.NoError(t, err)
		assert.Equal(t, expected, found, port)
	}
}

func TestGetEndpoints_OmitsUnhealthyEndpoints(t *testing.T) {
	client := newDumpClient(t, configEntry{"dynamic_endpoint_configs", auth.GetClusterName(), `{"endpoint_config": {
"@type": "type.googleapis.com/envoy.config.endpoint.v3.ClusterLoadAssignment", "cluster_name": "` + auth.GetClusterName() + `", "endpoints": [{"locality": {}, "lb_endpoints": [
{"endpoint": {"address": {"socket_address": {"address": "192.0.2.1", "port_value": 8080}}}, "health_status": "HEALTHY", "load_balancing_weight": 1},
{"endpoint": {"address": {"socket_address": {"address": "192.0.2.2", "port_value": 8080}}}, "health_status": "UNHEALTHY"},
{"endpoint": {"address": {"socket_address": {"address": "192.0.2.3", "port_value": 8080}}}, "health_status": "DRAINING"},
{"endpoint": {"address": {"envoy_internal_address": {"server_listener_name": "connect_originate"}}}, "health_status": "HEALTHY"}]}]}}`})
	endpoints, err := client.GetEndpoints(t.Context(), auth.GetClusterName(), other.GetClusterName())
	require.NoError(t, err)
	assert.Equal(t, map[string][]netip.AddrPort{auth.GetClusterName(): {netip.MustParseAddrPort("192.0.2.1:8080"), {}}}, endpoints)
}

func TestFindPendingFile_MatchesWholePaths(t *testing.T) {
	const name = "file-cert:/tls/client.pem~/tls/key.pem"
	client := newDumpClient(t, configEntry{"dynamic_warming_secrets", name, `{"name": "` + name + `", "version_info": "uninitialized"}`})
	for file, expected := range map[string]string{"/tls/key.pem": "/tls/client.pem or /tls/key.pem", "/tls/key": "", "/tls/ca.pem": ""} {
		pending, err := client.FindPendingFile(t.Context(), file)
		require.NoError(t, err)
		assert.Equal(t, expected, pending, file)
	}
}

// routesJSON has a field and an extension that the client does not know.
var routesJSON = `[{"name": "tenant-routing-1234", "match": {"prefix": "/"}, "future_field": 1,
"typed_per_filter_config": {"x": {"@type": "type.googleapis.com/io.istio.Unknown", "value": 1}},
"route": {"weighted_clusters": {"clusters": [{"name": "` + edge.GetClusterName() + `", "weight": 90}, {"name": "` + auth.GetClusterName() + `", "weight": 10}]}}}]`

func TestGetSidecarRoutes_ReturnsOnlyRequestedHosts(t *testing.T) {
	client := newDumpClient(t, configEntry{"dynamic_route_configs", "60081", `{"route_config": {"virtual_hosts": [
{"name": "svc-auth.tenant-b.svc.cluster.local:60081", "routes": [{"name": "default"}]}, {"name": "` + auth.String() + `", "routes": ` + routesJSON + `}]}}`})
	routes, err := client.GetSidecarRoutes(t.Context(), auth, other)
	require.NoError(t, err)
	require.Len(t, routes, 1)
	assert.Equal(t, [][]string{{edge.GetClusterName(), auth.GetClusterName()}}, routes[auth].ListClusters())
	assert.True(t, routes[auth].Contains("tenant-routing-1234"))
	assert.False(t, routes[auth].Contains("default"))
	assert.True(t, routes[auth].UsesEdge())
	assert.False(t, routes[other].UsesEdge())
}

func newListenerEntry(state, name, filterChains string) configEntry {
	return configEntry{"dynamic_listeners", name, fmt.Sprintf(`{%q: {"listener": {"@type": "type.googleapis.com/envoy.config.listener.v3.Listener", "name": %q, "filter_chains": [%s]}}}`, state, name, filterChains)}
}

func TestHasActiveListeners_MatchesWholePortNumbers(t *testing.T) {
	client, _ := newClient(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "0.0.0.0_60081::0.0.0.0:60081\nvirtualOutbound::0.0.0.0:60084\n")
	})
	for port, expected := range map[envoy.HostPort]bool{auth: true, other: false, {Port: 81}: false, {Port: 600}: false} {
		active, err := client.HasActiveListeners(t.Context(), auth, port)
		require.NoError(t, err)
		assert.Equal(t, expected, active, port)
	}
}

func TestClient_ReadsWaypointListener(t *testing.T) {
	client := newDumpClient(t, newListenerEntry("active_state", "main_internal", `{"name": "`+auth.GetWaypointClusterName()+`", "filters": [
{"name": "istio.stats", "typed_config": {"@type": "type.googleapis.com/stats.PluginConfig", "reporter": "SERVER_GATEWAY"}},
{"name": "envoy.filters.network.http_connection_manager", "typed_config": {
"@type": "type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager",
"route_config": {"virtual_hosts": [{"name": "inbound|http|60081", "routes": `+routesJSON+`}]},
"http_filters": [{"name": "envoy.filters.http.rbac", "typed_config": {"@type": "type.googleapis.com/envoy.extensions.filters.http.rbac.v3.RBAC",
"rules": {"action": "DENY", "policies": {"ns[tenant-a]-policy[tenant-a-deny-1234]-rule[0]": {}}}}}]}}]}`))
	routes, err := client.GetWaypointRoutes(t.Context(), auth, other)
	require.NoError(t, err)
	require.Len(t, routes, 1)
	assert.True(t, routes[auth].Contains("tenant-routing-1234"))

	for name, expected := range map[string]bool{"tenant-a-deny-1234": true, "tenant-a-deny-12": false} {
		enforced, err := client.HasWaypointPolicy(t.Context(), name)
		require.NoError(t, err)
		assert.Equal(t, expected, enforced, name)
	}
}

func TestGetRouteCounters_ParsesCountersByStatus(t *testing.T) {
	counters, err := newStatsClient(t, `vhost.svc-auth.tenant-a.svc.cluster.local:60081.route.tenant-routing-edge-svc-auth.upstream_rq_200: 7
vhost.svc-auth.tenant-a.svc.cluster.local:60082.route.tenant-routing-edge-svc-auth.upstream_rq_200: 1
vhost.svc-auth.tenant-a.svc.cluster.local:60081.route.tenant-routing-edge-svc-auth.upstream_rq_2xx: 7
vhost.svc-auth.tenant-a.svc.cluster.local:60081.route.tenant-routing-edge-svc-auth.upstream_rq_total: 9
vhost.svc-auth.tenant-a.svc.cluster.local:60081.route.tenant-routing-local-svc-auth.upstream_rq_404: 2
vhost.svc-auth.tenant-a.svc.cluster.local:60081.route.tenant-routing-split10-svc-auth.upstream_rq_503: 3
vhost.svc-auth.tenant-a.svc.cluster.local:60081.route.tenant-routing-edge-svc-auth.upstream_rq_time: P0(nan,1) P25(nan,1.025)
vhost.other:80.route.other.upstream_rq_200: 100
`).GetRouteCounters(t.Context())
	require.NoError(t, err)
	assert.Equal(t, routing.Counters{
		{Service: "svc-auth", Status: 200}: 8, {Service: "svc-auth"}: 9,
		{Service: "svc-auth", LocalWeight: 100, Status: 404}: 2, {Service: "svc-auth", LocalWeight: 10, Status: 503}: 3,
	}, counters)
}

func TestIsDraining_ReadsOnlyDrainGauges(t *testing.T) {
	for count, expected := range []bool{false, true} {
		draining, err := newStatsClient(t, fmt.Sprintf(`listener_manager.total_filter_chains_draining: %d
listener_manager.total_listeners_active: 4
listener_manager.total_listeners_draining: 0
`, count)).IsDraining(t.Context())
		require.NoError(t, err)
		assert.Equal(t, expected, draining)
	}
}

func TestClient_ReusesConnection(t *testing.T) {
	client, dialCount := newClient(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "server.uptime: 90") })
	for range 3 {
		uptime, err := client.GetUptime(t.Context())
		require.NoError(t, err)
		assert.Equal(t, 90*time.Second, uptime)
	}
	assert.EqualValues(t, 1, dialCount.Load())
}

func TestClient_ReusesConcurrentConnections(t *testing.T) {
	const requestCount = 4
	var arrivals sync.WaitGroup
	client, dialCount := newClient(t, func(http.ResponseWriter, *http.Request) {
		arrivals.Done()
		arrivals.Wait()
	})
	for range 2 {
		arrivals.Add(requestCount)
		var requests sync.WaitGroup
		for range requestCount {
			requests.Go(func() {
				_, err := client.GetUptime(t.Context())
				assert.NoError(t, err)
			})
		}
		requests.Wait()
	}
	assert.EqualValues(t, requestCount, dialCount.Load())
}

func TestClient_ReportsInvalidResponse(t *testing.T) {
	for status, expected := range map[int]string{http.StatusServiceUnavailable: "503 Service Unavailable", http.StatusOK: "decoding"} {
		client, _ := newClient(t, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "not JSON", status) })
		_, err := client.HasAnyCluster(t.Context(), auth)
		assert.ErrorContains(t, err, expected)
		assert.ErrorContains(t, err, `pod "app"`)
	}
}

func TestClient_TimesOut(t *testing.T) {
	for name, dial := range map[string]dialerFunc{
		"dial": func(ctx context.Context) (net.Conn, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		},
		"response": func(context.Context) (net.Conn, error) {
			client, server := net.Pipe()
			go func() { _, _ = io.Copy(io.Discard, server) }()
			return client, nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				start := time.Now()
				_, err := envoy.NewClient(dial, "tenant-a", "app", 15000).GetUptime(t.Context())
				assert.ErrorContains(t, err, `pod "app"`)
				assert.Equal(t, envoy.RequestTimeout, time.Since(start))
				if name == "response" {
					assert.ErrorIs(t, err, envoy.ErrTimeout)
				}
			})
		})
	}
}
