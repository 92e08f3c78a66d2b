package traffic

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"pgregory.net/rapid"

	"terraform-provider-tenant/internal/mesh"
	"terraform-provider-tenant/internal/routing"
	"terraform-provider-tenant/internal/sandbox"
	"terraform-provider-tenant/internal/status/statustest"
)

var auth = statustest.Auth

type counters = routing.Counters

func newCounter(localWeight int64, status int) routing.CounterKey {
	return routing.CounterKey{Service: auth.Name, LocalWeight: localWeight, Status: status}
}

func newProxySample(name string, values counters) proxySample {
	return proxySample{pod: mesh.Pod{Pod: sandbox.NewPod("shop", name)}, counters: values}
}

func newSample(t *testing.T, proxies ...proxySample) *sample {
	objects := statustest.RenderObjects(t, "shop")
	return &sample{tenant: mesh.ParseTenant("shop", objects), objects: objects, proxies: proxies, time: time.Unix(1000, 0)}
}

func TestBuildReport_AttributesCountersByWeight(t *testing.T) {
	report := buildReport(nil, newSample(t,
		newProxySample("web", counters{newCounter(0, 200): 5, newCounter(0, 503): 2, newCounter(0, 0): 5, newCounter(100, 500): 4, newCounter(100, 0): 12}),
		newProxySample("canary", counters{newCounter(99, 200): 9, newCounter(99, 502): 1}),
		newProxySample("pending", counters{newCounter(0, 0): 1}),
		newProxySample("idle", counters{newCounter(0, 0): 0}),
	))
	assert.Equal(t, &Service{
		Counts: Counts{9, 3, 13}, IsComplete: true, IsRedirected: true,
		Workloads: map[string]Counts{"Pod/web": {7, 2, 4}, "Pod/canary": {1, 1, 9}, "Pod/pending": {1, 0, 0}},
	}, report.Services[auth.Name])
	assert.Empty(t, report.Problems)
}

func TestGetEdgePart_IsZeroOnlyWithoutEdgeRequests(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		count, weight := rapid.Uint64Range(0, 1<<50).Draw(t, "count"), rapid.Int64Range(0, 100).Draw(t, "weight")
		assert.Equal(t, count == 0 || weight == 100, getEdgePart(count, weight) == 0)
		assert.LessOrEqual(t, getEdgePart(count, weight), count)
	})
}

func TestBuildReport_SubtractsBaseline(t *testing.T) {
	baseline := newSample(t, newProxySample("web", counters{newCounter(0, 200): 5, newCounter(30, 0): 8}))
	current := newSample(t, newProxySample("web", counters{newCounter(0, 200): 7, newCounter(0, 500): 1}), newProxySample("new", counters{newCounter(0, 200): 4}))
	current.time = baseline.time.Add(time.Minute)
	report := buildReport(baseline, current)
	assert.Equal(t, map[string]Counts{"Pod/web": {3, 1, 0}, "Pod/new": {4, 0, 0}}, report.Services[auth.Name].Workloads)
	assert.Equal(t, baseline.time, report.Since)
	assert.True(t, report.IsComplete())
}

func TestBuildReport_IsIncompleteIfRequestsMayBeMissed(t *testing.T) {
	for expected, edit := range map[string]func(baseline, current *sample){
		"first read failed":  func(baseline, _ *sample) { baseline.proxies[0].err = errors.New("first read failed") },
		"second read failed": func(_, current *sample) { current.proxies[0].err = errors.New("second read failed") },
		"terminated":         func(_, current *sample) { current.proxies = nil },
		"restarted":          func(_, current *sample) { current.proxies[0].counters = nil },
		"proxy restarted": func(_, current *sample) {
			current.proxies[0].pod.Status.InitContainerStatuses = []corev1.ContainerStatus{{Name: mesh.ProxyContainer, RestartCount: 1}}
		},
		"its proxy restarted": func(_, current *sample) { current.proxies[0].pod.UID = "recreated" },
		"no route counters":   func(baseline, _ *sample) { baseline.proxies[0].uncounted = sets.New(auth.Name) },
		"no stat prefix": func(baseline, _ *sample) {
			delete(routing.GetSpec(baseline.tenant.Routes[auth.Name].Object)["http"].([]any)[0].(routing.Fields), "match")
			baseline.tenant = mesh.ParseTenant("shop", baseline.objects)
		},
	} {
		baseline, current := newSample(t, newProxySample("web", counters{newCounter(0, 200): 5})), newSample(t, newProxySample("web", counters{newCounter(0, 200): 5}))
		edit(baseline, current)
		report := buildReport(baseline, current)
		assert.False(t, report.Services[auth.Name].IsComplete, expected)
		if assert.Len(t, report.Problems, 1, expected) {
			assert.Contains(t, report.Problems[0], expected)
		}
	}
}

func TestBuildReport_CountsSinceLatestProxyOrEdge(t *testing.T) {
	current := newSample(t, newProxySample("old", nil), newProxySample("new", nil))
	current.proxies[0].startTime, current.proxies[1].startTime = time.Unix(100, 0), time.Unix(200, 0)
	assert.EqualValues(t, 200, buildReport(nil, current).Since.Unix())
	for _, object := range current.objects {
		object.SetCreationTimestamp(metav1.Unix(300, 0))
	}
	assert.EqualValues(t, 300, buildReport(nil, current).Since.Unix())
}
