package kube

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/cri-streaming/pkg/streaming/portforward"
	"k8s.io/klog/v2"
	"k8s.io/streaming/pkg/httpstream/wsstream"
)

func TestMain(m *testing.M) {
	// The kubelet's library logs each refused port.
	klog.SetLogger(logr.Discard())
	m.Run()
}

// The ports of the stand-in pod. It refuses all others.
const (
	echoPort = iota + 1
	httpPort
	downloadPort
	refusedPort
)

const downloadBytes = 2 << 20

// fakeKubelet serves port-forward over SPDY with the kubelet's own library, for a stand-in pod. The WebSocket
// tunnel needs a real API server, so the acceptance tests cover it.
type fakeKubelet struct {
	client       *Client
	upgradeCount atomic.Int64
	// disconnected receives a value each time that an upgraded connection ends.
	disconnected chan struct{}
	// lastSocket is the server's end of the latest upgraded connection.
	lastSocket atomic.Pointer[net.Conn]
}

func startFakeKubelet(t *testing.T) *fakeKubelet {
	k := &fakeKubelet{disconnected: make(chan struct{}, 10)}
	k.client = newLoopbackClient(t, func(w http.ResponseWriter, r *http.Request) {
		if wsstream.IsWebSocketRequest(r) {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		k.upgradeCount.Add(1)
		portforward.ServePortForward(socketRecorder{w, k}, r, k, "app", "", &portforward.V4Options{}, time.Hour, time.Minute, portforward.SupportedProtocols)
		k.disconnected <- struct{}{}
	})
	return k
}

type socketRecorder struct {
	http.ResponseWriter
	kubelet *fakeKubelet
}

func (r socketRecorder) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffer, err := http.NewResponseController(r.ResponseWriter).Hijack()
	r.kubelet.lastSocket.Store(&conn)
	return conn, buffer, err
}

func (k *fakeKubelet) PortForward(_ context.Context, _, _ string, port int32, stream io.ReadWriteCloser) error {
	switch port {
	case echoPort:
		_, _ = io.Copy(stream, stream)
	case httpPort:
		for reader := bufio.NewReader(stream); ; {
			request, _ := http.ReadRequest(reader)
			if request == nil {
				break
			}
			fmt.Fprintf(stream, "HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s", len(request.URL.Path), request.URL.Path)
		}
	case downloadPort:
		for range downloadBytes / chunkBytes {
			_, _ = stream.Write(make([]byte, chunkBytes))
		}
	default:
		return errors.New("connect: connection refused")
	}
	return nil
}

func (k *fakeKubelet) dialPod(t *testing.T, pod string, port int) net.Conn {
	t.Helper()
	conn, err := k.client.PortForward(t.Context(), "tenant-a", pod, port)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func assertEcho(t *testing.T, conn net.Conn, message string) {
	t.Helper()
	_, err := io.WriteString(conn, message)
	assert.NoError(t, err)
	actual, err := io.ReadAll(io.LimitReader(conn, int64(len(message))))
	assert.NoError(t, err)
	assert.Equal(t, message, string(actual))
}

func TestPortForward_SharesOneUpgradePerPod(t *testing.T) {
	k := startFakeKubelet(t)
	// No other stream may be blocked by this one, which is read last.
	download := k.dialPod(t, "app", downloadPort)
	var group sync.WaitGroup
	for index := range 10 {
		group.Go(func() {
			if conn, err := k.client.PortForward(t.Context(), "tenant-a", "app", echoPort); assert.NoError(t, err) {
				assertEcho(t, conn, strings.Repeat(fmt.Sprint(index), 100_000))
				assert.NoError(t, conn.Close())
			}
		})
	}
	group.Wait()
	size, err := io.Copy(io.Discard, download)
	require.NoError(t, err)
	assert.EqualValues(t, downloadBytes, size)

	assert.EqualValues(t, 1, k.upgradeCount.Load())
	assertEcho(t, k.dialPod(t, "other", echoPort), "another pod")
	assert.EqualValues(t, 2, k.upgradeCount.Load())
}

func TestPortForward_ClosesTunnelWithLastConnection(t *testing.T) {
	k := startFakeKubelet(t)
	first, second := k.dialPod(t, "app", echoPort), k.dialPod(t, "app", echoPort)
	require.NoError(t, first.Close())
	assertEcho(t, second, "still in use")
	require.NoError(t, second.Close())
	requireSignal(t, k.disconnected)

	assertEcho(t, k.dialPod(t, "app", echoPort), "a new tunnel")
	assert.EqualValues(t, 2, k.upgradeCount.Load())
}

func TestPortForward_ReportsErrorStreamOnRead(t *testing.T) {
	k := startFakeKubelet(t)
	open, refused := k.dialPod(t, "app", echoPort), k.dialPod(t, "app", refusedPort)
	_, err := io.ReadAll(refused)
	assert.ErrorContains(t, err, `port-forward to pod "tenant-a/app" failed: error forwarding port 4 to pod app`)
	assert.ErrorContains(t, err, "connection refused")

	assertEcho(t, open, "unaffected")
	assertEcho(t, k.dialPod(t, "app", echoPort), "a new tunnel")
	assert.EqualValues(t, 2, k.upgradeCount.Load())
}

// The kubelet's reset races with its acknowledgment of the data stream, so the test repeats to cover both orders.
func TestPortForward_NeverLosesErrorStream(t *testing.T) {
	k := startFakeKubelet(t)
	for range 100 {
		conn := k.dialPod(t, "app", refusedPort)
		_, err := io.ReadAll(conn)
		require.ErrorContains(t, err, "connection refused")
		require.NoError(t, conn.Close())
		requireSignal(t, k.disconnected)
	}
}

func TestPortForward_ReportsLostConnectionAndRedials(t *testing.T) {
	k := startFakeKubelet(t)
	conn := k.dialPod(t, "app", echoPort)
	// The TCP connection is closed directly, so that the server sends nothing more.
	require.NoError(t, (*k.lastSocket.Load()).(*tls.Conn).NetConn().Close())
	_, err := io.ReadAll(conn)
	assert.ErrorIs(t, err, errTunnelClosed)
	assertEcho(t, k.dialPod(t, "app", echoPort), "a new tunnel")
}

func TestPortForward_ReplacesUnresponsiveTunnel(t *testing.T) {
	k := startFakeKubelet(t)
	stalled := k.dialPod(t, "app", echoPort)
	// With an expired write deadline, the server's replies are lost while the socket stays open.
	require.NoError(t, (*k.lastSocket.Load()).SetWriteDeadline(time.Now()))
	assertEcho(t, k.dialPod(t, "app", echoPort), "a new tunnel")
	assert.EqualValues(t, 2, k.upgradeCount.Load())
	require.NoError(t, stalled.Close())
	requireSignal(t, k.disconnected)
}

func TestPortForward_AppliesDeadlineAndCloseToOneStream(t *testing.T) {
	k := startFakeKubelet(t)
	ctx, cancel := context.WithCancel(t.Context())
	other, err := k.client.PortForward(ctx, "tenant-a", "app", echoPort)
	require.NoError(t, err)
	defer other.Close()
	cancel()

	conn := k.dialPod(t, "app", echoPort)
	require.NoError(t, conn.SetReadDeadline(time.Now()))
	_, err = io.ReadAll(conn)
	assert.ErrorIs(t, err, os.ErrDeadlineExceeded)
	require.NoError(t, conn.SetReadDeadline(time.Time{}))
	assertEcho(t, conn, "after the deadline")
	require.NoError(t, conn.Close())
	_, err = io.ReadAll(conn)
	assert.ErrorIs(t, err, net.ErrClosed)
	assertEcho(t, other, "unaffected")
}

func TestPortForward_WorksUnderHTTPTransport(t *testing.T) {
	k := startFakeKubelet(t)
	getPath := func(port int, path string) (string, error) {
		transport := &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return k.client.PortForward(ctx, "tenant-a", "app", port)
		}}
		defer transport.CloseIdleConnections()
		response, err := (&http.Client{Transport: transport}).Get("http://localhost" + path)
		if err != nil {
			return "", err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		return string(body), err
	}
	body, err := getPath(httpPort, "/ready")
	require.NoError(t, err)
	assert.Equal(t, "/ready", body)

	_, err = getPath(refusedPort, "/")
	assert.ErrorContains(t, err, "connection refused")
	_, err = getPath(0, "/")
	assert.ErrorContains(t, err, "port 0 is not between 1 and 65535")
}
