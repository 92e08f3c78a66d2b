package reconcile_test

import (
	"context"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"terraform-provider-tenant/internal/dataplane"
	"terraform-provider-tenant/internal/finding"
	"terraform-provider-tenant/internal/kube"
	"terraform-provider-tenant/internal/routing"
)

// parallelism is how many resources the CLI applies at once.
const parallelism = 3

func (f *fleet) addRedirectedTenants(count int, options ...func(*tenant)) []*tenant {
	tenants := make([]*tenant, count)
	for i := range tenants {
		tenants[i] = f.addRedirectedTenant(options...)
	}
	return tenants
}

func applyToAll(ctx context.Context, tenants []*tenant, edgeHost string) []error {
	errs := make([]error, len(tenants))
	var group errgroup.Group
	group.SetLimit(parallelism)
	for i, n := range tenants {
		group.Go(func() error {
			_, errs[i] = n.apply(ctx, n.newSpec(edgeHost))
			return nil
		})
	}
	_ = group.Wait()
	return errs
}

func TestApply_StopsRolloutAfterFailedCanary(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tenants := newFleet(t).addRedirectedTenants(3 * parallelism)
		errs := applyToAll(t.Context(), tenants, failingHost)
		assert.True(t, slices.ContainsFunc(errs[:parallelism], finding.RolledBack.Matches))
		for i, n := range tenants {
			n.assertConverged(n.newSpec(oldHost))
			if i >= parallelism {
				assert.True(t, finding.RolloutStopped.Matches(errs[i]), errs[i])
				assert.Zero(t, n.proxy.getFailureDuration())
			}
		}
		last := tenants[len(tenants)-1]
		writeCount := last.writeCount
		_, err := last.apply(t.Context(), last.newSpec(failingHost))
		assert.True(t, finding.RolloutStopped.Matches(err), err)
		assert.Equal(t, writeCount, last.writeCount, "writes of a tenant that starts after the failure")

		tenants[0].requireApply(tenants[0].newSpec(newHost))
	})
}

func TestApply_SkipsObservationAfterThreeCanaries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFleet(t)
		idleTenants := f.addRedirectedTenants(3, func(n *tenant) { n.proxy.isIdle = true })
		tenants := f.addRedirectedTenants(5)
		for _, n := range idleTenants {
			n.requireApply(n.newSpec(newHost))
		}
		for i, n := range tenants {
			elapsed := measureDuration(func() { n.requireApply(n.newSpec(newHost)) })
			assert.Equal(t, i < 3, elapsed > 500*time.Millisecond, "tenant %d took %s", i, elapsed)
		}
	})
}

const drainDuration = 45 * time.Second

func addDrainingWaypoint(n *tenant) {
	addWaypoint(n)
	n.proxy.isIdle = true
	n.proxy.onWait = func(ctx context.Context, condition dataplane.Condition) error {
		if condition.Drained {
			time.Sleep(drainDuration)
		}
		return ctx.Err()
	}
}

func TestApply_SharesWaypointDrainAcrossFleet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tenants := newFleet(t).addRedirectedTenants(3*parallelism, addDrainingWaypoint)
		start := time.Now()
		errs := applyToAll(t.Context(), tenants, newHost)
		assert.InDelta(t, drainDuration.Seconds()+3, time.Since(start).Seconds(), 3)
		for i, n := range tenants {
			require.NoError(t, errs[i])
			n.assertConverged(n.newSpec(newHost))
		}
	})
}

func TestApply_ReportsFailedCleanupInLastTenant(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tenants := newFleet(t).addRedirectedTenants(2, addDrainingWaypoint)
		first, last := tenants[0], tenants[1]
		first.beforeWrite = func(_ context.Context, write kube.Write) error {
			if write.Verb == kube.Delete && !write.DryRun && routing.GetRef(write.Object).Kind == routing.KindDestinationRule {
				return errRejected
			}
			return nil
		}
		var group sync.WaitGroup
		group.Go(func() {
			_, err := first.apply(t.Context(), first.newSpec(newHost))
			assert.NoError(t, err)
		})
		time.Sleep(5 * time.Second)
		result := last.requireApply(last.newSpec(newHost))
		group.Wait()
		require.True(t, hasWarning(result, finding.CleanupIncomplete))
		assert.Contains(t, result.Warnings[len(result.Warnings)-1].Message, first.name)
	})
}

func TestApply_CountsShortPropagationDelayFromEndOfDebounce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFleet(t)
		waiting, busy := f.addRedirectedTenant(), f.addRedirectedTenant(func(n *tenant) { n.pods = nil })
		f.startRun(time.Second)
		waiting.proxy.onWait = failQuery
		var group sync.WaitGroup
		group.Go(func() {
			for i := range 40 {
				_, err := busy.apply(t.Context(), editService(busy.newSpec(oldHost), func(s *routing.Service) { s.Local.Percent = int64(i + 1) }))
				assert.NoError(t, err)
				time.Sleep(90 * time.Millisecond)
			}
		})
		assert.Greater(t, measureDuration(func() { waiting.requireApply(waiting.newDisabledSpec()) }), 4500*time.Millisecond)
		group.Wait()
	})
}
