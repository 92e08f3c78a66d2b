// Package provider holds the schemas, models and diagnostics. It is the only product package
// that knows Terraform.
package provider

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"golang.org/x/sync/semaphore"

	"terraform-provider-tenant/internal/finding"
	"terraform-provider-tenant/internal/kube"
	"terraform-provider-tenant/internal/plan"
)

const (
	typeName = "tenant"
	// defaultPropagationDelay exceeds istiod's maximum debounce of 10 s.
	defaultPropagationDelay = 11 * time.Second
)

type tenantProvider struct {
	version string
	session session
}

var (
	_ provider.ProviderWithValidateConfig = (*tenantProvider)(nil)
	_ provider.ProviderWithListResources  = (*tenantProvider)(nil)
)

func (p *tenantProvider) Metadata(_ context.Context, _ provider.MetadataRequest, resp *provider.MetadataResponse) {
	resp.TypeName, resp.Version = typeName, p.version
}

func (p *tenantProvider) Resources(context.Context) []func() resource.Resource {
	return []func() resource.Resource{
		func() resource.Resource { return &routingResource{&p.session} },
	}
}

func (p *tenantProvider) ListResources(context.Context) []func() list.ListResource {
	return []func() list.ListResource{
		func() list.ListResource { return &routingResource{&p.session} },
	}
}

func (p *tenantProvider) DataSources(context.Context) []func() datasource.DataSource {
	return []func() datasource.DataSource{
		func() datasource.DataSource { return &statusDataSource{&p.session} },
		func() datasource.DataSource { return &probeDataSource{&p.session} },
		func() datasource.DataSource { return &fleetDataSource{&p.session} },
		func() datasource.DataSource { return &trafficDataSource{&p.session} },
	}
}

func (p *tenantProvider) ValidateConfig(ctx context.Context, req provider.ValidateConfigRequest, resp *provider.ValidateConfigResponse) {
	var delay types.String
	var allowed types.Set
	var entries []types.String
	resp.Diagnostics.Append(req.Config.GetAttribute(ctx, path.Root("propagation_delay"), &delay)...)
	resp.Diagnostics.Append(req.Config.GetAttribute(ctx, path.Root("allow_disruption"), &allowed)...)
	if !allowed.IsUnknown() {
		resp.Diagnostics.Append(allowed.ElementsAs(ctx, &entries, false)...)
	}
	parsePropagationDelay(delay, &resp.Diagnostics)
	parseAllowlist(entries, &resp.Diagnostics)
}

func (p *tenantProvider) Configure(ctx context.Context, req provider.ConfigureRequest, resp *provider.ConfigureResponse) {
	p.session = session{applySlots: semaphore.NewWeighted(maxConcurrentApplies), registry: newPlanRegistry(), explainedDisruptions: &sync.Map{}}
	if !req.Config.Raw.IsFullyKnown() {
		return
	}
	var config providerModel
	if resp.Diagnostics.Append(req.Config.Get(ctx, &config)...); resp.Diagnostics.HasError() {
		return
	}
	client := kube.New(config.connection(&resp.Diagnostics), fmt.Sprintf("terraform-provider-tenant/%s Terraform/%s", p.version, req.TerraformVersion))
	p.session.allowed = parseAllowlist(config.AllowDisruption, &resp.Diagnostics)
	p.session.reclaimedTenants = strings.FieldsFunc(os.Getenv(finding.ReclaimVariable), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	p.session.connect(client, parsePropagationDelay(config.PropagationDelay, &resp.Diagnostics))
}

func parsePropagationDelay(argument types.String, diags *diag.Diagnostics) time.Duration {
	if argument.IsNull() || argument.IsUnknown() {
		return defaultPropagationDelay
	}
	delay, err := parseDuration(argument.ValueString())
	if err != nil {
		diags.AddAttributeError(path.Root("propagation_delay"), summaryInvalid, err.Error())
	}
	return delay
}

func parseDuration(text string) (time.Duration, error) {
	d, err := time.ParseDuration(strings.TrimSpace(text))
	if err != nil || d < 0 {
		return 0, fmt.Errorf("%q is not a duration such as \"500ms\" or \"2s\"", text)
	}
	return d, nil
}

// parseAllowlist returns the entries of allow_disruption and those of its environment variable.
func parseAllowlist(argument []types.String, diags *diag.Diagnostics) plan.Allowlist {
	configured, err := plan.ParseAllowlist(toStrings(argument))
	if err != nil {
		diags.AddAttributeError(path.Root("allow_disruption"), summaryInvalid, fmt.Sprintf("allow_disruption: %s.", err))
	}
	fromEnvironment, err := plan.ParseAllowlist(strings.Split(os.Getenv(finding.AllowDisruptionVariable), ","))
	if err != nil {
		diags.AddError(summaryInvalid, fmt.Sprintf("%s: %s.", finding.AllowDisruptionVariable, err))
	}
	return append(configured, fromEnvironment...)
}
