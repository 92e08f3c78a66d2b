package kube

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
)

const defaultPageSize = 500

// List returns all objects of a resource in namespace, or in the cluster if namespace is "".
func (c *Client) List(ctx context.Context, resource schema.GroupVersionResource, namespace string) ([]*unstructured.Unstructured, error) {
	return c.ListMatching(ctx, resource, namespace, metav1.ListOptions{})
}

// ListMatching is like [Client.List], for the objects that match the selectors in options.
func (c *Client) ListMatching(ctx context.Context, resource schema.GroupVersionResource, namespace string, options metav1.ListOptions) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	err := c.ForEach(ctx, resource, namespace, options, func(object *unstructured.Unstructured) bool {
		objects = append(objects, object)
		return true
	})
	return objects, err
}

// ForEach lists in pages of options.Limit, and calls visit once for each object until it returns false. The error
// is [ErrNotServed] only if the API server's discovery confirms that it does not serve the resource.
func (c *Client) ForEach(ctx context.Context, resource schema.GroupVersionResource, namespace string, options metav1.ListOptions, visit func(*unstructured.Unstructured) bool) error {
	if options.Limit == 0 {
		options.Limit = defaultPageSize
	}
	visited := map[types.NamespacedName]bool{}
	for {
		page, err := retryRequest(ctx, c, newRequestLogger(resource, namespace, ""), func(ctx context.Context, conn *connection) (listPage, error) {
			return conn.getPage(ctx, resource, namespace, options)
		})
		if options.Continue != "" && (apierrors.IsResourceExpired(err) || apierrors.IsGone(err)) {
			// etcd has compacted the revision of the continue token. An unpaginated list needs no token.
			options.Continue, options.Limit = "", 0
			continue
		}
		if err != nil {
			return err
		}
		kind := resource.GroupVersion().WithKind(strings.TrimSuffix(page.Kind, "List"))
		for _, item := range page.Items {
			object := &unstructured.Unstructured{Object: item}
			name := types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}
			if visited[name] {
				continue
			}
			visited[name] = true
			object.SetGroupVersionKind(kind)
			if !visit(object) {
				return nil
			}
		}
		if options.Continue = page.Metadata.Continue; options.Continue == "" {
			return nil
		}
	}
}

// CountObjects returns the number of objects of a resource in the cluster, at the cost of listing one. It
// returns an error if the API server does not report the number.
func (c *Client) CountObjects(ctx context.Context, resource schema.GroupVersionResource) (int64, error) {
	page, err := retryRequest(ctx, c, newRequestLogger(resource, metav1.NamespaceAll, ""), func(ctx context.Context, conn *connection) (listPage, error) {
		return conn.getPage(ctx, resource, metav1.NamespaceAll, metav1.ListOptions{Limit: 1})
	})
	if err == nil && page.Metadata.Continue != "" && page.Metadata.RemainingItemCount == nil {
		err = fmt.Errorf("the list of %s has no remainingItemCount", resource.Resource)
	}
	return int64(len(page.Items)) + ptr.Deref(page.Metadata.RemainingItemCount, 0), err
}

type listPage struct {
	Metadata metav1.ListMeta  `json:"metadata"`
	Kind     string           `json:"kind"`
	Items    []map[string]any `json:"items"`
}

func (conn *connection) getPage(ctx context.Context, resource schema.GroupVersionResource, namespace string, options metav1.ListOptions) (listPage, error) {
	request := setResourcePath(conn.rest.Get(), resource, namespace).SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion)
	page, err := sendRequest[listPage](ctx, request)
	switch {
	// The 404 of a missing API is indistinguishable from a proxy's, and RBAC's 403 precedes both.
	case resource.Group != "" && (apierrors.IsNotFound(err) || apierrors.IsForbidden(err)) && conn.isResourceMissing(ctx, resource):
		return page, ErrNotServed
	case err == nil && page.Metadata.ResourceVersion == "":
		return page, errNotAPIServer
	}
	return page, err
}

// isResourceMissing reports whether discovery lacks the group version of resource, or lists that without resource.
// The latter is the case when only some CRDs of a group are installed.
func (conn *connection) isResourceMissing(ctx context.Context, resource schema.GroupVersionResource) bool {
	groupVersion := resource.GroupVersion().String()
	groups, err := sendRequest[metav1.APIGroupList](ctx, conn.rest.Get().AbsPath("/apis"))
	if err != nil || groups.Kind != "APIGroupList" {
		return false
	}
	if !slices.Contains(metav1.ExtractGroupVersions(&groups), groupVersion) {
		return true
	}
	resources, err := sendRequest[metav1.APIResourceList](ctx, conn.rest.Get().AbsPath("/apis", groupVersion))
	return err == nil && resources.Kind == "APIResourceList" &&
		!slices.ContainsFunc(resources.APIResources, func(served metav1.APIResource) bool { return served.Name == resource.Resource })
}
