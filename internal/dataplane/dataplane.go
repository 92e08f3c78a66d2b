// Package dataplane defines what an apply needs from the proxies that carry a tenant's requests. Its
// subpackages implement that for sidecars, waypoints and gateways. It does no I/O.
package dataplane

import (
	"context"
	"fmt"

	"terraform-provider-tenant/internal/routing"
)

// DataPlane is one kind of proxy of one tenant, during one apply. A kind that has no running proxy
// meets every condition, checks nothing, and has no counters.
type DataPlane interface {
	Waiter
	EdgeChecker
	MetricsReader
	// Close closes the connections to the proxies.
	Close()
}

// Waiter waits for proxies to receive their configuration.
type Waiter interface {
	// WaitFor returns once every proxy that can be queried meets condition. The error is a
	// [*QueryError] if some could not be queried.
	WaitFor(ctx context.Context, condition Condition) error
}

// EdgeChecker sends requests to an edge from a proxy.
type EdgeChecker interface {
	// CheckEdge returns an error if the edge does not work, or if that could not be determined.
	CheckEdge(ctx context.Context, check EdgeCheck) error
}

// MetricsReader reads the response counters of the provider's routes.
type MetricsReader interface {
	// ReadCounters omits the proxies that cannot be queried.
	ReadCounters(ctx context.Context) Counters
}

// EdgeCheck holds the requests that must succeed before traffic moves to an edge.
type EdgeCheck struct {
	Requests []routing.EdgeRequest
	// Current holds, by service, the request for "/" to the edge that it uses now.
	Current map[string]routing.EdgeRequest
	// Waypoint is the waypoint that will use the edge, or "".
	Waypoint string
}

// Counters holds each proxy's totals since it started, by the name of its pod.
type Counters map[string]routing.Counters

// QueryError means that the configuration of some proxies is unknown.
type QueryError struct {
	// Pods is empty if no proxy could be queried.
	Pods []string
	Err  error
}

func (e *QueryError) Error() string { return fmt.Sprint("querying the proxies: ", e.Err) }

func (e *QueryError) Unwrap() error { return e.Err }
