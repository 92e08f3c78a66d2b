package provider

import (
	"runtime"
	"runtime/debug"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestStartMemoryLimit_FollowsLiveHeap(t *testing.T) {
	getLimit := func() int64 { return debug.SetMemoryLimit(-1) }
	limit, percent := getLimit(), debug.SetGCPercent(100)
	t.Cleanup(func() {
		debug.SetGCPercent(percent)
		debug.SetMemoryLimit(limit)
	})
	// The runtime runs a cleanup asynchronously, after the collection.
	collectUntil := func(isExpected func() bool) {
		t.Helper()
		require.Eventually(t, func() bool {
			runtime.GC()
			return isExpected()
		}, 10*time.Second, time.Millisecond)
	}

	startMemoryLimit(t.Context())
	require.EqualValues(t, minMemoryLimit, getLimit())

	fleet := make([]byte, 2*minMemoryLimit)
	collectUntil(func() bool { return getLimit() >= 3*minMemoryLimit })
	runtime.KeepAlive(fleet)

	collectUntil(func() bool { return getLimit() == minMemoryLimit })
}
