package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"syscall"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"terraform-provider-tenant/internal/sandbox/legacy"
	"terraform-provider-tenant/internal/sandbox/pki"
)

// The DNS names of a mesh's edge.
const (
	EdgeHost    = "dev.example.com"
	EdgeAddress = "edge.internal.example.com"
)

// Mesh is one revision of istiod, which watches only its own namespaces, so meshes in one environment
// do not delay each other's pushes.
type Mesh struct {
	Revision string
	// Edge is the legacy environment.
	Edge *legacy.Edge
	// DNS initially resolves external names with [Mesh.ResolveEdge].
	DNS *DNS
	// HTTP is istiod's plain HTTP address, which also serves /validate, and XDS the one for proxies.
	HTTP, XDS string

	options    MeshOptions
	env        *Environment
	istiod     *Process
	sdsAddress netip.AddrPort
	// authority issues the workload certificates.
	authority     *pki.Authority
	podsByAddress sync.Map // netip.Addr to *runningPod
	// ctx is canceled to stop everything that the mesh runs.
	ctx  context.Context
	stop func()
}

// disableMTLS is the default of every mesh, as a sidecar receives inbound connections only with [MeshOptions.AutoMTLS].
const disableMTLS = `
apiVersion: security.istio.io/v1
kind: PeerAuthentication
metadata: {name: default}
spec: {mtls: {mode: DISABLE}}`

// MeshOptions configure [Environment.StartMeshWithOptions].
type MeshOptions struct {
	Revision string
	// Settings is YAML to append to the mesh configuration.
	Settings string
	// Env has more environment variables for istiod.
	Env []string
	// Ambient enables ambient mode, for [Mesh.AddWaypoint] and [EnableAmbient]. Sidecars still work.
	Ambient bool
	// AutoMTLS enables automatic mutual TLS, and sends inbound connections through the sidecar.
	// It applies in the namespaces that have a PeerAuthentication with mode STRICT or PERMISSIVE.
	AutoMTLS bool
}

// StartMesh runs istiod for sidecars without mutual TLS. The parameters are those of [MeshOptions].
func (e *Environment) StartMesh(ctx context.Context, revision, settings string, env ...string) (*Mesh, error) {
	return e.StartMeshWithOptions(ctx, MeshOptions{Revision: revision, Settings: settings, Env: env})
}

// writeMeshConfig stores the objects that istiod reads when it starts.
func (e *Environment) writeMeshConfig(ctx context.Context, options MeshOptions) error {
	const format = "enableAutoMtls: %t\ndiscoverySelectors: [{matchLabels: {mesh: %s}}, {matchLabels: {kubernetes.io/metadata.name: istio-system}}]\n%s"
	_, err := e.Kube.CoreV1().ConfigMaps("istio-system").Create(ctx, &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: strings.TrimSuffix("istio-"+options.Revision, "-default")},
		Data:       map[string]string{"mesh": fmt.Sprintf(format, options.AutoMTLS, options.Revision, options.Settings)},
	}, metav1.CreateOptions{})
	if options.Ambient {
		err = errors.Join(err, e.Apply(ctx, "sandbox", "", waypointClass), e.Apply(ctx, "sandbox", "istio-system", waypointFilter))
	}
	return errors.Join(err, e.Apply(ctx, "sandbox", "istio-system", disableMTLS))
}

// StartMeshWithOptions runs istiod, with its own DNS server and edge.
func (e *Environment) StartMeshWithOptions(ctx context.Context, options MeshOptions) (*Mesh, error) {
	if err := e.writeMeshConfig(ctx, options); err != nil {
		return nil, err
	}

	address := newServerAddress()
	m := &Mesh{Revision: options.Revision, options: options, env: e, XDS: address.String() + ":15010", HTTP: address.String() + ":8080", sdsAddress: netip.AddrPortFrom(address, 15011)}
	m.ctx, m.stop = context.WithCancel(context.WithoutCancel(ctx))
	e.OnClose(m.stop)
	istiod, err := e.StartProcess(append(slices.Clone(options.Env),
		// Any other platform would have istiod probe cloud metadata addresses.
		"CLOUD_PLATFORM=none", "REVISION="+options.Revision, "INJECT_ENABLED=false", "ENABLE_LEADER_ELECTION=false",
		"VALIDATION_WEBHOOK_CONFIG_NAME=", "INJECTION_WEBHOOK_CONFIG_NAME=", "PILOT_ENABLE_GATEWAY_API_STATUS=false",
		"PILOT_ENABLE_GATEWAY_API_GATEWAYCLASS_CONTROLLER=false", "PILOT_ENABLE_GATEWAY_API_DEPLOYMENT_CONTROLLER=false",
		// Upstream Envoy lacks these filters of Istio's own build.
		"PILOT_ENABLE_METADATA_EXCHANGE=false", "PILOT_ENABLE_ALPN_FILTER=false", "AMBIENT_ENABLE_MULTI_NETWORK_WAYPOINT=false",
		fmt.Sprint("PILOT_ENABLE_AMBIENT=", options.Ambient),
	), getStandaloneToolPath("pilot-discovery"), "discovery", "--kubeconfig", e.GetKubeconfig(Admin),
		"--grpcAddr", m.XDS, "--httpAddr", m.HTTP, "--httpsAddr=", "--secureGRPCAddr=", "--monitoringAddr=", "--ctrlz_port=0")
	if err != nil {
		return nil, err
	}
	m.istiod = istiod
	context.AfterFunc(m.ctx, istiod.Stop)

	if m.Edge, err = legacy.StartEdge(newServerAddress()); err != nil {
		return nil, err
	}
	context.AfterFunc(m.ctx, m.Edge.Close)
	if m.authority, err = pki.NewAuthority(clusterDomain); err != nil {
		return nil, err
	}
	m.DNS, err = e.startDNS(m.ctx, address, m.ResolveEdge)
	if err := errors.Join(err, m.startSDS()); err != nil {
		return nil, err
	}
	return m, istiod.WaitUntilReady(ctx, "http://"+m.HTTP+"/ready")
}

// ResolveEdge is a [Zone] that resolves [EdgeAddress] and the [legacy.Hosts] to the edge.
func (m *Mesh) ResolveEdge(name string) ([]netip.Addr, error) {
	if name != EdgeAddress && !slices.Contains(legacy.Hosts, name) {
		return nil, nil
	}
	return []netip.Addr{m.Edge.Address}, nil
}

// Pause suspends istiod with SIGSTOP, so that it pushes nothing until [Mesh.Resume].
func (m *Mesh) Pause() error { return m.istiod.process.Signal(syscall.SIGSTOP) }

// Resume continues istiod after [Mesh.Pause].
func (m *Mesh) Resume() error { return m.istiod.process.Signal(syscall.SIGCONT) }

// Close stops the mesh. The environment keeps running.
func (m *Mesh) Close() { m.stop() }

// AddNamespace creates a namespace that the mesh's discoverySelectors match.
func (m *Mesh) AddNamespace(ctx context.Context, name string) error {
	return m.env.AddNamespace(ctx, name, map[string]string{"mesh": m.Revision})
}
