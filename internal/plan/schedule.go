package plan

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"terraform-provider-tenant/internal/dataplane"
	"terraform-provider-tenant/internal/mesh"
	"terraform-provider-tenant/internal/routing"
)

// scheduler distributes a plan's changes over the phases.
type scheduler struct {
	*builder
	mode   mode
	phases [phaseCount]Phase
	// importsByRoute means that some sidecar receives an edge only from a route that names it.
	importsByRoute bool
	interrupted    bool
}

func (b *builder) schedule(mode mode) {
	s := &scheduler{builder: b, mode: mode, interrupted: mode != modeRollback && b.followsInterruptedApply()}
	if mode.isVerified() {
		s.importsByRoute = len(s.listMovesToEdge()) > 0 && mesh.ImportsEdgeOnlyThroughRoutes(b.snapshot.Snapshot, b.request.GetSpec())
		s.scheduleAnalysis()
		s.scheduleEdgeCheck()
		s.requireEdge()
	}
	for _, ref := range slices.SortedFunc(maps.Keys(b.changes), routing.Ref.Compare) {
		s.scheduleSharedObject(b.changes[ref])
	}
	for _, c := range b.services {
		s.scheduleService(c, s.scheduleRoute(c))
	}

	for name, phase := range s.phases {
		phase.Name = PhaseName(name)
		phase.OnFailure, phase.WaitTimeout = mode.getPolicy(phase.Name)
		phase.WaitFor.Waypoints = s.getWaypoints(phase.Name)
		if phase.OnFailure == Postpone {
			phase.Fallback = s.listRetainedEdges()
		}
		if s.isNeeded(phase) {
			b.plan.Phases = append(b.plan.Phases, phase)
		}
	}
}

func (s *scheduler) add(name PhaseName, change Change) {
	s.phases[name].Changes = append(s.phases[name].Changes, change)
}

func (s *scheduler) getCondition(name PhaseName) *dataplane.Condition { return &s.phases[name].WaitFor }

func (s *scheduler) isNeeded(phase Phase) bool {
	switch phase.Name {
	case CheckEdge:
		return len(s.plan.EdgeCheck.Requests) > 0
	case MeasureBaseline:
		return len(s.plan.AnalysisTargets) > 0
	case Analyze:
		return s.mode.isVerified() || !phase.WaitFor.IsEmpty()
	default:
		// The conditions after Analyze are outcomes of the apply, and not only preconditions.
		return len(phase.Changes) > 0 || (phase.Name > Analyze && !phase.WaitFor.IsEmpty())
	}
}

// getWaypoints returns the waypoint that serves each service at the start of a phase.
func (s *scheduler) getWaypoints(name PhaseName) map[string]string {
	waypoints := map[string]string{}
	for _, c := range s.services {
		waypoint := c.waypointBefore
		hasOpenedPort := name == UpdateServices && slices.ContainsFunc(s.phases[OpenPorts].Changes, func(change Change) bool { return c.hasChangeTo(change.Ref) })
		if (name > UpdateServices || hasOpenedPort) && c.after != nil {
			waypoint = c.waypointAfter
		}
		if waypoint != "" {
			waypoints[c.name] = waypoint
		}
	}
	return waypoints
}

// scheduleSharedObject handles the objects that belong to no single service.
func (s *scheduler) scheduleSharedObject(change Change) {
	live := s.plan.Owned[change.Ref]
	switch {
	case slices.ContainsFunc(s.services, func(c *serviceChange) bool { return c.hasChangeTo(change.Ref) }):
	case routing.IsTemporary(s.request.Tenant, change.Ref):
		s.add(s.getCleanupPhase(), change)
	case change.Ref.Kind == routing.KindVirtualService:
		s.add(FinishRoutes, change)
	case change.isDelete() || (s.mode != modeRollback && !s.isDesired(change.Ref)):
		s.add(DeleteEdge, change)
	default:
		// Create the edge first: Envoy returns 503 for a route whose cluster is missing.
		s.add(PrepareEdge, change)
		if s.mode == modeRollback || !isEdge(s.request.Tenant, change.Ref) {
			return
		}
		if live == nil && change.Ref.Kind == routing.KindServiceEntry {
			// A sidecar may still have this edge from before the last apply deleted it, and be about to lose it.
			s.getCondition(PrepareEdge).RemovedEdge = new(s.request.Desired.GetEdgeDestination())
		}
		if live != nil && change.AffectsTraffic {
			// The repaired cluster has the name of the broken one, so a query cannot tell them apart.
			s.getCondition(CheckEdge).Unverifiable, s.getCondition(UpdateRoutes).Unverifiable, s.getCondition(Analyze).Unverifiable = true, true, true
		}
	}
}

// getCleanupPhase returns the phase that deletes the temporary objects of an edge check.
func (s *scheduler) getCleanupPhase() PhaseName {
	switch {
	case s.mode == modeRollback:
		return PrepareEdge
	case s.mode == modeCreate && len(s.plan.Owned) == 0:
		// The lease shows that this apply is unfinished, and the proxies get one push less.
		return UpdateServices
	default:
		return DeleteServices
	}
}

func (c *serviceChange) hasChangeTo(ref routing.Ref) bool {
	return (c.service != nil && c.service.Ref == ref) || (c.route != nil && c.route.Ref == ref)
}

// listRetainedEdges returns the changes that record that an edge stays only for proxies that lag.
func (s *scheduler) listRetainedEdges() []Change {
	var changes []Change
	for _, change := range s.phases[DeleteEdge].Changes {
		if change.Ref.Kind == routing.KindServiceEntry && change.isDelete() {
			changes = append(changes, Change{Ref: change.Ref, Object: withoutRedirectedServices(s.plan.Owned[change.Ref])})
		}
	}
	return changes
}

// scheduleLease moves the first write of the first desired object ahead of all phases. Nothing that
// it depends on comes before it.
func (b *builder) scheduleLease(ownerIDs sets.Set[string]) {
	if len(b.desired) == 0 || len(b.changes) == 0 {
		return
	}
	first, found := b.takeChange(b.desired[0].Ref)
	if !found {
		first = b.request.NewChange(b.desired[0])
		first.AffectsTraffic = false
	}
	b.plan.Lease = &Lease{Change: first, OwnerIDs: sets.List(ownerIDs)}
}

// takeChange removes the first change to an object from its phase.
func (b *builder) takeChange(ref routing.Ref) (Change, bool) {
	for i, phase := range b.plan.Phases {
		if index := slices.IndexFunc(phase.Changes, func(change Change) bool { return change.Ref == ref }); index >= 0 {
			change := phase.Changes[index]
			b.plan.Phases[i].Changes = slices.Delete(phase.Changes, index, index+1)
			return change, true
		}
	}
	return Change{}, false
}
