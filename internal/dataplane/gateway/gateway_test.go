package gateway_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"

	"terraform-provider-tenant/internal/dataplane"
	"terraform-provider-tenant/internal/dataplane/gateway"
	"terraform-provider-tenant/internal/dataplane/proxyset"
	"terraform-provider-tenant/internal/finding"
	"terraform-provider-tenant/internal/mesh"
	"terraform-provider-tenant/internal/routing"
)

const endpointsDump = `{"configs": [{"endpoint_config": {
  "cluster_name": "outbound|80||svc-a.tenant-a.svc.cluster.local",
  "endpoints": [{"lb_endpoints": [{"endpoint": {"address": {"socket_address": {"address": "192.0.2.1", "port_value": 8080}}}}]}]
}}]}`

var selector = map[string]string{"app": "a"}

// fakeCluster is a stand-in for a cluster with one backend pod, and one gateway that receives its address at syncedAt.
type fakeCluster struct {
	syncedAt time.Time
	listErr  error
}

func (c fakeCluster) ListGatewayPods(context.Context, *unstructured.Unstructured) ([]mesh.Pod, error) {
	return []mesh.Pod{{Pod: &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "gateway-1", UID: "1"}}}}, c.listErr
}

func (fakeCluster) ListRunningPods(context.Context, string) ([]mesh.Pod, error) {
	return []mesh.Pod{{Pod: &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Labels: selector},
		Status:     corev1.PodStatus{PodIP: "192.0.2.1", Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}},
	}}}, nil
}

func (c fakeCluster) PortForward(context.Context, string, string, int) (net.Conn, error) {
	client, server := net.Pipe()
	go func() {
		defer server.Close()
		if _, err := http.ReadRequest(bufio.NewReader(server)); err != nil {
			return
		}
		body := endpointsDump
		if time.Now().Before(c.syncedAt) {
			body = "{}"
		}
		_, _ = fmt.Fprint(server, "HTTP/1.0 200 OK\r\n\r\n", body)
	}()
	return client, nil
}

// waitForEndpoints returns how long the wait took.
func (c fakeCluster) waitForEndpoints(ctx context.Context) (time.Duration, error) {
	pods, err := c.ListRunningPods(ctx, "tenant-a")
	plane := gateway.New(proxyset.NewTenant(routing.Spec{Tenant: "tenant-a"}, mesh.Snapshot{Pods: pods}, err, c), c, c)
	defer plane.Close()

	port := corev1.ServicePort{Port: 80, TargetPort: intstr.FromInt32(8080)}
	endpoints := dataplane.Endpoints{Service: "svc-a", Port: port, After: &corev1.ServiceSpec{Selector: selector}}
	start := time.Now()
	err = plane.WaitFor(ctx, dataplane.Condition{GatewayEndpoints: []dataplane.GatewayEndpoints{{Endpoints: endpoints}}})
	return time.Since(start), err
}

func TestWaitFor_WaitsForEndpointsUpToSyncTimeout(t *testing.T) {
	for syncDelay, expected := range map[time.Duration]time.Duration{0: 0, 5 * time.Second: 5 * time.Second, time.Hour: 12 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			elapsed, err := fakeCluster{syncedAt: time.Now().Add(syncDelay)}.waitForEndpoints(t.Context())
			assert.NoError(t, err)
			assert.Equal(t, expected, elapsed.Truncate(time.Second))
		})
	}
}

func TestWaitFor_FailsIfOperationTimesOutFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := fakeCluster{syncedAt: time.Now().Add(time.Hour)}.waitForEndpoints(ctx)
		assert.True(t, finding.ProxiesNotSynced.Matches(err), err)
	})
}

func TestWaitFor_ReportsUnknownGatewaysAsQueryError(t *testing.T) {
	_, err := fakeCluster{listErr: errors.New("forbidden")}.waitForEndpoints(t.Context())
	assert.ErrorAs(t, err, new(*dataplane.QueryError))
}
