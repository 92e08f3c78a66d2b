package provider

import (
	"context"
	"slices"
	"sync"

	"terraform-provider-tenant/internal/finding"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/list/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

// importBatchSize is the number of tenants that a query reads concurrently, and holds in memory.
const importBatchSize = 16

var _ list.ListResource = (*routingResource)(nil)

func (r *routingResource) ListResourceConfigSchema(_ context.Context, _ list.ListResourceSchemaRequest, resp *list.ListResourceSchemaResponse) {
	resp.Schema = schema.Schema{MarkdownDescription: "Lists every tenant in the cluster that has a Service managed by this provider."}
}

// List streams the tenants for terraform query. It reads their objects only if req.IncludeResource is set.
func (r *routingResource) List(ctx context.Context, req list.ListRequest, stream *list.ListResultsStream) {
	var diags diag.Diagnostics
	if !r.isConnected() {
		stream.Results = list.ListResultsStreamDiagnostics(toErrors("", newConnectionNotKnown(""), ""))
		return
	}
	tenants, truncated, err := r.reader.ListTenants(ctx, req.Limit)
	if err != nil {
		stream.Results = list.ListResultsStreamDiagnostics(toErrors("", err, "A query lists Services in all namespaces."))
		return
	}
	if truncated {
		diags = toWarnings(finding.QueryTruncated.New("", "The cluster has more than %d tenants.", req.Limit))
	}

	stream.Results = func(yield func(list.ListResult) bool) {
		for batch := range slices.Chunk(tenants, importBatchSize) {
			results := make([]list.ListResult, len(batch))
			var group sync.WaitGroup
			for index, tenant := range batch {
				group.Go(func() { results[index] = r.newListResult(ctx, req, tenant) })
			}
			group.Wait()
			// Terraform stops reading at the limit, so the warning is part of the first result.
			results[0].Diagnostics.Append(diags...)
			diags = nil
			for _, result := range results {
				if !yield(result) {
					return
				}
			}
		}
	}
}

func (r *routingResource) newListResult(ctx context.Context, req list.ListRequest, tenant string) list.ListResult {
	result := req.NewListResult(ctx)
	result.DisplayName = tenant
	result.Diagnostics.Append(result.Identity.Set(ctx, identityModel{types.StringValue(tenant)})...)
	if req.IncludeResource {
		switch spec, ownerID, err := r.importTenant(ctx, tenant); {
		case finding.NothingToImport.Matches(err), finding.MultipleOwners.Matches(err):
			// An error would end the query, and omit all later tenants.
			return list.ListResult{Diagnostics: toWarnings(describeErrors(tenant, err)...)}
		case err != nil:
			result.Diagnostics.Append(toErrors(tenant, err, "")...)
		default:
			result.Diagnostics.Append(result.Resource.Set(ctx, newRoutingModel(spec, ownerID))...)
		}
	}
	return result
}
