package proxyset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"terraform-provider-tenant/internal/concurrent"
	"terraform-provider-tenant/internal/dataplane"
	"terraform-provider-tenant/internal/envoy"
	"terraform-provider-tenant/internal/finding"
	"terraform-provider-tenant/internal/kube"
	"terraform-provider-tenant/internal/mesh"
)

// pollBackoff is the interval between two queries of a proxy that lags.
var pollBackoff = wait.Backoff{Duration: 25 * time.Millisecond, Factor: 1.3, Steps: math.MaxInt, Cap: 500 * time.Millisecond}

// retryBackoff is the interval between the attempts of one query.
var retryBackoff = wait.Backoff{Duration: 100 * time.Millisecond, Factor: 2, Steps: 5}

// Check queries a proxy, and returns nil once the proxy has one part of a condition.
type Check func(context.Context, *envoy.Client) (*Lag, error)

// Lag is what a proxy still lacks.
type Lag struct {
	// Missing follows the word "lacks".
	Missing string
	// Err explains a lag that istiod does not cause. It ends the wait at Deadline, or when the wait times out.
	Err      error
	Deadline time.Time
}

// query retries a failed query, unless it timed out, is forbidden, or has failed for many other pods.
func (s *Set) query(ctx context.Context, pod mesh.Pod, send func(*envoy.Client) error) error {
	client, err := s.getClient(pod)
	if err != nil {
		return err
	}
	_ = wait.ExponentialBackoffWithContext(ctx, retryBackoff, func(context.Context) (bool, error) {
		err = send(client)
		return err == nil || errors.Is(err, envoy.ErrTimeout) || kube.Classify(err) == kube.Forbidden || s.hasManyFailures(), nil
	})
	if ctx.Err() != nil {
		return ctx.Err()
	} else if err != nil {
		s.markUnqueryable(ctx, pod, err)
	}
	return err
}

// WaitFor polls each pod's proxy until it passes its checks, or the pod has gone. listPods returns
// the current pods. It implements [dataplane.Waiter].
func (s *Set) WaitFor(ctx context.Context, listPods func(context.Context) []mesh.Pod, listChecks func(mesh.Pod) []Check) error {
	waitCtx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	var mu sync.Mutex
	var lags []string
	var lagErr error
	unqueried := &dataplane.QueryError{}

	concurrent.ForEach(listPods(ctx), maxConcurrentQueries, func(pod mesh.Pod) {
		lag, err := s.pollUntilSynced(waitCtx, pod, listPods, listChecks(pod))
		if lag != nil && lag.Err != nil && waitCtx.Err() == nil {
			abort(lag.Err)
		}
		mu.Lock()
		defer mu.Unlock()
		if lag != nil {
			lags, lagErr = append(lags, fmt.Sprintf("pod %q lacks %s", pod.Name, lag.Missing)), cmp.Or(lagErr, lag.Err)
		} else if err != nil {
			unqueried.Pods, unqueried.Err = append(unqueried.Pods, pod.Name), err
		}
	})

	slices.Sort(lags)
	slices.Sort(unqueried.Pods)
	switch {
	case errors.Is(ctx.Err(), context.Canceled):
		return ctx.Err()
	case lagErr != nil:
		return lagErr
	case len(lags) > 0:
		return finding.ProxiesNotSynced.New(s.tenant, "The timeout expired, and in namespace %q %s.", s.tenant, finding.JoinTruncated(lags))
	case unqueried.Err != nil:
		return unqueried
	}
	return nil
}

// pollUntilSynced returns a lag if ctx or the lag's deadline ends first, and an error if the proxy cannot be queried.
func (s *Set) pollUntilSynced(ctx context.Context, pod mesh.Pod, listPods func(context.Context) []mesh.Pod, checks []Check) (*Lag, error) {
	if len(checks) == 0 {
		return nil, nil
	}
	isRunning := func() bool {
		return slices.ContainsFunc(listPods(ctx), func(other mesh.Pod) bool { return other.UID == pod.UID })
	}
	lag := &Lag{Missing: "a response to the first query"}
	err := pollBackoff.DelayFunc().Until(ctx, true, true, func(ctx context.Context) (bool, error) {
		for ; len(checks) > 0; checks = checks[1:] {
			var current *Lag
			if err := s.query(ctx, pod, func(client *envoy.Client) (err error) {
				current, err = checks[0](ctx, client)
				return err
			}); err != nil {
				return false, err
			}
			if current != nil {
				if current.Missing != lag.Missing {
					slog.DebugContext(ctx, "Waiting for a proxy", "tenant", s.tenant, "object", "Pod/"+pod.Name, "missing", current.Missing)
				}
				lag = current
				return (lag.Err != nil && time.Now().After(lag.Deadline)) || !isRunning(), nil
			}
		}
		return true, nil
	})
	switch {
	case len(checks) == 0, ctx.Err() == nil && !isRunning():
		return nil, nil
	case err != nil && ctx.Err() == nil:
		return nil, err
	default:
		return lag, nil
	}
}
