package provider

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// minMemoryLimit keeps the process below 200 MB, which includes about 40 MB of the executable.
const minMemoryLimit = 128 << 20

// startMemoryLimit collects garbage only at a memory limit, because the framework allocates much and
// keeps little. It adjusts the limit after each collection until ctx ends: a fixed one would collect
// continuously once a large fleet needs more.
func startMemoryLimit(ctx context.Context) {
	debug.SetGCPercent(-1)
	adjustMemoryLimit(ctx)
}

func adjustMemoryLimit(ctx context.Context) {
	if ctx.Err() != nil {
		return
	}
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	metrics.Read(samples)
	usedBytes := int64(samples[0].Value.Uint64() + samples[1].Value.Uint64())
	debug.SetMemoryLimit(max(minMemoryLimit, usedBytes*7/4))

	// Nothing refers to the new object, so the next collection runs its cleanup.
	runtime.AddCleanup(new(ctx), adjustMemoryLimit, ctx)
}
