package analysis_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"terraform-provider-tenant/internal/analysis"
	"terraform-provider-tenant/internal/dataplane"
	"terraform-provider-tenant/internal/routing"
)

const service, proxy = "svc-auth-back", "auth-1"

var target = analysis.Target{Service: service, ToEdge: true, MovedPercent: 100, HasHistory: true}

// statusCounts holds the number of responses by status. Status 0 counts attempts.
type statusCounts map[int]uint64

// newCounters returns one proxy's totals after some intervals.
func newCounters(intervals ...statusCounts) dataplane.Counters {
	values := routing.Counters{}
	for _, interval := range intervals {
		for status, count := range interval {
			values[routing.CounterKey{Service: service, Status: status}] += count
		}
	}
	return dataplane.Counters{proxy: values}
}

func newObservation(history, baseline, sample statusCounts) analysis.Observation {
	return analysis.Observation{
		Start: newCounters(history), BeforeChange: newCounters(history, baseline),
		AfterChange: newCounters(history, baseline), Now: newCounters(history, baseline, sample),
	}
}

func evaluateTarget(observation analysis.Observation) analysis.Result {
	return analysis.Evaluate([]analysis.Target{target}, observation)
}

func TestEvaluate_ComparesSampleWithBaseline(t *testing.T) {
	for name, test := range map[string]struct {
		history, baseline, sample statusCounts
		expected                  analysis.Verdict
	}{
		"no failures":                  {nil, statusCounts{200: 30}, statusCounts{200: 30}, analysis.Passed},
		"no requests":                  {statusCounts{200: 1000}, nil, nil, analysis.Inconclusive},
		"server errors":                {nil, statusCounts{200: 30}, statusCounts{502: 10}, analysis.Failed},
		"client errors":                {nil, statusCounts{200: 30}, statusCounts{403: 10}, analysis.Failed},
		"redirects":                    {nil, statusCounts{200: 30}, statusCounts{301: 10}, analysis.Failed},
		"not modified":                 {nil, statusCounts{200: 30}, statusCounts{304: 30}, analysis.Passed},
		"client errors turn into 5xx":  {nil, statusCounts{404: 30}, statusCounts{503: 10}, analysis.Failed},
		"5xx turn into client errors":  {nil, statusCounts{503: 30}, statusCounts{404: 30}, analysis.Passed},
		"backend that already fails":   {nil, statusCounts{503: 30}, statusCounts{503: 30}, analysis.Inconclusive},
		"outage just before a change":  {statusCounts{200: 100_000}, statusCounts{503: 30}, statusCounts{503: 30}, analysis.Inconclusive},
		"history in place of baseline": {statusCounts{200: 1000}, nil, statusCounts{503: 5}, analysis.Failed},
		"too few failures":             {statusCounts{200: 100_000}, nil, statusCounts{200: 1, 503: 4}, analysis.Inconclusive},
		"tiny increase":                {nil, statusCounts{200: 1_000_000}, statusCounts{200: 100_000, 503: 100}, analysis.Inconclusive},
	} {
		assert.Equal(t, test.expected, evaluateTarget(newObservation(test.history, test.baseline, test.sample)).Verdict, name)
	}
}

func TestEvaluate_DescribesRegression(t *testing.T) {
	result := evaluateTarget(newObservation(statusCounts{200: 1800}, statusCounts{200: 40}, statusCounts{502: 14}))
	assert.Equal(t, `14 of 14 requests to "svc-auth-back" returned 502 after the change, against 0 of 1,840 before it`, result.Regression.String())
	result = evaluateTarget(newObservation(nil, statusCounts{200: 40}, statusCounts{502: 4, 503: 10}))
	assert.Contains(t, result.Regression.String(), "returned 503 or a similar status")
}

func TestEvaluate_FailsUnansweredRequestsAfterDelay(t *testing.T) {
	observation := newObservation(nil, statusCounts{0: 40, 200: 40}, statusCounts{0: 20})
	observation.Duration = time.Second
	assert.Equal(t, analysis.Inconclusive, evaluateTarget(observation).Verdict)
	observation.Duration = 2 * time.Second
	assert.Contains(t, evaluateTarget(observation).Regression.String(), `20 of 20 requests to "svc-auth-back" got no response`)
}

func TestEvaluate_IgnoresRestartedAndNewProxies(t *testing.T) {
	observation := newObservation(nil, statusCounts{200: 1000}, nil)
	observation.Now = newCounters(statusCounts{200: 1, 503: 50})
	observation.Now["auth-2"] = observation.Now[proxy]
	assert.Equal(t, analysis.Result{Sufficient: true}, evaluateTarget(observation))
}

func TestEvaluate_KeepsProxyWhoseRuleWasReplaced(t *testing.T) {
	observation := newObservation(nil, statusCounts{0: 40, 200: 40}, statusCounts{503: 20})
	delete(observation.Now[proxy], routing.CounterKey{Service: service})
	assert.Equal(t, analysis.Failed, evaluateTarget(observation).Verdict)
}

func TestEvaluate_PassesOnlyOnMovedRequests(t *testing.T) {
	targets := []analysis.Target{{Service: service, ToLocal: true, MovedPercent: 10}}
	observation := newObservation(nil, statusCounts{200: 300}, statusCounts{200: 300})
	assert.Equal(t, analysis.Result{}, analysis.Evaluate(targets, observation))

	split := routing.CounterKey{Service: service, LocalWeight: 10, Status: 200}
	observation.Now[proxy][split] = 100
	assert.Equal(t, analysis.Result{Verdict: analysis.Passed}, analysis.Evaluate(targets, observation))
	observation.Now[proxy][split] = 310
	assert.Equal(t, analysis.Result{Verdict: analysis.Passed, Sufficient: true}, analysis.Evaluate(targets, observation))
}

func TestEvaluateBaseline_ScalesWithMovedPercent(t *testing.T) {
	evaluateCount := func(movedPercent int64, count uint64) analysis.BaselineState {
		return analysis.EvaluateBaseline([]analysis.Target{{Service: service, MovedPercent: movedPercent}}, newCounters(), newCounters(statusCounts{200: count}), time.Second, time.Second)
	}
	assert.Equal(t, analysis.BaselineIdle, evaluateCount(100, 0))
	assert.Equal(t, analysis.BaselineIncomplete, evaluateCount(100, 29))
	assert.Equal(t, analysis.BaselineComplete, evaluateCount(100, 30))
	assert.Equal(t, analysis.BaselineSparse, evaluateCount(10, 24))
	assert.Equal(t, analysis.BaselineIncomplete, evaluateCount(10, 25))
	assert.Equal(t, analysis.BaselineIncomplete, evaluateCount(10, 299))
	assert.Equal(t, analysis.BaselineComplete, evaluateCount(10, 300))
}

func TestEvaluate_DoesNotPassClientErrorsWithoutBaseline(t *testing.T) {
	for _, status := range []int{301, 403, 404} {
		assert.Equal(t, analysis.Inconclusive, evaluateTarget(newObservation(nil, nil, statusCounts{status: 100})).Verdict, status)
	}
}

func TestEvaluate_DoesNotPassWhileOneServiceOnlyFails(t *testing.T) {
	observation := newObservation(nil, nil, statusCounts{200: 100})
	observation.Now[proxy][routing.CounterKey{Service: "svc-other", Status: 503}] = 100
	targets := []analysis.Target{target, {Service: "svc-other", ToEdge: true, MovedPercent: 100}}
	assert.Equal(t, analysis.Inconclusive, analysis.Evaluate(targets, observation).Verdict)
}
