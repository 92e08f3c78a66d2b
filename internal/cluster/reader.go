// Package cluster makes every read of the Kubernetes API, and holds every cache.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilcache "k8s.io/apimachinery/pkg/util/cache"

	"terraform-provider-tenant/internal/kube"
	"terraform-provider-tenant/internal/mesh"
	"terraform-provider-tenant/internal/routing"
)

const (
	// A run can continue without an optional read, so it is retried only briefly.
	optionalRetryTimeout = time.Second
	optionalReadTimeout  = 10 * time.Second

	// objectTTL is how long a tenant's objects count as current, and settingsTTL the mesh's settings.
	objectTTL   = 2 * time.Second
	settingsTTL = time.Minute
)

// Reader is shared by all tenants of one run of the provider.
type Reader struct {
	client *kube.Client

	injectors     *cache[[]mesh.Injector]
	controlPlanes *cache[mesh.ControlPlane]
	clusterLists  *cache[objectsByNamespace]

	objectCount     *cache[int64]
	sharedObjects   *cache[encodedObjectsByNamespace]
	tenantReadCount atomic.Int64
	sharingStopped  atomic.Bool

	identity    *cache[Identity]
	gatewayPods *cache[[]mesh.Pod]
	// recent holds the latest reads of each tenant; see readRecent.
	recent *utilcache.Expiring

	mu sync.Mutex
	// listCounts holds how many namespaces each list was requested for.
	listCounts map[string]int
	// notServed holds the resources that the cluster lacks.
	notServed map[schema.GroupVersionResource]bool
}

// NewReader returns a reader with empty caches.
func NewReader(client *kube.Client) *Reader {
	return &Reader{
		client:        client,
		injectors:     newCache[[]mesh.Injector](settingsTTL),
		controlPlanes: newCache[mesh.ControlPlane](settingsTTL),
		clusterLists:  newCache[objectsByNamespace](objectTTL),
		objectCount:   newCache[int64](planTTL),
		sharedObjects: newCache[encodedObjectsByNamespace](planTTL),
		identity:      newCache[Identity](settingsTTL),
		gatewayPods:   newCache[[]mesh.Pod](objectTTL),
		recent:        utilcache.NewExpiring(),
		listCounts:    map[string]int{},
		notServed:     map[schema.GroupVersionResource]bool{},
	}
}

func withOptionalTimeouts(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(kube.WithRetryTimeout(ctx, min(kube.GetRetryTimeout(ctx), optionalRetryTimeout)), optionalReadTimeout)
}

// listOptional returns no objects and no error for an API that the cluster lacks, and then does not request it again.
func (r *Reader) listOptional(ctx context.Context, resource schema.GroupVersionResource, namespace string, options metav1.ListOptions) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	err := r.forEachOptional(ctx, resource, namespace, options, func(object *unstructured.Unstructured) bool {
		objects = append(objects, object)
		return true
	})
	return objects, err
}

func (r *Reader) forEachOptional(ctx context.Context, resource schema.GroupVersionResource, namespace string, options metav1.ListOptions, visit func(*unstructured.Unstructured) bool) error {
	r.mu.Lock()
	notServed := r.notServed[resource]
	r.mu.Unlock()
	if notServed {
		return nil
	}
	ctx, cancel := withOptionalTimeouts(ctx)
	defer cancel()
	err := r.client.ForEach(ctx, resource, namespace, options, visit)
	if errors.Is(err, kube.ErrNotServed) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.notServed[resource] = true
		return nil
	}
	return err
}

// getOptional returns nil for an object that is missing or could not be read.
func (r *Reader) getOptional(ctx context.Context, resource schema.GroupVersionResource, namespace, name string) (*unstructured.Unstructured, error) {
	ctx, cancel := withOptionalTimeouts(ctx)
	defer cancel()
	object, err := r.client.Get(ctx, resource, namespace, name)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return object, err
}

// convert decodes an object of a built-in kind, which the API server has validated.
func convert[T any](object *unstructured.Unstructured) *T {
	var result T
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &result); err != nil {
		panic(fmt.Errorf("decoding %s: %w", routing.GetRef(object), err))
	}
	return &result
}
