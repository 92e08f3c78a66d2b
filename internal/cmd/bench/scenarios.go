package main

import (
	"time"

	"terraform-provider-tenant/internal/sandbox"
)

// The tools. Each but unverifiedTool and floorTool has a directory in configs.
const (
	tenantTool     = "tenant"
	unverifiedTool = "unverified"
	kubectlTool    = "kubectl_manifest"
	helmTool       = "helm_release"
	kubernetesTool = "kubernetes_manifest"
	floorTool      = "floor"
)

const (
	chartScenario      = "sidecars"
	defaultParallelism = 10
	// defaultRequestInterval keeps the load's CPU use small, as it shares the machine with the measured processes.
	defaultRequestInterval = 500 * time.Millisecond
)

var (
	allTools       = []string{tenantTool, unverifiedTool, floorTool, kubectlTool, helmTool, kubernetesTool}
	onlyTenantTool = []string{tenantTool}
)

// dataPlane selects the proxies that run. With any, each tenant has a pod that sends requests during each phase.
type dataPlane int

const (
	noProxies dataPlane = iota
	sidecars
	waypoints
)

// scenario is a cluster, and the phases to measure in it.
type scenario struct {
	name      string
	tools     []string
	phases    []phase
	dataPlane dataPlane
	// cli overrides the flag -cli.
	cli sandbox.CLI

	tenantCount, parallelism int
	// serviceCount is at least 7.
	serviceCount int
	// unownedServiceCount and unownedRouteCount are the Services and VirtualServices of other tools in each namespace.
	unownedServiceCount, unownedRouteCount int

	apiLatency, requestInterval, drainTime time.Duration
}

var scenarios = []scenario{
	{name: chartScenario, tools: allTools, phases: lifecyclePhases, tenantCount: 100, dataPlane: sidecars},
	{name: "no-pods", tools: allTools, phases: lifecyclePhases, tenantCount: 100},
	{name: "1-tenant", tools: allTools, phases: lifecyclePhases, tenantCount: 1, dataPlane: sidecars},
	{name: "10-tenants", tools: allTools, phases: lifecyclePhases, tenantCount: 10, dataPlane: sidecars},
	{name: "parallelism-100", tools: allTools, phases: lifecyclePhases, tenantCount: 100, dataPlane: sidecars, parallelism: 100},
	{name: "1000-tenants", tools: []string{tenantTool, floorTool}, phases: lifecyclePhases, tenantCount: 1000},
	{name: "200-services", tools: allTools, phases: lifecyclePhases, tenantCount: 1, serviceCount: 200, dataPlane: sidecars},
	{name: "30ms-round-trip", tools: allTools, phases: lifecyclePhases, tenantCount: 100, apiLatency: 30 * time.Millisecond},
	{name: "unowned-routes", tools: allTools, phases: lifecyclePhases, tenantCount: 10, unownedServiceCount: 200, unownedRouteCount: 200},
	{name: "unowned-services", tools: onlyTenantTool, phases: lifecyclePhases[:3], tenantCount: 10, unownedServiceCount: 5000},
	{name: "adoption", tools: onlyTenantTool, phases: []phase{createPhase, importPhase, adoptPhase}, tenantCount: 100},
	{
		name: "data-sources", tools: onlyTenantTool, tenantCount: 100, dataPlane: sidecars,
		phases: []phase{createPhase, statusPhase, probePhase, trafficPhase, destroyPlanPhase, fleetPhase},
	},
	{name: "2000-pods", tools: onlyTenantTool, phases: []phase{createPhase, addPodsBefore(statusPhase, 2000), destroyPlanPhase}, tenantCount: 1},
	// OpenTofu has no query command.
	{
		name: "fleet-1000", tools: onlyTenantTool, tenantCount: 1000, cli: sandbox.TerraformCLI,
		phases: []phase{createPhase, noOpPlanPhase, statusPhase, trafficPhase, addPodsBefore(fleetPhase, 5), queryPhase, generatePhase},
	},
	{name: "query", tools: onlyTenantTool, phases: []phase{createPhase, queryPhase, generatePhase}, tenantCount: 100, cli: sandbox.TerraformCLI},
	{
		name: "rollback", tools: onlyTenantTool, phases: []phase{createPhase, rollbackPhase, noOpPlanPhase},
		tenantCount: 100, dataPlane: sidecars, requestInterval: 200 * time.Millisecond,
	},
	{name: "sticky", tools: onlyTenantTool, phases: []phase{createPhase, weightedSplitPhase, stickySplitPhase}, tenantCount: 100, dataPlane: sidecars},
	{name: "waypoints", tools: onlyTenantTool, phases: lifecyclePhases, tenantCount: 20, dataPlane: waypoints},
}
