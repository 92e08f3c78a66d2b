// Package sandbox is the local environment that the tests, the demo and the benchmark share. It
// runs in a network namespace with no route to the outside; see [Isolate].
//
// etcd, kube-apiserver, kube-controller-manager, istiod, Envoy, curl and the CLIs are real. The
// kubelet, cluster DNS, kube-proxy, Istio's agent, ztunnel, the apps and the legacy environment's edge are stand-ins.
package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"
	_ "sigs.k8s.io/gateway-api/pkg/consts" // Keeps the module with the Gateway API's CRDs in go.mod.
)

// Options omit parts of the environment.
type Options struct {
	// NoIstio omits the CRDs of Istio and of the Gateway API.
	NoIstio bool
	// NoHTTPRoute installs the Gateway API group without the HTTPRoute CRD.
	NoHTTPRoute bool
	// NoControllers omits kube-controller-manager: no Service gets endpoints, and no
	// namespace finishes terminating.
	NoControllers bool
}

// Environment is a cluster, with the provider installed for the CLIs.
type Environment struct {
	// Dir contains all files of the environment, and is deleted by Close.
	Dir string
	// Admin, Kube and Dynamic authenticate as the cluster's administrator.
	Admin   *rest.Config
	Kube    kubernetes.Interface
	Dynamic dynamic.Interface

	tokens       map[User]string
	serviceRange netip.Prefix
	pods         sync.Map // NAMESPACE/NAME to *runningPod
	// installOnce builds the provider when the first workspace needs it, and returns the CLIs' configuration file.
	installOnce func() (string, error)

	mu       sync.Mutex
	cleanups []func()
}

// environmentCount counts the environmentCount of this process, which share its network.
var environmentCount atomic.Uint32

// Start runs a new cluster. The caller must close it.
func Start(ctx context.Context, options Options) (_ *Environment, err error) {
	if os.Getenv(isolatedUserVariable) == "" {
		return nil, errors.New("the sandbox must not start on the machine's own network: call sandbox.Isolate first")
	}
	// A closed pipe, as in "make demo | head", must not end the process before Close has run.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	dir, err := os.MkdirTemp("", "environment-")
	if err != nil {
		return nil, err
	}
	e := &Environment{Dir: dir, tokens: map[User]string{}}
	e.serviceRange = netip.PrefixFrom(netip.AddrFrom4([4]byte{10, 96 + byte(environmentCount.Add(1)-1)%32}), 16)
	e.OnClose(func() { _ = os.RemoveAll(dir) })
	e.installOnce = sync.OnceValues(func() (string, error) { return e.installProvider(ctx) })
	defer func() {
		if err != nil {
			e.Close()
		}
	}()

	if err := e.startAPIServer(ctx, options); err != nil {
		return nil, fmt.Errorf("starting the API server (are the tools installed? run: make tools): %w", err)
	}
	err = errors.Join(e.AddNamespace(ctx, "istio-system", nil), e.Apply(ctx, "sandbox", "", minimalRole))
	for _, role := range []string{"routing", "waypoint", "status", "probe"} {
		err = errors.Join(err, e.applyFile(ctx, GetRepositoryPath("examples", "rbac", role+".yaml")))
	}
	if err != nil {
		return nil, err
	}
	if err := errors.Join(e.startKubelet(ctx), e.startKubeProxy(ctx)); err != nil || options.NoControllers {
		return e, err
	}
	_, err = e.StartProcess(nil, GetToolPath("kube-controller-manager"), "--kubeconfig", e.GetKubeconfig(Admin), "--controllers=endpointslice,namespace",
		"--secure-port=0", "--leader-elect=false", "--kube-api-qps=500", "--kube-api-burst=500", "--concurrent-namespace-syncs=1")
	return e, err
}

func (e *Environment) startAPIServer(ctx context.Context, options Options) error {
	log.SetLogger(log.Log.WithSink(log.NullLogSink{}))
	var tokens strings.Builder
	for user, groups := range users {
		e.tokens[user] = rand.Text()
		fmt.Fprintf(&tokens, "%s,%s,%s,%q\n", e.tokens[user], user, user, groups)
	}
	tokenFile := filepath.Join(e.Dir, "tokens.csv")
	if err := os.WriteFile(tokenFile, []byte(tokens.String()), 0o600); err != nil {
		return err
	}

	env := &envtest.Environment{UseExistingCluster: new(false), ControlPlaneStartTimeout: WaitTimeout}
	env.ControlPlane.Etcd = &envtest.Etcd{Path: getStandaloneToolPath("etcd")}
	server := env.ControlPlane.GetAPIServer()
	server.Path = GetToolPath("kube-apiserver")
	server.Configure().
		Set("token-auth-file", tokenFile).
		Set("advertise-address", "127.0.0.1").
		Set("endpoint-reconciler-type", "none").
		Set("service-cluster-ip-range", e.serviceRange.String()).
		Set("kubelet-preferred-address-types", "InternalIP")
	if !options.NoIstio {
		paths, err := listCRDPaths(ctx, options)
		if err != nil {
			return err
		}
		env.CRDInstallOptions = envtest.CRDInstallOptions{Paths: paths, ErrorIfPathMissing: true, MaxTime: WaitTimeout}
	}

	e.OnClose(func() { _ = env.Stop() })
	config, err := env.Start()
	if err != nil {
		return err
	}
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	e.Admin, e.Kube, e.Dynamic = config, kubernetes.NewForConfigOrDie(config), dynamic.NewForConfigOrDie(config)
	return e.writeKubeconfigs()
}

// listCRDPaths returns the files of Istio's and the Gateway API's CRDs, at the versions in go.mod.
func listCRDPaths(ctx context.Context, options Options) ([]string, error) {
	istio, istioErr := getModuleDirectory(ctx, "istio.io/api")
	gatewayAPI, gatewayAPIErr := getModuleDirectory(ctx, "sigs.k8s.io/gateway-api")
	resources := []string{"gatewayclasses", "gateways", "grpcroutes"}
	if !options.NoHTTPRoute {
		resources = append(resources, "httproutes")
	}
	paths := []string{filepath.Join(istio, "kubernetes")}
	for _, resource := range resources {
		paths = append(paths, filepath.Join(gatewayAPI, "config/crd/standard/gateway.networking.k8s.io_"+resource+".yaml"))
	}
	return paths, errors.Join(istioErr, gatewayAPIErr)
}

// OnClose registers a cleanup function. Close calls them in reverse order.
func (e *Environment) OnClose(cleanup func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.cleanups = append(e.cleanups, cleanup)
}

// Close stops everything that the environment started, and deletes its files.
func (e *Environment) Close() {
	e.mu.Lock()
	cleanups := e.cleanups
	e.cleanups = nil
	e.mu.Unlock()
	for _, cleanup := range slices.Backward(cleanups) {
		cleanup()
	}
}
