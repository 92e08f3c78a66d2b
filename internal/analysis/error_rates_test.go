package analysis_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"terraform-provider-tenant/internal/analysis"
	"terraform-provider-tenant/internal/routing"
	"terraform-provider-tenant/internal/sandbox/sandboxtest"
)

func TestMain(m *testing.M) {
	sandboxtest.SetSeed()
	m.Run()
}

// defaultLookCount is how often an apply evaluates its sample by default: every 100 ms for 2.5 s.
const defaultLookCount = 25

// trial is one change, during which requests fail independently of each other.
type trial struct {
	historyCount, baselineCount, requestsPerLook int
	rateBefore, rateAfter                        float64
	status                                       int
	lookCount                                    int
	// stopsEarly ends the analysis once its evidence is sufficient, as it does without analysis.duration.
	stopsEarly bool
}

func (tr trial) drawResponses(random *rand.Rand, requestCount int, failureRate float64) (failureCount, successCount uint64) {
	for range requestCount {
		if random.Float64() < failureRate {
			failureCount++
		}
	}
	return failureCount, uint64(requestCount) - failureCount
}

// isRolledBack evaluates a growing sample repeatedly, as an apply does.
func (tr trial) isRolledBack(random *rand.Rand) bool {
	drawCounts := func(requestCount int) statusCounts {
		failureCount, successCount := tr.drawResponses(random, requestCount, tr.rateBefore)
		return statusCounts{tr.status: failureCount, 200: successCount}
	}
	observation := newObservation(drawCounts(tr.historyCount), drawCounts(tr.baselineCount), nil)
	for range tr.lookCount {
		failureCount, successCount := tr.drawResponses(random, tr.requestsPerLook, tr.rateAfter)
		observation.Now[proxy][routing.CounterKey{Service: service, Status: tr.status}] += failureCount
		observation.Now[proxy][routing.CounterKey{Service: service, Status: 200}] += successCount
		if result := evaluateTarget(observation); result.Verdict == analysis.Failed || (result.Sufficient && tr.stopsEarly) {
			return result.Verdict == analysis.Failed
		}
	}
	return false
}

func drawLogUniform(random *rand.Rand, minimum, maximum float64) float64 {
	return minimum * math.Pow(maximum/minimum, random.Float64())
}

func TestEvaluate_RarelyRollsBackGoodChange(t *testing.T) {
	t.Parallel()
	// At a true rate of 1 in 10,000, at most 1 rollback in 50,000 trials has a probability of 4%.
	const trialCount, maxRollbackCount = 50_000, 1
	random, rollbackCount := rand.New(rand.NewPCG(sandboxtest.GetSeed(), 1)), 0
	for i := range trialCount {
		rate := drawLogUniform(random, 0.001, 0.99)
		tr := trial{
			historyCount: random.IntN(2) * int(drawLogUniform(random, 1, 2000)), baselineCount: int(drawLogUniform(random, 1, 2000)),
			requestsPerLook: int(drawLogUniform(random, 1, 100)), rateBefore: rate, rateAfter: rate,
			status: []int{302, 404, 503}[random.IntN(3)], lookCount: defaultLookCount, stopsEarly: true,
		}
		if i%25 == 0 {
			// With analysis.duration, an apply looks 100 times.
			tr.lookCount, tr.stopsEarly = 100, false
		}
		if tr.isRolledBack(random) {
			rollbackCount++
		}
	}
	t.Logf("%d false rollbacks in %d trials", rollbackCount, trialCount)
	assert.LessOrEqual(t, rollbackCount, maxRollbackCount)
}

func TestEvaluate_DetectsRegressionsAt50RequestsPerSecond(t *testing.T) {
	t.Parallel()
	const trialCount = 200
	random := rand.New(rand.NewPCG(sandboxtest.GetSeed(), 2))
	var table strings.Builder
	table.WriteString("Percentage of changes that are rolled back, by the failure rate after the change:\n")
	table.WriteString("| Baseline requests | Baseline failure rate | 5% | 10% | 25% | 50% | 75% | 100% |\n")
	for _, baselineCount := range []int{30, 100, 2000} {
		for _, rateBefore := range []float64{0, 0.01, 0.1} {
			fmt.Fprintf(&table, "| %d | %g%% |", baselineCount, 100*rateBefore)
			for _, rateAfter := range []float64{0.05, 0.1, 0.25, 0.5, 0.75, 1} {
				tr := trial{baselineCount: baselineCount, requestsPerLook: 5, rateBefore: rateBefore, rateAfter: rateAfter, status: 503, lookCount: defaultLookCount, stopsEarly: true}
				var rollbackCount int
				for range trialCount {
					if tr.isRolledBack(random) {
						rollbackCount++
					}
				}
				fmt.Fprintf(&table, " %d |", 100*rollbackCount/trialCount)
				if rateAfter == 1 {
					assert.Equal(t, trialCount, rollbackCount, "%+v", tr)
				} else if rateAfter >= 0.5 && baselineCount >= 100 && rateBefore <= 0.01 {
					assert.GreaterOrEqual(t, rollbackCount, trialCount*95/100, "%+v", tr)
				}
			}
			table.WriteString("\n")
		}
	}
	t.Log(table.String())
}
