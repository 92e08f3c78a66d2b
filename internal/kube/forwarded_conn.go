package kube

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"
)

const (
	chunkBytes = 32 << 10
	// maxBufferedChunks limits the received data that awaits a Read. Beyond it, the other streams of the tunnel stall.
	maxBufferedChunks = 1024
	// errorStreamTimeout is how long the error stream may stay open after the data stream has ended.
	errorStreamTimeout = 5 * time.Second
)

// forwardedConn adapts a stream pair to [net.Conn]. A [net.Pipe] provides the deadlines, because those of a SPDY
// stream apply to its whole connection.
type forwardedConn struct {
	net.Conn
	pool    *tunnelPool
	tunnel  *tunnel
	streams streamPair

	// closed is closed by Close.
	closed    chan struct{}
	closeOnce sync.Once
	// ended is closed once endErr is set. endErr is nil if the pod closed the connection normally.
	ended  chan struct{}
	endErr error
}

// newForwardedConn takes over the caller's reference to t.
func newForwardedConn(pool *tunnelPool, t *tunnel, streams streamPair) net.Conn {
	local, remote := net.Pipe()
	c := &forwardedConn{Conn: local, pool: pool, tunnel: t, streams: streams, closed: make(chan struct{}), ended: make(chan struct{})}
	chunks := make(chan []byte, maxBufferedChunks)
	go c.receiveChunks(chunks)
	go func() {
		defer remote.Close()
		for chunk := range chunks {
			_, _ = remote.Write(chunk)
		}
	}()
	go c.sendData(remote)
	return c
}

// receiveChunks drains the data stream into chunks, and then sets endErr.
func (c *forwardedConn) receiveChunks(chunks chan<- []byte) {
	defer close(chunks)
	defer close(c.ended)
	buffer := make([]byte, chunkBytes)
	for {
		size, err := c.streams.dataStream.Read(buffer)
		if err != nil {
			break
		}
		chunks <- bytes.Clone(buffer[:size])
	}

	// Some runtimes close the error stream only after both directions of the data stream have ended.
	_ = c.streams.dataStream.Close()
	var text string
	select {
	case text = <-c.streams.errorText:
	case <-time.After(errorStreamTimeout):
	}
	switch {
	case text != "":
		// The tunnel may lead to a deleted pod of the same name, or be blocked by data that nothing will read.
		c.pool.evictTunnel(c.tunnel)
		c.endErr = fmt.Errorf("port-forward to pod %q failed: %s", c.tunnel.pod, text)
	case isClosed(c.tunnel.conn.CloseChan()):
		c.endErr = errTunnelClosed
	}
}

// sendData copies to the data stream until either end of the pipe closes, and then resets both streams.
func (c *forwardedConn) sendData(remote net.Conn) {
	if _, err := io.Copy(c.streams.dataStream, remote); err != nil {
		// Writes keep succeeding, so that the caller proceeds to the Read that reports the cause.
		_, _ = io.Copy(io.Discard, remote)
	}
	_, _ = c.streams.dataStream.Reset(), c.streams.errorStream.Reset()
	c.tunnel.conn.RemoveStreams(c.streams.dataStream, c.streams.errorStream)
}

// Read returns the text of the error stream in place of [io.EOF], if the kubelet sent any.
func (c *forwardedConn) Read(buffer []byte) (int, error) {
	size, err := c.Conn.Read(buffer)
	return size, c.translateError(err)
}

// Write reports the same cause as Read, because [net/http.Transport] returns whichever fails first.
func (c *forwardedConn) Write(data []byte) (int, error) {
	size, err := c.Conn.Write(data)
	return size, c.translateError(err)
}

func (c *forwardedConn) translateError(err error) error {
	switch {
	case !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrClosedPipe):
		return err
	case isClosed(c.closed):
		return net.ErrClosed
	case isClosed(c.ended) && c.endErr != nil:
		return c.endErr
	}
	return err
}

// Close does not block, and leaves the tunnel open for the pod's other connections.
func (c *forwardedConn) Close() error {
	c.closeOnce.Do(func() {
		close(c.closed)
		_ = c.Conn.Close()
		c.pool.releaseTunnel(c.tunnel)
	})
	return nil
}
