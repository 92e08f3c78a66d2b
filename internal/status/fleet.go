package status

import (
	"context"
	"fmt"
	"runtime"

	"terraform-provider-tenant/internal/concurrent"
	"terraform-provider-tenant/internal/finding"
)

// Fleet is the status of every tenant in the cluster.
type Fleet struct {
	Tenants map[string]Status
	// Findings are the errors of the fleet as a whole.
	Findings finding.List
}

// IsOK reports whether every list succeeded, and there are tenants, all of which are ok.
func (f Fleet) IsOK() bool { return len(f.Findings) == 0 && len(f.SummarizeErrors()) == 0 }

// SummarizeErrors returns one line for each tenant that is not ok.
func (f Fleet) SummarizeErrors() map[string]string {
	lines := map[string]string{}
	for tenant, status := range f.Tenants {
		errs := status.Findings.Filter(finding.Error)
		if len(errs) > 0 {
			lines[tenant] = FormatFinding(errs[0])
		}
		if len(errs) > 1 {
			lines[tenant] += fmt.Sprintf(" (first of %d errors)", len(errs))
		}
	}
	return lines
}

// GetFleet applies the rules to every tenant, and queries no proxy.
func (c Checker) GetFleet(ctx context.Context) Fleet {
	lists := c.Reader.ListFleet(ctx)
	tenants := lists.ListTenants()
	// The limit also bounds the number of snapshots that are decoded at a time.
	statuses := concurrent.Map(tenants, runtime.GOMAXPROCS(0), func(tenant string) Status {
		return newAnalyzer(lists.BuildSnapshot(ctx, tenant)).buildStatus()
	})

	fleet := Fleet{Tenants: map[string]Status{}}
	for index, tenant := range tenants {
		fleet.Tenants[tenant] = statuses[index]
	}
	for _, readError := range lists.ReadErrors {
		fleet.Findings = append(fleet.Findings, describeReadError("", readError))
	}
	if len(fleet.Findings) == 0 && len(tenants) == 0 {
		fleet.Findings = finding.List{finding.StatusNotManaged.New("", "No namespace has an object of this provider.").
			WithObject("Namespace/*").WithRemedy("Check which cluster the provider is configured for.")}
	}
	fleet.Findings = sortFindings(fleet.Findings)
	return fleet
}
