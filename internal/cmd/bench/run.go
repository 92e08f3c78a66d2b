package main

import (
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-tenant/internal/sandbox"
	"terraform-provider-tenant/internal/sandbox/legacy"
)

//go:embed configs
var configs embed.FS

const variablesFile = "terraform.tfvars.json"

// toolRun is one run of a scenario with one tool, in its own cluster.
type toolRun struct {
	scenario
	tool      string
	env       *sandbox.Environment
	workspace *sandbox.Workspace
	variables variables
	// clients has each tenant's pod, if proxies run.
	clients []*sandbox.Client
	// floor is set only for floorTool.
	floor *floorClient
}

type variables struct {
	Tenants    []string           `json:"tenants"`
	Services   map[string]service `json:"services"`
	Host       string             `json:"host"`
	Enabled    bool               `json:"enabled"`
	HasTraffic bool               `json:"has_traffic"`
}

type service struct {
	Port      int               `json:"port"`
	Selector  map[string]string `json:"selector"`
	CheckPath string            `json:"check_path,omitempty"`
}

// runTool measures each phase of s with tool, and adds the samples to samples.
func runTool(ctx context.Context, s scenario, tool string, peerTimeout time.Duration, samples results) error {
	env, err := sandbox.Start(ctx, sandbox.Options{NoControllers: s.dataPlane == noProxies})
	if err != nil {
		return err
	}
	defer env.Close()
	r := &toolRun{scenario: s, tool: tool, env: env, variables: s.buildVariables()}
	if err := r.populateCluster(ctx); err != nil {
		return err
	}
	if err := r.prepareWorkspace(ctx); err != nil {
		return err
	}
	timeout := peerTimeout
	if tool == tenantTool {
		timeout = maxPhaseDuration
	}

	for _, p := range s.phases {
		if err := errors.Join(r.addPods(ctx, p.newPodCount), r.preparePhase(p)); err != nil {
			return err
		}
		stopTraffic := r.startTraffic(ctx, p)
		sample, err := r.measurePhase(ctx, p, timeout)
		if err == nil && !sample.isCapped {
			returnedAt := time.Now()
			err = r.waitForProxies(ctx, p)
			sample.routedSeconds = sample.wallSeconds + time.Since(returnedAt).Seconds()
		}
		sample.requestCount, sample.failureCount = stopTraffic()
		if err == nil && !sample.isCapped {
			err = r.verifyCluster(ctx, p)
		}
		if err != nil {
			return fmt.Errorf("phase %q: %w", p.name, err)
		}
		slog.Debug(p.name, "seconds", sample.wallSeconds, "failures", sample.failureCount, "cpu", sample.cpuSeconds, "requests", sample.apiRequestCounts)
		samples.addSample(tool, p.name, sample)
		if sample.isCapped {
			return nil
		}
	}
	return nil
}

func (s scenario) buildVariables() variables {
	v := variables{Services: map[string]service{}, HasTraffic: s.dataPlane != noProxies}
	for i := range s.tenantCount {
		v.Tenants = append(v.Tenants, fmt.Sprintf("tenant-%04d", i))
	}
	for _, legacyService := range legacy.Services {
		v.Services[legacyService.Name] = service{legacyService.Port, map[string]string{"app": legacyService.App}, legacyService.Prefix}
	}
	for i := len(v.Services); i < s.serviceCount; i++ {
		v.Services[fmt.Sprintf("svc-more-%d", i)] = service{Port: 61000 + i, Selector: map[string]string{"app": fmt.Sprint("more-", i)}}
	}
	return v
}

func (r *toolRun) prepareWorkspace(ctx context.Context) (err error) {
	if r.workspace, err = r.env.NewWorkspace(r.cli); err != nil {
		return err
	}
	// The peers need discovery, Secrets and more, so every tool runs as the administrator.
	r.workspace.Env["KUBE_CONFIG_PATH"] = r.env.GetKubeconfig(sandbox.Admin)
	if r.apiLatency > 0 {
		proxy, err := r.env.StartAPIProxy(sandbox.Admin)
		if err != nil {
			return err
		}
		proxy.Intercept(func(w http.ResponseWriter, request *http.Request, next http.Handler) {
			time.Sleep(r.apiLatency)
			next.ServeHTTP(w, request)
		})
		r.workspace.Env["KUBE_CONFIG_PATH"] = proxy.Kubeconfig
	}

	directory, sharedFiles := r.tool, []string{"variables.tf"}
	switch {
	case r.tool == floorTool:
		directory = helmTool
	case r.tool == unverifiedTool:
		directory, r.workspace.Env["TF_VAR_verify"] = tenantTool, "false"
	case r.tool == kubectlTool || r.tool == kubernetesTool:
		sharedFiles = append(sharedFiles, "modules.tf", "tenant/objects.tf")
	case r.dataPlane == waypoints:
		sharedFiles = append(sharedFiles, "waypoint_override.tf")
	}
	files, err := fs.Sub(configs, "configs/"+directory)
	if err != nil {
		return err
	}
	err = os.CopyFS(r.workspace.Dir, files)
	for _, name := range sharedFiles {
		text, readErr := configs.ReadFile("configs/" + filepath.Base(name))
		err = errors.Join(err, readErr, r.workspace.Write(name, string(text)))
	}
	if err != nil {
		return err
	}
	if r.tool == floorTool {
		r.floor, err = newFloorClient(r.workspace.Env["KUBE_CONFIG_PATH"])
	} else {
		_, err = r.workspace.Run(ctx, "init")
	}
	return err
}

func (r *toolRun) getStatePath() string { return filepath.Join(r.workspace.Dir, "terraform.tfstate") }

func (r *toolRun) preparePhase(p phase) error {
	r.variables.Host, r.variables.Enabled = cmp.Or(p.edgeHost, r.variables.Host), p.edgeHost != ""
	text, err := json.Marshal(r.variables)
	if p.isQuery() {
		err = errors.Join(err, r.workspace.Write("all.tfquery.hcl", queryConfig))
	}
	if p.deletesState {
		err = errors.Join(err, os.Remove(r.getStatePath()))
	}
	return errors.Join(err, r.workspace.Write(variablesFile, string(text)), r.workspace.Write("extra.tf", p.extraConfig))
}

// verifyCluster returns an error unless the cluster has exactly the objects that p expects.
func (r *toolRun) verifyCluster(ctx context.Context, p phase) error {
	expectedCounts := map[string]int{}
	if !p.deletesServices {
		expectedCounts["Service"] = r.tenantCount * len(r.variables.Services)
	}
	if p.edgeHost != "" {
		expectedCounts["VirtualService"], expectedCounts["ServiceEntry"], expectedCounts["DestinationRule"] = expectedCounts["Service"], r.tenantCount, r.tenantCount
	}
	for _, kind := range sandbox.RoutingKinds {
		list, err := r.env.GetResourceClient(kind, "").List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		foundCount := 0
		for _, object := range list.Items {
			if !strings.HasPrefix(object.GetNamespace(), "tenant-") || strings.HasPrefix(object.GetName(), "other-") || object.GetName() == waypointName {
				continue
			}
			foundCount++
			spec, _, _ := unstructured.NestedFieldNoCopy(object.Object, "spec")
			if kind != "Service" && !strings.Contains(fmt.Sprint(spec), p.edgeHost) {
				return fmt.Errorf("%s/%s does not refer to %s", kind, object.GetName(), p.edgeHost)
			}
		}
		if foundCount != expectedCounts[kind] {
			return fmt.Errorf("found %d objects of kind %s, expected %d", foundCount, kind, expectedCounts[kind])
		}
	}
	return nil
}
