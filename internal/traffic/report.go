package traffic

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"terraform-provider-tenant/internal/finding"
	"terraform-provider-tenant/internal/mesh"
	"terraform-provider-tenant/internal/routing"
)

// Report is the traffic of one tenant.
type Report struct {
	// Since is the time from which every running proxy has counted. It is zero if nothing was read.
	Since    time.Time
	Services map[string]*Service
	// UnreadProxies holds the reason for each pod whose requests are missing from the counts.
	UnreadProxies map[string]string
	// Problems has one line for each reason why a count may be too low.
	Problems []string
}

// Service is the traffic to one service.
type Service struct {
	Counts
	// Workloads holds the counts of each workload that sent a request, by Kind/name.
	Workloads map[string]Counts
	// IsComplete means that no request to the edge was missed, so that a zero can be trusted.
	IsComplete bool
	// IsRedirected means that the service has a VirtualService. Without one, local requests are not counted.
	IsRedirected bool
}

// Counts are numbers of requests.
type Counts struct {
	// EdgeErrors are those of EdgeRequests that had a 5xx status.
	EdgeRequests, EdgeErrors, LocalRequests uint64
}

func (c Counts) add(other Counts) Counts {
	return Counts{c.EdgeRequests + other.EdgeRequests, c.EdgeErrors + other.EdgeErrors, c.LocalRequests + other.LocalRequests}
}

// NewFailedReport returns a report without counts.
func NewFailedReport(problem string) Report {
	return Report{Services: map[string]*Service{}, UnreadProxies: map[string]string{}, Problems: []string{problem}}
}

// IsComplete reports whether the counts of every service can be trusted.
func (r Report) IsComplete() bool { return len(r.Problems) == 0 }

var (
	errProxyRestarted  = errors.New("its proxy restarted during the sample")
	errProxyTerminated = errors.New("it terminated during the sample")
)

// buildReport returns the traffic between two samples. If baseline is nil, it returns the totals of current.
func buildReport(baseline, current *sample) Report {
	report := Report{Since: getCountingStart(current), Services: map[string]*Service{}, UnreadProxies: map[string]string{}, Problems: []string{}}
	for name := range current.tenant.Services {
		_, isRedirected := current.tenant.Routes[name]
		report.Services[name] = &Service{Workloads: map[string]Counts{}, IsComplete: true, IsRedirected: isRedirected}
	}
	proxies, withoutPrefix := current.proxies, findRoutesWithoutStatPrefix(current.tenant)
	if baseline != nil {
		report.Since, proxies = baseline.time, subtractBaseline(baseline.proxies, current.proxies)
		withoutPrefix = withoutPrefix.Union(findRoutesWithoutStatPrefix(baseline.tenant))
	}

	uncounted, uncountingPods := sets.New[string](), []string{}
	for _, proxy := range proxies {
		if proxy.err != nil {
			report.UnreadProxies[proxy.pod.Name] = proxy.err.Error()
			continue
		}
		report.addCounters(proxy.pod.GetWorkload(), proxy.counters)
		if services := proxy.uncounted.Difference(withoutPrefix); services.Len() > 0 {
			uncounted, uncountingPods = uncounted.Union(services), append(uncountingPods, proxy.pod.Name)
		}
	}

	if withoutPrefix.Len() > 0 {
		report.addProblem(withoutPrefix, "The VirtualServices of %s have no stat prefix, so their requests are not counted. Apply the tenant's tenant_routing.",
			finding.JoinTruncated(sets.List(withoutPrefix)))
	}
	if uncounted.Len() > 0 {
		report.addProblem(uncounted, "The proxies of these pods keep no route counters for %s: %s. That requires Istio 1.23 or later, and the current routes.",
			finding.JoinTruncated(sets.List(uncounted)), finding.JoinTruncated(uncountingPods))
	}
	if pods := slices.Sorted(maps.Keys(report.UnreadProxies)); len(pods) > 0 {
		report.addProblem(sets.KeySet(report.Services), "The proxies of these pods were not read: %s. For pod %q: %s.", finding.JoinTruncated(pods), pods[0], report.UnreadProxies[pods[0]])
	}
	return report
}

func (r *Report) addProblem(services sets.Set[string], format string, args ...any) {
	r.Problems = append(r.Problems, fmt.Sprintf(format, args...))
	for name, service := range r.Services {
		service.IsComplete = service.IsComplete && !services.Has(name)
	}
}

func findRoutesWithoutStatPrefix(tenant mesh.Tenant) sets.Set[string] {
	services := sets.New[string]()
	for service, route := range tenant.Routes {
		if !route.HasStatPrefixes() {
			services.Insert(service)
		}
	}
	return services
}

// getCountingStart returns the latest start of a proxy, or the creation of an edge if that is later.
// A proxy may be older than its counters: the upgrade that adds the stat prefixes also creates an edge.
func getCountingStart(current *sample) time.Time {
	var times []time.Time
	for _, proxy := range current.proxies {
		if proxy.err == nil {
			times = append(times, proxy.startTime)
		}
	}
	if len(times) == 0 {
		return current.time
	}
	for _, route := range current.tenant.Routes {
		if entry := (mesh.Snapshot{Objects: current.objects}).FindByHost(routing.KindServiceEntry, route.Edge.Host); entry != nil {
			times = append(times, entry.GetCreationTimestamp().Time)
		}
	}
	return slices.MaxFunc(times, time.Time.Compare)
}

// subtractBaseline returns the increase of each proxy's counters. A proxy that is not in baseline started after it.
func subtractBaseline(baseline, current []proxySample) []proxySample {
	var increases []proxySample
	remaining := map[string]proxySample{}
	for _, proxy := range baseline {
		remaining[proxy.pod.Name] = proxy
	}
	for _, proxy := range current {
		if before, exists := remaining[proxy.pod.Name]; exists && proxy.err == nil {
			proxy = subtractProxy(before, proxy)
		}
		delete(remaining, proxy.pod.Name)
		increases = append(increases, proxy)
	}
	for _, proxy := range remaining {
		increases = append(increases, proxySample{pod: proxy.pod, err: errProxyTerminated})
	}
	return increases
}

func subtractProxy(before, after proxySample) proxySample {
	switch {
	case before.err != nil:
		return before
	case before.pod.UID != after.pod.UID, before.getRestartCount() != after.getRestartCount():
		return proxySample{pod: after.pod, err: errProxyRestarted}
	}
	increase, ok := after.counters.GetIncrease(before.counters)
	if !ok {
		return proxySample{pod: after.pod, err: errProxyRestarted}
	}
	return proxySample{pod: after.pod, counters: increase, uncounted: before.uncounted.Union(after.uncounted)}
}

// ruleCounts are the counters of the rules of one service that have the same weight.
type ruleCounts struct{ attempts, responses, serverErrors uint64 }

// addCounters attributes one proxy's counters to the edge and the local pods.
func (r *Report) addCounters(workload string, counters routing.Counters) {
	rules := map[routing.CounterKey]ruleCounts{}
	for counter, value := range counters {
		key := routing.CounterKey{Service: counter.Service, LocalWeight: counter.LocalWeight}
		rule := rules[key]
		if counter.Status == routing.Attempts {
			rule.attempts += value
		} else {
			rule.responses += value
		}
		if counter.Status >= http.StatusInternalServerError {
			rule.serverErrors += value
		}
		rules[key] = rule
	}
	for key, rule := range rules {
		requestCount := rule.responses
		if key.LocalWeight == 0 || requestCount == 0 {
			// A request that is pending, or that its client canceled, has an attempt and no response.
			// Attempts also count retries, which are rare only towards the edge.
			requestCount = max(requestCount, rule.attempts)
		}
		if service := r.Services[key.Service]; service != nil && requestCount > 0 {
			edgeRequests := getEdgePart(requestCount, key.LocalWeight)
			counts := Counts{edgeRequests, getEdgePart(rule.serverErrors, key.LocalWeight), requestCount - edgeRequests}
			service.Counts, service.Workloads[workload] = service.add(counts), service.Workloads[workload].add(counts)
		}
	}
}

// getEdgePart rounds up, so that it is 0 only if no request can have gone to the edge.
func getEdgePart(count uint64, localWeight int64) uint64 {
	return (count*uint64(100-localWeight) + 99) / 100
}
