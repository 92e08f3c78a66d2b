package envoy

import (
	"context"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"terraform-provider-tenant/internal/routing"
)

var routeCounterName = regexp.MustCompile(`\.route\.(?P<prefix>` + routing.StatPrefixPattern + `)\.upstream_rq_(?P<status>\d{3}|total)$`)

// GetRouteCounters returns the totals since the proxy started. A counter is absent until its first
// increment, and Istio 1.22 keeps none.
func (c *Client) GetRouteCounters(ctx context.Context) (routing.Counters, error) {
	stats, err := c.getStats(ctx, `\.route\.tenant-routing-`)
	counters := routing.Counters{}
	for name, value := range stats {
		if groups := routeCounterName.FindStringSubmatch(name); groups != nil {
			var counter routing.CounterKey
			counter.Service, counter.LocalWeight, _ = routing.ParseStatPrefix(groups[routeCounterName.SubexpIndex("prefix")])
			counter.Status, _ = strconv.Atoi(groups[routeCounterName.SubexpIndex("status")])
			counters[counter] += value
		}
	}
	return counters, err
}

// IsDraining reports whether connections may still use an earlier version of a listener.
func (c *Client) IsDraining(ctx context.Context) (bool, error) {
	stats, err := c.getStats(ctx, `^listener_manager\.total_(filter_chains|listeners)_draining$`)
	for _, value := range stats {
		if value > 0 {
			return true, err
		}
	}
	return false, err
}

// GetUptime returns how long ago the proxy started, in whole seconds.
func (c *Client) GetUptime(ctx context.Context) (time.Duration, error) {
	stats, err := c.getStats(ctx, `^server\.uptime$`)
	return time.Duration(stats["server.uptime"]) * time.Second, err
}

// getStats returns the counters and gauges whose names contain a match of pattern.
func (c *Client) getStats(ctx context.Context, pattern string) (map[string]uint64, error) {
	body, err := c.get(ctx, "/stats", url.Values{"filter": {pattern}})
	stats := map[string]uint64{}
	for line := range strings.Lines(string(body)) {
		name, text, _ := strings.Cut(strings.TrimSpace(line), ": ")
		if value, err := strconv.ParseUint(text, 10, 64); err == nil {
			stats[name] = value
		}
	}
	return stats, err
}
