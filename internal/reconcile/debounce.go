package reconcile

import (
	"context"
	"sync"
	"time"
)

const (
	// istiod pushes a batch of changes once none has arrived for istiodDebounce, and at the latest after istiodMaxDebounce.
	istiodDebounce    = 100 * time.Millisecond
	istiodMaxDebounce = 10 * time.Second
	// pushDuration allows for the push itself, which starts only after istiodDebounce.
	pushDuration = 25 * time.Millisecond
	// maxFirstPollDelay covers an istiod that is configured to push sooner.
	maxFirstPollDelay = 500 * time.Millisecond
)

// debounce estimates when istiod pushes. One tenant's writes keep the batch open for all others.
type debounce struct {
	mu        sync.Mutex
	lastWrite time.Time
	// lastPush is when a write last followed a push. The first tenant to continue after a push writes
	// at once, and that must not make the others wait again.
	lastPush time.Time
}

func (d *debounce) recordWrite() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if time.Since(d.lastWrite) >= istiodDebounce {
		d.lastPush = time.Now()
	}
	d.lastWrite = time.Now()
}

// waitForPush returns once a push of the latest write can have arrived, after timeout, or when ctx ends.
func (d *debounce) waitForPush(ctx context.Context, timeout time.Duration) {
	for start := time.Now(); ; {
		d.mu.Lock()
		remaining, pushed := min(time.Until(d.lastWrite.Add(istiodDebounce+pushDuration)), timeout-time.Since(start)), d.lastPush.After(start)
		d.mu.Unlock()
		if pushed || remaining <= 0 || sleep(ctx, remaining) != nil {
			return
		}
	}
}

// sleep returns the error of ctx if that ends first.
func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(duration):
		return nil
	}
}
