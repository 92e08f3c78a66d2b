package cluster_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"terraform-provider-tenant/internal/cluster"
	"terraform-provider-tenant/internal/kube"
	"terraform-provider-tenant/internal/ownership"
	"terraform-provider-tenant/internal/plan"
	"terraform-provider-tenant/internal/routing"
)

// fakeFleet is a cluster in which each tenant has one Service, which is named after it.
type fakeFleet struct {
	fakeAPI
	reader       *cluster.Reader
	requestCount atomic.Int64
}

func getTenantName(index int) string { return fmt.Sprint("tenant-", index) }

func newFakeFleet(t *testing.T, tenantCount int) *fakeFleet {
	f := &fakeFleet{}
	for index := range tenantCount {
		f.addService(getTenantName(index), true).SetNamespace(getTenantName(index))
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.requestCount.Add(1)
		f.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	f.reader = cluster.NewReader(kube.New(kube.Settings{Host: server.URL}, "test"))
	return f
}

func (f *fakeFleet) refreshTenant(t *testing.T, index int) []routing.Ref {
	snapshot, err := f.reader.ReadRefreshSnapshot(t.Context(), plan.Request{Claimant: ownership.Claimant{Tenant: getTenantName(index)}})
	require.NoError(t, err)
	return snapshot.Objects.ListRefs()
}

func (f *fakeFleet) refreshTenants(t *testing.T, count int) {
	for index := range count {
		require.Equal(t, []routing.Ref{routing.NewServiceRef(getTenantName(index))}, f.refreshTenant(t, index))
	}
}

func TestReadRefreshSnapshot_SharesListsInFleet(t *testing.T) {
	f := newFakeFleet(t, 100)
	f.refreshTenants(t, 100)
	assert.Less(t, f.requestCount.Load(), int64(50))
}

func TestReadRefreshSnapshot_DoesNotListLargeClusterForFewTenants(t *testing.T) {
	f := newFakeFleet(t, 3000)
	f.refreshTenants(t, 20)
	assert.Less(t, f.sentServiceCount.Load(), int64(30))
}

func TestReadRefreshSnapshot_NeedsNoClusterWidePermission(t *testing.T) {
	f := newFakeFleet(t, 20)
	f.forbidsClusterLists = true
	f.refreshTenants(t, 20)
	assert.LessOrEqual(t, f.requestCount.Load(), int64(20*len(routing.Kinds)+2), "one forbidden list, and its discovery request")
}

func TestStopSharing_MakesSnapshotsCurrent(t *testing.T) {
	f := newFakeFleet(t, 20)
	f.refreshTenants(t, 20)
	f.addService("added", true).SetNamespace(getTenantName(19))
	f.reader.StopSharing()
	assert.Contains(t, f.refreshTenant(t, 19), routing.NewServiceRef("added"))
}
