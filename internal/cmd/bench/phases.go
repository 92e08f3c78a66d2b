package main

import "fmt"

// phase is one measured command, with the state that the cluster must have afterwards.
type phase struct {
	name string
	args []string
	// edgeHost is the host that the VirtualServices must route to, or "" if none may exist.
	edgeHost string
	// deletesServices means that no Service may exist afterwards.
	deletesServices bool
	// allowsLocal means that a request may be routed to the local pod.
	allowsLocal bool
	// deletesState removes the state file before the phase.
	deletesState bool
	// extraConfig is HCL for this phase alone.
	extraConfig string
	// newPodCount is the number of Pods to add to each namespace before the phase. They exist only in the API.
	newPodCount int
	// expectedError is text that the command must fail with, and expectedOutput text that it must print.
	expectedError, expectedOutput string
}

func (p phase) isQuery() bool { return p.args[0] == "query" }

func addPodsBefore(p phase, count int) phase {
	p.newPodCount = count
	return p
}

func buildApplyArgs(flags ...string) []string {
	return append([]string{"apply", "-auto-approve"}, flags...)
}

const (
	firstHost, secondHost = "dev.example.com", "stg.example.com"
	// failureHeader makes the edge return 502, except for check_path.
	failureHeader = "x-inject-failure"

	// Without a limit, a list block returns at most 100 results.
	queryConfig = `
list "tenant_routing" "all" {
  provider = tenant
  limit    = 1000000
}`
)

var (
	createPhase     = phase{name: "create", args: buildApplyArgs(), edgeHost: firstHost}
	noOpPlanPhase   = phase{name: "no-op plan", args: []string{"plan", "-detailed-exitcode"}, edgeHost: firstHost}
	lifecyclePhases = []phase{
		createPhase,
		noOpPlanPhase,
		{name: "host change", args: buildApplyArgs(), edgeHost: secondHost},
		{name: "disable", args: buildApplyArgs(), allowsLocal: true},
		{name: "destroy", args: []string{"destroy", "-auto-approve"}, deletesServices: true},
	}

	destroyPlanPhase   = phase{name: "destroy plan", args: []string{"plan", "-destroy"}, edgeHost: firstHost}
	queryPhase         = phase{name: "query", args: []string{"query"}, edgeHost: firstHost, deletesState: true}
	generatePhase      = phase{name: "query, generating config", args: []string{"query", "-generate-config-out=generated.hcl"}, edgeHost: firstHost}
	weightedSplitPhase = phase{name: "10% local", args: buildApplyArgs("-var=auth_local={ percent = 10 }"), edgeHost: firstHost, allowsLocal: true}
	stickySplitPhase   = phase{
		name: "30% local, sticky", args: buildApplyArgs(`-var=auth_local={ percent = 30, sticky = { header = "x-user-id" } }`),
		edgeHost: firstHost, allowsLocal: true,
	}
	rollbackPhase = phase{
		name: "rollback", args: buildApplyArgs(`-var=request_headers={ ` + failureHeader + ` = "enabled" }`),
		edgeHost: firstHost, expectedError: "Change was rolled back",
	}

	adoptPhase  = phase{name: "adopt", args: buildApplyArgs("-var=adopt_existing=true"), edgeHost: firstHost, deletesState: true}
	importPhase = phase{name: "import", args: buildApplyArgs(), edgeHost: firstHost, deletesState: true, extraConfig: `
import {
  for_each = var.tenants
  to       = tenant_routing.this[each.key]
  id       = each.key
}`}

	statusPhase = newDataSourcePhase("status", "tenant_routing_status", `
  for_each  = var.tenants
  tenant_id = each.key`, "alltrue([for status in %s : status.ok && status.redirect_active])")
	probePhase = newDataSourcePhase("probe, 26 URLs", "tenant_routing_probe", `
  for_each     = var.tenants
  tenant_id    = each.key
  pod_selector = { app = "auth-back" }
  urls         = { for i in range(26) : "key${i}" => "http://svc-auth-back:60081/auth-api/${i}" }`, "alltrue([for probe in %s : probe.ok])")
	trafficPhase = newDataSourcePhase("traffic", "tenant_routing_traffic", `
  for_each  = var.tenants
  tenant_id = each.key`, `alltrue([for traffic in %s : !var.has_traffic || traffic.services["svc-auth-back"].edge_requests > 0])`)
	fleetPhase = newDataSourcePhase("fleet", "tenant_routing_fleet", "", "%s.ok")
)

// newDataSourcePhase returns a plan of one data block alone. conditionFormat is an expression of its
// address. An output checks it once, because the CLI reads all instances for each one's postcondition.
func newDataSourcePhase(name, dataSource, arguments, conditionFormat string) phase {
	address := "data." + dataSource + ".this"
	const configFormat = "data %q \"this\" {%s\n}\noutput \"verified\" { value = %s }\n"
	return phase{
		name: name, args: []string{"plan", "-refresh=false", "-target=" + address}, edgeHost: firstHost,
		extraConfig: fmt.Sprintf(configFormat, dataSource, arguments, fmt.Sprintf(conditionFormat, address)), expectedOutput: "verified = true",
	}
}
