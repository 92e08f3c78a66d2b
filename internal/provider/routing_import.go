package provider

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"terraform-provider-tenant/internal/finding"
	"terraform-provider-tenant/internal/routing"
)

func (r *routingResource) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	tenant := req.ID
	if tenant == "" && req.Identity != nil {
		var identity identityModel
		resp.Diagnostics.Append(req.Identity.Get(ctx, &identity)...)
		tenant = identity.TenantID.ValueString()
	}
	tenant = strings.TrimSpace(tenant)
	if validationErrors := routing.ValidateTenant(tenant); len(validationErrors) > 0 {
		resp.Diagnostics.Append(toDiagnostics(finding.InvalidImportID.New(tenant, "%s", validationErrors[0].Message))...)
		return
	}
	spec, ownerID, err := r.importTenant(ctx, tenant)
	if resp.Diagnostics.Append(toErrors(tenant, err, outcomeUnchanged)...); resp.Diagnostics.HasError() {
		return
	}
	// The refresh that follows every import sets objects and redirect_active.
	model := newRoutingModel(spec, ownerID)
	resp.Diagnostics.Append(resp.State.Set(ctx, model)...)
	resp.Diagnostics.Append(resp.Identity.Set(ctx, identityModel{model.TenantID})...)
	resp.Diagnostics.Append(storeImportedHeaders(ctx, resp.Private, listHeaders(spec))...)
}

// importTenant recovers the spec and the owner ID from the tenant's live objects.
func (s *session) importTenant(ctx context.Context, tenant string) (spec routing.Spec, ownerID string, err error) {
	if !s.isConnected() {
		return spec, "", newConnectionNotKnown(tenant)
	}
	ctx, cancel := context.WithTimeout(ctx, defaultTimeout)
	defer cancel()
	spec, owner, err := s.engine.Import(ctx, tenant)
	return spec, owner.ID, err
}

// headerRef names a header or a cookie with a sensitive value. A generated configuration has null
// for those, and a plan does not show which of them it removes.
type headerRef struct {
	// Service is "" for a request header of the edge.
	Service string `json:"service,omitempty"`
	// Argument is the name of the map in edge, or in the service's local.
	Argument string `json:"argument"`
	Name     string `json:"name"`
}

func listHeaders(spec routing.Spec) []headerRef {
	var refs []headerRef
	addHeaders := func(service, argument string, headers map[string]string) {
		for _, name := range slices.Sorted(maps.Keys(headers)) {
			refs = append(refs, headerRef{service, argument, name})
		}
	}
	if spec.Edge != nil {
		addHeaders("", "request_headers", spec.Edge.RequestHeaders)
		addHeaders("", "request_headers_wo", spec.Edge.WriteOnlyHeaders)
	}
	for _, name := range slices.Sorted(maps.Keys(spec.Services)) {
		addHeaders(name, "headers", spec.Services[name].Local.Headers)
		addHeaders(name, "cookies", spec.Services[name].Local.Cookies)
	}
	return refs
}

func storeImportedHeaders(ctx context.Context, private privateState, refs []headerRef) diag.Diagnostics {
	if len(refs) == 0 {
		return privateImportedHeaders.remove(ctx, private)
	}
	return privateImportedHeaders.set(ctx, private, refs)
}

// listUndeclaredHeaders returns the refs that the model has no entry for. An entry with a null
// value counts as declared, and so does the removal of the whole service.
func (m routingModel) listUndeclaredHeaders(refs []headerRef) []headerRef {
	hasKey := func(entries map[string]types.String, name string, normalize func(string) string) bool {
		return slices.ContainsFunc(slices.Collect(maps.Keys(entries)), func(key string) bool { return normalize(key) == normalize(name) })
	}
	return slices.DeleteFunc(slices.Clone(refs), func(ref headerRef) bool {
		switch service := m.Services[ref.Service]; {
		case ref.Service == "":
			return m.Edge != nil && (hasKey(m.Edge.RequestHeaders, ref.Name, normalizeToken) || hasKey(m.Edge.WriteOnlyHeaders, ref.Name, normalizeToken))
		case service == nil:
			return true
		case service.Local == nil:
			return false
		case ref.Argument == "cookies":
			return hasKey(service.Local.Cookies, ref.Name, strings.TrimSpace)
		default:
			return hasKey(service.Local.Headers, ref.Name, normalizeToken)
		}
	})
}

// checkImportedHeaders rejects a plan whose routes would lack an imported header or cookie. It
// ignores services that are not redirected, so it never blocks disabling the redirect.
func checkImportedHeaders(plan routingModel, config tftypes.Value, imported []headerRef) (diags diag.Diagnostics) {
	undeclared := plan.listUndeclaredHeaders(imported)
	if len(undeclared) == 0 {
		return nil
	}
	redirected := plan.toSpec().ListRedirectedServices()
	var lines []string
	for _, ref := range undeclared {
		// Terraform plans again during the apply, when every value is known.
		switch {
		case ref.Service == "":
			if len(redirected) > 0 && isKnownAt(config, "edge", "request_headers") && isKnownAt(config, "edge", "request_headers_wo") {
				lines = append(lines, fmt.Sprintf("- %q in edge.%s", ref.Name, ref.Argument))
			}
		case slices.Contains(redirected, ref.Service) && isKnownAt(config, "services", ref.Service, "local", ref.Argument):
			lines = append(lines, fmt.Sprintf("- %q in services.%s.local.%s", ref.Name, ref.Service, ref.Argument))
		}
	}
	if len(lines) > 0 {
		diags = toDiagnostics(finding.ImportedHeadersMissing.New(plan.TenantID.ValueString(),
			"The imported VirtualServices in namespace %s have headers or cookies that the configuration lacks, so an apply would remove them:\n%s",
			plan.TenantID, strings.Join(lines, "\n")).WithAttribute("tenant_id"))
	}
	return diags
}
