package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"terraform-provider-tenant/internal/dataplane"
	"terraform-provider-tenant/internal/finding"
	"terraform-provider-tenant/internal/kube"
	"terraform-provider-tenant/internal/lease"
	"terraform-provider-tenant/internal/plan"
	"terraform-provider-tenant/internal/routing"
)

// briefRetryTimeout is how long a failing write may delay the phases that follow it.
const briefRetryTimeout = 2 * time.Second

// errPostponed means that a phase left its changes to the next apply, because some proxies lag.
var errPostponed = errors.New("some proxies have not received the change")

// runPlan runs a plan's phases, under its lease if it has one.
func (a *applier) runPlan(ctx context.Context, p plan.Plan) (err error) {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	if len(p.AnalysisTargets) > 0 && a.monitor == nil {
		a.monitor = startMonitor(ctx, a, p)
	}
	if a.monitor != nil {
		defer a.monitor.attach(ctx, a.proxies, abort)()
	}
	if p.Lease != nil {
		a.needsRollback = a.request.Creating
		if ctx, err = a.lease.Acquire(ctx, a.newClaim(p)); err != nil {
			return err
		}
		defer a.lease.Stop()
	}

	err = a.runPhases(ctx, p, p.Phases)
	if cause := context.Cause(ctx); err != nil && cause != nil && !errors.Is(cause, ctx.Err()) {
		// A regression or the loss of the lease has canceled the phase.
		return cause
	}
	if err == nil && p.Lease != nil {
		err = a.lease.Release(ctx)
	}
	return err
}

func (a *applier) newClaim(p plan.Plan) lease.Claim {
	return lease.Claim{
		Ref: p.Lease.Change.Ref, Objects: p.Owned, OwnerIDs: p.Lease.OwnerIDs, Exclusive: a.request.Creating,
		Write: func(ctx context.Context, annotations map[string]string) error {
			return a.writer.applyWithLease(ctx, p.Lease.Change, annotations)
		},
	}
}

// runPhases stops at the first phase that fails, unless its policy is to continue. Every phase ends at a safe point.
func (a *applier) runPhases(ctx context.Context, p plan.Plan, phases []plan.Phase) error {
	var errs []error
	for i, phase := range phases {
		a.needsRollback = phase.OnFailure == plan.RollBack
		if phase.WaitFor.Drained && p.Lease == nil {
			return errors.Join(append(errs, a.finishAfterDrain(ctx, phases[i:]))...)
		}
		if len(errs) > 0 && phase.OnFailure == plan.Continue {
			// Some Service is not as planned, so the proxies may never meet the condition.
			phase.WaitFor = dataplane.Condition{}
		}
		err := a.runPhase(ctx, p, phase)
		if errors.Is(err, errPostponed) {
			break
		}
		if err != nil {
			if errs = append(errs, err); phase.OnFailure != plan.Continue {
				break
			}
		}
	}
	return errors.Join(errs...)
}

func (a *applier) runPhase(ctx context.Context, p plan.Plan, phase plan.Phase) error {
	slog.DebugContext(ctx, "Running a phase", "tenant", a.request.Tenant, "object", "Namespace/"+a.request.Tenant, "phase", phase.Name)
	err := a.proxies.waitFor(ctx, phase)
	timedOut := errors.As(err, new(waitTimeoutError))
	if err != nil && !timedOut {
		return err
	}
	if timedOut && phase.OnFailure == plan.Postpone {
		a.warn(finding.RedirectNotRemoved.New(a.request.Tenant, "%s The objects that those proxies may still use stay, so that no request fails.", err))
		return cmp.Or(a.writer.applyAll(ctx, phase.Fallback), errPostponed)
	}
	if p.Lease != nil {
		if err := a.lease.Confirm(ctx); err != nil {
			return err
		}
	}

	a.movedRequests = a.movedRequests || phase.Name >= plan.DeleteRenamed

	switch phase.Name {
	case plan.CheckEdge:
		return a.checkEdge(ctx, p.EdgeCheck)
	case plan.MeasureBaseline:
		return a.monitor.measureBaseline(ctx, !phase.WaitFor.IsEmpty())
	case plan.Analyze:
		return a.analyze(ctx, p)
	default:
		if phase.OnFailure == plan.Continue {
			ctx = kube.WithRetryTimeout(ctx, briefRetryTimeout)
		}
		return a.writer.applyAll(ctx, phase.Changes)
	}
}

func (a *applier) checkEdge(ctx context.Context, check dataplane.EdgeCheck) error {
	if a.edgeChecked {
		return nil
	}
	if err := a.proxies.checkEdge(ctx, check); err != nil {
		return err
	}
	a.edgeChecked = true
	a.backendsReached = !slices.ContainsFunc(check.Requests, func(request routing.EdgeRequest) bool { return request.Path == "" })
	return nil
}

// analyze fails on a regression, and warns if nothing has verified the change.
func (a *applier) analyze(ctx context.Context, p plan.Plan) (err error) {
	var passed bool
	if a.monitor != nil {
		if passed, err = a.monitor.analyze(ctx); err != nil {
			return err
		}
	}
	spec := a.request.GetSpec()
	if optedOut := spec.Analysis.Disabled && spec.Edge != nil && spec.Edge.SkipCheck; p.MovesRequests && !passed && !a.backendsReached && !optedOut {
		a.warn(finding.NotVerified.New(a.request.Tenant, "Requests in namespace %q were moved, but neither a check_path nor live traffic showed that they reach a backend. "+
			"The same may hold for other tenants of this apply.", a.request.Tenant))
	}
	return nil
}

// finishAfterDrain runs the remaining phases once the waypoints have drained. The change is in effect
// by then, so a failure is a warning, possibly of another tenant's apply.
func (a *applier) finishAfterDrain(ctx context.Context, phases []plan.Phase) error {
	errs, err := a.engine.drains.run(ctx, func(ctx context.Context) error {
		defer a.close()
		for _, phase := range phases {
			if err := a.runPhase(ctx, plan.Plan{}, phase); err != nil {
				return fmt.Errorf("in namespace %q: %w", a.request.Tenant, err)
			}
		}
		return nil
	})
	for _, cleanupErr := range errs {
		a.warn(finding.CleanupIncomplete.New(a.request.Tenant, "The cleanup failed %s", cleanupErr))
	}
	return err
}
