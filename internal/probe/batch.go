package probe

import (
	"context"
	"slices"
	"time"

	"terraform-provider-tenant/internal/concurrent"
	"terraform-provider-tenant/internal/curl"
	"terraform-provider-tenant/internal/routing"
	"terraform-provider-tenant/internal/verdict"
)

const (
	// batchSize is the number of URLs for one run of curl. An exec costs as much as dozens of requests.
	batchSize = 10
	// batchTimeout is what an edge that does not respond adds to a probe.
	batchTimeout = 5 * time.Second
)

// sendBatches returns the results that it gets from few runs of curl. It omits each batch in which a
// request failed, and HTTP/2, for which some versions of curl cannot reuse a connection.
func (s *source) sendBatches(ctx context.Context, targets []target) map[target]verdict.Result {
	targets = slices.DeleteFunc(slices.Clone(targets), func(target target) bool { return target.protocol != routing.ProtocolHTTP })
	if len(targets) < 2 {
		return nil
	}
	batches := slices.Collect(slices.Chunk(targets, batchSize))
	responses := concurrent.Map(batches, maxConcurrentRequests, func(batch []target) []string {
		var urls []string
		for _, target := range batch {
			urls = append(urls, target.url)
		}
		return curl.SendBatch(ctx, s.client, s.container, urls, min(s.timeout, batchTimeout))
	})
	results := map[target]verdict.Result{}
	for batchIndex, batch := range batches {
		for index, response := range responses[batchIndex] {
			results[batch[index]] = classifyResponse(batch[index], response)
		}
	}
	return results
}
