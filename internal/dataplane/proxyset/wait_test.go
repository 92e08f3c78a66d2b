package proxyset_test

import (
	"context"
	"errors"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"terraform-provider-tenant/internal/dataplane"
	"terraform-provider-tenant/internal/dataplane/proxyset"
	"terraform-provider-tenant/internal/envoy"
	"terraform-provider-tenant/internal/finding"
	"terraform-provider-tenant/internal/mesh"
)

var (
	errReset     = errors.New("connection reset")
	errForbidden = errors.New(`forbidden: User "terraform" cannot create resource "pods/portforward"`)
)

func newPods(names ...string) []mesh.Pod {
	var pods []mesh.Pod
	for _, name := range names {
		pods = append(pods, mesh.Pod{Pod: &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name)}}})
	}
	return pods
}

// newSet returns a set that cannot connect, for checks and senders that are stand-ins.
func newSet() *proxyset.Set { return proxyset.New("tenant-a", nil, new(proxyset.FailureClock)) }

// waitForPods waits for the pods "a" and "b". The latter ends after podLifetime.
func waitForPods(t *testing.T, set *proxyset.Set, timeout time.Duration, check func(pod string, elapsed time.Duration) (*proxyset.Lag, error)) (time.Duration, error) {
	start := time.Now()
	ctx, cancel := context.WithTimeout(t.Context(), timeout)
	defer cancel()
	listPods := func(context.Context) []mesh.Pod {
		if time.Since(start) >= podLifetime {
			return newPods("a")
		}
		return newPods("a", "b")
	}
	err := set.WaitFor(ctx, listPods, func(pod mesh.Pod) []proxyset.Check {
		return []proxyset.Check{func(context.Context, *envoy.Client) (*proxyset.Lag, error) { return check(pod.Name, time.Since(start)) }}
	})
	return time.Since(start), err
}

const podLifetime = 100 * time.Second

// newLagUntil returns a check that the pod "b" passes only after delay.
func newLagUntil(delay time.Duration) func(string, time.Duration) (*proxyset.Lag, error) {
	return func(pod string, elapsed time.Duration) (*proxyset.Lag, error) {
		if pod == "b" && elapsed < delay {
			return &proxyset.Lag{Missing: "the route"}, nil
		}
		return nil, nil
	}
}

func TestWaitFor_ReturnsOnceEachPodIsSynchronizedOrGone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, delay := range []time.Duration{0, 10 * time.Second, time.Hour} {
			elapsed, err := waitForPods(t, newSet(), time.Hour, newLagUntil(delay))
			require.NoError(t, err)
			assert.InDelta(t, min(delay, podLifetime).Seconds()+0.25, elapsed.Seconds(), 0.25)
		}
	})
}

func TestWaitFor_NamesLaggingPodAtTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, err := waitForPods(t, newSet(), time.Minute, newLagUntil(time.Hour))
		assert.True(t, finding.ProxiesNotSynced.Matches(err), err)
		assert.ErrorContains(t, err, `"tenant-a" pod "b" lacks the route.`)
	})
}

func TestWaitFor_EndsAtDeadlineOfLag(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		errNoAddress, deadline := errors.New("no address"), time.Now().Add(5*time.Second)
		elapsed, err := waitForPods(t, newSet(), time.Minute, func(pod string, _ time.Duration) (*proxyset.Lag, error) {
			if pod == "a" {
				return &proxyset.Lag{Err: errNoAddress, Deadline: deadline}, nil
			}
			return &proxyset.Lag{}, nil
		})
		assert.ErrorIs(t, err, errNoAddress)
		assert.InDelta(t, 5.25, elapsed.Seconds(), 0.25)
	})
}

func TestWaitFor_RetriesFailedQuery(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, err := waitForPods(t, newSet(), time.Minute, func(_ string, elapsed time.Duration) (*proxyset.Lag, error) {
			if elapsed < time.Second {
				return nil, errReset
			}
			return nil, nil
		})
		assert.NoError(t, err)
	})
}

func TestWaitFor_StopsQueryingFailedPod(t *testing.T) {
	for queryErr, expectedCount := range map[error]int64{errReset: 5, envoy.ErrTimeout: 1, errForbidden: 1} {
		synctest.Test(t, func(t *testing.T) {
			set := newSet()
			var queryCount atomic.Int64
			for range 2 {
				_, err := waitForPods(t, set, time.Minute, func(pod string, _ time.Duration) (*proxyset.Lag, error) {
					if pod == "a" {
						return nil, nil
					}
					queryCount.Add(1)
					return nil, queryErr
				})
				unqueried, ok := errors.AsType[*dataplane.QueryError](err)
				require.True(t, ok, err)
				assert.Contains(t, unqueried.Pods, "b")
				assert.ErrorIs(t, err, queryErr)
			}
			assert.Equal(t, expectedCount, queryCount.Load(), queryErr)
		})
	}
}

func TestRoutesCheck_PollsOnePortUntilItChanges(t *testing.T) {
	first, second := envoy.HostPort{Host: "a", Port: 1}, envoy.HostPort{Host: "b", Port: 2}
	live, requested := map[envoy.HostPort]envoy.Routes{}, []envoy.HostPort{}
	check := proxyset.NewRoutesCheck(func(_ *envoy.Client, _ context.Context, ports ...envoy.HostPort) (map[envoy.HostPort]envoy.Routes, error) {
		requested = append(requested, ports...)
		return live, nil
	}, map[envoy.HostPort]string{first: "hash-a", second: "hash-b"})

	for _, port := range []envoy.HostPort{first, second} {
		lag, err := check(t.Context(), nil)
		require.NoError(t, err)
		require.NotNil(t, lag)
		assert.Equal(t, "the route for "+port.String(), lag.Missing)
		live[port] = envoy.Routes{{Name: "hash-" + port.Host}}
	}
	lag, err := check(t.Context(), nil)
	require.NoError(t, err)
	assert.Nil(t, lag)
	assert.Equal(t, []envoy.HostPort{first, first, second, second}, requested)
}

func TestWaitFor_StopsRetryingOnceManyPodsFail(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var pods []mesh.Pod
		for index := range 500 {
			pods = append(pods, newPods(strconv.Itoa(index))...)
		}
		var queryCount atomic.Int64
		err := newSet().WaitFor(t.Context(), func(context.Context) []mesh.Pod { return pods }, func(mesh.Pod) []proxyset.Check {
			return []proxyset.Check{func(context.Context, *envoy.Client) (*proxyset.Lag, error) {
				queryCount.Add(1)
				return nil, errReset
			}}
		})
		var queryErr *dataplane.QueryError
		require.ErrorAs(t, err, &queryErr)
		assert.Len(t, queryErr.Pods, len(pods))
		assert.Less(t, queryCount.Load(), int64(2*len(pods)))
	})
}
