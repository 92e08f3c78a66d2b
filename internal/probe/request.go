package probe

import (
	"context"
	"errors"
	"fmt"

	"terraform-provider-tenant/internal/curl"
	"terraform-provider-tenant/internal/kube"
	"terraform-provider-tenant/internal/routing"
	"terraform-provider-tenant/internal/verdict"
)

// sendRequest sends one request from the application's container, and classifies the response.
func (s *source) sendRequest(ctx context.Context, target target) verdict.Result {
	request := curl.Request{URLs: []string{target.url}, Options: map[string]string{}, Timeout: s.timeout, StartTimeout: curl.DefaultStartTimeout}
	if target.protocol != routing.ProtocolHTTP {
		// The proxy keeps the client's protocol, and a load balancer rejects HTTP/1.1 for an HTTP/2 backend.
		request.Options["http2-prior-knowledge"] = ""
	}
	if target.protocol == routing.ProtocolGRPC {
		// A gRPC server rejects a request without a message before it runs a unary method.
		request.Options["request"], request.Headers = "POST", map[string]string{"content-type": "application/grpc", "te": "trailers"}
	}
	output, err := request.Send(ctx, s.client, s.container)
	if curlErr, ok := errors.AsType[*curl.Error](err); ok {
		return classifyCurlError(curlErr, s.container)
	} else if err != nil {
		return verdict.Result{Verdict: verdict.NotProbed, Detail: describeExecError(err)}
	}
	return classifyResponse(target, output)
}

func classifyResponse(target target, output string) verdict.Result {
	response, ok := verdict.ParseResponse(target.path, output)
	if !ok {
		return verdict.Result{Verdict: verdict.Unreachable, Detail: verdict.NotRedirected + " The response was not HTTP. " + verdict.ReadTheStatus}
	}
	return response.Classify()
}

// classifyCurlError relies on a proxy with the route accepting every connection, and responding in HTTP.
func classifyCurlError(err *curl.Error, container curl.Container) verdict.Result {
	result := verdict.Result{Verdict: verdict.Unreachable, Detail: fmt.Sprintf("In %s: %s.", container, err)}
	switch err.ExitCode {
	case curl.ExitNoSuchHost:
		result.Detail = "The service's name does not resolve. Check that its Service exists, and the cluster's DNS. " + result.Detail
	case curl.ExitTimeout:
		result.EdgeInDoubt = true
	default:
		result.Detail = verdict.NotRedirected + " " + verdict.ReadTheStatus + " " + result.Detail
	}
	return result
}

func describeExecError(err error) string {
	switch {
	case errors.Is(err, curl.ErrNoCurl):
		return fmt.Sprintf(`No request was sent: %s. Select the client Deployment of the guide "Troubleshooting".`, err)
	case kube.Classify(err) == kube.Forbidden:
		return fmt.Sprintf(`Permission denied: %s. Grant pods/exec, as in the guide "Permissions".`, err)
	default:
		return fmt.Sprintf("No request was sent: %s.", err)
	}
}
