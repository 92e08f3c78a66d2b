package main

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/prometheus/procfs"
)

// The names of the cluster's processes, which the kernel truncates to 15 bytes.
const (
	apiServerProcess  = "kube-apiserver"
	etcdProcess       = "etcd"
	controllerProcess = "kube-controller"
	istiodProcess     = "pilot-discovery"
	envoyProcess      = "envoy"
)

// counters holds totals by name.
type counters map[string]float64

func (c counters) subtract(before counters) counters {
	differences := counters{}
	for name, value := range c {
		if value != before[name] {
			differences[name] = value - before[name]
		}
	}
	return differences
}

func (c counters) sum() (total float64) {
	for value := range maps.Values(c) {
		total += value
	}
	return total
}

func (c counters) String() string {
	var entries []string
	for _, name := range slices.Sorted(maps.Keys(c)) {
		entries = append(entries, fmt.Sprintf("%s: %.4g", name, c[name]))
	}
	return strings.Join(entries, ", ")
}

// clusterUsage is the work that the cluster has done.
type clusterUsage struct {
	// cpuSeconds is by the name of the process, and apiRequestCounts by verb and resource.
	cpuSeconds, apiRequestCounts counters
}

func (u clusterUsage) subtract(before clusterUsage) clusterUsage {
	return clusterUsage{u.cpuSeconds.subtract(before.cpuSeconds), u.apiRequestCounts.subtract(before.apiRequestCounts)}
}

// readClusterUsage reads the API server's own metrics, so that no proxy is in the timed path. The
// sandbox has its own PID namespace, so it sees no other process.
func (r *toolRun) readClusterUsage(ctx context.Context) (clusterUsage, error) {
	usage := clusterUsage{counters{}, counters{}}
	text, err := r.env.Kube.Discovery().RESTClient().Get().AbsPath("/metrics").DoRaw(ctx)
	if err != nil {
		return usage, err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(text))
	if err != nil {
		return usage, err
	}
	for _, metric := range families["apiserver_request_total"].GetMetric() {
		labels := map[string]string{}
		for _, label := range metric.GetLabel() {
			labels[label.GetName()] = label.GetValue()
		}
		name := labels["verb"] + " " + labels["resource"]
		if labels["dry_run"] != "" {
			name += " (dry run)"
		}
		usage.apiRequestCounts[name] += metric.GetCounter().GetValue()
	}

	processes, err := procfs.AllProcs()
	for _, process := range processes {
		if stat, err := process.Stat(); err == nil {
			usage.cpuSeconds[stat.Comm] += stat.CPUTime()
		}
	}
	return usage, err
}
