package cluster

import (
	"context"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-tenant/internal/routing"
)

const (
	// sharedObjectsPerRead keeps a few tenants in a large cluster from listing all of it. A cluster-wide
	// list is used once the cluster has at most this many objects for each tenant that was read.
	sharedObjectsPerRead = 100
	// planTTL outlasts the plan of thousands of tenants, so that it lists once.
	planTTL = 10 * time.Minute
)

// encodedObjectsByNamespace holds the objects of [routing.Kinds].
type encodedObjectsByNamespace map[string][]encodedObject

// StopSharing makes every later snapshot list its own tenant's objects. A plan describes the cluster
// at one time, so its tenants can share a list. An apply must see each tenant as it is now.
func (r *Reader) StopSharing() { r.sharingStopped.Store(true) }

// findSharedObjects returns a tenant's part of the cluster-wide lists. It reports false if those
// are not worth their cost, or could not be read, as with a role that is bound in single namespaces.
func (r *Reader) findSharedObjects(ctx context.Context, tenant string) (objectList, bool) {
	readCount := r.tenantReadCount.Add(1)
	if readCount < minFleetSize || r.sharingStopped.Load() {
		return objectList{}, false
	}
	if count, err := r.objectCount.get(ctx, "", r.countObjects); err != nil || count > readCount*sharedObjectsPerRead {
		return objectList{}, false
	}
	all, err := r.sharedObjects.get(ctx, "", r.listAllObjects)
	if err != nil {
		r.StopSharing()
		return objectList{}, false
	}
	list := objectList{objects: routing.Objects{}, isShared: true}
	for _, object := range decodeObjects(all[tenant]) {
		list.objects[routing.GetRef(object)] = object
	}
	return list, true
}

func (r *Reader) countObjects(ctx context.Context) (total int64, _ error) {
	ctx, cancel := withOptionalTimeouts(ctx)
	defer cancel()
	for _, kind := range routing.Kinds {
		count, err := r.client.CountObjects(ctx, kind.GetResource())
		if err != nil {
			r.StopSharing()
			return 0, err
		}
		total += count
	}
	return total, nil
}

func (r *Reader) listAllObjects(ctx context.Context) (encodedObjectsByNamespace, error) {
	all := encodedObjectsByNamespace{}
	var mu sync.Mutex
	readErrors := r.forEachRoutingObject(ctx, metav1.NamespaceAll, metav1.ListOptions{Limit: fleetPageSize}, func(object *unstructured.Unstructured) {
		removeOwnFieldSet(object)
		encoded := encodeObject(object)
		mu.Lock()
		defer mu.Unlock()
		all[object.GetNamespace()] = append(all[object.GetNamespace()], encoded)
	})
	if len(readErrors) > 0 {
		return nil, readErrors[0]
	}
	return all, nil
}

// removeOwnFieldSet removes the provider's own part of managedFields, which is large and which no rule reads.
func removeOwnFieldSet(object *unstructured.Unstructured) {
	metadata, _ := object.Object["metadata"].(routing.Fields)
	for _, item := range concatItems(metadata, "managedFields") {
		if entry, _ := item.(routing.Fields); entry["manager"] == routing.ManagedBy {
			delete(entry, "fieldsV1")
		}
	}
}
