package envoy

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	listenerv3 "github.com/envoyproxy/go-control-plane/envoy/config/listener/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"

	"terraform-provider-tenant/internal/routing"
)

// waypointListenerQuery selects the listener that has a filter chain for each port of each Service that a waypoint serves.
var waypointListenerQuery = dumpQuery{"dynamic_listeners", "active_state", "main_internal", "active_state.listener"}

// HostPort is a port of a service, by the service's fully qualified name.
type HostPort struct {
	Host string
	Port int64
}

func (h HostPort) String() string { return fmt.Sprint(h.Host, ":", h.Port) }

// GetService returns the first label of the host.
func (h HostPort) GetService() string {
	name, _, _ := strings.Cut(h.Host, ".")
	return name
}

// GetClusterName returns the name of the port's cluster in a sidecar or a gateway.
func (h HostPort) GetClusterName() string {
	return routing.Destination{Host: h.Host, Port: h.Port}.GetClusterName()
}

// GetWaypointClusterName returns the name of the port's cluster in the waypoint that serves it.
func (h HostPort) GetWaypointClusterName() string {
	return fmt.Sprintf("inbound-vip|%d|http|%s", h.Port, h.Host)
}

// Routes are the routes that a proxy tries in turn for a request.
type Routes []*routev3.Route

// Contains reports whether one of the routes has a name.
func (r Routes) Contains(name string) bool {
	return slices.ContainsFunc(r, func(route *routev3.Route) bool { return route.GetName() == name })
}

// ListClusters returns, for each route, the clusters that it sends requests to.
func (r Routes) ListClusters() [][]string {
	clusters := make([][]string, len(r))
	for i, route := range r {
		if cluster := route.GetRoute().GetCluster(); cluster != "" {
			clusters[i] = []string{cluster}
		}
		for _, weighted := range route.GetRoute().GetWeightedClusters().GetClusters() {
			clusters[i] = append(clusters[i], weighted.GetName())
		}
	}
	return clusters
}

// UsesEdge reports whether one of the routes sends requests to an edge.
func (r Routes) UsesEdge() bool {
	return slices.ContainsFunc(slices.Concat(r.ListClusters()...), func(cluster string) bool { return strings.HasSuffix(cluster, routing.AliasSuffix) })
}

// GetSidecarRoutes returns the routes of each of the ports that a sidecar proxies as HTTP.
func (c *Client) GetSidecarRoutes(ctx context.Context, ports ...HostPort) (map[HostPort]Routes, error) {
	// Istio names a route configuration after its port.
	configs, err := c.dumpConfig(ctx, dumpQuery{"dynamic_route_configs", "route_config", quoteAlternatives(listPortNumbers(ports)...), "route_config.virtual_hosts"})
	if err != nil {
		return nil, err
	}
	routes := map[HostPort]Routes{}
	for _, config := range configs {
		// A configuration holds every tenant's service on that port, and protojson is too slow for all of them.
		var parsed struct {
			VirtualHosts []struct {
				Name   string
				Routes json.RawMessage
			} `json:"virtual_hosts"`
		}
		if err := json.Unmarshal(config, &parsed); err != nil {
			return nil, fmt.Errorf("decoding the routes of pod %q: %w", c.pod, err)
		}
		for _, host := range parsed.VirtualHosts {
			index := slices.IndexFunc(ports, func(port HostPort) bool { return strings.HasPrefix(host.Name, port.Host) && host.Name == port.String() })
			if index < 0 || host.Routes == nil {
				continue
			}
			var decoded routev3.VirtualHost
			if err := decoder.Unmarshal(fmt.Appendf(nil, `{"routes":%s}`, host.Routes), &decoded); err != nil {
				return nil, fmt.Errorf("decoding the routes of pod %q: %w", c.pod, err)
			}
			routes[ports[index]] = decoded.GetRoutes()
		}
	}
	return routes, nil
}

// HasActiveListeners reports whether a sidecar has an active listener for each of the ports.
func (c *Client) HasActiveListeners(ctx context.Context, ports ...HostPort) (bool, error) {
	// Each line is NAME::ADDRESS, and Istio's names end with the port.
	listeners, err := c.get(ctx, "/listeners", nil)
	isMissing := func(number string) bool { return !bytes.Contains(listeners, []byte("_"+number+"::")) }
	return !slices.ContainsFunc(listPortNumbers(ports), isMissing), err
}

func (c *Client) getWaypointListeners(ctx context.Context) ([]*listenerv3.Listener, error) {
	states, err := c.dumpConfig(ctx, waypointListenerQuery)
	listeners := make([]*listenerv3.Listener, len(states))
	for i, state := range states {
		var parsed struct{ Listener json.RawMessage }
		listeners[i] = &listenerv3.Listener{}
		if err := json.Unmarshal(state, &parsed); err != nil {
			return nil, fmt.Errorf("decoding a listener of pod %q: %w", c.pod, err)
		}
		if err := decoder.Unmarshal(parsed.Listener, listeners[i]); err != nil {
			return nil, fmt.Errorf("decoding a listener of pod %q: %w", c.pod, err)
		}
	}
	return listeners, err
}

// GetWaypointRoutes returns the routes of each of the ports that a waypoint proxies as HTTP. They
// are inline in its listener, so a change to them drains connections.
func (c *Client) GetWaypointRoutes(ctx context.Context, ports ...HostPort) (map[HostPort]Routes, error) {
	listeners, err := c.getWaypointListeners(ctx)
	routes := map[HostPort]Routes{}
	for _, listener := range listeners {
		for _, chain := range listener.GetFilterChains() {
			index := slices.IndexFunc(ports, func(port HostPort) bool { return chain.GetName() == port.GetWaypointClusterName() })
			for _, filter := range chain.GetFilters() {
				var manager hcmv3.HttpConnectionManager
				if index < 0 || filter.GetTypedConfig().UnmarshalTo(&manager) != nil {
					continue
				}
				for _, host := range manager.GetRouteConfig().GetVirtualHosts() {
					routes[ports[index]] = append(routes[ports[index]], host.GetRoutes()...)
				}
			}
		}
	}
	return routes, err
}

func listPortNumbers(ports []HostPort) []string {
	var numbers []string
	for _, port := range ports {
		numbers = append(numbers, strconv.FormatInt(port.Port, 10))
	}
	slices.Sort(numbers)
	return slices.Compact(numbers)
}

// HasWaypointPolicy reports whether a waypoint enforces an AuthorizationPolicy.
func (c *Client) HasWaypointPolicy(ctx context.Context, name string) (bool, error) {
	states, err := c.dumpConfig(ctx, waypointListenerQuery)
	// Istio names each rule of its RBAC filter ns[NAMESPACE]-policy[NAME]-rule[INDEX].
	return slices.ContainsFunc(states, func(state json.RawMessage) bool { return bytes.Contains(state, []byte("-policy["+name+"]-")) }), err
}
