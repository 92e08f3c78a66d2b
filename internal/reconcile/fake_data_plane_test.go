package reconcile_test

import (
	"context"
	"maps"
	"net/http"
	"sync"
	"time"

	"terraform-provider-tenant/internal/dataplane"
	"terraform-provider-tenant/internal/routing"
)

// requestInterval gives 50 requests a second.
const requestInterval = 20 * time.Millisecond

// fakeDataPlane is a stand-in for one sidecar that has each route at once. Its requests fail with
// 502 while the route leads to failingHost.
type fakeDataPlane struct {
	// getRoute reports false if the service has no route, and so no counters.
	getRoute  func() (routing.LiveRoute, bool)
	isIdle    bool
	onWait    func(context.Context, dataplane.Condition) error
	onCheck   func(context.Context) error
	onCounter func(context.Context)

	mu          sync.Mutex
	counters    routing.Counters
	lastRequest time.Time
}

func newFakeDataPlane(getRoute func() (routing.LiveRoute, bool)) *fakeDataPlane {
	return &fakeDataPlane{
		getRoute: getRoute, counters: routing.Counters{}, lastRequest: time.Now(),
		onWait:    func(context.Context, dataplane.Condition) error { return nil },
		onCheck:   func(context.Context) error { return nil },
		onCounter: func(context.Context) {},
	}
}

// countRequests counts the requests that were due since its last call, and returns the totals.
func (d *fakeDataPlane) countRequests() routing.Counters {
	d.mu.Lock()
	defer d.mu.Unlock()
	if count := time.Since(d.lastRequest) / requestInterval; count > 0 {
		d.lastRequest = d.lastRequest.Add(count * requestInterval)
		if route, exists := d.getRoute(); exists && !d.isIdle {
			key := routing.CounterKey{Service: route.Service, LocalWeight: route.Local.Percent, Status: http.StatusOK}
			if route.EdgeHost == failingHost {
				key.Status = http.StatusBadGateway
			}
			d.counters[key] += uint64(count)
		}
	}
	return maps.Clone(d.counters)
}

func (d *fakeDataPlane) getFailureDuration() time.Duration {
	return time.Duration(d.countRequests()[routing.CounterKey{Service: serviceName, Status: http.StatusBadGateway}]) * requestInterval
}

func (d *fakeDataPlane) WaitFor(ctx context.Context, condition dataplane.Condition) error {
	return d.onWait(ctx, condition)
}

func (d *fakeDataPlane) CheckEdge(ctx context.Context, _ dataplane.EdgeCheck) error {
	return d.onCheck(ctx)
}

func (d *fakeDataPlane) ReadCounters(ctx context.Context) dataplane.Counters {
	d.onCounter(ctx)
	return dataplane.Counters{"app": d.countRequests()}
}

func (d *fakeDataPlane) Close() {}

// blockUntilDone is a wait for a proxy that never receives the change.
func blockUntilDone(ctx context.Context, _ dataplane.Condition) error {
	<-ctx.Done()
	return ctx.Err()
}
