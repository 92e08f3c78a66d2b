package probe

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"terraform-provider-tenant/internal/curl"
	"terraform-provider-tenant/internal/edgecheck"
	"terraform-provider-tenant/internal/finding"
	"terraform-provider-tenant/internal/mesh"
	"terraform-provider-tenant/internal/status"
	"terraform-provider-tenant/internal/verdict"
)

// falseAlarmRate is the probability that a working random split sends every attempt to the local pods.
const falseAlarmRate = 1e-6

// evaluateResult decides whether the result of a request proves the configured routing.
func (s *source) evaluateResult(ctx context.Context, target target, result verdict.Result) Outcome {
	route, hasRoute := s.tenant.Routes[target.service]
	if !hasRoute {
		result.Detail = fmt.Sprintf("The VirtualService of %s does not exist. %s %s", target.service, finding.StatusMissingRoute.Remedy, result.Detail)
		return Outcome{Result: result}
	}

	local := route.GetConfiguredLocal()
	if local.Percent > 0 && (result.Verdict == verdict.Backend || result.Verdict == verdict.Local) {
		// A request reaches one side of a split, so the status has to verify the other.
		if errs := s.getStatus().Findings.Filter(finding.Error); len(errs) > 0 {
			result.Detail = fmt.Sprintf("%d%% of the requests to %s stay in this cluster, and the status reports %s", local.Percent, target.service, status.FormatFinding(errs[0]))
			return Outcome{Result: result}
		}
	}
	// A sticky split sends a request without its header or cookie to the edge.
	if local.Percent > 0 && local.Sticky == nil && len(s.proxies) > 0 {
		for attempt := 1; result.Verdict == verdict.Local && attempt < getMaxAttempts(local.Percent); attempt++ {
			result = s.sendRequest(ctx, target)
		}
	}

	switch {
	case result.EdgeInDoubt:
		result.Detail = s.diagnoseEdge[route.Edge.Host]() + " " + result.Detail
	case result.Verdict == verdict.EdgeDefault && target.hasNoPath:
		result.Detail = fmt.Sprintf("The URL has no path, and the load balancer has no rule for /. Add a path to the URL, or set check_path for %s to a path that is redirected.", target.service)
	case result.Verdict == verdict.Backend:
		return s.verifyProxies(target, result)
	}
	return Outcome{Result: result}
}

// getMaxAttempts returns the number of requests among which a random split sends at least one to the edge.
func getMaxAttempts(localPercent int64) int {
	return int(math.Ceil(math.Log(falseAlarmRate) / math.Log(float64(localPercent)/100)))
}

// verifyProxies detects the routes for which a backend's response proves too little. A stale split
// redirects only some requests, and a modified route can add the edge's header to a local response.
func (s *source) verifyProxies(target target, result verdict.Result) Outcome {
	for _, mismatch := range s.listMismatches() {
		if (mismatch.Kind == status.RouteStale || mismatch.Kind == status.RouteModified) && slices.Contains(mismatch.Services, target.service) {
			result.Detail = "The response is inconclusive. " + mismatch.Describe().FormatText()
			return Outcome{Result: result}
		}
	}
	return Outcome{result, true}
}

// checkEdge returns why a request failed. It requests the edge from the proxy's container, because
// Envoy's 503 is the same for most causes.
func (s *source) checkEdge(ctx context.Context, route mesh.LiveRoute) string {
	if len(s.proxies) == 0 {
		return "The request was not redirected, because the pod has neither a sidecar nor a ready waypoint."
	}
	request, exists := route.BuildEdgeRequest(s.objects)
	if !exists {
		return "The edge's ServiceEntry does not exist. " + finding.StatusMissingServiceEntry.Remedy
	}
	// The failed request got no response from the edge, so only the connection is checked.
	request.Path = ""
	sender := edgecheck.NewCurlSender(s.client, curl.Container{Namespace: s.container.Namespace, Pod: s.proxies[0].Name, Name: mesh.ProxyContainer})
	_, err := sender(ctx, request)
	if failure, failed := errors.AsType[*edgecheck.Failure](err); failed {
		return fmt.Sprintf("The edge does not work: %s. %s", failure, failure.GetRemedy())
	} else if err != nil {
		return fmt.Sprintf("The edge could not be checked for the cause (%s). Check its name, port and certificate, and the security groups on the way.", err)
	}
	return "The edge responds to a direct request from the proxy's container, so check the backend, and the findings of tenant_routing_status."
}
