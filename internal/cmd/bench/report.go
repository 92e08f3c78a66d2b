package main

import (
	"fmt"
	"slices"
	"strings"
)

type resultKey struct{ tool, phase string }

type results map[resultKey][]sample

func (r results) addSample(tool, phase string, s sample) {
	r[resultKey{tool, phase}] = append(r[resultKey{tool, phase}], s)
}

func (r results) isCapped(tool string) bool {
	for c, samples := range r {
		if c.tool == tool && samples[len(samples)-1].isCapped {
			return true
		}
	}
	return false
}

// getPeakProviderMemory returns this provider's largest resident memory in any phase, in bytes.
func (r results) getPeakProviderMemory() (peak float64) {
	for c, samples := range r {
		if c.tool == tenantTool {
			peak = max(peak, summarizeSamples(samples, func(s sample) float64 { return s.providerPeakBytes }).maximum)
		}
	}
	return peak
}

// summary is the median, the minimum and the maximum of a metric.
type summary struct{ median, minimum, maximum float64 }

func summarizeSamples(samples []sample, getMetric func(sample) float64) summary {
	var values []float64
	for _, s := range samples {
		values = append(values, getMetric(s))
	}
	slices.Sort(values)
	n := len(values)
	return summary{(values[(n-1)/2] + values[n/2]) / 2, values[0], values[n-1]}
}

func (s summary) formatRange(decimals int) string {
	text := fmt.Sprintf("%.*f", decimals, s.median)
	if minimum, maximum := fmt.Sprintf("%.*f", decimals, s.minimum), fmt.Sprintf("%.*f", decimals, s.maximum); minimum != maximum {
		text += " (" + minimum + "–" + maximum + ")"
	}
	return text
}

func getWallSeconds(s sample) float64 { return s.wallSeconds }

func (r results) renderTable(s scenario) string {
	columns := []struct {
		title     string
		decimals  int
		getMetric func(sample) float64
	}{
		{"Wall, s", 2, getWallSeconds},
		{"Until routed, s", 2, func(s sample) float64 { return s.routedSeconds }},
		{"Requests", 0, func(s sample) float64 { return s.requestCount }},
		{"Failed", 0, func(s sample) float64 { return s.failureCount }},
		{"CLI and provider CPU, s", 1, func(s sample) float64 { return s.totalCPUSeconds }},
		{"Provider CPU, s", 1, func(s sample) float64 { return s.providerCPUSeconds }},
		{"Kubernetes CPU, s", 1, func(s sample) float64 {
			return s.cpuSeconds[apiServerProcess] + s.cpuSeconds[etcdProcess] + s.cpuSeconds[controllerProcess]
		}},
		{"istiod CPU, s", 1, func(s sample) float64 { return s.cpuSeconds[istiodProcess] }},
		{"Envoy CPU, s", 1, func(s sample) float64 { return s.cpuSeconds[envoyProcess] }},
		{"Provider peak, MB", 0, func(s sample) float64 { return s.providerPeakBytes / 1e6 }},
		{"API requests", 0, func(s sample) float64 { return s.apiRequestCounts.sum() }},
		{"State, KB", 0, func(s sample) float64 { return s.stateBytes / 1e3 }},
	}

	var text strings.Builder
	fmt.Fprintf(&text, "\n### %s (%s, tenants: %d, parallelism: %d, added API latency: %s)\n\n| Phase | Tool | Wall time ratio |",
		s.name, s.cli, s.tenantCount, s.parallelism, s.apiLatency)
	for _, column := range columns {
		fmt.Fprintf(&text, " %s |", column.title)
	}
	fmt.Fprintf(&text, "\n|%s\n", strings.Repeat("---|", len(columns)+3))
	for _, p := range s.phases {
		for _, tool := range s.tools {
			samples := r[resultKey{tool, p.name}]
			if len(samples) == 0 {
				continue
			}
			fmt.Fprintf(&text, "| %s | %s |", p.name, tool)
			if last := samples[len(samples)-1]; last.isCapped {
				fmt.Fprintf(&text, " | capped at %.0f |\n", last.wallSeconds)
				continue
			}
			if reference := r[resultKey{tenantTool, p.name}]; len(reference) > 0 {
				fmt.Fprintf(&text, " %.2f", summarizeSamples(samples, getWallSeconds).median/summarizeSamples(reference, getWallSeconds).median)
			}
			text.WriteString(" |")
			for _, column := range columns {
				fmt.Fprintf(&text, " %s |", summarizeSamples(samples, column.getMetric).formatRange(column.decimals))
			}
			text.WriteString("\n")
		}
	}
	return text.String()
}

// renderChart returns an SVG bar chart of the median wall times. It omits a tool that was capped.
func (r results) renderChart(s scenario) string {
	const leftMargin, width, rowHeight = 230, 420, 18
	tools := slices.DeleteFunc(slices.Clone(s.tools), r.isCapped)
	maxSeconds := 0.0
	for c, samples := range r {
		if slices.Contains(tools, c.tool) {
			maxSeconds = max(maxSeconds, summarizeSamples(samples, getWallSeconds).median)
		}
	}

	var bars strings.Builder
	y := 2 * rowHeight
	for _, p := range s.phases {
		fmt.Fprintf(&bars, `<text x="10" y="%d" font-weight="bold">%s</text>`+"\n", y+12, p.name)
		for _, tool := range tools {
			seconds, color := summarizeSamples(r[resultKey{tool, p.name}], getWallSeconds).median, "#a8b1bb"
			if tool == tenantTool {
				color = "#1f6feb"
			}
			length := seconds / maxSeconds * width
			fmt.Fprintf(&bars, `<text x="%d" y="%d" text-anchor="end">%s</text><rect x="%d" y="%d" width="%.0f" height="14" fill="%s"/><text x="%.0f" y="%[2]d">%.1[9]f s</text>`+"\n",
				leftMargin-8, y+12, tool, leftMargin, y, length, color, leftMargin+length+6, seconds)
			y += rowHeight
		}
		y += rowHeight / 2
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="720" height="%d" font-family="sans-serif" font-size="12">
<rect width="100%%" height="100%%" fill="white"/>
<text x="10" y="20" font-size="14">%d tenants with a sidecar each, median wall time</text>
%s</svg>
`, y, s.tenantCount, bars.String())
}
