package reconcile

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"terraform-provider-tenant/internal/analysis"
	"terraform-provider-tenant/internal/finding"
)

const (
	// canaryCount is how many tenants must pass a change before the others skip the observation.
	canaryCount = 3
	// maxInconclusive is how many canaries with traffic may be inconclusive before tenants stop waiting for them.
	maxInconclusive   = 10
	admitPollInterval = 50 * time.Millisecond
)

// rollouts holds the progress of each change across a fleet. The zero value is ready to use.
type rollouts struct{ byKey sync.Map }

func (r *rollouts) get(key string) *rollout {
	entry, _ := r.byKey.LoadOrStore(key, &rollout{})
	return entry.(*rollout)
}

// rollout is the progress of one change. Its first tenants are the canaries.
type rollout struct {
	mu sync.Mutex
	// observingCount is the number of tenants with traffic whose analysis is under way.
	observingCount, finishedCount, passedCount, inconclusiveCount int
	// failedTenant is the first tenant in which the change was rolled back.
	failedTenant string
}

// needsCanary reports whether the next tenant has to observe its traffic.
func (r *rollout) needsCanary() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.passedCount < canaryCount || r.failedTenant != ""
}

// checkStopped returns an error if a canary has failed, and none has passed.
func (r *rollout) checkStopped(tenant string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.checkStoppedLocked(tenant)
}

func (r *rollout) checkStoppedLocked(tenant string) error {
	if r.passedCount > 0 || r.failedTenant == "" {
		return nil
	}
	return finding.RolloutStopped.New(tenant, "The change to namespace %q was stopped before it moved a request, because the same change was rolled back in namespace %q.", tenant, r.failedTenant)
}

// admit returns once a tenant may move its requests, and must be followed by finish. Tenants without
// traffic finish at once, so those after the first wave wait for the canaries' verdict.
func (r *rollout) admit(ctx context.Context, tenant string, hasTraffic, mayWait bool) error {
	return wait.PollUntilContextCancel(ctx, admitPollInterval, true, func(context.Context) (bool, error) {
		r.mu.Lock()
		defer r.mu.Unlock()
		if err := r.checkStoppedLocked(tenant); err != nil {
			return false, err
		}
		if mayWait && r.passedCount == 0 && r.observingCount > 0 && r.finishedCount > 0 && r.inconclusiveCount < maxInconclusive {
			return false, nil
		}
		if hasTraffic {
			r.observingCount++
		}
		return true, nil
	})
}

func (r *rollout) finish(tenant string, hasTraffic bool, verdict analysis.Verdict) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.finishedCount++; hasTraffic {
		r.observingCount--
	}
	switch {
	case verdict == analysis.Passed:
		r.passedCount++
	case verdict == analysis.Failed && r.failedTenant == "":
		r.failedTenant = tenant
	case hasTraffic:
		r.inconclusiveCount++
	}
}
