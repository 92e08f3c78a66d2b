package acceptance

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"terraform-provider-tenant/internal/sandbox"
	"terraform-provider-tenant/internal/sandbox/sandboxtest"
)

func TestAccFleet_RecoversLostStateAndReportsFindings(t *testing.T) {
	runScenario(t, func(t *testing.T, lostStateStack *stack) {
		const examples = "examples/data-sources/tenant_routing_fleet/"
		second := sandboxtest.NewNamespace(t, "")
		tenants := fmt.Sprintf("[%q, %q]", lostStateStack.ns.Name, second.Name)
		lostStateStack.Env["TF_VAR_tenants"] = tenants
		lostStateStack.writeFile("main.tf", readRepositoryFile(t, examples+"recover.tf"))
		assert.Contains(t, lostStateStack.runCLI("apply", "-auto-approve"), "2 added")
		written := second.GetResourceVersions("")

		s := newStack(t, lostStateStack.CLI, lostStateStack.ns)
		s.Env["TF_VAR_tenants"] = tenants
		assert.Contains(t, s.applyAndRequireEmptyPlan(lostStateStack.readFile("main.tf")), "2 imported, 0 added, 0 changed, 0 destroyed")
		assert.Equal(t, written, second.GetResourceVersions(""))

		// The fleet also contains the tenants of other tests.
		s.ns.Delete(s.getVirtualServiceRef(auth))
		auditStack := newStack(t, s.CLI, s.ns)
		auditStack.writeFile("main.tf", readRepositoryFile(t, examples+"data-source.tf"))
		output := auditStack.runCLI("plan")
		assert.Contains(t, output, "ok = false")
		assert.Contains(t, output, s.ns.Name+` = "missing_route, `+s.getVirtualServiceRef(auth))
		assert.NotContains(t, output, second.Name+" = ")
	})
}

func TestAccDataSources_SupportOverrideData(t *testing.T) {
	runScenario(t, func(t *testing.T, s *stack) {
		const (
			findings = `findings = [{ code = "no_sidecar", severity = "error", object = "Pod/web", message = "m" }]`
			status   = `ok = false, redirect_active = true, services = { auth = { redirected = true, ready_endpoints = 2 } }, ` + findings
		)
		s.writeFile("main.tf", `
			data "tenant_routing_status" "this" { tenant_id = "shop" }
			data "tenant_routing_fleet" "this" {}
			data "tenant_routing_probe" "this" {
				tenant_id    = "shop"
				pod_selector = { app = "web" }
				urls         = { auth = "http://auth" }
			}`)
		var test strings.Builder
		test.WriteString(`mock_provider "tenant" {}`)
		for name, values := range map[string]string{
			"status": status,
			"fleet":  "tenants = { shop = { " + status + " } }",
			"probe":  `results = { auth = { verdict = "local", status = 200, detail = "d" } }`,
		} {
			fmt.Fprintf(&test, "\noverride_data {\ntarget = data.tenant_routing_%s.this\nvalues = { %s }\n}\n", name, values)
		}
		s.writeFile("mocks.tftest.hcl", test.String()+`
			run "overridden" {
				assert {
					condition = alltrue([
						data.tenant_routing_status.this.findings[0].code == "no_sidecar",
						data.tenant_routing_status.this.services.auth.ready_endpoints == 2,
						data.tenant_routing_fleet.this.tenants.shop.findings[0].object == "Pod/web",
						data.tenant_routing_probe.this.results.auth.verdict == "local",
					])
					error_message = "An override was lost."
				}
			}`)
		assert.Contains(t, s.runCLI("test"), "1 passed, 0 failed")
	})
}

func TestAccProbe_RejectsInvalidArguments(t *testing.T) {
	runScenario(t, func(t *testing.T, s *stack) {
		s.writeFile("main.tf", `
			data "tenant_routing_probe" "wrong" {
				tenant_id    = "shop"
				pod_selector = { app = null }
				timeout      = "soon"
				urls         = "http://auth"
			}
			data "tenant_routing_probe" "many" {
				tenant_id    = "shop"
				pod_selector = { app = "web" }
				urls         = { list = range(1001) }
			}`)
		output := s.runCLIExpectingError("validate")
		for _, text := range []string{"The selector is empty", `"soon" is not a duration`, "Give the URLs by key", "more than 1000 values"} {
			assert.Contains(t, output, text)
		}
	})
}

func TestAccFleet_AppliesAtMostSixteenTenantsAtOnce(t *testing.T) {
	t.Parallel()
	const limit = 16
	var namespaces []sandboxtest.Namespace
	for range limit + 4 {
		namespaces = append(namespaces, sandboxtest.NewNamespace(t, ""))
	}
	s := newStack(t, sandbox.OpenTofuCLI, sandboxtest.Namespace{})
	// Each tenant's first write is its only POST. All of them block until a second after the last that is expected.
	var writingCount atomic.Int64
	released := make(chan struct{})
	s.useAPIProxy().Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPost && writingCount.Add(1) == limit {
			time.Sleep(time.Second)
			assert.EqualValues(t, limit, writingCount.Load())
			close(released)
		}
		if r.Method == http.MethodPost {
			<-released
		}
		next.ServeHTTP(w, r)
	})
	s.applyAndRequireEmptyPlan(renderFleet(namespaces, oneService), "-parallelism=50")
}
