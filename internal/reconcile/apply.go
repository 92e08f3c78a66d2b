package reconcile

import (
	"context"
	"errors"
	"slices"

	"terraform-provider-tenant/internal/analysis"
	"terraform-provider-tenant/internal/cluster"
	"terraform-provider-tenant/internal/finding"
	"terraform-provider-tenant/internal/kube"
	"terraform-provider-tenant/internal/mesh"
	"terraform-provider-tenant/internal/ownership"
	"terraform-provider-tenant/internal/plan"
)

// maxAttempts bounds how often an apply plans again because someone else wrote first.
const maxAttempts = 8

// errSnapshotOutdated starts another attempt, after a wait that was too long for the snapshot to hold.
var errSnapshotOutdated = errors.New("the namespace kept changing")

// Result is what an apply did, whether or not it failed.
type Result struct {
	// Owner has the UIDs of the objects that are owned now, and Cluster is where they are.
	Owner    ownership.Owner
	Cluster  cluster.Identity
	Warnings finding.List
	// Mesh is the namespace as the apply left it. It is complete if the redirect is enabled.
	Mesh mesh.Snapshot
	// Outcome says in a sentence what a failed apply has left behind.
	Outcome string
}

// Apply executes a request: it reads a snapshot, builds a plan, and runs the plan's phases. If a phase
// fails while the change can still be undone, it restores the objects as they were.
func (e *Engine) Apply(ctx context.Context, request Request) (Result, error) {
	e.config.Reader.StopSharing()
	a := newApplier(e, request)
	defer a.close()

	err := a.retryOnConflict(func() error {
		snapshot, err := a.readSnapshot(ctx)
		if err != nil {
			return err
		}
		p := plan.Build(request.Request, snapshot)
		a.begin(snapshot, p)

		planErr := p.Findings.JoinErrors()
		if p.DisablesRedirect {
			return errors.Join(a.runPlan(ctx, p), planErr)
		}
		if err := a.checkRollout(p); err != nil {
			return errors.Join(planErr, err)
		}
		if err := errors.Join(planErr, a.dryRun(ctx, p)); err != nil {
			return err
		}
		return a.runPlan(ctx, p)
	})

	if a.monitor != nil {
		a.monitor.report(analysis.Inconclusive)
	}

	outcome := a.describeOutcome()
	if err != nil && a.needsRollback {
		outcome, err = a.rollBack(ctx, err)
	}
	return a.getResult(ctx, outcome), err
}

// readSnapshot also makes sure that the apply is in the right cluster, and that no other create runs.
func (a *applier) readSnapshot(ctx context.Context) (plan.Snapshot, error) {
	snapshot, err := a.engine.config.Reader.ReadSnapshot(ctx, a.request.Request)
	if err != nil {
		return snapshot, err
	}
	if !a.request.Creating {
		if a.writer.hasWritten() {
			return snapshot, nil
		}
		return snapshot, a.engine.verifyCluster(ctx, a.request, snapshot)
	}
	waited, err := a.lease.WaitForExpiry(ctx, snapshot.Objects)
	if waited && err == nil {
		err = errSnapshotOutdated
	}
	return snapshot, err
}

// checkRollout stops a tenant before its first write if a canary has already failed.
func (a *applier) checkRollout(p plan.Plan) error {
	if len(p.AnalysisTargets) == 0 || a.writer.hasWritten() {
		return nil
	}
	return a.engine.rollouts.get(p.RolloutKey).checkStopped(a.request.Tenant)
}

func (a *applier) retryOnConflict(attempt func() error) (err error) {
	for range maxAttempts {
		err = attempt()
		a.engine.config.Reader.Invalidate(a.request.Tenant)
		if !slices.ContainsFunc(finding.Flatten(err), isConflict) {
			break
		}
	}
	return err
}

func isConflict(err error) bool {
	return errors.Is(err, errSnapshotOutdated) || kube.Classify(err) == kube.Stale
}
