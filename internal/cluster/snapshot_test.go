package cluster_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"terraform-provider-tenant/internal/cluster"
	"terraform-provider-tenant/internal/finding"
	"terraform-provider-tenant/internal/kube"
	"terraform-provider-tenant/internal/ownership"
	"terraform-provider-tenant/internal/plan"
	"terraform-provider-tenant/internal/routing"
)

// fakeAPI is a stand-in for an API server that has only Services.
type fakeAPI struct {
	services []*unstructured.Unstructured
	// failures holds the status with which each resource fails.
	failures         map[string]int
	sentServiceCount atomic.Int64
	// forbidsClusterLists stands for a role that is bound in single namespaces.
	forbidsClusterLists bool
}

func (a *fakeAPI) addService(name string, isManaged bool) *unstructured.Unstructured {
	service := &unstructured.Unstructured{Object: routing.Fields{"apiVersion": "v1", "kind": "Service"}}
	service.SetNamespace("tenant-a")
	service.SetName(name)
	service.SetUID(types.UID(name))
	if isManaged {
		service.SetLabels(map[string]string{routing.LabelManagedBy: routing.ManagedBy})
	}
	a.services = append(a.services, service)
	return service
}

func (a *fakeAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	resource, query := path.Base(r.URL.Path), r.URL.Query()
	_, namespace := path.Split(path.Dir(r.URL.Path))
	isClusterList, code := !strings.Contains(r.URL.Path, "/namespaces/"), a.failures[resource]
	if isClusterList && a.forbidsClusterLists {
		code = http.StatusForbidden
	}
	if code != 0 {
		status := metav1.Status{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}, Status: metav1.StatusFailure, Code: int32(code)}
		if code == http.StatusForbidden {
			status.Message = fmt.Sprintf(`User "terraform" cannot list resource %q`, resource)
		}
		w.WriteHeader(code)
		_ = json.NewEncoder(w).Encode(status)
		return
	}

	selector, _ := labels.Parse(query.Get("labelSelector"))
	name, hasName := strings.CutPrefix(query.Get("fieldSelector"), "metadata.name=")
	items := slices.DeleteFunc(slices.Clone(a.services), func(service *unstructured.Unstructured) bool {
		isInScope := isClusterList || service.GetNamespace() == namespace
		return resource != "services" || !isInScope || !selector.Matches(labels.Set(service.GetLabels())) || (hasName && service.GetName() != name)
	})
	offset, _ := strconv.Atoi(query.Get("continue"))
	limit, _ := strconv.Atoi(query.Get("limit"))
	metadata := metav1.ListMeta{ResourceVersion: "1"}
	if items = items[offset:]; limit > 0 && len(items) > limit {
		metadata.RemainingItemCount = new(int64(len(items) - limit))
		items, metadata.Continue = items[:limit], strconv.Itoa(offset+limit)
	}
	a.sentServiceCount.Add(int64(len(items)))
	_ = json.NewEncoder(w).Encode(routing.Fields{"apiVersion": "v1", "kind": "ServiceList", "metadata": metadata, "items": items})
}

// readSnapshot reads with a new reader and without retries, for a spec that has svc-a and svc-b.
func (a *fakeAPI) readSnapshot(t *testing.T, owner ownership.Owner, redirectEnabled bool) (plan.Snapshot, error) {
	service := routing.Service{Port: 80, TargetPort: "8080", PortName: "http", Selector: map[string]string{"app": "a"}, Redirect: true}
	desired, errs := routing.Spec{
		Tenant: "tenant-a", ClusterDomain: routing.DefaultClusterDomain, RedirectEnabled: redirectEnabled, Services: map[string]routing.Service{"svc-a": service, "svc-b": service},
		Edge: &routing.Edge{Host: "dev.example.com", Address: "dev.example.com", Port: 80, ConnectTimeout: "3s", IdleTimeout: "30s"},
	}.Validate()
	require.Empty(t, errs)
	server := httptest.NewServer(a)
	defer server.Close()
	reader := cluster.NewReader(kube.New(kube.Settings{Host: server.URL}, "test"))
	return reader.ReadSnapshot(kube.WithRetryTimeout(t.Context(), 0), plan.Request{Claimant: ownership.Claimant{Tenant: "tenant-a", Owner: owner}, Desired: desired})
}

func TestReadSnapshot_FiltersUnrelatedServices(t *testing.T) {
	const unrelatedCount = 600
	api := &fakeAPI{}
	for i := range unrelatedCount {
		api.addService(fmt.Sprint("unrelated-", i), false)
	}
	owned := api.addService("svc-removed", true)
	api.addService("svc-b", false)
	owner := ownership.Owner{ID: "owner"}.WithUIDs(routing.Objects{routing.GetRef(owned): owned})

	for _, owner := range []ownership.Owner{{ID: "new"}, owner} {
		snapshot, err := api.readSnapshot(t, owner, false)
		require.NoError(t, err)
		assert.Equal(t, []routing.Ref{routing.NewServiceRef("svc-b"), routing.GetRef(owned)}, snapshot.Objects.ListRefs())
		assert.Less(t, api.sentServiceCount.Swap(0), int64(unrelatedCount/2))
	}

	owned.SetLabels(nil)
	snapshot, err := api.readSnapshot(t, owner, false)
	require.NoError(t, err)
	assert.Contains(t, snapshot.Objects, routing.GetRef(owned), "an owned Service without its label, beyond the first page")
}

func TestReadSnapshot_NeverTreatsErrorAsMissingObjects(t *testing.T) {
	for code, expected := range map[int]*finding.Definition{
		http.StatusUnauthorized: finding.Unauthorized, http.StatusForbidden: finding.PermissionDenied, http.StatusServiceUnavailable: finding.APIUnavailable,
	} {
		for _, kind := range routing.Kinds {
			_, err := (&fakeAPI{failures: map[string]int{kind.GetResource().Resource: code}}).readSnapshot(t, ownership.Owner{}, false)
			assert.True(t, expected.Matches(err), "%d for %s: %v", code, kind, err)
		}
	}
}

func TestReadSnapshot_RecordsOrReturnsFailedPodList(t *testing.T) {
	for _, test := range []struct {
		code                           int
		redirectEnabled, expectedFatal bool
	}{
		{http.StatusServiceUnavailable, true, true},
		{http.StatusServiceUnavailable, false, false},
		{http.StatusForbidden, true, false},
	} {
		snapshot, err := (&fakeAPI{failures: map[string]int{"pods": test.code}}).readSnapshot(t, ownership.Owner{}, test.redirectEnabled)
		assert.Equal(t, test.expectedFatal, err != nil, "%+v: %v", test, err)
		assert.True(t, snapshot.MayHavePods(), "%+v", test)
	}
}
