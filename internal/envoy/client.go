// Package envoy is a read-only client for Envoy's admin API.
package envoy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"
)

const (
	// RequestTimeout bounds one request, including its connection.
	RequestTimeout = 5 * time.Second
	// maxResponseSize is far above the routes of one port in a mesh of thousands of tenants.
	maxResponseSize = 64 << 20
	// maxIdleConnections covers the concurrent requests of an edge check.
	maxIdleConnections = 4
)

// Dialer connects to a port on a pod's loopback interface. The Kubernetes client implements it.
type Dialer interface {
	PortForward(ctx context.Context, namespace, pod string, port int) (net.Conn, error)
}

// Client queries the admin API of one pod's proxy. It is safe for concurrent use.
type Client struct {
	pod       string
	transport *http.Transport
}

// NewClient returns a client that connects on its first request, and reuses the connection until [Client.Close].
func NewClient(dialer Dialer, namespace, pod string, adminPort int) *Client {
	return &Client{pod: pod, transport: NewTransport(dialer, namespace, pod, adminPort)}
}

// NewTransport returns a transport that sends every request to one port of a pod.
func NewTransport(dialer Dialer, namespace, pod string, port int) *http.Transport {
	return &http.Transport{
		DisableCompression:  true,
		MaxIdleConnsPerHost: maxIdleConnections,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			// The transport detaches a dial from the deadline of its request.
			ctx, cancel := context.WithTimeout(ctx, RequestTimeout)
			defer cancel()
			return dialer.PortForward(ctx, namespace, pod, port)
		},
	}
}

// Close closes the client's connections.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// ErrTimeout means that a proxy did not respond within [RequestTimeout].
var ErrTimeout = errors.New("timed out after " + RequestTimeout.String())

func (c *Client) get(ctx context.Context, path string, query url.Values) ([]byte, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, RequestTimeout, ErrTimeout)
	defer cancel()
	body, err := c.send(ctx, "http://localhost"+path+"?"+query.Encode())
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("admin request to the proxy of pod %q: %w", c.pod, err)
	}
	return body, nil
}

func (c *Client) send(ctx context.Context, url string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("unexpected status %s", response.Status)
	}
	return io.ReadAll(io.LimitReader(response.Body, maxResponseSize))
}
