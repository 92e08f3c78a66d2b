package routing

// Attempts is the Status of the counter of attempts that got a connection, whatever their response.
const Attempts = 0

// CounterKey identifies one of the counters that a proxy keeps for a route's stat prefixes.
type CounterKey struct {
	Service string
	// LocalWeight is the percentage of the counted requests that stay in this cluster.
	LocalWeight int64
	// Status is that of the final response, or [Attempts].
	Status int
}

// Counters holds one proxy's counters.
type Counters map[CounterKey]uint64

// GetIncrease returns the increase since an earlier reading. It reports false if the proxy has restarted in between.
func (c Counters) GetIncrease(before Counters) (Counters, bool) {
	for key, count := range before {
		// Envoy also frees the counter of attempts with its rule, so only that of a status shows a restart.
		if key.Status != Attempts && c[key] < count {
			return nil, false
		}
	}
	increase := make(Counters, len(c))
	for key, count := range c {
		if increase[key] = count; count >= before[key] {
			increase[key] -= before[key]
		}
	}
	return increase, true
}
