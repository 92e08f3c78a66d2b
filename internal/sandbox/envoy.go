package sandbox

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/netip"
	"os"
	"strings"
	"syscall"
	"text/template"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const (
	adminURL = "http://127.0.0.1:15000"
	// defaultDrainTime is Istio's default for drainDuration.
	defaultDrainTime = 45 * time.Second
)

// The roles in a proxy's node ID.
const (
	sidecarRole  = "sidecar"
	routerRole   = "router"
	waypointRole = "waypoint"
)

//go:embed bootstrap.yaml.tmpl
var bootstrapText string

var bootstrapTemplate = template.Must(template.New("bootstrap").Parse(bootstrapText))

type envoyOptions struct {
	role string
	// groupID is 0 unless Istio's own iptables rules capture the pod's connections.
	groupID uint32
	// drainTime defaults to defaultDrainTime.
	drainTime time.Duration
}

// Envoy is a real Envoy that istiod configures.
type Envoy struct {
	process     *Process
	adminClient *http.Client
}

// startEnvoy returns once Envoy has its first configuration.
func (m *Mesh) startEnvoy(ctx context.Context, pod *runningPod, options envoyOptions) (*Envoy, error) {
	var bootstrap strings.Builder
	err := bootstrapTemplate.Execute(&bootstrap, struct {
		*corev1.Pod
		Role          string
		Address       netip.Addr
		Mark          int
		RouteCounters bool
		Servers       map[string]netip.AddrPort
	}{
		pod.Pod, options.role, pod.address, sidecarMark, pod.Annotations[noRouteCountersAnnotation] == "",
		map[string]netip.AddrPort{"xds-grpc": netip.MustParseAddrPort(m.XDS), "sds-grpc": m.sdsAddress, "sds-files-grpc": m.sdsAddress},
	})
	if err != nil {
		return nil, err
	}

	program := cmp.Or(os.Getenv("SANDBOX_ENVOY"), getStandaloneToolPath("envoy"))
	drainSeconds := math.Ceil(cmp.Or(options.drainTime, defaultDrainTime).Seconds())
	command, err := m.env.newCommand(nil, program, "--config-yaml", bootstrap.String(), "--concurrency", "1", "--disable-hot-restart",
		"--log-level", "warning", "--skip-deprecated-logs", "--drain-time-s", fmt.Sprint(int(drainSeconds)), "--drain-strategy", "immediate")
	if err != nil {
		return nil, err
	}
	command.SysProcAttr.Credential = &syscall.Credential{Gid: options.groupID, NoSetGroups: true}
	envoy := &Envoy{adminClient: &http.Client{Transport: &http.Transport{DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
		return pod.dial(ctx, socketOwner{}, network, address)
	}}}}
	if err := pod.runInNamespaces(func() (err error) { envoy.process, err = m.env.startCommand(command); return err }); err != nil {
		return nil, fmt.Errorf("starting Envoy (is it installed? run: make tools): %w", err)
	}
	context.AfterFunc(m.ctx, envoy.process.Stop)
	return envoy, envoy.process.waitUntilReady(ctx, envoy.adminClient, adminURL+"/ready")
}

// QueryAdmin returns the response body of an admin API path, such as /clusters.
func (e *Envoy) QueryAdmin(path string) (string, error) {
	response, err := e.adminClient.Get(adminURL + path)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

// ReadLog returns the end of Envoy's log, which has the configuration that it rejected.
func (e *Envoy) ReadLog() string { return e.process.readLogTail() }

// Freeze suspends Envoy with SIGSTOP. Its ports accept connections, and never respond.
func (e *Envoy) Freeze() error { return e.process.process.Signal(syscall.SIGSTOP) }

// Resume continues an Envoy that [Envoy.Freeze] suspended.
func (e *Envoy) Resume() error { return e.process.process.Signal(syscall.SIGCONT) }
