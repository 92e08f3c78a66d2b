package plan

import (
	"fmt"
	"maps"
	"slices"

	"terraform-provider-tenant/internal/analysis"
	"terraform-provider-tenant/internal/dataplane"
	"terraform-provider-tenant/internal/mesh"
	"terraform-provider-tenant/internal/routing"
)

func (b *builder) listMovesToEdge() []*serviceChange {
	return slices.DeleteFunc(slices.Clone(b.services), func(c *serviceChange) bool { return !c.toEdge || c.after == nil })
}

func (s *scheduler) hasSidecars() bool {
	return slices.ContainsFunc(s.snapshot.Pods, mesh.Pod.IsSidecarRunning)
}

func (s *scheduler) mayHaveProxies() bool {
	return s.snapshot.PodsErr != nil || s.hasSidecars() || s.request.GetSpec().Waypoint != nil
}

func (s *scheduler) scheduleEdgeCheck() {
	spec, moves := s.request.GetSpec(), s.listMovesToEdge()
	if len(moves) == 0 || spec.Edge.SkipCheck || !s.mayHaveProxies() {
		return
	}
	check := dataplane.EdgeCheck{Current: map[string]routing.EdgeRequest{}}
	for _, c := range moves {
		request := s.request.Desired.BuildEdgeRequest(c.name)
		check.Requests = append(check.Requests, request)
		if c.routeBefore == nil || request.Path != "" {
			continue
		}
		if current, found := c.routeBefore.BuildEdgeRequest(s.plan.Owned); found {
			check.Current[c.name] = current
		}
	}

	var objects []routing.Object
	requests := slices.AppendSeq(slices.Clone(check.Requests), maps.Values(check.Current))
	if s.hasSidecars() {
		objects = s.request.Desired.RenderSidecarCheck(requests)
	}
	if spec.Waypoint != nil {
		check.Waypoint, objects = spec.Waypoint.Name, append(objects, s.request.Desired.RenderWaypointCheck(requests))
	}
	for _, object := range objects {
		change := s.request.NewChange(object)
		change.AffectsTraffic, change.Interim = false, true
		s.add(PrepareEdge, change)
		s.changes[object.Ref] = Change{Ref: object.Ref}
	}
	s.plan.EdgeCheck = check
}

// requireEdge makes requests wait for the edge's cluster. Envoy uses a route at once, but a cluster
// only when its name has resolved.
func (s *scheduler) requireEdge() {
	moves := s.listMovesToEdge()
	if len(moves) == 0 {
		return
	}
	early := s.getCondition(UpdateRoutes)
	if len(s.plan.EdgeCheck.Requests) > 0 {
		early = s.getCondition(CheckEdge)
	}
	edge, outcome := new(s.request.Desired.BuildEdgeRequest(moves[0].name)), s.getCondition(Analyze)

	// A route whose Service does not exist yet gets no request, so it need not wait.
	if len(s.plan.EdgeCheck.Requests) > 0 && !s.importsByRoute {
		early.Edge = edge
	}
	if s.plan.EdgeCheck.Waypoint != "" {
		early.EdgeWaypoints = []string{s.plan.EdgeCheck.Waypoint}
	}
	for _, c := range moves {
		if c.before != nil && c.changesRoute() {
			early.Edge, early.EdgeWaypoints = edge, append(early.EdgeWaypoints, c.waypointBefore)
		}
		if c.waypointAfter != c.waypointBefore {
			outcome.EdgeWaypoints = append(outcome.EdgeWaypoints, c.waypointAfter)
		}
		if c.waypointBefore != "" {
			s.getCondition(UpdateRoutes).Policies = s.listPolicies()
		}
	}
	// A sidecar that has a new edge keeps it, unless it imports the edge only through a route.
	if early.Edge == nil || len(outcome.EdgeWaypoints) > 0 || s.importsByRoute || s.repairsEdge() {
		outcome.Edge = edge
	}
}

func (s *scheduler) listPolicies() []string {
	var names []string
	for _, object := range s.desired {
		if object.Kind == routing.KindAuthorizationPolicy {
			names = append(names, object.Name)
		}
	}
	return names
}

func (s *scheduler) scheduleAnalysis() {
	if !s.mayHaveProxies() {
		return
	}
	for _, c := range s.services {
		changesRequests := c.toEdge || c.toLocal() || (c.routeBefore != nil && c.routeAfter != nil && (c.changesRoute() || c.changesService()))
		if !changesRequests || c.after == nil || c.disruptionAllowed {
			continue
		}
		s.plan.MovesRequests = s.plan.MovesRequests || c.toEdge || c.toLocal()
		if !s.request.GetSpec().Analysis.Disabled {
			s.plan.AnalysisTargets = append(s.plan.AnalysisTargets, analysis.Target{
				Service: c.name, ToEdge: c.toEdge, ToLocal: c.toLocal(), MovedPercent: c.estimateMovedPercent(),
				HasHistory: c.routeBefore != nil && c.routeBefore.Edge.IsEdge() && c.routeBefore.HasStatPrefixes(),
			})
		}
		if !c.toEdge {
			s.plan.RolloutKey += fmt.Sprintln(c.name, c.toLocal())
		}
	}
	if len(s.listMovesToEdge()) > 0 {
		// The key omits the values of headers, which may differ by tenant.
		edge := s.request.GetSpec().Edge
		s.plan.RolloutKey = fmt.Sprintln(edge.GetURL(), routing.NormalizeHost(edge.Host), slices.Sorted(maps.Keys(s.request.Desired.GetRequestHeaders())))
	}
}

func (s *scheduler) isAnalyzed(c *serviceChange) bool {
	return slices.ContainsFunc(s.plan.AnalysisTargets, func(target analysis.Target) bool { return target.Service == c.name })
}

func (c *serviceChange) estimateMovedPercent() int64 {
	before, after := int64(100), int64(100)
	if c.routeBefore != nil {
		before = c.routeBefore.Local.Percent
	}
	if c.routeAfter != nil {
		after = c.routeAfter.Local.Percent
	}
	if before == after {
		return 100
	}
	return max(before-after, after-before)
}
