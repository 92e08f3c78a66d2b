package main

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"terraform-provider-tenant/internal/sandbox"
)

// maxPhaseDuration bounds the load, and is the timeout of this provider's phases.
const maxPhaseDuration = time.Hour

var trafficURL = authService.URL() + "?status=200"

// startTraffic sends requests from each tenant's pod to the auth service until stop. A request is a failure if
// its status is not 200, or if it is routed to the local pod when p does not allow that. During a create,
// a tenant's requests count from its first success, as the Service does not exist before.
func (r *toolRun) startTraffic(ctx context.Context, p phase) (stop func() (requestCount, failureCount float64)) {
	if p.deletesServices {
		return func() (float64, float64) { return 0, 0 }
	}
	ctx, cancel := context.WithTimeout(ctx, maxPhaseDuration)
	var requestCount, failureCount atomic.Int64
	var senders sync.WaitGroup
	for index, client := range r.clients {
		senders.Go(func() {
			isCounting := p.name != createPhase.name
			// The offset spreads the tenants' requests evenly over the interval.
			offset := r.requestInterval * time.Duration(index) / time.Duration(len(r.clients))
			for time.Sleep(offset); ctx.Err() == nil; time.Sleep(r.requestInterval) {
				response := client.Get(context.WithoutCancel(ctx), trafficURL)
				hasFailed := response.Status != http.StatusOK
				if isCounting = isCounting || !hasFailed; !isCounting {
					// Back off: the DNS stand-in queries the API server for each name that does not exist.
					time.Sleep(3 * defaultRequestInterval)
					continue
				}
				requestCount.Add(1)
				if hasFailed || (response.IsRoutedTo("local/") && !p.allowsLocal) {
					failureCount.Add(1)
				}
			}
		})
	}
	return func() (float64, float64) {
		cancel()
		senders.Wait()
		return float64(requestCount.Load()), float64(failureCount.Load())
	}
}

// waitForProxies waits until every tenant's requests are routed as p expects, because the peers return
// before that.
func (r *toolRun) waitForProxies(ctx context.Context, p phase) error {
	if p.deletesServices {
		return nil
	}
	for index, client := range r.clients {
		var response sandbox.Response
		err := sandbox.WaitUntil(ctx, func() bool {
			response = client.Get(ctx, trafficURL)
			if response.IsRoutedTo("legacy/") && response.Received.Host == p.edgeHost || response.IsRoutedTo("local/") && p.allowsLocal {
				return true
			}
			// A connection that was opened before its proxy had the port is never routed by it.
			client.Reconnect()
			return false
		})
		if err != nil {
			return fmt.Errorf("the requests of %s are still routed to %q with Host %q: %w", r.variables.Tenants[index], response.Destination, response.Received.Host, err)
		}
	}
	return nil
}
