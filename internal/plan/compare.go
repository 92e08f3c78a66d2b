package plan

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-tenant/internal/finding"
	"terraform-provider-tenant/internal/manifest"
	"terraform-provider-tenant/internal/ownership"
	"terraform-provider-tenant/internal/routing"
)

// compareObjects finds the change and the status of every desired object and every claimed one.
func (b *builder) compareObjects(claimed routing.Objects) {
	maps.Copy(b.plan.Owned, claimed)
	hasRedirect := slices.ContainsFunc(claimed.ListRefs(), func(ref routing.Ref) bool { return ref.Kind != routing.KindService })
	b.plan.DisablesRedirect = b.request.IsRedirectDisabled() && hasRedirect && !b.request.Creating

	for _, object := range b.desired {
		b.compareDesired(object)
	}
	for _, ref := range claimed.ListRefs() {
		if _, isDesired := b.plan.Statuses[ref]; !isDesired {
			b.compareUndesired(claimed[ref])
		}
	}
	b.reportAdoption(claimed)
}

func (b *builder) compareDesired(object routing.Object) {
	change, live := b.request.NewChange(object), b.snapshot.Objects[object.Ref]
	if live == nil {
		b.changes[object.Ref] = change
		return
	}
	isAdopted := b.plan.Owned[object.Ref] == nil
	if blockers := b.listBlockers(live, change.Object, isAdopted); len(blockers) > 0 {
		b.plan.Statuses[object.Ref] = blockers[0].Reason
		b.report(blockers...)
		return
	}
	b.plan.Owned[object.Ref] = live
	if live.GetDeletionTimestamp() != nil {
		b.plan.Statuses[object.Ref], b.changes[object.Ref] = NewFinalizerError(live).Reason, change
		return
	}

	merged := change.BuildObject(live)
	change.AffectsTraffic = manifest.AffectsTraffic(live, merged)
	switch {
	case !change.AffectsTraffic && len(manifest.DiffMetadata(merged, live)) == 0:
		b.plan.Statuses[object.Ref] = object.Summary
		return
	case b.usesOtherEdge(live):
		b.plan.Statuses[object.Ref] = "still leads to another edge of this tenant"
	default:
		b.plan.Statuses[object.Ref] = "changed outside Terraform: " + finding.JoinTruncated(manifest.Diff(merged, live))
	}
	b.changes[object.Ref] = change

	for _, tracker := range ownership.ListTrackers(live) {
		// A field manager without a name shows only that the tool once wrote to the object.
		if tracker.Name != "" && !isAdopted && !b.isReclaimed(live) {
			b.report(finding.TrackedByAnotherTool.NewForObject(b.request.Tenant, object.Ref, "is claimed by %s", tracker))
		}
	}
}

// listBlockers returns the reasons why a live object must not be given its desired version.
func (b *builder) listBlockers(live, desired *unstructured.Unstructured, isAdopted bool) finding.List {
	switch {
	// Taking an object from another tenant_routing needs Reclaim. Two states would otherwise alternate.
	case isAdopted && (!b.request.Adopt || routing.GetOwnerID(live) != ""):
		return finding.List{ownership.NewConflictError(live)}
	case isAdopted:
		return ownership.ListAdoptionLosses(live, desired)
	case routing.GetSpec(live)["clusterIP"] == corev1.ClusterIPNone && live.GetDeletionTimestamp() == nil:
		return finding.List{ownership.NewServiceTypeError(live, "headless")}
	}
	return nil
}

// NewFinalizerError reports that finalizers keep a deleted object in place.
func NewFinalizerError(object *unstructured.Unstructured) *finding.Finding {
	return finding.FinalizerPending.NewForObject(object.GetNamespace(), routing.GetRef(object),
		"is being deleted, and waits for the finalizer %s", strings.Join(object.GetFinalizers(), ", "))
}

// usesOtherEdge detects a route that an apply has yet to move, which is not anyone's edit.
func (b *builder) usesOtherEdge(live *unstructured.Unstructured) bool {
	if routing.GetRef(live).Kind != routing.KindVirtualService {
		return false
	}
	return slices.ContainsFunc(routing.ListDestinationHosts(live), func(host string) bool {
		entry := b.snapshot.FindByHost(routing.KindServiceEntry, host)
		return host != b.request.Desired.GetEdgeDestination().Host && entry != nil && b.plan.Owned[routing.GetRef(entry)] != nil
	})
}

func (b *builder) compareUndesired(live *unstructured.Unstructured) {
	ref := routing.GetRef(live)
	var users []routing.Ref
	if isEdge(b.request.Tenant, ref) {
		users = b.listUnownedRoutesTo(routing.GetHost(live))
	}
	if len(users) == 0 {
		b.plan.Statuses[ref] = "left over, and not in the configuration"
		b.changes[ref] = Change{Ref: ref, AffectsTraffic: ref.Kind == routing.KindService || routing.GetRoutedService(live) != ""}
		return
	}

	inUse := finding.EdgeInUse.NewForObject(b.request.Tenant, ref, "is still used by %s", users[0])
	b.plan.Statuses[ref] = inUse.Reason
	b.report(inUse)
	retained := withoutRedirectedServices(live)
	if b.request.Desired == nil {
		// No state will own it, so the next create must be able to take it over.
		retained = manifest.WithAnnotation(retained, routing.AnnotationUnfinished, b.request.Owner.ID)
	}
	if len(manifest.Diff(live, retained)) > 0 {
		b.changes[ref] = Change{Ref: ref, Object: retained}
	}
}

// withoutRedirectedServices returns an edge object that has to stay, without its list of the
// services that should use it.
func withoutRedirectedServices(live *unstructured.Unstructured) *unstructured.Unstructured {
	if routing.GetRef(live).Kind != routing.KindServiceEntry {
		return live
	}
	return manifest.WithAnnotation(live, routing.AnnotationRedirected, "")
}

func (b *builder) listUnownedRoutesTo(host string) []routing.Ref {
	return slices.DeleteFunc(b.snapshot.Objects.ListRefs(), func(ref routing.Ref) bool {
		return ref.Kind != routing.KindVirtualService || b.plan.Owned[ref] != nil || !slices.Contains(routing.ListDestinationHosts(b.snapshot.Objects[ref]), host)
	})
}
