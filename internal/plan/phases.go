package plan

import (
	"time"

	"terraform-provider-tenant/internal/dataplane"
)

// Phase waits for the proxies, and then runs its action or writes its changes concurrently.
type Phase struct {
	Name PhaseName
	// WaitFor holds whoever made the earlier writes, which may be a run that crashed a moment ago.
	WaitFor dataplane.Condition
	// WaitTimeout bounds the wait, after which the phase continues, unless OnFailure is [Postpone].
	// If it is 0, the phase fails when the operation's timeout expires.
	WaitTimeout time.Duration
	Changes     []Change
	OnFailure   FailurePolicy
	// Fallback is written in place of all remaining changes if the phase is postponed.
	Fallback []Change
}

// PhaseName identifies a phase. A phase that runs later has a greater value.
type PhaseName int

// The phases, in the one order that serves every change, a destroy and a rollback. A plan omits
// those that have nothing to do.
const (
	// PrepareEdge creates the edge, the AuthorizationPolicies and the objects of the edge check.
	PrepareEdge PhaseName = iota
	// PrepareRoutes makes the routes count their responses and import the new edge. No request moves.
	PrepareRoutes
	// CheckEdge runs [Plan.EdgeCheck].
	CheckEdge
	// MeasureBaseline reads the counters of [Plan.AnalysisTargets].
	MeasureBaseline

	// DeleteRenamed deletes a Service whose route is about to serve another name.
	DeleteRenamed
	// UpdateRoutes moves requests, except those that depend on a change to their Service.
	UpdateRoutes
	// OpenPorts gives Services their new ports, without endpoints.
	OpenPorts
	UpdateServices
	// FinishRoutes moves the requests that had to wait for their Service.
	FinishRoutes
	// Analyze waits for the whole change, and compares live traffic with the baseline.
	Analyze

	// DeleteServices is the first phase that cannot be undone, because a Service loses its cluster IP.
	// It deletes the objects of the edge check too.
	DeleteServices
	DeleteRoutes
	// ConfirmRoutes waits for the routes in a plan that must not wait for them in Analyze.
	ConfirmRoutes
	// FinalizeRoutes waits for waypoints to drain, and removes the routes' interim parts.
	FinalizeRoutes
	DeleteEdge
	// DeleteLease restores or deletes the object that marks a failed create as unfinished.
	DeleteLease

	phaseCount
)

var phaseNames = [phaseCount]string{
	"PrepareEdge", "PrepareRoutes", "CheckEdge", "MeasureBaseline", "DeleteRenamed", "UpdateRoutes", "OpenPorts", "UpdateServices", "FinishRoutes",
	"Analyze", "DeleteServices", "DeleteRoutes", "ConfirmRoutes", "FinalizeRoutes", "DeleteEdge", "DeleteLease",
}

func (n PhaseName) String() string { return phaseNames[n] }

// FailurePolicy is what an apply does when a phase fails.
type FailurePolicy int

// The policies.
const (
	// Stop ends the apply with the error. The next apply finishes the change.
	Stop FailurePolicy = iota
	// RollBack restores the objects as they were before the apply.
	RollBack
	// Continue runs the remaining phases, and then fails. Its writes are retried only briefly.
	Continue
	// Postpone is like Stop. If only WaitTimeout has expired, the apply ends with a warning.
	Postpone
)

// mode is the kind of plan, which decides the policies and the timeouts.
type mode int

const (
	modeCreate mode = iota
	modeUpdate
	modeDestroy
	// modeDisable and modeRollback must move requests whatever the proxies do.
	modeDisable
	modeRollback
)

const (
	// briefWaitTimeout is how long a proxy may delay a disable or a rollback.
	briefWaitTimeout = 2 * time.Second
	// syncWaitTimeout outlasts istiod's maximum debounce of 10 s.
	syncWaitTimeout = 15 * time.Second
	// drainWaitTimeout outlasts a waypoint's default drain time of 45 s.
	drainWaitTimeout = 2 * time.Minute
)

func (b *builder) selectMode() mode {
	switch {
	case b.plan.DisablesRedirect:
		return modeDisable
	case b.request.Desired == nil:
		return modeDestroy
	case b.request.Creating:
		return modeCreate
	default:
		return modeUpdate
	}
}

// isVerified reports whether the mode runs the edge check and the analysis.
func (m mode) isVerified() bool { return m == modeCreate || m == modeUpdate }

// getPolicy returns a phase's failure policy and wait timeout.
func (m mode) getPolicy(name PhaseName) (FailurePolicy, time.Duration) {
	switch {
	// A create that fails has no state, so it must leave no object.
	case m == modeCreate, m == modeUpdate && name <= Analyze:
		return RollBack, 0
	case m == modeUpdate, m == modeDestroy:
		return Stop, 0
	}
	switch name {
	case PrepareEdge, OpenPorts, UpdateServices, DeleteServices:
		return Continue, briefWaitTimeout
	case Analyze:
		return Continue, syncWaitTimeout
	case ConfirmRoutes, DeleteEdge:
		return Postpone, syncWaitTimeout
	case FinalizeRoutes:
		return Postpone, drainWaitTimeout
	default:
		return Stop, briefWaitTimeout
	}
}
