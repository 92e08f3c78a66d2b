package plan_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-tenant/internal/analysis"
	"terraform-provider-tenant/internal/dataplane"
	"terraform-provider-tenant/internal/finding"
	"terraform-provider-tenant/internal/plan"
	"terraform-provider-tenant/internal/routing"
)

func TestBuild_WaitsForPreconditionsOfEdgeChange(t *testing.T) {
	n := newNamespace(t, newSpec(), "a")
	request := n.newRequest(newSpec(changeEdge))
	p := plan.Build(request, n.Snapshot)

	edge := requirePhase(t, p, plan.CheckEdge).WaitFor.Edge
	require.NotNil(t, edge)
	assert.Equal(t, request.Desired.GetEdgeDestination(), edge.Destination)
	assert.Len(t, p.EdgeCheck.Requests, 2)
	assert.Equal(t, "dev.example.com", p.EdgeCheck.Current["svc-a"].Host)
	assert.Contains(t, requirePhase(t, p, plan.Analyze).WaitFor.Routes, dataplane.Route{
		ServicePort: dataplane.ServicePort{Service: "svc-a", Port: mainPort}, Hash: routing.GetRouteHash(request.Desired.RenderRoute("svc-a").Spec()),
	})
	for _, phase := range p.Phases {
		assert.Equal(t, phase.Name <= plan.Analyze, phase.OnFailure == plan.RollBack, phase.Name)
	}
}

func TestBuild_WaitsForEdgeWithoutEdgeCheck(t *testing.T) {
	p := newNamespace(t, newSpec(), "a").buildPlan(newSpec(changeEdge, func(spec *routing.Spec) { spec.Edge.SkipCheck = true }))
	assert.Empty(t, p.EdgeCheck.Requests)
	assert.NotNil(t, requirePhase(t, p, plan.UpdateRoutes).WaitFor.Edge)
}

func TestBuild_WaitsAgainOnlyForRepairedEdge(t *testing.T) {
	n := newNamespace(t, newSpec(), "a")
	assert.Nil(t, requirePhase(t, n.buildPlan(newSpec(changeEdge)), plan.Analyze).WaitFor.Edge)

	maps.DeleteFunc(n.Objects, func(ref routing.Ref, _ *unstructured.Unstructured) bool {
		return ref.Kind == routing.KindDestinationRule
	})
	assert.NotNil(t, requirePhase(t, n.buildPlan(newSpec()), plan.Analyze).WaitFor.Edge)
}

func TestBuild_UsesUniqueHashAfterInterruption(t *testing.T) {
	n := newNamespace(t, newSpec(), "a")
	staleHash := routing.GetRouteHash(routing.GetSpec(n.Objects[routeA]))
	p := n.buildPlan(newSpec(changeEdge))
	n.runPlan(p, len(requirePhase(t, p, plan.PrepareEdge).Changes)+len(requirePhase(t, p, plan.UpdateRoutes).Changes))

	routes := requirePhase(t, n.buildPlan(newSpec()), plan.Analyze).WaitFor.Routes
	require.Len(t, routes, 2)
	assert.NotEqual(t, staleHash, routes[0].Hash, "a proxy that has missed both changes must not count as synchronized")
}

func TestBuild_SelectsAnalysisTargets(t *testing.T) {
	for name, test := range map[string]struct {
		from, to *routing.Spec
		expected []analysis.Target
	}{
		"higher local.percent": {newSpec(setPercent(10)), newSpec(setPercent(30)), []analysis.Target{{Service: "svc-a", ToLocal: true, MovedPercent: 20, HasHistory: true}}},
		"lower local.percent":  {newSpec(setPercent(30)), newSpec(), []analysis.Target{{Service: "svc-a", ToEdge: true, MovedPercent: 30, HasHistory: true}}},
		"redirect false":       {newSpec(), newSpec(keepLocal), []analysis.Target{{Service: "svc-a", ToLocal: true, MovedPercent: 100, HasHistory: true}}},
		"redirect true":        {newSpec(keepLocal), newSpec(), []analysis.Target{{Service: "svc-a", ToEdge: true, MovedPercent: 100}}},
		"labels":               {newSpec(), newSpec(specEdits["change a label"]), nil},
		"analysis disabled":    {newSpec(), newSpec(changeEdge, specEdits["toggle the analysis"]), nil},
	} {
		assert.Equal(t, test.expected, newNamespace(t, test.from, "a").buildPlan(test.to).AnalysisTargets, name)
	}
}

func TestBuild_SharesRolloutKeyAcrossHeaderValues(t *testing.T) {
	getKey := func(options ...specOption) string {
		return newNamespace(t, newSpec(), "a").buildPlan(newSpec(options...)).RolloutKey
	}
	key := getKey(setHeaders(map[string]string{"x-key": "secret-1"}))
	assert.Equal(t, key, getKey(setHeaders(map[string]string{"x-key": "secret-2"})))
	assert.NotEqual(t, key, getKey(changeEdge))
	assert.NotContains(t, key, "secret")
}

func TestBuild_BoundsEveryWaitOfDisable(t *testing.T) {
	for name, options := range map[string][]specOption{"sidecars": nil, "waypoint": {bindWaypoint}} {
		t.Run(name, func(t *testing.T) {
			p := newNamespace(t, newSpec(options...), "a").buildPlan(newSpec(append(options, disableRedirect, setExtraPort(9090))...))
			require.True(t, p.DisablesRedirect)
			assert.Empty(t, p.EdgeCheck.Requests)
			assert.Empty(t, p.AnalysisTargets)
			for _, phase := range p.Phases {
				assert.NotEqual(t, plan.RollBack, phase.OnFailure, phase.Name)
				assert.Positive(t, phase.WaitTimeout, phase.Name)
			}
			assert.Equal(t, plan.Continue, requirePhase(t, p, plan.UpdateServices).OnFailure)
			assert.Equal(t, plan.Stop, requirePhase(t, p, plan.FinishRoutes).OnFailure, "the edge must stay if a route does")
			deleteEdge := requirePhase(t, p, plan.DeleteEdge)
			assert.Equal(t, plan.Postpone, deleteEdge.OnFailure)
			assert.Len(t, deleteEdge.Fallback, 1)
			assert.Contains(t, requireFinding(t, p, finding.NoLocalBackend).Message, ": svc-b.")
		})
	}
}

func TestBuild_DisableOmitsDisruptiveServiceChange(t *testing.T) {
	for name, disrupt := range map[string]specOption{"selector": mistypeSelector, "deletion": removeServiceA} {
		t.Run(name, func(t *testing.T) {
			n := newNamespace(t, newSpec(), "a")
			original := n.Objects[serviceA]
			p := n.buildPlan(newSpec(disableRedirect, disrupt))
			requireFinding(t, p, finding.Disruption)
			n.runPlan(p, countWrites(p))
			assert.Equal(t, []routing.Ref{serviceA, routing.NewServiceRef("svc-b")}, n.Objects.ListRefs())
			assert.Same(t, original, n.Objects[serviceA])
		})
	}
}

func TestBuild_DeletesServiceOnlyAfterAnalysis(t *testing.T) {
	n := newNamespace(t, newSpec(), "a")
	n.allowDisruption("*")
	p := n.buildPlan(newSpec(changeEdge, removeServiceA))
	assert.Contains(t, requirePhase(t, p, plan.DeleteServices).Changes, plan.Change{Ref: serviceA, AffectsTraffic: true})
	assert.Equal(t, []dataplane.ServicePort{{Service: "svc-a", Port: mainPort}}, requirePhase(t, p, plan.DeleteRoutes).WaitFor.RemovedPorts)
}

func TestBuild_DeletesRenamedServiceOnlyAfterEdgeCheck(t *testing.T) {
	n := newNamespace(t, newSpec(), "b")
	n.allowDisruption("*")
	p := n.buildPlan(newSpec(changeEdge, specEdits["rename svc-b"]))
	deletion := plan.Change{Ref: routing.NewServiceRef("svc-b"), AffectsTraffic: true}
	deletionIndex := slices.IndexFunc(p.Phases, func(phase plan.Phase) bool { return slices.Contains(phase.Changes, deletion) })
	assert.Greater(t, deletionIndex, slices.IndexFunc(p.Phases, func(phase plan.Phase) bool { return phase.Name == plan.CheckEdge }))
}

func TestBuild_WaitsForWaypointDrainBeforeDeletingEdge(t *testing.T) {
	p := newNamespace(t, newSpec(bindWaypoint)).buildPlan(newSpec(bindWaypoint, changeEdge))
	assert.Len(t, requirePhase(t, p, plan.UpdateRoutes).WaitFor.Policies, 1)
	assert.True(t, requirePhase(t, p, plan.FinalizeRoutes).WaitFor.Drained)
	assert.Len(t, requirePhase(t, p, plan.DeleteEdge).Changes, 2)
}

func TestBuild_HasNoPhasesInRefresh(t *testing.T) {
	n := newNamespace(t, newSpec())
	n.PodsListed = false
	p := n.buildPlan(newSpec(changeEdge))
	assert.Empty(t, p.Phases)
	assert.Contains(t, p.Statuses[routeA], "another edge")
}
