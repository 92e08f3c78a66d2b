package edgecheck

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net"
	"strconv"
	"time"

	"terraform-provider-tenant/internal/curl"
	"terraform-provider-tenant/internal/kube"
	"terraform-provider-tenant/internal/routing"
	"terraform-provider-tenant/internal/verdict"
)

const curlStartTimeout = 4 * time.Second

// curlCauses holds the exit codes that mean more than a failed connection.
var curlCauses = map[int]Cause{6: CauseDNS, 35: CauseTLSHandshake, 51: CauseCertificate, 58: CauseTLSFile, 60: CauseCertificate, 77: CauseTLSFile}

// envoyCiphers are the TLS 1.2 ciphers that Envoy offers by default. curl would accept CBC too.
const envoyCiphers = "ECDHE+AESGCM:ECDHE+CHACHA20"

// NewCurlSender returns a sender that runs curl in a proxy's container, which has the proxy's
// network, DNS and files, and whose connections are not captured. Unlike Envoy, curl accepts a
// certificate that has the host only as its common name.
func NewCurlSender(client *kube.Client, container curl.Container) Sender {
	return func(ctx context.Context, edge routing.EdgeRequest) (verdict.Response, error) {
		output, err := newCurlRequest(edge).Send(ctx, client, container)
		if failed, ok := errors.AsType[*curl.Error](err); ok {
			cause, known := curlCauses[failed.ExitCode]
			if !known {
				cause = CauseConnection
			}
			return verdict.Response{}, &Failure{cause, failed.Message}
		} else if err != nil {
			return verdict.Response{}, err
		}
		response, ok := verdict.ParseResponse(edge.Path, output)
		if !ok {
			return response, &Failure{CauseConnection, "the response was not HTTP"}
		}
		return response, nil
	}
}

func newCurlRequest(edge routing.EdgeRequest) curl.Request {
	scheme := "http://"
	options := map[string]string{
		"http1.1":    "",
		"connect-to": "::" + net.JoinHostPort(edge.Address, strconv.FormatInt(edge.Port, 10)),
		// The proxy makes three attempts.
		"connect-timeout": strconv.FormatFloat(min(3*edge.ConnectTimeout, requestTimeout).Seconds(), 'f', -1, 64),
	}
	if edge.TLS {
		scheme, options["ciphers"] = "https://", envoyCiphers
	}
	if edge.CAFile != "" {
		// The proxy trusts only this file, while curl would add its own directory of certificates.
		options["cacert"], options["capath"] = edge.CAFile, "/dev/null"
	}
	if edge.ClientCertificateFile != "" {
		options["cert"], options["key"] = edge.ClientCertificateFile, edge.ClientKeyFile
	}
	headers := map[string]string{"x-forwarded-proto": "http"}
	maps.Copy(headers, edge.Headers)
	return curl.Request{URLs: []string{scheme + edge.Host + cmp.Or(edge.Path, "/")}, Headers: headers, Options: options, Timeout: requestTimeout, StartTimeout: curlStartTimeout}
}
