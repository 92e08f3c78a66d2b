package provider

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/types"
	"golang.org/x/sync/semaphore"

	"terraform-provider-tenant/internal/cluster"
	"terraform-provider-tenant/internal/dataplane"
	"terraform-provider-tenant/internal/dataplane/gateway"
	"terraform-provider-tenant/internal/dataplane/proxyset"
	"terraform-provider-tenant/internal/dataplane/sidecar"
	"terraform-provider-tenant/internal/dataplane/waypoint"
	"terraform-provider-tenant/internal/finding"
	"terraform-provider-tenant/internal/kube"
	"terraform-provider-tenant/internal/ownership"
	"terraform-provider-tenant/internal/plan"
	"terraform-provider-tenant/internal/reconcile"
	"terraform-provider-tenant/internal/routing"
)

// maxConcurrentApplies bounds the provider's memory at any -parallelism. Each apply holds about 2 MB,
// half of it for its port-forward.
const maxConcurrentApplies = 16

// session is what resources and data sources share during one plan or apply.
type session struct {
	// client, reader and engine are nil while the connection is unknown. An unknown setting must
	// never be replaced by one from the environment, which may name another cluster.
	client *kube.Client
	reader *cluster.Reader
	engine *reconcile.Engine

	applySlots *semaphore.Weighted
	registry   *planRegistry
	allowed    plan.Allowlist
	// reclaimedTenants holds the value of [finding.ReclaimVariable].
	reclaimedTenants []string
	// explainedDisruptions holds the title of each disruption whose remedy an error has given.
	explainedDisruptions *sync.Map
}

func (s *session) isConnected() bool { return s.engine != nil }

func (s *session) connect(client *kube.Client, propagationDelay time.Duration) {
	reader, failures := cluster.NewReader(client), &proxyset.FailureClock{}
	s.client, s.reader = client, reader
	s.engine = reconcile.New(reconcile.Config{
		Reader: reader, Writer: client, PropagationDelay: propagationDelay,
		NewDataPlanes: func(request plan.Request, snapshot plan.Snapshot) []dataplane.DataPlane {
			tenant := proxyset.NewTenant(request.GetSpec(), snapshot.Snapshot, snapshot.PodsErr, reader)
			return []dataplane.DataPlane{sidecar.New(tenant, client, failures), waypoint.New(tenant, client, failures), gateway.New(tenant, client, reader)}
		},
	})
}

// acquireApplySlot returns at once if ctx ends, which the apply then reports. Call it before the
// operation's timeout starts.
func (s *session) acquireApplySlot(ctx context.Context) (release func()) {
	if s.applySlots.Acquire(ctx, 1) != nil {
		return func() {}
	}
	return func() { s.applySlots.Release(1) }
}

func (s *session) isReclaimed(tenant string) bool {
	return slices.Contains(s.reclaimedTenants, tenant) || slices.Contains(s.reclaimedTenants, "*")
}

// newRequest returns the request for an existing resource. A nil spec destroys it.
func (s *session) newRequest(ctx context.Context, model routingModel, spec *routing.ValidSpec, private privateState) reconcile.Request {
	tenant := model.TenantID.ValueString()
	request := reconcile.Request{Cluster: privateCluster.get(ctx, private), ClusterMayChange: s.isReclaimed(tenant) || privateConnectionUnknown.get(ctx, private)}
	request.Request = plan.Request{Desired: spec, Adopt: model.AdoptExisting.ValueBool(), Allowed: s.allowed}
	request.Claimant = ownership.Claimant{
		Tenant: tenant, Owner: ownership.Owner{ID: model.OwnerID.ValueString(), UIDs: privateUIDs.get(ctx, private)},
		// A destroy never deletes another state's objects.
		Reclaim: s.isReclaimed(tenant) && spec != nil,
	}
	return request
}

func (s *session) newUpdateRequest(ctx context.Context, model routingModel, spec *routing.ValidSpec, priorAdoptExisting types.Bool, private privateState) reconcile.Request {
	request := s.newRequest(ctx, model, spec, private)
	// If every update could adopt another state's objects, two states would alternate as their owner.
	request.Reclaim = request.Reclaim || (request.Adopt && !priorAdoptExisting.ValueBool())
	return request
}

func (s *session) newCreateRequest(model routingModel, spec *routing.ValidSpec) reconcile.Request {
	tenant, adopt := model.TenantID.ValueString(), model.AdoptExisting.ValueBool()
	claimant := ownership.Claimant{Tenant: tenant, Owner: ownership.NewOwner(), Creating: true, Reclaim: adopt || s.isReclaimed(tenant)}
	return reconcile.Request{Request: plan.Request{Claimant: claimant, Desired: spec, Adopt: adopt, Allowed: s.allowed}}
}

// omitRepeatedRemedies gives the remedy of a disruption once, because a fleet fails with one error for each tenant.
func (s *session) omitRepeatedRemedies(findings finding.List) finding.List {
	findings = mergeFindings(findings)
	for _, f := range findings {
		if f.Definition != finding.Disruption {
			continue
		}
		if _, explained := s.explainedDisruptions.LoadOrStore(f.GetTitle(), true); explained {
			f.Remedy = ""
		}
	}
	return findings
}
