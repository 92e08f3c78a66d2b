// Package probe sends real requests from one of a tenant's pods, and reports who responded to each.
// It never writes to the Kubernetes API, and returns every failure as a result.
package probe

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"terraform-provider-tenant/internal/cluster"
	"terraform-provider-tenant/internal/concurrent"
	"terraform-provider-tenant/internal/kube"
	"terraform-provider-tenant/internal/mesh"
	"terraform-provider-tenant/internal/status"
	"terraform-provider-tenant/internal/verdict"
)

const maxConcurrentRequests = 8

// Prober runs probes.
type Prober struct {
	Client *kube.Client
	Reader *cluster.Reader
}

// Spec is a set of URLs to request from one of a tenant's pods.
type Spec struct {
	Tenant      string
	PodSelector map[string]string
	// Container is optional.
	Container string
	// Timeout applies to each request.
	Timeout time.Duration
	// URLs holds Spring properties by key. A value may have placeholders, and need not be a URL.
	URLs map[string]string
}

// Outcome is the result for one URL.
type Outcome struct {
	verdict.Result
	// OK means that the URL's requests are routed as configured, or that it is no URL of a redirected service.
	OK bool
}

// Report is the result of a probe.
type Report struct {
	// Outcomes has an entry for each key of [Spec.URLs].
	Outcomes map[string]Outcome
	// allSkippedProblem applies if every URL was skipped. It is "" for a tenant that redirects nothing.
	allSkippedProblem string
}

// ListProblems returns one line for each reason why the report is not ok.
func (r Report) ListProblems() []string {
	problems, allSkipped := []string{}, true
	for _, key := range slices.Sorted(maps.Keys(r.Outcomes)) {
		outcome := r.Outcomes[key]
		allSkipped = allSkipped && outcome.Verdict == verdict.Skipped
		if !outcome.OK {
			problems = append(problems, fmt.Sprintf("%s: %s. %s", key, outcome.Verdict, outcome.Detail))
		}
	}
	if allSkipped && r.allSkippedProblem != "" {
		problems = append(problems, r.allSkippedProblem)
	}
	return problems
}

// IsOK reports whether there is no problem.
func (r Report) IsOK() bool { return len(r.ListProblems()) == 0 }

// NewNotProbedReport returns a report in which no URL was probed, for one reason.
func NewNotProbedReport(spec Spec, reason string) Report {
	report := Report{Outcomes: map[string]Outcome{}, allSkippedProblem: reason}
	for key := range spec.URLs {
		report.Outcomes[key] = newOutcome(verdict.NotProbed, "%s", reason)
	}
	return report
}

// newOutcome returns the outcome of a URL that was not requested.
func newOutcome(result verdict.Verdict, format string, args ...any) Outcome {
	return Outcome{verdict.Result{Verdict: result, Detail: fmt.Sprintf(format, args...)}, result == verdict.Skipped}
}

// Run requests each distinct URL of a redirected service, with curl in an application container.
func (p Prober) Run(ctx context.Context, spec Spec) Report {
	objects, readErrors := p.Reader.ListNamespaceObjects(ctx, spec.Tenant)
	if len(readErrors) > 0 {
		return NewNotProbedReport(spec, fmt.Sprintf("%s could not be listed: %s.", readErrors[0].Object, readErrors[0].Err))
	}
	tenant := mesh.ParseTenant(spec.Tenant, objects)
	outcomes, keysByTarget := resolveTargets(tenant, spec.URLs)
	report := Report{outcomes, describeAllSkipped(spec.Tenant, tenant)}
	if len(keysByTarget) == 0 {
		return report
	}

	source, err := p.newSource(ctx, spec, tenant, objects)
	if err != nil {
		for _, key := range slices.Concat(slices.Collect(maps.Values(keysByTarget))...) {
			report.Outcomes[key] = newOutcome(verdict.NotProbed, "No request was sent: %s.", err)
		}
		return report
	}

	targets := slices.Collect(maps.Keys(keysByTarget))
	results := source.sendBatches(ctx, targets)
	targetOutcomes := concurrent.Map(targets, maxConcurrentRequests, func(target target) Outcome {
		result, found := results[target]
		if !found {
			result = source.sendRequest(ctx, target)
		}
		return source.evaluateResult(ctx, target, result)
	})
	for index, target := range targets {
		for _, key := range keysByTarget[target] {
			report.Outcomes[key] = targetOutcomes[index]
		}
	}
	return report
}

// describeAllSkipped returns "" for a managed tenant that keeps all of its requests in this cluster.
func describeAllSkipped(namespace string, tenant mesh.Tenant) string {
	usesEdge := len(tenant.MissingRoutes) > 0
	for _, route := range tenant.Routes {
		usesEdge = usesEdge || !route.GetConfiguredLocal().MatchesAll()
	}
	switch {
	case usesEdge:
		return "The tenant redirects requests, and no URL is redirected, so nothing was checked. Each result's detail says why it was skipped."
	case len(tenant.Services) == 0:
		return status.NewNotManagedFinding(namespace).FormatText()
	default:
		return ""
	}
}
