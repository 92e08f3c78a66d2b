package cluster

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	"terraform-provider-tenant/internal/mesh"
)

// encodedObject is the JSON of an object. It takes about a tenth of the memory of nested maps, and
// the garbage collector does not scan it.
type encodedObject []byte

// encodeStatusObject omits the fields that no rule of the status reads. It modifies object.
func encodeStatusObject(object *unstructured.Unstructured) encodedObject {
	keepFields(object.Object["metadata"], "name", "namespace", "labels", "annotations", "creationTimestamp", "deletionTimestamp", "ownerReferences")
	unstructured.RemoveNestedField(object.Object, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	return encodeObject(object)
}

func encodeObject(object *unstructured.Unstructured) encodedObject {
	encoded, err := json.Marshal(object.Object)
	if err != nil {
		panic(fmt.Errorf("encoding %s/%s, which was decoded from JSON: %w", object.GetKind(), object.GetName(), err))
	}
	return encoded
}

// encodeStatusPod modifies pod. A rule that reads another field of a pod must add it here.
func encodeStatusPod(pod *unstructured.Unstructured) encodedObject {
	spec := keepFields(pod.Object["spec"], "containers", "initContainers", "securityContext", "hostNetwork", "restartPolicy")
	status := keepFields(pod.Object["status"], "phase", "conditions", "containerStatuses", "initContainerStatuses")
	for _, container := range concatItems(spec, "containers", "initContainers") {
		fields := keepFields(container, "name", "args", "env", "volumeMounts", "securityContext", "restartPolicy", "restartPolicyRules")
		if fields["name"] != mesh.ProxyContainer {
			delete(fields, "env")
			delete(fields, "volumeMounts")
		}
	}
	for _, item := range concatItems(status, "conditions", "containerStatuses", "initContainerStatuses") {
		keepFields(item, "type", "status", "name", "state")
	}
	return encodeStatusObject(pod)
}

// keepFields deletes all other fields from a JSON object, and returns it. It returns nil for any other value.
func keepFields(value any, names ...string) map[string]any {
	fields, _ := value.(map[string]any)
	maps.DeleteFunc(fields, func(name string, _ any) bool { return !slices.Contains(names, name) })
	return fields
}

// concatItems returns the items of the named arrays of a JSON object.
func concatItems(fields map[string]any, names ...string) []any {
	var items []any
	for _, name := range names {
		array, _ := fields[name].([]any)
		items = append(items, array...)
	}
	return items
}

func decodeObject[T any](encoded encodedObject) (decoded T) {
	if err := json.Unmarshal(encoded, &decoded); err != nil {
		panic(fmt.Errorf("decoding a listed object as %T: %w", decoded, err))
	}
	return decoded
}

func decodeObjects(list []encodedObject) []*unstructured.Unstructured {
	objects := make([]*unstructured.Unstructured, len(list))
	for index, encoded := range list {
		objects[index] = &unstructured.Unstructured{Object: decodeObject[map[string]any](encoded)}
	}
	return objects
}

func decodeRunningPods(list []encodedObject) []mesh.Pod {
	var pods []mesh.Pod
	for _, encoded := range list {
		if pod := (mesh.Pod{Pod: decodeObject[*corev1.Pod](encoded)}); pod.IsRunning() {
			pods = append(pods, pod)
		}
	}
	return pods
}
