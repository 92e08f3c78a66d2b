// Package proxyset queries a group of Envoy proxies. It holds what sidecars, waypoints and gateways have in common.
package proxyset

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"terraform-provider-tenant/internal/concurrent"
	"terraform-provider-tenant/internal/dataplane"
	"terraform-provider-tenant/internal/envoy"
	"terraform-provider-tenant/internal/kube"
	"terraform-provider-tenant/internal/mesh"
	"terraform-provider-tenant/internal/routing"
)

// maxConcurrentQueries bounds the proxies of one tenant that are queried at once.
const maxConcurrentQueries = 32

// Set holds the connections to some of a tenant's proxies during one apply.
type Set struct {
	tenant   string
	dialer   envoy.Dialer
	failures *FailureClock

	mu      sync.Mutex
	clients map[types.UID]*envoy.Client
	// queryErrs holds why each pod could not be queried. None of them is tried again.
	queryErrs map[types.UID]error
	// forbiddenErr is set once the API server has denied a port-forward.
	forbiddenErr error
}

// New returns a set that has no connection yet.
func New(tenant string, dialer envoy.Dialer, failures *FailureClock) *Set {
	return &Set{tenant: tenant, dialer: dialer, failures: failures, clients: map[types.UID]*envoy.Client{}, queryErrs: map[types.UID]error{}}
}

// Close closes all connections.
func (s *Set) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for client := range maps.Values(s.clients) {
		client.Close()
	}
}

// getClient returns the error of an earlier query for a pod that cannot be queried.
func (s *Set) getClient(pod mesh.Pod) (*envoy.Client, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := cmp.Or(s.forbiddenErr, s.queryErrs[pod.UID]); err != nil {
		return nil, err
	}
	if s.clients[pod.UID] == nil {
		s.clients[pod.UID] = envoy.NewClient(s.dialer, pod.Namespace, pod.Name, pod.GetAdminPort())
	}
	return s.clients[pod.UID], nil
}

func (s *Set) markUnqueryable(ctx context.Context, pod mesh.Pod, err error) {
	slog.DebugContext(ctx, "Cannot query a proxy", "tenant", s.tenant, "object", "Pod/"+pod.Name, "error", err)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.queryErrs[pod.UID] = err; kube.Classify(err) == kube.Forbidden {
		s.forbiddenErr = err
	}
}

// hasManyFailures reports whether so many pods could not be queried that the cause is not transient.
func (s *Set) hasManyFailures() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.queryErrs) >= maxConcurrentQueries
}

// IsUnresponsive reports whether a query of the pod's proxy has failed for another reason than a missing permission.
func (s *Set) IsUnresponsive(pod mesh.Pod) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.queryErrs[pod.UID] != nil && kube.Classify(s.queryErrs[pod.UID]) != kube.Forbidden
}

// ReadCounters returns the route counters of those of the pods that respond.
func (s *Set) ReadCounters(ctx context.Context, pods []mesh.Pod) dataplane.Counters {
	var mu sync.Mutex
	counters := dataplane.Counters{}
	concurrent.ForEach(pods, maxConcurrentQueries, func(pod mesh.Pod) {
		var values routing.Counters
		err := s.query(ctx, pod, func(client *envoy.Client) (err error) {
			values, err = client.GetRouteCounters(ctx)
			return err
		})
		if err != nil {
			return
		}
		mu.Lock()
		defer mu.Unlock()
		counters[pod.Name] = values
	})
	return counters
}

// Filter returns the pods that match.
func Filter(pods []mesh.Pod, matches func(mesh.Pod) bool) []mesh.Pod {
	return slices.DeleteFunc(slices.Clone(pods), func(pod mesh.Pod) bool { return !matches(pod) })
}
