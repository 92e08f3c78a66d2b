package acceptance

import (
	"context"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"terraform-provider-tenant/internal/sandbox"
	"terraform-provider-tenant/internal/sandbox/sandboxtest"
)

// In these tests, istiod and the waypoints are real, and ztunnel is a stand-in.

const (
	useWaypoint       = `waypoint = { name = "waypoint", other_namespaces = "deny" }`
	waypointDrainTime = 2 * time.Second
)

func startAmbientMesh(t *testing.T) *sandbox.Mesh {
	return sandboxtest.StartMeshWithOptions(t, sandbox.MeshOptions{Ambient: true})
}

func TestAccWaypoint_FailsNoRequestInAnyChange(t *testing.T) {
	t.Parallel()
	mesh := startAmbientMesh(t)
	failByHeader(mesh)
	s := newStack(t, sandbox.TerraformCLI, sandboxtest.NewNamespace(t, mesh.Revision))
	s.ns.AddWaypoint(mesh, sandbox.WaypointOptions{ReplicaCount: 2, DrainTime: waypointDrainTime})
	busy, idle, reconnecting := s.ns.RunPod(mesh, auth.App, sandbox.EnableAmbient), s.ns.RunPod(mesh, "idle", sandbox.EnableAmbient), s.ns.RunPod(mesh, "web", sandbox.EnableAmbient)
	outsider := sandboxtest.NewNamespace(t, mesh.Revision).RunPod(mesh, "web", sandbox.EnableAmbient)
	qualifiedURL := fmt.Sprintf("http://svc-auth-back.%s:60081/auth-api?status=200", s.ns.Name)
	gateway, err := mesh.AddGateway(t.Context(), s.ns.Name, auth.Name, auth.Port)
	require.NoError(t, err)
	s.applyConfig(renderRouting(checkedService, useWaypoint))

	loads := []*sandbox.Traffic{busy.StartTraffic(t.Context(), authSuccessURL, steadyInterval), sandbox.StartTraffic(t.Context(), 2*steadyInterval, func(ctx context.Context) sandbox.Response {
		reconnecting.Reconnect()
		return reconnecting.Get(ctx, authSuccessURL)
	})}
	outsiderLoad := outsider.StartTraffic(t.Context(), qualifiedURL, 2*steadyInterval)
	idle.Get(t.Context(), authSuccessURL)
	applyAndAssertHost := func(expectedHost string, arguments ...string) {
		t.Helper()
		assert.NotContains(t, s.applyAndRequireEmptyPlan(renderRouting(append(arguments, useWaypoint)...)), "Warning")
		response := idle.Get(t.Context(), authSuccessURL)
		require.Equal(t, expectedHost, response.Received.Host, "the next request on an idle connection: %s", response.Destination)
	}

	applyAndAssertHost(sandbox.EdgeHost, checkedService, redirectEnabled)
	assert.Equal(t, http.StatusForbidden, outsider.Get(t.Context(), qualifiedURL).Status)
	sandboxtest.RequireRoutedTo(t, gateway, gatewayURL, s.getLocalDestination(auth))
	applyAndAssertHost("stg.example.com", checkedService, enableRedirect(`{ host = "stg.example.com", tls = false }`))
	assert.Contains(t, s.applyExpectingRollback(renderRouting(checkedService, useWaypoint, enableRedirect("merge(local.edge, { port = 81 })"), `timeouts = { update = "8s" }`)), "the connection was refused")
	applyAndAssertHost("svc-auth-back:60081", checkedService)
	applyAndAssertHost(sandbox.EdgeHost, checkedService, enableRedirect("local.tls"))
	for _, load := range loads {
		report := load.Stop()
		assert.Zero(t, report.FailureCount, report.Outcomes)
		assert.Len(t, report.Destinations, 2)
	}
	assert.NotContains(t, outsiderLoad.Stop().Destinations, "legacy/"+auth.Name)

	defer sandboxtest.RecordTraffic(t, busy, authSuccessURL, steadyInterval)()
	assert.Contains(t, s.applyExpectingRollback(renderRouting(checkedService, useWaypoint, enableFailingRedirect(502))), "The previous routing is restored, and all 2 proxies have it.")
	s.writeFile("main.tf", renderRouting(checkedService, useWaypoint, enableRedirect("local.tls")))
	s.requireImportPlansNoChange()

	s.applyAndRequireEmptyPlan(renderRouting(checkedService, `waypoint = { name = "waypoint", other_namespaces = "redirect" }`, enableRedirect("local.tls")))
	sandboxtest.WaitUntilRoutedTo(t, outsider, qualifiedURL, "legacy")
}

func TestAccWaypoint_NewServiceIsNeverLocal(t *testing.T) {
	t.Parallel()
	// The debounce keeps the waypoint from knowing a Service until long after it has endpoints.
	mesh := sandboxtest.StartMeshWithOptions(t, sandbox.MeshOptions{Ambient: true, Env: []string{"PILOT_DEBOUNCE_AFTER=1s"}})
	s := meshStack{stack: newStack(t, sandbox.OpenTofuCLI, sandboxtest.NewNamespace(t, mesh.Revision)), mesh: mesh}
	s.ns.AddWaypoint(mesh, sandbox.WaypointOptions{DrainTime: waypointDrainTime})
	s.app = s.ns.RunPod(mesh, auth.App, sandbox.EnableAmbient)
	s.ns.RunPod(mesh, c2c.App, sandbox.EnableAmbient)

	s.applyAndAssertNeverLocal(renderRouting(oneService, redirectEnabled, useWaypoint), auth.URL())
	s.applyAndAssertNeverLocal(renderRouting(twoServices, redirectEnabled, useWaypoint), c2c.URL())
}

func TestAccWaypoint_MovesFromSidecarsUnderTraffic(t *testing.T) {
	t.Parallel()
	s := newMeshStack(t, sandbox.OpenTofuCLI, startAmbientMesh(t))
	s.applyConfig(renderRouting(checkedService, redirectEnabled))
	stopSidecarTraffic := s.startTraffic(auth.URL())

	assert.Contains(t, s.applyExpectingRefusal(renderRouting(checkedService, redirectEnabled, useWaypoint)), `Gateway "waypoint" in namespace "`+s.ns.Name+`" does not exist`)
	s.ns.AddWaypoint(s.mesh, sandbox.WaypointOptions{DrainTime: waypointDrainTime})
	s.ns.SetLabel("istio.io/dataplane-mode", "ambient")
	assert.Contains(t, s.applyExpectingRefusal(renderRouting(checkedService, enableRedirect("local.tls"))), "Error: Ambient mode needs a waypoint")

	s.applyAndRequireEmptyPlan(renderRouting(checkedService, redirectEnabled, useWaypoint))
	stopAmbientTraffic := sandboxtest.StartTraffic(t, s.ns.RunPod(s.mesh, "web", sandbox.EnableAmbient), auth.URL(), requestInterval)
	s.ns.SetLabel(sandbox.UseWaypointLabel, "waypoint")
	s.applyAndRequireEmptyPlan(renderRouting(checkedService, enableRedirect("local.tls"), useWaypoint))
	assert.Equal(t, []string{"legacy/" + auth.Name}, stopSidecarTraffic())
	assert.Equal(t, []string{"legacy/" + auth.Name}, stopAmbientTraffic())

	// Disabling needs no waypoint.
	s.applyAndRequireEmptyPlan(renderRouting(checkedService))
	sandboxtest.RequireRoutedTo(t, s.app, auth.URL(), s.getLocalDestination(auth))
}
