package probe

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"terraform-provider-tenant/internal/cluster"
	"terraform-provider-tenant/internal/finding"
	"terraform-provider-tenant/internal/routing"
	"terraform-provider-tenant/internal/sandbox"
	"terraform-provider-tenant/internal/sandbox/legacy"
	"terraform-provider-tenant/internal/sandbox/sandboxtest"
	"terraform-provider-tenant/internal/status/statustest"
	"terraform-provider-tenant/internal/verdict"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

const authURL = "http://svc-auth-back:60081"

var auth = statustest.Auth

func newProberFor(kubeconfig string) Prober {
	client := statustest.NewClient(kubeconfig)
	return Prober{Client: client, Reader: cluster.NewReader(client)}
}

func newProber() Prober { return newProberFor(sandboxtest.Env.GetKubeconfig(sandbox.Terraform)) }

func newProbeSpec(namespace sandboxtest.Namespace, app string, urls ...string) Spec {
	probe := Spec{Tenant: namespace.Name, PodSelector: map[string]string{"app": app}, Timeout: 30 * time.Second, URLs: map[string]string{}}
	for _, url := range urls {
		probe.URLs[url] = url
	}
	return probe
}

func TestRun_ReturnsVerdictOfEachCause(t *testing.T) {
	t.Parallel()
	mesh := sandboxtest.StartMesh(t, "probe", "")
	createTenant := func(edits ...func(*routing.Spec)) sandboxtest.Namespace {
		namespace := sandboxtest.NewNamespace(t, mesh.Revision)
		statustest.ApplyObjects(t, namespace, edits...)
		return namespace
	}
	namespace := createTenant()
	sandboxtest.WaitUntilRoutedTo(t, namespace.RunPod(mesh, "app"), auth.URL(), "legacy/")

	seen := make(chan *http.Request, 10)
	rules := legacy.NewDefaultRules()
	for path, action := range map[string]http.Handler{
		"/502":      legacy.NewErrorPage(http.StatusBadGateway),
		"/503":      legacy.NewErrorPage(http.StatusServiceUnavailable),
		"/504":      legacy.NewErrorPage(http.StatusGatewayTimeout),
		"/403":      legacy.NewErrorPage(http.StatusForbidden),
		"/https":    http.RedirectHandler("https://"+sandbox.EdgeHost+":443/https", http.StatusMovedPermanently),
		"/login":    http.RedirectHandler("https://"+sandbox.EdgeHost+"/login/", http.StatusFound),
		"/sso":      http.RedirectHandler("https://sso.example.com:443/", http.StatusFound),
		"/oidc":     http.RedirectHandler("https://sso.example.com/?redirect_uri=https%3A%2F%2Fdev.example.com%2Foauth2%2Fidpresponse", http.StatusFound),
		"/fixed403": legacy.NewFixedResponse(http.StatusForbidden, "text/plain; charset=utf-8", "a-secret-body"),
		"/fixed404": legacy.NewFixedResponse(http.StatusNotFound, "text/plain; charset=utf-8", "a-secret-body"),
		"/app404": http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Del("Server")
			http.NotFound(w, r)
		}),
		"/garbage": http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			conn, _, _ := http.NewResponseController(w).Hijack()
			_, _ = io.WriteString(conn, "not HTTP\r\n\r\n")
			_ = conn.Close()
		}),
		"/ok":    legacy.NewFixedResponse(http.StatusOK, "text/plain", "a-secret-body"),
		"/slow":  http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }),
		"/seen*": http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { seen <- r }),
	} {
		rules = append(rules, legacy.Rule{Paths: []string{path}, Action: action})
	}
	mesh.Edge.SetRules(rules)

	requireVerdict := func(t *testing.T, prober Prober, probe Spec, expected verdict.Verdict, detail string) {
		t.Helper()
		report := prober.Run(t.Context(), probe)
		require.Len(t, report.Outcomes, len(probe.URLs))
		for url, result := range report.Outcomes {
			assert.Equal(t, expected, result.Verdict, "%s: %s", url, result.Detail)
			assert.Contains(t, result.Detail, detail, url)
			assert.NotRegexp(t, legacy.StickyCookie+"|a-secret-body|hunter2", result.Detail)
		}
		assert.Equal(t, expected == verdict.Backend, report.IsOK(), report.ListProblems())
	}
	prober := newProber()

	t.Run("backend", func(t *testing.T) {
		requireVerdict(t, prober, newProbeSpec(namespace, "app", auth.URL(), authURL+"/auth-api?status=503", authURL+"/auth-api?status=403", authURL+"/auth-api?padding=5000000",
			" HTTP://SVC-AUTH-BACK:60081/auth-api/ ", "${AUTH_URL:"+auth.URL()+"}", authURL+"/auth-api/users/{id}/%s?q=a b",
			"http://me:hunter2@svc-auth-back."+namespace.Name+".svc.cluster.local:60081/auth-api",
		), verdict.Backend, "server: envoy, x-tenant-routing-edge: dev.example.com, content-type: application/json, cookies: AWSALB")
		requireVerdict(t, prober, newProbeSpec(namespace, "app", authURL+"/ok", authURL+"/login"), verdict.Backend, "A backend in the legacy environment responded")
	})
	t.Run("edge_default", func(t *testing.T) {
		requireVerdict(t, prober, newProbeSpec(namespace, "app", authURL+"/c2c"), verdict.EdgeDefault, "no rule matched")
		requireVerdict(t, prober, newProbeSpec(namespace, "app", authURL+"/fixed404", authURL+"/app404"), verdict.EdgeDefault, "indistinguishable")
	})
	t.Run("edge_error", func(t *testing.T) {
		requireVerdict(t, prober, newProbeSpec(namespace, "app", authURL+"/502", authURL+"/503", authURL+"/504"), verdict.EdgeError, "target group")
		requireVerdict(t, prober, newProbeSpec(namespace, "app", authURL+"/403"), verdict.EdgeError, "WAF")
		requireVerdict(t, prober, newProbeSpec(namespace, "app", authURL+"/https"), verdict.EdgeError, "edge.tls = true")
		requireVerdict(t, prober, newProbeSpec(namespace, "app", authURL+"/fixed403", authURL+"/sso"), verdict.EdgeError, "indistinguishable")
		requireVerdict(t, prober, newProbeSpec(namespace, "app", authURL+"/oidc"), verdict.EdgeError, "a login page. Check its authentication rules")
	})
	t.Run("many URLs", func(t *testing.T) {
		proxy := sandboxtest.StartAPIProxy(t, sandbox.Terraform)
		var execCount atomic.Int64
		proxy.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if strings.HasSuffix(r.URL.Path, "/exec") {
				execCount.Add(1)
			}
			next.ServeHTTP(w, r)
		})
		expected := map[string]verdict.Verdict{authURL + "/c2c": verdict.EdgeDefault, authURL + "/https": verdict.EdgeError}
		for index := range 2*batchSize - len(expected) {
			expected[fmt.Sprint(authURL, "/auth-api/", index)] = verdict.Backend
		}
		report := newProberFor(proxy.Kubeconfig).Run(t.Context(), newProbeSpec(namespace, "app", slices.Collect(maps.Keys(expected))...))
		for url, expectedVerdict := range expected {
			assert.Equal(t, expectedVerdict, report.Outcomes[url].Verdict, url)
		}
		assert.EqualValues(t, 2, execCount.Load())
	})
	t.Run("placeholders", func(t *testing.T) {
		probe := newProbeSpec(namespace, "app")
		probe.URLs = map[string]string{
			"nested": "${AUTH_URL:http://${AUTH_HOST:svc-auth-back}:60081}/auth-api", "base": authURL + "/auth-api", "beside": "${base}/c2c",
			"unset": "${UNSET}/c2c", "key": "hunter2", "query": authURL + "/seen?key=${key}",
		}
		report := prober.Run(t.Context(), probe)
		assert.Empty(t, report.ListProblems())
		assert.Equal(t, verdict.Backend, report.Outcomes["nested"].Verdict)
		assert.Equal(t, verdict.Backend, report.Outcomes["beside"].Verdict)
		assert.Contains(t, report.Outcomes["unset"].Detail, "could not be resolved: a placeholder has no default")
		require.Len(t, seen, 1)
		assert.Equal(t, "key=", (<-seen).URL.RawQuery)
	})
	t.Run("a URL without a path", func(t *testing.T) {
		requireVerdict(t, prober, newProbeSpec(namespace, "app", authURL, authURL+"/"), verdict.EdgeDefault, "The URL has no path")
		withCheckPath := createTenant(statustest.EditAuth(func(service *routing.Service) { service.CheckPath = "/auth-api" }))
		sandboxtest.WaitUntilRoutedTo(t, withCheckPath.RunPod(mesh, "app"), auth.URL(), "legacy/")
		requireVerdict(t, prober, newProbeSpec(withCheckPath, "app", authURL, authURL+"/"), verdict.Backend, "")
	})
	t.Run("gRPC", func(t *testing.T) {
		const method = "/grpc.health.v1.Health/Check"
		useGRPC := statustest.EditAuth(func(service *routing.Service) { service.Protocol, service.CheckPath = routing.ProtocolGRPC, method })
		working, closedPort := createTenant(useGRPC), createTenant(useGRPC, func(s *routing.Spec) { s.Edge.Port = 81 })
		sandboxtest.WaitUntilRoutedTo(t, working.RunPod(mesh, "app"), auth.URL(), "legacy/")
		requireVerdict(t, prober, newProbeSpec(working, "app", "dns:///svc-auth-back:60081", "static://svc-auth-back:60081", authURL+method), verdict.Backend, "content-type: application/grpc")
		requireVerdict(t, prober, newProbeSpec(working, "app", authURL+"/other.Service/Method"), verdict.EdgeDefault, "no rule matched")
		sandboxtest.WaitUntilRoutedTo(t, closedPort.RunPod(mesh, "app"), auth.URL(), "failed: 503 upstream connect")
		requireVerdict(t, prober, newProbeSpec(closedPort, "app", authURL), verdict.Unreachable, "the connection failed")
	})
	t.Run("HTTP/2", func(t *testing.T) {
		http2 := createTenant(statustest.EditAuth(func(service *routing.Service) { service.Protocol = routing.ProtocolHTTP2 }))
		sandboxtest.WaitUntilRoutedTo(t, http2.RunPod(mesh, "app"), auth.URL(), "legacy/")
		requireVerdict(t, prober, newProbeSpec(http2, "app", authURL+"/seen"), verdict.Backend, "")
		require.Len(t, seen, 1)
		assert.Equal(t, "HTTP/2.0", (<-seen).Proto)
	})
	t.Run("a request that was not redirected", func(t *testing.T) {
		const notRedirected = verdict.NotRedirected
		routeDeleted := createTenant()
		routeDeleted.Delete(routeDeleted.FindObject("VirtualService/"))
		sandboxtest.WaitUntilRoutedTo(t, routeDeleted.RunPod(mesh, "app"), auth.URL(), "failed: 503 no healthy")
		requireVerdict(t, prober, newProbeSpec(routeDeleted, "app", auth.URL()), verdict.Unreachable, "The VirtualService of svc-auth-back does not exist. "+finding.StatusMissingRoute.Remedy+" "+notRedirected)

		namespace.RunPod(mesh, "uninjected", sandboxtest.WithoutSidecar)
		requireVerdict(t, prober, newProbeSpec(namespace, "uninjected", auth.URL()), verdict.Unreachable, notRedirected)
	})
	t.Run("the cause behind a local reply", func(t *testing.T) {
		requireVerdict(t, prober, newProbeSpec(namespace, "app", authURL+"/garbage"), verdict.Unreachable, "reset reason: protocol error")
		for cause, edit := range map[string]func(*routing.Spec){
			"the connection failed":            func(s *routing.Spec) { s.Edge.Port = 81 },
			"its certificate was not accepted": func(s *routing.Spec) { statustest.EnableTLS(s); s.Edge.Host = legacy.Hosts[1] },
			"cannot read ca_file, client_certificate_file": func(s *routing.Spec) {
				s.Edge.TLS, s.Edge.Port, s.Edge.ClientCertificateFile, s.Edge.ClientKeyFile = true, legacy.MutualTLSPort, "/etc/tls/client.pem", "/etc/tls/client.key"
			},
		} {
			broken := createTenant(edit, func(s *routing.Spec) { s.Edge.RequestHeaders = map[string]string{"x-key": "hunter2"} })
			app := broken.RunPod(mesh, "app")
			sandboxtest.WaitUntil(t, func(c *assert.CollectT) {
				assert.NotEmpty(c, app.Get(t.Context(), auth.URL()).Header.Get(routing.HeaderEdge))
			})
			requireVerdict(t, prober, newProbeSpec(broken, "app", auth.URL()), verdict.Unreachable, cause)
		}
	})
	t.Run("local", func(t *testing.T) {
		sandboxtest.WaitUntilRoutedTo(t, namespace.RunPod(mesh, auth.App, sandboxtest.WithoutSidecar), auth.URL(), "local/")
		requireVerdict(t, prober, newProbeSpec(namespace, auth.App, auth.URL()), verdict.Local, "no x-tenant-routing-edge")
	})
	t.Run("unreachable", func(t *testing.T) {
		shortTimeout := newProbeSpec(namespace, "app", authURL+"/slow")
		shortTimeout.Timeout = 300 * time.Millisecond
		requireVerdict(t, prober, shortTimeout, verdict.Unreachable, "timed out")

		unresolvable := createTenant(func(s *routing.Spec) { s.Edge.Address = "nowhere.example.com" })
		sandboxtest.WaitUntilRoutedTo(t, unresolvable.RunPod(mesh, "app"), auth.URL(), "failed: 503 no healthy")
		requireVerdict(t, prober, newProbeSpec(unresolvable, "app", auth.URL()), verdict.Unreachable, "its name does not resolve")
		requireVerdict(t, prober, newProbeSpec(namespace, "app", "http://svc-auth-back/"), verdict.Unreachable, "has no port 80")

		limited := createTenant(func(s *routing.Spec) { s.Edge.RequestTimeout = "500ms" })
		sandboxtest.WaitUntilRoutedTo(t, limited.RunPod(mesh, "app"), auth.URL(), "legacy/")
		requireVerdict(t, prober, newProbeSpec(limited, "app", authURL+"/slow"), verdict.Unreachable, "upstream request timeout")
	})
	t.Run("not_probed", func(t *testing.T) {
		requireVerdict(t, prober, newProbeSpec(namespace, "absent", auth.URL()), verdict.NotProbed, "no running pod matches app=absent")
		namespace.RunPod(mesh, "distroless", func(p *corev1.Pod) { p.Spec.Containers[0].Image = "distroless" })
		requireVerdict(t, prober, newProbeSpec(namespace, "distroless", auth.URL()), verdict.NotProbed, "there is no curl")
		namespace.RunPod(mesh, "crun", statustest.DisableInjection, func(p *corev1.Pod) { p.Spec.Containers[0].Image = "crun" })
		requireVerdict(t, prober, newProbeSpec(namespace, "crun", auth.URL()), verdict.NotProbed, "there is no curl")
		requireVerdict(t, newProberFor(sandboxtest.Env.GetKubeconfig(sandbox.Minimal)), newProbeSpec(namespace, "app", auth.URL()), verdict.NotProbed, "Permission denied")
		for container, detail := range map[string]string{"istio-proxy": "not captured", "typo": `no container "typo"`} {
			probe := newProbeSpec(namespace, "app", auth.URL())
			probe.Container = container
			requireVerdict(t, prober, probe, verdict.NotProbed, detail)
		}
	})
	t.Run("skipped, and never requested", func(t *testing.T) {
		apiProxy := sandboxtest.StartAPIProxy(t, sandbox.Terraform)
		requireVerdict(t, newProberFor(apiProxy.Kubeconfig), newProbeSpec(namespace, "app", "http://svc-billing:60090/", "http://svc-auth-back.other:60081/",
			"--version", "hunter2", "",
		), verdict.Skipped, "")
		assert.Len(t, apiProxy.TakeRequests(), len(routing.Kinds))
	})
	t.Run("a stand-in for curl 7.29", func(t *testing.T) {
		namespace.RunPod(mesh, "old", func(p *corev1.Pod) { p.Spec.Containers[0].Image = "curl-7.29" })
		probe := newProbeSpec(namespace, "old", auth.URL())
		probe.Timeout = 20500 * time.Millisecond
		requireVerdict(t, prober, probe, verdict.Backend, "")
	})
	t.Run("never from the proxy, even if it comes first", func(t *testing.T) {
		namespace.RunPod(mesh, "proxy-first", statustest.SetAnnotation("kubectl.kubernetes.io/default-container", "istio-proxy"), func(p *corev1.Pod) {
			p.Spec.Containers[0], p.Spec.Containers[1] = p.Spec.Containers[1], p.Spec.Containers[0]
		})
		requireVerdict(t, prober, newProbeSpec(namespace, "proxy-first", auth.URL()), verdict.Backend, "")
	})
	t.Run("a URL stays text", func(t *testing.T) {
		file := filepath.Join(t.TempDir(), "made")
		path := "/seen/[1-3];$(touch " + file + ")"
		requireVerdict(t, prober, newProbeSpec(namespace, "app", authURL+path), verdict.Backend, "")
		require.Len(t, seen, 1)
		request := <-seen
		assert.Equal(t, http.MethodGet+path, request.Method+request.URL.Path)
		_, err := os.Stat(file)
		assert.ErrorIs(t, err, os.ErrNotExist)
	})
}

func TestRun_VerifiesBothSidesOfSplit(t *testing.T) {
	t.Parallel()
	const revision = "split"
	createTenant := func(percent int64, edits ...func(*routing.Spec)) sandboxtest.Namespace {
		namespace := sandboxtest.NewNamespace(t, revision)
		statustest.ApplyObjects(t, namespace, append(edits, statustest.SetLocal(routing.Local{Percent: percent}), func(s *routing.Spec) { s.Edge.RequestHeaders = map[string]string{"x-key": "hunter2"} })...)
		return namespace
	}
	working, closedPort, noPod := createTenant(90), createTenant(90, func(s *routing.Spec) { s.Edge.Port = 81 }), createTenant(1)
	mesh := sandboxtest.StartMesh(t, revision, "")
	for _, namespace := range []sandboxtest.Namespace{working, closedPort} {
		namespace.RunPod(mesh, auth.App, statustest.DisableInjection)
		sandboxtest.WaitUntilRoutedTo(t, namespace.RunPod(mesh, "app"), auth.URL(), "local/")
	}
	noPod.RunPod(mesh, "app")

	listProblems := func(namespace sandboxtest.Namespace, app string) string {
		return strings.Join(newProber().Run(t.Context(), newProbeSpec(namespace, app, auth.URL())).ListProblems(), "\n")
	}
	assert.Empty(t, listProblems(working, "app"))
	assert.Contains(t, listProblems(working, auth.App), verdict.NotRedirected)
	assert.Contains(t, listProblems(closedPort, "app"), "the connection failed")
	assert.NotContains(t, listProblems(closedPort, "app"), "hunter2")
	assert.Regexp(t, "no_local_pod|No pod in this cluster responded", listProblems(noPod, "app"))
}
