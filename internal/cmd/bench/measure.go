package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"terraform-provider-tenant/internal/sandbox"
)

// sample is one measurement of one phase.
type sample struct {
	// wallSeconds ends when the tool returns, and routedSeconds when every tenant's requests are routed as expected.
	wallSeconds, routedSeconds float64
	// totalCPUSeconds covers the CLI and its providers.
	totalCPUSeconds, providerCPUSeconds float64
	clusterUsage
	// providerPeakBytes is the largest peak resident memory of a provider process.
	providerPeakBytes, stateBytes float64
	// requestCount counts the pods' requests during the phase, and failureCount those that failed or were misrouted.
	requestCount, failureCount float64
	isCapped                   bool
}

func (r *toolRun) measurePhase(ctx context.Context, p phase, timeout time.Duration) (s sample, err error) {
	before, err := r.readClusterUsage(ctx)
	if err != nil {
		return s, err
	}
	if r.tool == floorTool {
		s, err = r.measureFloor(ctx, p)
	} else {
		s, err = r.measureCLI(ctx, p, timeout)
	}
	if err != nil {
		return s, err
	}
	after, err := r.readClusterUsage(ctx)
	s.clusterUsage = after.subtract(before)
	return s, err
}

func (r *toolRun) measureCLI(ctx context.Context, p phase, timeout time.Duration) (sample, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	args := slices.Clone(p.args)
	// The query command has no -parallelism flag.
	if !p.isQuery() {
		args = append(args, fmt.Sprint("-parallelism=", r.parallelism))
	}
	var output strings.Builder
	command := r.workspace.NewCommand(ctx, sandbox.GetToolPath(string(r.workspace.CLI)), args...)
	command.Stdout, command.Stderr = &output, &output

	start := time.Now()
	if err := command.Start(); err != nil {
		return sample{}, err
	}
	providerUsage := make(chan sample)
	go func() { providerUsage <- sampleProviderUsage(ctx, command.Process.Pid) }()
	err := command.Wait()
	wallTime := time.Since(start)
	cancel()
	s := <-providerUsage
	s.wallSeconds, s.isCapped = wallTime.Seconds(), errors.Is(ctx.Err(), context.DeadlineExceeded)
	s.totalCPUSeconds = (command.ProcessState.UserTime() + command.ProcessState.SystemTime()).Seconds()
	if state, err := os.Stat(r.getStatePath()); err == nil {
		s.stateBytes = float64(state.Size())
	}
	if err := r.verifyOutput(p, output.String(), err); err != nil && !s.isCapped {
		return s, fmt.Errorf("%w\n%s", err, output.String()[max(0, output.Len()-3000):])
	}
	return s, nil
}

// verifyOutput returns an error unless the CLI ended as p expects.
func (r *toolRun) verifyOutput(p phase, output string, exitErr error) error {
	if p.expectedError != "" {
		if exitErr == nil || !strings.Contains(output, p.expectedError) {
			return fmt.Errorf("expected the command to fail with %q", p.expectedError)
		}
		return nil
	}
	if exitErr == nil && !strings.Contains(output, p.expectedOutput) {
		return fmt.Errorf("expected the command to print %q", p.expectedOutput)
	}
	if exitErr == nil && p.isQuery() {
		for _, tenant := range r.variables.Tenants {
			if !strings.Contains(output, tenant) {
				return fmt.Errorf("the query did not list %s", tenant)
			}
		}
	}
	return exitErr
}

// sampleProviderUsage polls the CLI's child processes, as the kernel reports their usage only summed with the CLI's.
func sampleProviderUsage(ctx context.Context, cli int) (s sample) {
	cpuSecondsByPID := map[int]float64{}
	for ; ctx.Err() == nil; time.Sleep(25 * time.Millisecond) {
		lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", cli))
		for _, list := range lists {
			text, _ := os.ReadFile(list)
			for field := range strings.FieldsSeq(string(text)) {
				var pid int
				_, scanErr := fmt.Sscan(field, &pid)
				process, procErr := procfs.NewProc(pid)
				stat, statErr := process.Stat()
				status, statusErr := process.NewStatus()
				if errors.Join(scanErr, procErr, statErr, statusErr) == nil {
					cpuSecondsByPID[pid], s.providerPeakBytes = stat.CPUTime(), max(s.providerPeakBytes, float64(status.VmHWM))
				}
			}
		}
	}
	for _, seconds := range cpuSecondsByPID {
		s.providerCPUSeconds += seconds
	}
	return s
}
