// Package analysis decides from the proxies' response counters whether a change made requests fail.
// It does no I/O.
package analysis

import (
	"net/http"
	"slices"
	"time"

	"terraform-provider-tenant/internal/dataplane"
)

const (
	// significance is the probability below which a rise in failures is not chance. One analysis makes
	// many tests, which together must give fewer than 1 false rollback in 10,000.
	significance = 1e-6
	// suspicion is the probability below which the analysis observes longer, and does not pass.
	suspicion = 0.02

	// minFailures and minRateIncrease keep a brief or tiny rise from rolling a change back, however
	// large the baseline is.
	minFailures     = 5
	minRateIncrease = 0.005

	// sufficientCount is the number of moved requests that is enough evidence for one service.
	sufficientCount = 30
	// minSilence is how long a service must return no response before its open requests count as failed.
	minSilence = 2 * time.Second
)

// failureThresholds are the lowest status of each class that is tested. The classes are nested, so
// a change from a worse status to a better one, such as from 503 to 404, is never a regression.
var failureThresholds = []int{http.StatusInternalServerError, http.StatusBadRequest, http.StatusMultipleChoices}

// Target is a service whose requests a change moves.
type Target struct {
	Service string
	// ToEdge and ToLocal say which side receives requests in a new way. If neither is set, both do.
	ToEdge, ToLocal bool
	// MovedPercent is the percentage of its requests that move, or 100 if that is not known.
	MovedPercent int64
	// HasHistory means that the proxies have counted its requests without a gap up to the change.
	HasHistory bool
}

// Observation holds four readings of the counters, in order.
type Observation struct {
	// Start and BeforeChange delimit the baseline.
	Start, BeforeChange dataplane.Counters
	// AfterChange and Now delimit the sample, which lasted Duration.
	AfterChange, Now dataplane.Counters
	Duration         time.Duration
}

// Verdict is the outcome of an analysis.
type Verdict int

// The verdicts.
const (
	// Inconclusive means that no moved request succeeded, or that failures rose by too little to be sure.
	Inconclusive Verdict = iota
	Passed
	Failed
)

// Result is the outcome of [Evaluate].
type Result struct {
	Verdict Verdict
	// Regression is the evidence for [Failed].
	Regression Regression
	// Suspicious means that failures rose, perhaps by chance.
	Suspicious bool
	// Sufficient means that observing longer is unlikely to change the verdict.
	Sufficient bool
}

// Evaluate compares each target's responses after a change with its baseline.
func Evaluate(targets []Target, observation Observation) Result {
	result := Result{Sufficient: true}
	var hasUnprovenTarget bool
	for _, target := range targets {
		history, baseline, sample := observation.getSamples(target)
		for _, threshold := range failureThresholds {
			regression := Regression{Service: target.Service, Status: sample.findMostFrequent(threshold), After: sample.getRate(threshold)}
			regression.Before = selectBaseline(history.getRate(threshold), baseline.getRate(threshold))
			probability := computeFisherProbability(regression.Before, regression.After)
			if probability < significance/float64(len(targets)) && regression.isMaterial() {
				regression.HasOtherStatuses = sample.statusCounts[regression.Status] < regression.After.Failures
				return Result{Verdict: Failed, Regression: regression, Sufficient: true}
			}
			result.Suspicious = result.Suspicious || probability < suspicion
		}
		// A 3xx or 4xx may be the load balancer's, unless the service responded that way before.
		if sample.movedSuccessCount >= 1 || (sample.movedResponseCount >= 1 && baseline.getRate(http.StatusMultipleChoices).Failures > 0) {
			result.Verdict = Passed
		} else if sample.movedCount >= 1 {
			hasUnprovenTarget = true
		}
		if baseline.getTotal()+sample.getTotal() > 0 && sample.movedCount < sufficientCount {
			result.Sufficient = false
		}
	}
	if hasUnprovenTarget {
		result.Verdict = Inconclusive
	}
	if result.Suspicious {
		result.Verdict, result.Sufficient = Inconclusive, false
	}
	return result
}

// selectBaseline prefers the totals since the proxies started only if they hold no failure. With any
// failure in them, they would dilute an outage that began just before the change.
func selectBaseline(history, recent Rate) Rate {
	if history.Failures == 0 && history.Total > recent.Total {
		return history
	}
	return recent
}

// BaselineState says whether a baseline is worth extending.
type BaselineState int

// The states.
const (
	// BaselineIdle means that no target has received a request in it.
	BaselineIdle BaselineState = iota
	// BaselineSparse means that too few requests will move for any baseline to prove a regression.
	BaselineSparse
	BaselineIncomplete
	BaselineComplete
)

// EvaluateBaseline reports whether the baseline is large enough to detect that every moved request fails.
// The baseline has lasted for elapsed, and the observation lasts for at most maxObservation.
func EvaluateBaseline(targets []Target, start, now dataplane.Counters, elapsed, maxObservation time.Duration) BaselineState {
	state := BaselineIdle
	for _, target := range targets {
		history, baseline, _ := Observation{Start: start, BeforeChange: now, AfterChange: now, Now: now}.getSamples(target)
		if baseline.getTotal() == 0 {
			continue
		}
		movedPerSecond := float64(baseline.getTotal()) / elapsed.Seconds() * float64(target.MovedPercent) / 100
		// The margin covers a rate that is twice as high in the observation.
		if 2*movedPerSecond*maxObservation.Seconds() < minFailures {
			state = max(state, BaselineSparse)
			continue
		}
		state = BaselineComplete
		for _, threshold := range failureThresholds {
			if selectBaseline(history.getRate(threshold), baseline.getRate(threshold)).Total*uint64(target.MovedPercent) < sufficientCount*100 {
				return BaselineIncomplete
			}
		}
	}
	return state
}

// HasCounters reports whether a proxy has ever counted a request of one of the targets.
func HasCounters(targets []Target, counters dataplane.Counters) bool {
	for _, values := range counters {
		for key, count := range values {
			if count > 0 && slices.ContainsFunc(targets, func(target Target) bool { return target.Service == key.Service }) {
				return true
			}
		}
	}
	return false
}
