// Command bench measures this provider, its peers and a plain API client on the same workloads.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"terraform-provider-tenant/internal/sandbox"
)

type options struct {
	cli                          sandbox.CLI
	runCount                     int
	peerTimeout                  time.Duration
	scenarioPattern, toolPattern *regexp.Regexp
	chartPath                    string
	maxMemoryMB                  float64
	// overrides has the fields that replace those of every scenario, unless they are zero.
	overrides scenario
}

func main() {
	sandbox.Isolate()
	if err := runScenarios(parseOptions()); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func parseOptions() options {
	var names []string
	for _, s := range scenarios {
		names = append(names, s.name)
	}
	o := options{scenarioPattern: regexp.MustCompile(""), toolPattern: regexp.MustCompile("")}
	flag.StringVar((*string)(&o.cli), "cli", string(sandbox.OpenTofuCLI), "terraform or tofu; the scenarios with a query always use terraform")
	flag.IntVar(&o.runCount, "runs", 3, "number of runs of each scenario")
	flag.DurationVar(&o.peerTimeout, "cap", 2*time.Minute, "timeout of a peer's phase, which is then reported as capped")
	flag.TextVar(o.scenarioPattern, "only", o.scenarioPattern, "run only the scenarios that match this `regexp`: "+strings.Join(names, ", "))
	flag.TextVar(o.toolPattern, "tools", o.toolPattern, "run only the tools that match this `regexp`: "+strings.Join(allTools, ", "))
	flag.StringVar(&o.chartPath, "chart", "", "write a chart of the scenario "+chartScenario+" to this SVG `file`")
	flag.Float64Var(&o.maxMemoryMB, "max-memory", 0, "fail if this provider's peak resident memory exceeds this many `MB` in any phase")
	flag.IntVar(&o.overrides.tenantCount, "tenants", 0, "override the scenario's number of tenants")
	flag.IntVar(&o.overrides.parallelism, "parallelism", 0, "override the scenario's -parallelism for the CLI")
	flag.DurationVar(&o.overrides.apiLatency, "latency", 0, "add this latency to every Kubernetes API request")
	flag.DurationVar(&o.overrides.requestInterval, "interval", 0, "override the interval between each tenant's requests")
	flag.DurationVar(&o.overrides.drainTime, "drain", 0, "override the waypoints' drain time of 45s")
	flag.BoolFunc("v", "log each phase's CPU time by process, and its API requests by verb and resource", func(string) error {
		slog.SetLogLoggerLevel(slog.LevelDebug)
		return nil
	})
	flag.Parse()
	return o
}

// configureScenario applies the flags and the defaults to s.
func (o options) configureScenario(s scenario) scenario {
	s.tools = slices.DeleteFunc(slices.Clone(s.tools), func(tool string) bool { return !o.toolPattern.MatchString(tool) })
	s.cli = cmp.Or(s.cli, o.cli)
	s.tenantCount = cmp.Or(o.overrides.tenantCount, s.tenantCount)
	s.parallelism = cmp.Or(o.overrides.parallelism, s.parallelism, defaultParallelism)
	s.apiLatency = cmp.Or(o.overrides.apiLatency, s.apiLatency)
	s.requestInterval = cmp.Or(o.overrides.requestInterval, s.requestInterval, defaultRequestInterval)
	s.drainTime = o.overrides.drainTime
	return s
}

func runScenarios(o options) error {
	if min(o.overrides.tenantCount, o.overrides.parallelism, o.runCount-1) < 0 {
		return errors.New("-runs, -tenants and -parallelism must be positive")
	}
	selected := slices.DeleteFunc(slices.Clone(scenarios), func(s scenario) bool {
		return !o.scenarioPattern.MatchString(s.name) || !slices.ContainsFunc(s.tools, o.toolPattern.MatchString)
	})
	if len(selected) == 0 {
		return fmt.Errorf("no scenario matches -only %q and -tools %q; see -help", o.scenarioPattern, o.toolPattern)
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	var memoryErrors []error
	for _, s := range selected {
		s = o.configureScenario(s)
		samples, err := runScenario(ctx, s, o)
		// The phases before a failure are still worth printing.
		fmt.Print(samples.renderTable(s))
		if err != nil {
			return err
		}
		if peak := samples.getPeakProviderMemory() / 1e6; o.maxMemoryMB > 0 && peak > o.maxMemoryMB {
			memoryErrors = append(memoryErrors, fmt.Errorf("%s: peak memory of %.0f MB exceeds -max-memory %.0f", s.name, peak, o.maxMemoryMB))
		}
		if s.name == chartScenario && o.chartPath != "" {
			if err := os.WriteFile(o.chartPath, []byte(samples.renderChart(s)), 0o600); err != nil {
				return err
			}
		}
	}
	return errors.Join(memoryErrors...)
}

// runScenario alternates between the tools, so that a temporary slowdown of the machine affects them all.
func runScenario(ctx context.Context, s scenario, o options) (results, error) {
	samples := results{}
	for runIndex := range o.runCount {
		for _, tool := range s.tools {
			if samples.isCapped(tool) {
				continue
			}
			fmt.Fprintf(os.Stderr, "%s: %s, run %d of %d\n", s.name, tool, runIndex+1, o.runCount)
			if err := runTool(ctx, s, tool, o.peerTimeout, samples); err != nil {
				return samples, fmt.Errorf("%s, %s: %w", s.name, tool, err)
			}
		}
	}
	return samples, nil
}
