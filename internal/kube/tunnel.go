package kube

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/streaming/pkg/httpstream"
)

// tunnelCloseTimeout is how long a graceful shutdown may take before the socket is closed.
const tunnelCloseTimeout = time.Second

// tunnel is an upgraded connection to one pod, which multiplexes the streams of any number of forwarded ports.
type tunnel struct {
	pod types.NamespacedName
	// ready is closed once conn or err is set.
	ready chan struct{}
	conn  httpstream.Connection
	err   error
	// abort cancels the upgrade, or closes the socket.
	abort         context.CancelFunc
	lastRequestID atomic.Int64

	// tunnelPool.mu guards referenceCount.
	referenceCount int
}

// tunnelPool holds at most one reusable tunnel for each pod. Its zero value is ready for use.
type tunnelPool struct {
	mu      sync.Mutex
	tunnels map[types.NamespacedName]*tunnel
}

// acquireTunnel returns the tunnel of pod, and starts dial if there is none. The caller waits for its ready channel,
// and must call releaseTunnel. isReused reports whether the upgrade had already finished.
func (p *tunnelPool) acquireTunnel(pod types.NamespacedName, dial func(context.Context) (httpstream.Connection, error)) (t *tunnel, isReused bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if t = p.tunnels[pod]; t == nil {
		// Concurrent callers share the upgrade, so the context of no single one may cancel it.
		ctx, abort := context.WithCancel(context.Background())
		t = &tunnel{pod: pod, ready: make(chan struct{}), abort: abort}
		if p.tunnels == nil {
			p.tunnels = map[types.NamespacedName]*tunnel{}
		}
		p.tunnels[pod] = t
		go p.runTunnel(ctx, t, dial)
	}
	t.referenceCount++
	return t, isClosed(t.ready)
}

// runTunnel dials, and evicts t when the upgrade fails or the connection ends.
func (p *tunnelPool) runTunnel(ctx context.Context, t *tunnel, dial func(context.Context) (httpstream.Connection, error)) {
	if t.conn, t.err = dial(ctx); t.err != nil {
		p.evictTunnel(t)
		close(t.ready)
		return
	}
	close(t.ready)
	<-t.conn.CloseChan()
	p.evictTunnel(t)
}

// releaseTunnel drops one reference, and closes t after the last. An idle tunnel would keep the 1 MB
// of SPDY's header compression.
func (p *tunnelPool) releaseTunnel(t *tunnel) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if t.referenceCount--; t.referenceCount == 0 {
		p.evictLocked(t)
	}
}

// evictTunnel prevents the reuse of t. Its open streams continue, and it closes after the last of them.
func (p *tunnelPool) evictTunnel(t *tunnel) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.evictLocked(t)
}

func (p *tunnelPool) evictLocked(t *tunnel) {
	if p.tunnels[t.pod] == t {
		delete(p.tunnels, t.pod)
	}
	if t.referenceCount == 0 {
		go t.shutDown()
	}
}

// shutDown is idempotent.
func (t *tunnel) shutDown() {
	if !isClosed(t.ready) || t.err != nil {
		t.abort()
		return
	}
	// Close writes to the socket, and blocks if the peer has stopped reading.
	time.AfterFunc(tunnelCloseTimeout, t.abort)
	_ = t.conn.Close()
}

func isClosed[T any](channel <-chan T) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}
