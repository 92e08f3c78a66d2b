package reconcile

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"time"

	"terraform-provider-tenant/internal/concurrent"
	"terraform-provider-tenant/internal/dataplane"
	"terraform-provider-tenant/internal/finding"
	"terraform-provider-tenant/internal/kube"
	"terraform-provider-tenant/internal/plan"
)

// proxies combines a tenant's data planes.
type proxies struct {
	engine *Engine
	tenant string
	planes []dataplane.DataPlane
	writer *writer
	warn   func(...*finding.Finding)

	// queriedAt and delayedAt are when the latest query and the latest delay began.
	queriedAt, delayedAt time.Time
	// incomplete means that some proxy could not be queried.
	incomplete bool
}

func (p *proxies) close() {
	for _, plane := range p.planes {
		plane.Close()
	}
}

// waitTimeoutError means that a phase's own timeout expired before the proxies met its condition.
type waitTimeoutError struct{ error }

// waitFor returns once the proxies meet a phase's condition.
func (p *proxies) waitFor(ctx context.Context, phase plan.Phase) error {
	condition := phase.WaitFor
	if condition.IsEmpty() || len(p.planes) == 0 {
		return nil
	}
	waitCtx := ctx
	if phase.WaitTimeout > 0 {
		var cancel context.CancelFunc
		waitCtx, cancel = context.WithTimeout(ctx, phase.WaitTimeout)
		defer cancel()
	}
	if condition.ProtectsRequests() && p.writer.getLastWrite().After(p.queriedAt) {
		// A query costs the API server and the proxy some work, and is in vain until istiod has pushed.
		p.engine.debounce.waitForPush(waitCtx, maxFirstPollDelay)
	}
	p.queriedAt = time.Now()

	var errs []error
	needsDelay := condition.Unverifiable
	for _, err := range runConcurrently(p.planes, func(plane dataplane.DataPlane) error { return plane.WaitFor(waitCtx, condition) }) {
		if queryErr, ok := errors.AsType[*dataplane.QueryError](err); !ok {
			errs = append(errs, err)
		} else if condition.ProtectsRequests() {
			needsDelay, p.incomplete = true, true
			p.warn(p.newQueryWarning(queryErr))
		}
	}
	err := errors.Join(errs...)
	if err == nil && needsDelay {
		if phase.OnFailure == plan.Postpone {
			// Within the phase's timeout, a long delay would postpone the phase in every apply.
			waitCtx = ctx
		}
		err = p.waitForPropagationDelay(waitCtx)
	}
	if err != nil && waitCtx.Err() != nil && ctx.Err() == nil {
		return waitTimeoutError{err}
	}
	return err
}

// waitForPropagationDelay waits at most once for all that was written before it.
func (p *proxies) waitForPropagationDelay(ctx context.Context) error {
	lastWrite := p.writer.getLastTrafficWrite()
	if !lastWrite.After(p.delayedAt) {
		return nil
	}
	slog.DebugContext(ctx, "Waiting for propagation_delay", "tenant", p.tenant, "object", "Namespace/"+p.tenant)
	start, delay := time.Now(), p.engine.config.PropagationDelay
	if delay < istiodMaxDebounce {
		// A short delay counts from istiod's push, which this run's other tenants may postpone.
		p.engine.debounce.waitForPush(ctx, istiodMaxDebounce)
		lastWrite = time.Now()
	}
	if err := sleep(ctx, time.Until(lastWrite.Add(delay))); err != nil {
		return err
	}
	p.delayedAt = start
	return nil
}

func (p *proxies) newQueryWarning(err *dataplane.QueryError) *finding.Finding {
	subject := "The proxies"
	if len(err.Pods) > 0 {
		subject = "The proxies of " + finding.JoinTruncated(err.Pods)
	}
	warning := finding.ProxiesNotQueried.New(p.tenant, "%s could not be queried for namespace %q, so the apply waited for propagation_delay: %s.", subject, p.tenant, err.Err).WithCause(err)
	if kube.Classify(err) == kube.Forbidden {
		warning = warning.WithRemedy(finding.GrantRole)
	}
	return warning
}

func (p *proxies) checkEdge(ctx context.Context, check dataplane.EdgeCheck) error {
	return errors.Join(runConcurrently(p.planes, func(plane dataplane.DataPlane) error { return plane.CheckEdge(ctx, check) })...)
}

// ReadCounters implements [dataplane.MetricsReader].
func (p *proxies) ReadCounters(ctx context.Context) dataplane.Counters {
	counters := dataplane.Counters{}
	for _, plane := range p.planes {
		maps.Copy(counters, plane.ReadCounters(ctx))
	}
	return counters
}

// runConcurrently returns the errors of all items. A failure does not stop the others.
func runConcurrently[T any](items []T, run func(T) error) []error {
	const maxConcurrency = 16
	return slices.DeleteFunc(concurrent.Map(items, maxConcurrency, run), func(err error) bool { return err == nil })
}
