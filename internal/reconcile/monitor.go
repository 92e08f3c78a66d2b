package reconcile

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"terraform-provider-tenant/internal/analysis"
	"terraform-provider-tenant/internal/dataplane"
	"terraform-provider-tenant/internal/finding"
	"terraform-provider-tenant/internal/plan"
	"terraform-provider-tenant/internal/routing"
)

const (
	// sampleInterval applies after a change, where it delays a rollback.
	sampleInterval   = 100 * time.Millisecond
	baselineInterval = 250 * time.Millisecond
	// watchInterval applies while the apply waits for proxies, some of which may have the change already.
	watchInterval = time.Second

	// A canary's baseline lasts from minBaseline to maxBaseline. A change to a small percentage of the
	// requests needs a larger one, and analysis.duration asks for one as long as the observation.
	minBaseline           = 500 * time.Millisecond
	maxBaseline           = 2 * time.Second
	maxSplitBaseline      = 5 * time.Second
	maxConfiguredBaseline = time.Minute

	// maxObservation leaves the time to roll back within 3 s of a change.
	maxObservation = 2500 * time.Millisecond
)

// monitor compares a tenant's live traffic before and after a change.
type monitor struct {
	tenant  string
	targets []analysis.Target
	// duration is analysis.duration, or 0.
	duration time.Duration
	rollout  *rollout

	// reader and abort belong to the current attempt. abort cancels its phases.
	reader    dataplane.MetricsReader
	abort     context.CancelCauseFunc
	stopWatch func()

	startedAt           time.Time
	start, beforeChange dataplane.Counters
	hasTraffic          bool
	// finish reports the verdict to the rollout. It is nil unless the tenant is admitted.
	finish func(analysis.Verdict)
}

// startMonitor reads the counters at which the baseline starts.
func startMonitor(ctx context.Context, a *applier, p plan.Plan) *monitor {
	return &monitor{
		tenant: a.request.Tenant, targets: p.AnalysisTargets, duration: a.request.GetSpec().Analysis.GetDuration(),
		rollout: a.engine.rollouts.get(p.RolloutKey), stopWatch: func() {}, start: a.proxies.ReadCounters(ctx), startedAt: time.Now(),
	}
}

// attach connects the monitor to an attempt, until the returned function is called.
func (m *monitor) attach(ctx context.Context, reader dataplane.MetricsReader, abort context.CancelCauseFunc) (detach func()) {
	m.reader, m.abort = reader, abort
	if m.beforeChange != nil {
		// An earlier attempt may have moved requests already.
		m.startWatch(ctx)
	}
	return func() { m.stopWatch() }
}

func (m *monitor) report(verdict analysis.Verdict) {
	if m.finish != nil {
		m.finish(verdict)
		m.finish = nil
	}
}

// measureBaseline ends the baseline, and then watches for a regression until analyze is called.
// countersAreNew means that some route has only now begun to count its responses.
func (m *monitor) measureBaseline(ctx context.Context, countersAreNew bool) error {
	if m.beforeChange != nil {
		// An earlier attempt may have moved requests already.
		return nil
	}
	if countersAreNew {
		m.startedAt = time.Now()
	}
	var counters dataplane.Counters
	err := wait.PollUntilContextCancel(ctx, baselineInterval, true, func(ctx context.Context) (bool, error) {
		counters = m.reader.ReadCounters(ctx)
		state := analysis.EvaluateBaseline(m.targets, m.start, counters, max(time.Since(m.startedAt), minBaseline), maxObservation)
		m.hasTraffic = state != analysis.BaselineIdle
		hasNoCounters := !countersAreNew && !analysis.HasCounters(m.targets, counters)
		return hasNoCounters || time.Since(m.startedAt) >= m.getBaselineDuration(state), nil
	})
	if err != nil {
		return err
	}

	readAt := time.Now()
	// Other tenants' observations may outlast this tenant's timeout if analysis.duration is set.
	if err := m.rollout.admit(ctx, m.tenant, m.hasTraffic, m.duration == 0); err != nil {
		return err
	}
	if time.Since(readAt) > sampleInterval {
		// The responses during the wait belong to the baseline.
		counters = m.reader.ReadCounters(ctx)
	}
	m.beforeChange, m.finish = counters, func(verdict analysis.Verdict) { m.rollout.finish(m.tenant, m.hasTraffic, verdict) }
	m.startWatch(ctx)
	return nil
}

func (m *monitor) getBaselineDuration(state analysis.BaselineState) time.Duration {
	switch {
	case m.duration > 0:
		return min(m.duration, maxConfiguredBaseline)
	case !m.rollout.needsCanary():
		return 0
	case state != analysis.BaselineIncomplete:
		return minBaseline
	case slices.ContainsFunc(m.targets, func(target analysis.Target) bool { return target.MovedPercent < 100 }):
		return maxSplitBaseline
	default:
		return maxBaseline
	}
}

// startWatch keeps one proxy that lags from prolonging the failures of those that have the change.
func (m *monitor) startWatch(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	var watch sync.WaitGroup
	watch.Go(func() {
		for sleep(ctx, watchInterval) == nil {
			if _, err := m.evaluate(m.beforeChange, m.reader.ReadCounters(ctx), 0); err != nil {
				m.abort(err)
			}
		}
	})
	m.stopWatch = func() {
		cancel()
		watch.Wait()
	}
}

// analyze observes the traffic once every proxy has the change. It returns an error for a regression.
func (m *monitor) analyze(ctx context.Context) (passed bool, err error) {
	if m.stopWatch(); m.beforeChange == nil || ctx.Err() != nil {
		return false, ctx.Err()
	}
	// These counters include the responses of the old route, so they can fail a change and cannot pass it.
	afterChange, start := m.reader.ReadCounters(ctx), time.Now()
	result, err := m.evaluate(m.beforeChange, afterChange, 0)
	switch isIdle := result.Sufficient && result.Verdict == analysis.Inconclusive; {
	case err != nil:
		return false, err
	case m.duration > 0 || result.Suspicious:
	case !m.rollout.needsCanary():
		return true, nil
	case isIdle:
		return false, nil
	}

	slog.DebugContext(ctx, "Analyzing live traffic", "tenant", m.tenant, "object", "Namespace/"+m.tenant)
	interval := min(max(sampleInterval, m.duration/100), watchInterval)
	err = wait.PollUntilContextCancel(ctx, interval, false, func(ctx context.Context) (done bool, err error) {
		result, err = m.evaluate(afterChange, m.reader.ReadCounters(ctx), time.Since(start))
		return time.Since(start) >= cmp.Or(m.duration, maxObservation) || (m.duration == 0 && result.Sufficient), err
	})
	if err != nil {
		return false, err
	}
	m.report(result.Verdict)
	return result.Verdict == analysis.Passed, nil
}

func (m *monitor) evaluate(from, to dataplane.Counters, duration time.Duration) (analysis.Result, error) {
	result := analysis.Evaluate(m.targets, analysis.Observation{Start: m.start, BeforeChange: m.beforeChange, AfterChange: from, Now: to, Duration: duration})
	if result.Verdict != analysis.Failed {
		return result, nil
	}
	m.report(analysis.Failed)
	return result, finding.RolledBack.New(m.tenant, "In namespace %q, %s.", m.tenant, result.Regression).WithAttribute("services", result.Regression.Service)
}

// GetAnalysisTime returns how long an apply takes, at least, to analyze traffic for a configured duration.
func GetAnalysisTime(settings routing.Analysis) time.Duration {
	if settings.Disabled {
		return 0
	}
	return settings.GetDuration() + min(settings.GetDuration(), maxConfiguredBaseline)
}
