package provider

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// newConfig returns the JSON of a redirected tenant with the service "a". Each argument is a list of more JSON members.
func newConfig(service, edge string) string {
	join := func(members ...string) string { return strings.TrimSuffix(strings.Join(members, ","), ",") }
	return fmt.Sprintf(`{"tenant_id": "tenant-a", "redirect_enabled": true, "services": {"a": {%s}}, "edge": {%s}}`,
		join(`"port": 80, "selector": {"app": "a"}`, service), join(`"host": "dev.example.com", "tls": true`, edge))
}

// fullConfig sets every argument that the objects hold, except the write-only headers.
const fullConfig = `{
	"tenant_id": "tenant-a", "redirect_enabled": true, "cluster_domain": "saas.local", "labels": {"a": "b"}, "annotations": {"c": "d"},
	"waypoint": {"name": "waypoint", "other_namespaces": "deny"},
	"services": {
		"a": {"port": 80, "selector": {"app": "a"}, "target_port": "web", "port_name": "api", "protocol": "grpc", "labels": {"e": "f"}, "annotations": {"g": "h"},
			"local": {"headers": {"x-tester": "1"}, "cookies": {"beta": "1"}, "path_prefixes": ["/v2"], "percent": 30, "sticky": {"cookie": "SESSION"}},
			"extra_ports": {"dns": {"port": 53, "target_port": "5353", "protocol": "UDP", "app_protocol": "dns"}}},
		"b": {"port": 81, "selector": {"app": "b"}, "redirect": false}
	},
	"edge": {"host": "dev.example.com", "tls": true, "address": "192.0.2.7", "port": 8443, "ca_file": "/ca.pem",
		"client_certificate_file": "/client.pem", "client_key_file": "/key.pem", "connect_timeout": "2s", "idle_timeout": "45s", "request_timeout": "20s",
		"request_headers": {"x-environment": "dev"}, "request_headers_wo_version": 3}
}`

func replaceWithUnknown(t *testing.T, root tftypes.Value, target *tftypes.AttributePath) tftypes.Value {
	replaced, err := tftypes.Transform(root, func(path *tftypes.AttributePath, value tftypes.Value) (tftypes.Value, error) {
		if path.Equal(target) {
			return tftypes.NewValue(value.Type(), tftypes.UnknownValue), nil
		}
		return value, nil
	})
	require.NoError(t, err)
	return replaced
}

func TestPlan_ShowsTheDefaultsThatTheSpecUses(t *testing.T) {
	server := newTestServer(t)
	config := server.parseValue(newConfig(`"extra_ports": {"metrics": {"port": 9090}}`, ""))
	plan := server.toModel(server.planCreate(config))

	assert.Equal(t, server.toModel(config).toSpec(), plan.toSpec())
	assert.Equal(t, types.StringValue("80"), plan.Services["a"].TargetPort)
	assert.Equal(t, types.StringValue("http"), plan.Services["a"].Protocol)
	assert.Equal(t, types.StringValue("9090"), plan.Services["a"].ExtraPorts["metrics"].TargetPort)
	assert.Equal(t, types.StringValue("dev.example.com"), plan.Edge.Address)
	assert.EqualValues(t, 443, toInt64(plan.Edge.Port))
	assert.Equal(t, types.StringValue("tenant-a"), plan.ID)
	assert.Len(t, plan.Objects.Elements(), 4)
}

func TestPlan_IgnoresEquivalentSpellings(t *testing.T) {
	server := newTestServer(t)
	state := server.newState(fullConfig)
	respelled := strings.NewReplacer(`"dev.example.com"`, `"DEV.example.com."`, `"45s"`, `"45000ms"`, `"UDP"`, `"udp"`, `"grpc"`, `"GRPC"`,
		`"x-tester"`, `"X-Tester"`, `"x-environment": "dev"`, `"X-Environment": "dev "`, `"saas.local"`, `"saas.local."`).Replace(fullConfig)
	plan, errors := server.planChange(server.parseValue(respelled), state, nil)
	require.Empty(t, errors)
	assert.Equal(t, state.String(), plan.String())

	plan, _ = server.planChange(server.parseValue(strings.Replace(fullConfig, `"dev"`, `"DEV"`, 1)), state, nil)
	assert.False(t, plan.Equal(state), "a header's value is case-sensitive")
}

func TestPlan_AcceptsAnUnknownValueAtEveryPath(t *testing.T) {
	server := newTestServer(t)
	config := server.parseValue(strings.Replace(fullConfig, `"request_headers":`, `"request_headers_wo": {"x-key": "secret"}, "request_headers":`, 1))
	require.NoError(t, tftypes.Walk(config, func(path *tftypes.AttributePath, value tftypes.Value) (bool, error) {
		if len(path.Steps()) > 0 && !value.IsNull() {
			partial := replaceWithUnknown(t, config, path)
			assert.Empty(t, server.validateConfig(partial), path)
			_, errors := server.planChange(partial, tftypes.NewValue(server.valueType, nil), nil)
			assert.Empty(t, errors, path)
		}
		return true, nil
	}))
}

func TestPlan_KeepsServicesAsConfiguredWithANullExtraPort(t *testing.T) {
	server := newTestServer(t)
	config := server.parseValue(newConfig(`"extra_ports": {"metrics": null}`, ""))
	plan := server.toModel(server.planCreate(config))
	assert.Equal(t, server.toModel(server.decode(server.encode(config))).Services, plan.Services)
	assert.Len(t, plan.Objects.Elements(), 4)
}

func TestPlan_OmitsWriteOnlyHeaders(t *testing.T) {
	server := newTestServer(t)
	plan := server.planCreate(server.parseValue(newConfig("", `"request_headers_wo": {"x-key": "s3cret"}, "request_headers_wo_version": 1`)))
	assert.NotContains(t, plan.String(), "s3cret")
	assert.Equal(t, new(int64(1)), server.toModel(plan).toSpec().Edge.WriteOnlyVersion)
}

func TestValidateConfig_NamesTheInvalidArgument(t *testing.T) {
	server := newTestServer(t)
	for config, expected := range map[string]string{
		strings.Replace(newConfig("", ""), "80", "80.5", 1):                  "services.a.port: 80.5 is not a whole number",
		strings.Replace(newConfig("", ""), "80", "null", 1):                  "services.a.port: This argument is required.",
		strings.Replace(newConfig("", ""), `"a": {`, `"b": null, "a": {`, 1): "services.b: A service must not be null.",
		newConfig(`"extra_ports": {"b": {}}`, ""):                            "services.a.extra_ports.b.port: This argument is required.",
		newConfig(`"local": {"percent": 0.5}`, ""):                           "services.a.local.percent: 0.5 is not a whole number",
		newConfig(`"local": {"percent": 5, "sticky": {}}`, ""):               "services.a.local.sticky: Set exactly one",
		newConfig(`"protocol": "tcp", "target_port": "?"`, ""):               "services.a.protocol:",
		newConfig("", `"request_headers_wo": {"x-key": "s3cret"}`):           "edge.request_headers_wo_version:",
		newConfig("", `"request_headers_wo_version": 1e30`):                  "edge.request_headers_wo_version: 1e+30 is not a whole number",
		newConfig("", `"client_key_file": "/key.pem"`):                       "edge.client_certificate_file:",
		`{"timeouts": {"read": "-1s"},` + newConfig("", "")[1:]:              `timeouts.read: "-1s" is negative`,
		`{"analysis": {"duration": "soon"},` + newConfig("", "")[1:]:         "analysis.duration:",
	} {
		if errors := server.validateConfig(server.parseValue(config)); assert.Len(t, errors, 1, config) {
			assert.Contains(t, errors[0], expected)
			assert.NotContains(t, errors[0], "s3cret")
		}
	}
}

// BenchmarkNoOpPlan measures the calls of a plan without changes for one tenant with seven services. It excludes the cluster.
func BenchmarkNoOpPlan(b *testing.B) {
	b.Setenv("TF_LOG_SDK", "off")
	b.Setenv("TF_LOG_SDK_FRAMEWORK", "off")
	server := newTestServer(b)
	model := server.toModel(server.parseValue(newConfig("", "")))
	for index := range 6 {
		model.Services[fmt.Sprint("a", index)] = model.Services["a"]
	}
	configValue := server.toValue(model)
	model = server.toModel(server.planCreate(configValue))
	model.OwnerID = types.StringValue("owner")
	config, state, refreshed := server.encode(configValue), server.encode(server.toValue(model)), server.encode(server.readState(server.toValue(model)))

	b.Run("ValidateResourceConfig", func(b *testing.B) {
		for b.Loop() {
			response, err := server.ValidateResourceConfig(b.Context(), &tfprotov6.ValidateResourceConfigRequest{TypeName: resourceType, Config: config})
			require.NoError(b, err)
			require.Empty(b, response.Diagnostics)
		}
	})
	b.Run("ReadResource", func(b *testing.B) {
		for b.Loop() {
			response, err := server.ReadResource(b.Context(), &tfprotov6.ReadResourceRequest{TypeName: resourceType, CurrentState: refreshed})
			require.NoError(b, err)
			require.Empty(b, listErrors(response.Diagnostics))
		}
	})
	b.Run("PlanResourceChange", func(b *testing.B) {
		for b.Loop() {
			server.startRun()
			response, err := server.PlanResourceChange(b.Context(), &tfprotov6.PlanResourceChangeRequest{TypeName: resourceType, Config: config, ProposedNewState: state, PriorState: state})
			require.NoError(b, err)
			require.Empty(b, response.Diagnostics)
		}
	})
}
