package acceptance

import (
	"os"
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/knownvalue"
	"github.com/hashicorp/terraform-plugin-testing/querycheck"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"terraform-provider-tenant/internal/sandbox"
	"terraform-provider-tenant/internal/sandbox/sandboxtest"
)

// OpenTofu 1.11 has no query command, so these tests run only on Terraform.

func readQueryExample(t *testing.T) string {
	text, err := os.ReadFile(sandbox.GetRepositoryPath("examples/list-resources/tenant_routing/list-resource.tfquery.hcl"))
	require.NoError(t, err)
	return string(text)
}

// This test is not parallel: a query reads every tenant, including those that other tests are breaking or deleting.
func TestAccRoutingQuery_ListsIdentity(t *testing.T) {
	namespace := sandboxtest.NewNamespace(t, "")
	sandboxtest.RunTestCase(t, sandbox.TerraformCLI, resource.TestCase{ProtoV6ProviderFactories: providerFactories, Steps: []resource.TestStep{
		{Config: newRoutingConfig(namespace.Name, "", "")},
		{Query: true, Config: "provider \"tenant\" {}\n" + readQueryExample(t), QueryResultChecks: []querycheck.QueryResultCheck{
			querycheck.ExpectIdentity("tenant_routing.all", map[string]knownvalue.Check{"tenant_id": knownvalue.StringExact(namespace.Name)}),
		}},
	}})
}

func TestAccRoutingQuery_GeneratesConfigurationThatOnlyImports(t *testing.T) {
	t.Parallel()
	// A query finds every tenant, so it needs a cluster that no other test uses.
	cluster := sandboxtest.StartEnvironment(t, sandbox.Options{NoControllers: true})
	newWorkspace := func(config string) routingWorkspace {
		workspace := newRoutingWorkspace(t, sandbox.TerraformCLI, config)
		workspace.Env["KUBE_CONFIG_PATH"] = cluster.GetKubeconfig(sandbox.Terraform)
		return workspace
	}
	for _, name := range []string{"redirected", "www", "unmanaged"} {
		namespace := sandboxtest.NewNamespaceIn(t, cluster, name, "")
		namespace.Apply("apiVersion: v1\nkind: Service\nmetadata: {name: unowned}\nspec: {ports: [{port: 80}]}")
	}
	newWorkspace(newRoutingConfig("redirected",
		`protocol = "grpc", target_port = "web", labels = { team = "api" }, extra_ports = { dns = { port = 53, protocol = "UDP" } },
		local = { path_prefixes = ["/v2"], percent = 30, sticky = { header = "x-user-id" } }`,
		`port = 8443, address = "192.0.2.7", request_timeout = "2m"`)+`
		resource "tenant_routing" "common" {
			tenant_id = "www"
			services  = { a = { port = 80, selector = { app = "a" } }, b = { port = 81, selector = { app = "b" } } }
		}`).runCommand("apply", "-auto-approve")

	workspace := newWorkspace(sandbox.RequiredProviders + `provider "tenant" {}`)
	require.NoError(t, workspace.Write("main.tfquery.hcl", "list \"tenant_routing\" \"all\" {\nprovider = tenant\nlimit = 1\n}"))
	assert.Contains(t, workspace.runCommand("query"), "Query result is incomplete")

	require.NoError(t, workspace.Write("main.tfquery.hcl", readQueryExample(t)))
	assert.NotContains(t, workspace.runCommand("query", "-generate-config-out=generated.tf"), "Warning")
	assert.Contains(t, workspace.runCommand("apply", "-auto-approve"), "2 imported, 0 added, 0 changed, 0 destroyed")
	workspace.runCommand("plan", "-detailed-exitcode")

	sandboxtest.NewNamespaceIn(t, cluster, "a-without-owner", "").Apply(
		"apiVersion: v1\nkind: Service\nmetadata: {name: a, labels: {app.kubernetes.io/managed-by: terraform-provider-tenant}}\nspec: {ports: [{port: 80}]}")
	output := workspace.runCommand("query", "-generate-config-out=second.tf")
	assert.Contains(t, output, `Namespace "a-without-owner" has only objects`)
	assert.Contains(t, output, "tenant_id=www", "a tenant after one that cannot be imported")
}
