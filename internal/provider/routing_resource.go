package provider

import (
	"cmp"
	"context"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-tenant/internal/finding"
	"terraform-provider-tenant/internal/reconcile"
	"terraform-provider-tenant/internal/routing"
	"terraform-provider-tenant/internal/status"
)

const defaultTimeout = 10 * time.Minute

type routingResource struct{ *session }

var (
	_ resource.ResourceWithValidateConfig = (*routingResource)(nil)
	_ resource.ResourceWithModifyPlan     = (*routingResource)(nil)
	_ resource.ResourceWithImportState    = (*routingResource)(nil)
	_ resource.ResourceWithUpgradeState   = (*routingResource)(nil)
	_ resource.ResourceWithIdentity       = (*routingResource)(nil)
)

func (r *routingResource) Metadata(_ context.Context, req resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_routing"
}

// Create returns no state if it fails. With a state the resource would be tainted, and the next
// apply would delete its Services.
func (r *routingResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	defer r.acquireApplySlot(ctx)()
	plan := decodePlan(ctx, req.Plan, req.Config, &resp.Diagnostics)
	spec := validateSpec(plan.toSpec(), req.Plan.Raw, &resp.Diagnostics)
	ctx, cancel := withTimeout(ctx, plan.Timeouts.Create, getAnalysisTime(spec), &resp.Diagnostics)
	defer cancel()
	if resp.Diagnostics.HasError() {
		return
	}
	request := r.newCreateRequest(plan, spec)
	r.registry.recordCreate(request.Tenant, request.Owner.ID)

	result := r.applyRequest(ctx, request, true, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	resp.State.Raw = req.Plan.Raw
	resp.Diagnostics.Append(resp.State.SetAttribute(ctx, path.Root("owner_id"), result.Owner.ID)...)
	resp.Diagnostics.Append(resp.Identity.Set(ctx, identityModel{plan.TenantID})...)
	resp.Diagnostics.Append(storeOwnership(ctx, resp.Private, result.Owner, result.Cluster)...)
}

// Update keeps the prior state if it fails. The next refresh reads what it has changed.
func (r *routingResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	defer r.acquireApplySlot(ctx)()
	plan, state := decodePlan(ctx, req.Plan, req.Config, &resp.Diagnostics), decodeModel(ctx, req.State, &resp.Diagnostics)
	resp.Diagnostics.Append(resp.Identity.Set(ctx, identityModel{state.TenantID})...)
	resp.Diagnostics.Append(privatePlanned.remove(ctx, resp.Private)...)
	spec := validateSpec(plan.toSpec(), req.Plan.Raw, &resp.Diagnostics)
	ctx, cancel := withTimeout(ctx, plan.Timeouts.Update, getAnalysisTime(spec), &resp.Diagnostics)
	defer cancel()
	if resp.Diagnostics.HasError() {
		return
	}

	// The state's redirect_active would already be true after an interrupted update.
	wasDisabled := !hasRedirectedService(state.toSpec())
	result := r.applyRequest(ctx, r.newUpdateRequest(ctx, plan, spec, state.AdoptExisting, req.Private), wasDisabled, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	resp.State.Raw = req.Plan.Raw
	resp.Diagnostics.Append(storeOwnership(ctx, resp.Private, result.Owner, result.Cluster)...)
	resp.Diagnostics.Append(storeImportedHeaders(ctx, resp.Private, plan.listUndeclaredHeaders(privateImportedHeaders.get(ctx, req.Private)))...)
}

func (r *routingResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	defer r.acquireApplySlot(ctx)()
	state := decodeModel(ctx, req.State, &resp.Diagnostics)
	ctx, cancel := withTimeout(ctx, state.Timeouts.Delete, 0, &resp.Diagnostics)
	defer cancel()
	if !resp.Diagnostics.HasError() {
		r.applyRequest(ctx, r.newRequest(ctx, state, nil, req.Private), false, &resp.Diagnostics)
	}
}

// applyRequest also reports the findings of tenant_routing_status, if the request enables the redirect.
func (r *routingResource) applyRequest(ctx context.Context, request reconcile.Request, wasDisabled bool, diags *diag.Diagnostics) reconcile.Result {
	if !r.isConnected() {
		diags.Append(toErrors(request.Tenant, newConnectionNotKnown(request.Tenant), outcomeUnchanged)...)
		return reconcile.Result{}
	}
	result, err := r.engine.Apply(ctx, request)
	diags.Append(toWarnings(result.Warnings...)...)
	for _, failure := range r.omitRepeatedRemedies(describeErrors(request.Tenant, err)) {
		diags.Append(toErrors(request.Tenant, failure, result.Outcome)...)
	}
	if err == nil && wasDisabled && hasRedirectedService(request.GetSpec()) {
		diags.Append(toStatusWarnings(request.Tenant, status.Analyze(result.Mesh))...)
	}
	return result
}

func (r *routingResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	state := decodeModel(ctx, req.State, &resp.Diagnostics)
	// OpenTofu 1.11 sends no identity, and the framework requires one in every response.
	resp.Diagnostics.Append(resp.Identity.Set(ctx, identityModel{state.TenantID})...)
	ctx, cancel := withTimeout(ctx, state.Timeouts.Read, 0, &resp.Diagnostics)
	defer cancel()
	if resp.Diagnostics.HasError() {
		return
	}

	objects, redirectActive, exists := r.refreshObjects(ctx, state, resp.Private, &resp.Diagnostics)
	switch {
	case resp.Diagnostics.HasError():
	case !exists:
		resp.State.RemoveResource(ctx)
	// The response starts as the prior state, and encoding the model is slow.
	case !objects.Equal(state.Objects) || !redirectActive.Equal(state.RedirectActive):
		state.Objects, state.RedirectActive = objects, redirectActive
		resp.Diagnostics.Append(resp.State.Set(ctx, state)...)
	}
}

// refreshObjects returns the observed values of the computed attributes, and whether any owned object exists.
func (r *routingResource) refreshObjects(ctx context.Context, state routingModel, private privateState, diags *diag.Diagnostics) (objects types.Map, redirectActive types.Bool, exists bool) {
	spec, _ := state.toSpec().Validate()
	request := r.newRequest(ctx, state, spec, private)
	// The plan reports what an adoption would do, because it has the new configuration.
	request.Adopt, request.ClusterMayChange = false, r.isReclaimed(request.Tenant)
	if !r.isConnected() {
		diags.Append(toWarnings(newConnectionNotKnown(request.Tenant))...)
		diags.Append(privateConnectionUnknown.set(ctx, private, true)...)
		// The resulting update creates the objects in a cluster that the same apply replaces.
		return replaceSummaries(state.Objects, "not read: connection unknown"), state.RedirectActive, true
	}

	report, err := r.engine.Refresh(ctx, request)
	if err != nil {
		diags.Append(toErrors(request.Tenant, err, outcomeStateKept)...)
		return state.Objects, state.RedirectActive, true
	}
	if report.Gone {
		return state.Objects, state.RedirectActive, false
	}
	warnings := report.Findings.Filter(finding.Warning)
	r.registry.recordRefresh(request.Tenant, report.Owner, warnings)
	diags.Append(toWarnings(warnings...)...)
	diags.Append(storeOwnership(ctx, private, report.Owner, report.Cluster)...)
	if objects = summarizeObservedObjects(report); spec == nil {
		// An import of edited objects can result in an invalid state.
		objects = replaceSummaries(objects, "not compared: the settings in the state are not valid")
	}
	return objects, types.BoolValue(report.Redirecting), true
}

// withTimeout sets the deadline of one operation, plus extraTime. A timeout of 0 means the default.
// It leaves the retry timeout alone, so an unreachable cluster is reported long before the deadline.
func withTimeout(ctx context.Context, getTimeout func(context.Context, time.Duration) (time.Duration, diag.Diagnostics), extraTime time.Duration, diags *diag.Diagnostics) (context.Context, context.CancelFunc) {
	timeout, timeoutDiags := getTimeout(ctx, defaultTimeout)
	diags.Append(timeoutDiags...)
	return context.WithTimeout(ctx, cmp.Or(timeout, defaultTimeout)+extraTime)
}

// getAnalysisTime returns the time that analysis.duration adds to an operation's timeout.
func getAnalysisTime(spec *routing.ValidSpec) time.Duration {
	if spec == nil {
		return 0
	}
	return reconcile.GetAnalysisTime(spec.GetSpec().Analysis)
}
