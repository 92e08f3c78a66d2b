package kube

import (
	"context"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	portforwardconstants "k8s.io/apimachinery/pkg/util/portforward"
	"k8s.io/client-go/tools/portforward"
	clientspdy "k8s.io/client-go/transport/spdy"
	"k8s.io/client-go/transport/websocket"
	"k8s.io/klog/v2"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"
)

// reusedTunnelTimeout is how long a reused tunnel may take to open a stream before a new tunnel replaces it.
// The connection may be half-open, or blocked by data that the kubelet never reads.
const reusedTunnelTimeout = 2 * time.Second

var errTunnelClosed = fmt.Errorf("the port-forward connection was lost: %w", io.ErrUnexpectedEOF)

// PortForward opens a TCP connection to port on the loopback interface of a pod. As with [net.Dialer.DialContext],
// ctx bounds only the opening. All open connections to one pod share one upgraded connection to the API server.
//
// The kubelet dials port after PortForward returns, so a refused connection is an error of the first Read.
func (c *Client) PortForward(ctx context.Context, namespace, pod string, port int) (net.Conn, error) {
	if port < 1 || port > math.MaxUint16 {
		return nil, fmt.Errorf("port %d is not between 1 and %d", port, math.MaxUint16)
	}
	conn, err := c.getConnection()
	if err != nil {
		return nil, err
	}
	name := types.NamespacedName{Namespace: namespace, Name: pod}
	dial := func(ctx context.Context) (httpstream.Connection, error) { return conn.dialTunnel(ctx, name) }

	// Each failure evicts its tunnel, so the next attempt upgrades a new connection.
	for attempt := 0; ctx.Err() == nil; attempt++ {
		t, isReused := c.tunnels.acquireTunnel(name, dial)
		canRetry, timeout := isReused && attempt == 0, attemptTimeout
		if canRetry {
			timeout = reusedTunnelTimeout
		}
		streams, err := c.tunnels.openStreams(ctx, t, port, timeout)
		if err == nil {
			return newForwardedConn(&c.tunnels, t, streams), nil
		}
		c.tunnels.releaseTunnel(t)
		if !canRetry {
			return nil, err
		}
	}
	return nil, ctx.Err()
}

// dialTunnel upgrades a connection to SPDY inside a WebSocket, or else to plain SPDY. It is closed when ctx ends.
func (conn *connection) dialTunnel(ctx context.Context, pod types.NamespacedName) (httpstream.Connection, error) {
	ctx, cancel := context.WithTimeout(withCloseOnCancel(ctx), attemptTimeout)
	defer cancel()
	url := setResourcePath(conn.rest.Post(), Pods, pod.Namespace).Name(pod.Name).SubResource("portforward").URL().String()
	upgraded, err := conn.dialWebSocket(ctx, url)
	if shouldFallBackToSPDY(err) {
		return conn.dialSPDY(ctx, url)
	}
	return upgraded, err
}

func (conn *connection) dialWebSocket(ctx context.Context, url string) (httpstream.Connection, error) {
	transport, holder, err := websocket.RoundTripperFor(conn.config)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	socket, err := websocket.Negotiate(transport, holder, request, portforwardconstants.WebsocketsSPDYTunnelingPortForwardV1)
	if err != nil {
		return nil, err
	}
	return spdy.NewClientConnectionWithPings(portforward.NewTunnelingConnectionWithLogger(klog.Background(), socket), pingInterval)
}

func (conn *connection) dialSPDY(ctx context.Context, url string) (httpstream.Connection, error) {
	transport, upgrader, err := newSPDYTransport(conn.config)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, nil)
	if err != nil {
		return nil, err
	}
	upgraded, _, err := clientspdy.NegotiateStreaming(upgrader, &http.Client{Transport: transport}, request, portforward.PortForwardProtocolV1Name)
	return upgraded, err
}

// streamPair is one forwarded TCP connection.
type streamPair struct {
	dataStream, errorStream httpstream.Stream
	// errorText receives the content of errorStream when that ends.
	errorText <-chan string
}

// openStreams waits for the upgrade of t, and then up to timeout for a stream pair. It evicts t if that fails.
func (p *tunnelPool) openStreams(ctx context.Context, t *tunnel, port int, timeout time.Duration) (streamPair, error) {
	select {
	case <-ctx.Done():
		return streamPair{}, ctx.Err()
	case <-t.ready:
	}
	if t.err != nil {
		return streamPair{}, t.err
	}

	// CreateStream takes no context. It returns within 30 s, and closing the tunnel resets a pair that arrives late.
	var streams streamPair
	result := make(chan error, 1)
	go func() {
		var err error
		streams, err = t.createStreams(port)
		result <- err
	}()
	var err error
	select {
	case err = <-result:
		if err == nil {
			return streams, nil
		}
	case <-ctx.Done():
		err = ctx.Err()
	case <-t.conn.CloseChan():
		err = errTunnelClosed
	case <-time.After(timeout):
		err = fmt.Errorf("pod %q accepted no port-forward stream within %s: %w", t.pod, timeout, context.DeadlineExceeded)
	}
	p.evictTunnel(t)
	return streamPair{}, err
}

func (t *tunnel) createStreams(port int) (streamPair, error) {
	requestID := strconv.FormatInt(t.lastRequestID.Add(1), 10)
	createStream := func(streamType string) (httpstream.Stream, error) {
		headers := http.Header{}
		headers.Set(corev1.StreamType, streamType)
		headers.Set(corev1.PortHeader, strconv.Itoa(port))
		headers.Set(corev1.PortForwardRequestIDHeader, requestID)
		return t.conn.CreateStream(headers)
	}
	errorStream, err := createStream(corev1.StreamTypeError)
	if err != nil {
		return streamPair{}, err
	}
	// SPDY has no flow control, so an unread stream blocks others on its connection.
	errorText := make(chan string, 1)
	go func() {
		text, _ := io.ReadAll(io.LimitReader(errorStream, maxErrorBytes))
		_, _ = io.Copy(io.Discard, errorStream)
		errorText <- string(text)
	}()
	dataStream, err := createStream(corev1.StreamTypeData)
	if err != nil {
		// If the pod refuses the port, the kubelet may reset the data stream before it has acknowledged it.
		text := <-errorText
		if text == "" {
			return streamPair{}, err
		}
		errorText <- text
		dataStream = resetStream{errorStream}
	}
	return streamPair{dataStream, errorStream, errorText}, nil
}

// resetStream replaces a data stream that was reset during its creation, so that Read still reports the cause.
type resetStream struct{ httpstream.Stream }

func (resetStream) Read([]byte) (int, error)  { return 0, io.EOF }
func (resetStream) Write([]byte) (int, error) { return 0, io.ErrClosedPipe }
