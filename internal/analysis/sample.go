package analysis

import (
	"net/http"

	"terraform-provider-tenant/internal/routing"
)

// NoResponse is the status of a request that is still open after the service has been silent for
// minSilence. It is in every class of failure.
const NoResponse = 1000

// sample holds one service's responses in an interval, from all proxies.
type sample struct {
	statusCounts map[int]uint64
	attemptCount uint64
	// movedCount estimates the requests to the side that the change moved them to, and
	// movedResponseCount those of them that got no server error, and movedSuccessCount those in no class of failure.
	movedCount, movedResponseCount, movedSuccessCount float64
}

// getSamples uses only the proxies that are in every reading, so that all samples have the same clients.
func (o Observation) getSamples(target Target) (history, baseline, after sample) {
	for proxy, now := range o.Now {
		start, beforeChange, afterChange := o.Start[proxy], o.BeforeChange[proxy], o.AfterChange[proxy]
		inBaseline, isBaselineValid := beforeChange.GetIncrease(start)
		_, isChangeValid := afterChange.GetIncrease(beforeChange)
		inSample, isSampleValid := now.GetIncrease(afterChange)
		if start == nil || beforeChange == nil || afterChange == nil || !isBaselineValid || !isChangeValid || !isSampleValid {
			continue
		}
		if target.HasHistory {
			history.addCounters(target, beforeChange)
		}
		baseline.addCounters(target, inBaseline)
		after.addCounters(target, inSample)
	}
	if after.getTotal() == 0 && baseline.getTotal() > 0 && o.Duration >= minSilence {
		after.statusCounts = map[int]uint64{NoResponse: after.attemptCount}
	}
	return history, baseline, after
}

func (s *sample) addCounters(target Target, counters routing.Counters) {
	if s.statusCounts == nil {
		s.statusCounts = map[int]uint64{}
	}
	for key, count := range counters {
		switch {
		case key.Service != target.Service:
		case key.Status == routing.Attempts:
			s.attemptCount += count
		default:
			s.statusCounts[key.Status] += count
			movedCount := float64(count) * target.getMovedFraction(key)
			if s.movedCount += movedCount; key.Status < http.StatusInternalServerError {
				s.movedResponseCount += movedCount
			}
			if !isFailure(key.Status, http.StatusMultipleChoices) {
				s.movedSuccessCount += movedCount
			}
		}
	}
}

// getMovedFraction returns the fraction of a counter's requests that go to the side that the change affects.
func (t Target) getMovedFraction(key routing.CounterKey) float64 {
	switch localFraction := float64(key.LocalWeight) / 100; {
	case t.ToEdge == t.ToLocal:
		return 1
	case t.ToLocal:
		return localFraction
	default:
		return 1 - localFraction
	}
}

func (s sample) getTotal() uint64 { return s.getRate(0).Total }

func (s sample) getRate(threshold int) Rate {
	var rate Rate
	for status, count := range s.statusCounts {
		if rate.Total += count; isFailure(status, threshold) {
			rate.Failures += count
		}
	}
	return rate
}

func (s sample) findMostFrequent(threshold int) (mostFrequent int) {
	for status, count := range s.statusCounts {
		if highest := s.statusCounts[mostFrequent]; isFailure(status, threshold) && (count > highest || (count == highest && status > mostFrequent)) {
			mostFrequent = status
		}
	}
	return mostFrequent
}

func isFailure(status, threshold int) bool {
	return status >= threshold && status != http.StatusNotModified
}
