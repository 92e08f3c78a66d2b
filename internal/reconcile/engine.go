// Package reconcile brings a tenant's namespace to the state that a request asks for.
//
// Start at [Engine.Apply], which has the steps of an apply.
package reconcile

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-tenant/internal/cluster"
	"terraform-provider-tenant/internal/dataplane"
	"terraform-provider-tenant/internal/finding"
	"terraform-provider-tenant/internal/kube"
	"terraform-provider-tenant/internal/mesh"
	"terraform-provider-tenant/internal/ownership"
	"terraform-provider-tenant/internal/plan"
	"terraform-provider-tenant/internal/routing"
)

// Reader reads the Kubernetes API. [cluster.Reader] implements it.
type Reader interface {
	ReadSnapshot(context.Context, plan.Request) (plan.Snapshot, error)
	ReadRefreshSnapshot(context.Context, plan.Request) (plan.Snapshot, error)
	Invalidate(tenant string)
	StopSharing()
	ListRecentPods(ctx context.Context, tenant string) ([]mesh.Pod, error)
	ListObjects(ctx context.Context, tenant string) (routing.Objects, error)
	ListManagedObjects(ctx context.Context, tenant string) (routing.Objects, error)
	GetObject(ctx context.Context, tenant string, ref routing.Ref) (*unstructured.Unstructured, error)
	GetIdentity(context.Context) (cluster.Identity, error)
}

// Writer writes to the Kubernetes API. [kube.Client] implements it.
type Writer interface {
	Write(context.Context, kube.Write) (*unstructured.Unstructured, error)
}

// Config holds an engine's dependencies.
type Config struct {
	Reader Reader
	Writer Writer
	// NewDataPlanes returns one data plane for each kind of proxy.
	NewDataPlanes func(plan.Request, plan.Snapshot) []dataplane.DataPlane
	// PropagationDelay is how long a proxy that cannot be queried gets to receive a change.
	PropagationDelay time.Duration
}

// Engine is shared by all tenants of one run of the provider.
type Engine struct {
	config   Config
	debounce debounce
	rollouts rollouts
	drains   drainQueue
	// reportedWarnings holds the warnings that a run gives only once.
	reportedWarnings sync.Map
}

// New returns an engine.
func New(config Config) *Engine { return &Engine{config: config} }

// Request adds to a plan's request what the resource knows of its cluster.
type Request struct {
	plan.Request
	// Cluster is where the resource's objects were last seen. It is the zero value if that was never recorded.
	Cluster cluster.Identity
	// ClusterMayChange means that the user has asked for the objects to exist in whichever cluster is connected.
	ClusterMayChange bool
}

// Report is how a namespace differs from a request.
type Report struct {
	// Statuses describes each desired object that exists, and each owned object that is not desired.
	Statuses map[routing.Ref]string
	// Owner has the UIDs of the objects that are owned now, and Cluster is where they are.
	Owner   ownership.Owner
	Cluster cluster.Identity
	// Gone means that the resource's objects were deleted.
	Gone bool
	// Redirecting means that an owned route exists.
	Redirecting bool
	// Findings that are errors would fail an apply.
	Findings finding.List
}

// Refresh compares the namespace with a request. It writes nothing, and does not evaluate disruptions.
func (e *Engine) Refresh(ctx context.Context, request Request) (Report, error) {
	snapshot, err := e.config.Reader.ReadRefreshSnapshot(ctx, request.Request)
	if err != nil {
		return Report{}, err
	}
	if err := e.verifyCluster(ctx, request, snapshot); err != nil {
		return Report{}, err
	}
	p := plan.Build(request.Request, snapshot)
	report := Report{
		Statuses: p.Statuses, Findings: p.Findings,
		Owner: request.Owner.WithUIDs(p.Owned), Cluster: e.getIdentity(ctx, request, p.Owned),
		Gone: len(p.Owned) == 0 && !slices.ContainsFunc(p.Findings, func(f *finding.Finding) bool { return f.Definition == finding.Superseded }),
	}
	for ref := range p.Owned {
		report.Redirecting = report.Redirecting || (ref.Kind == routing.KindVirtualService && !routing.IsTemporary(request.Tenant, ref))
	}
	return report, nil
}

// Preview returns the findings that an apply would have. It writes nothing.
func (e *Engine) Preview(ctx context.Context, request Request) (finding.List, error) {
	if request.Desired == nil {
		// Where no pod runs, a destroy disrupts nothing.
		if pods, err := e.config.Reader.ListRecentPods(ctx, request.Tenant); err == nil && len(pods) == 0 {
			return nil, nil
		}
	}
	snapshot, err := e.config.Reader.ReadSnapshot(ctx, request.Request)
	if err != nil {
		return nil, err
	}
	if err := e.verifyCluster(ctx, request, snapshot); err != nil {
		return nil, err
	}
	return plan.Build(request.Request, snapshot).Findings, nil
}

// Import returns the spec behind the objects that this provider wrote in a namespace, and their owner.
func (e *Engine) Import(ctx context.Context, tenant string) (routing.Spec, ownership.Owner, error) {
	objects, err := e.config.Reader.ListObjects(ctx, tenant)
	if err != nil {
		return routing.Spec{}, ownership.Owner{}, err
	}
	owner, err := ownership.FindSoleOwner(tenant, objects)
	if err != nil {
		return routing.Spec{}, ownership.Owner{}, err
	}
	claim, _ := ownership.Claimant{Tenant: tenant, Owner: owner}.Claim(objects)
	return routing.RecoverSpec(tenant, claim.Objects), owner, nil
}
