package reconcile_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"terraform-provider-tenant/internal/cluster"
	"terraform-provider-tenant/internal/kube"
	"terraform-provider-tenant/internal/mesh"
	"terraform-provider-tenant/internal/plan"
	"terraform-provider-tenant/internal/routing"
)

// fakeCluster is an in-memory stand-in for the Kubernetes API. Its namespaces are added before an apply starts.
type fakeCluster struct {
	namespaces  map[string]*fakeNamespace
	identity    cluster.Identity
	identityErr error
}

// fakeNamespace has resource versions, preconditions, dry runs and finalizers.
type fakeNamespace struct {
	pods     []mesh.Pod
	waypoint *unstructured.Unstructured
	// beforeWrite may block or reject a write, and afterWrite may replace the response to one that took effect.
	beforeWrite, afterWrite func(context.Context, kube.Write) error
	// beforeStore is called before the objects change.
	beforeStore func()

	mu                        sync.Mutex
	objects                   routing.Objects
	writeCount, snapshotCount int
}

func acceptWrite(context.Context, kube.Write) error { return nil }

func (n *fakeNamespace) getObjects() routing.Objects {
	n.mu.Lock()
	defer n.mu.Unlock()
	return maps.Clone(n.objects)
}

// editObject changes an object as another client would.
func (n *fakeNamespace) editObject(ref routing.Ref, edit func(*unstructured.Unstructured)) {
	n.mu.Lock()
	defer n.mu.Unlock()
	object := n.objects[ref].DeepCopy()
	edit(object)
	n.storeLocked(object)
}

func (n *fakeNamespace) storeLocked(object *unstructured.Unstructured) *unstructured.Unstructured {
	n.writeCount++
	object.SetResourceVersion(fmt.Sprint(n.writeCount))
	if object.GetUID() == "" {
		object.SetUID(types.UID(fmt.Sprint("uid-", n.writeCount)))
	}
	if n.objects[routing.GetRef(object)] = object; object.GetDeletionTimestamp() != nil && len(object.GetFinalizers()) == 0 {
		delete(n.objects, routing.GetRef(object))
	}
	return object
}

func (n *fakeNamespace) executeWrite(write kube.Write) (*unstructured.Unstructured, error) {
	n.beforeStore()
	n.mu.Lock()
	defer n.mu.Unlock()
	resource, name, live := write.Resource.GroupResource(), write.Object.GetName(), n.objects[routing.GetRef(write.Object)]
	switch {
	case write.Verb == kube.Create && live != nil:
		return nil, apierrors.NewAlreadyExists(resource, name)
	case write.Verb != kube.Create && live == nil:
		return nil, apierrors.NewNotFound(resource, name)
	case live != nil && live.GetResourceVersion() != write.Object.GetResourceVersion():
		return nil, apierrors.NewConflict(resource, name, errors.New("the object has been modified"))
	case write.DryRun:
		return nil, nil
	case write.Verb == kube.Delete:
		live = live.DeepCopy()
		live.SetDeletionTimestamp(new(metav1.Now()))
		n.storeLocked(live)
		return nil, nil
	}
	return n.storeLocked(write.Object.DeepCopy()), nil
}

func (c *fakeCluster) Write(ctx context.Context, write kube.Write) (*unstructured.Unstructured, error) {
	n := c.namespaces[write.Object.GetNamespace()]
	if err := cmp.Or(n.beforeWrite(ctx, write), ctx.Err()); err != nil {
		return nil, err
	}
	stored, err := n.executeWrite(write)
	if err == nil {
		err = n.afterWrite(ctx, write)
	}
	return stored, err
}

func (c *fakeCluster) ReadSnapshot(ctx context.Context, request plan.Request) (plan.Snapshot, error) {
	n := c.namespaces[request.Tenant]
	n.mu.Lock()
	defer n.mu.Unlock()
	n.snapshotCount++
	return plan.Snapshot{Snapshot: mesh.Snapshot{Namespace: request.Tenant, Objects: maps.Clone(n.objects), Pods: n.pods}, PodsListed: true, Waypoint: n.waypoint}, ctx.Err()
}

func (c *fakeCluster) ReadRefreshSnapshot(ctx context.Context, request plan.Request) (plan.Snapshot, error) {
	return plan.Snapshot{Snapshot: mesh.Snapshot{Namespace: request.Tenant, Objects: c.namespaces[request.Tenant].getObjects()}}, ctx.Err()
}

func (c *fakeCluster) Invalidate(string) {}

func (c *fakeCluster) StopSharing() {}

func (c *fakeCluster) ListRecentPods(ctx context.Context, tenant string) ([]mesh.Pod, error) {
	return c.namespaces[tenant].pods, ctx.Err()
}

func (c *fakeCluster) ListObjects(ctx context.Context, tenant string) (routing.Objects, error) {
	return c.namespaces[tenant].getObjects(), ctx.Err()
}

func (c *fakeCluster) ListManagedObjects(ctx context.Context, tenant string) (routing.Objects, error) {
	return c.ListObjects(ctx, tenant)
}

func (c *fakeCluster) GetObject(ctx context.Context, tenant string, ref routing.Ref) (*unstructured.Unstructured, error) {
	return c.namespaces[tenant].getObjects()[ref], ctx.Err()
}

func (c *fakeCluster) GetIdentity(context.Context) (cluster.Identity, error) {
	return c.identity, c.identityErr
}
