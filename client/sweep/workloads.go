package sweep

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var (
	namespaces    = schema.GroupVersionResource{Version: "v1", Resource: "namespaces"}
	pods          = schema.GroupVersionResource{Version: "v1", Resource: "pods"}
	services      = schema.GroupVersionResource{Version: "v1", Resource: "services"}
	deployments   = schema.GroupVersionResource{Group: "apps", Version: "v1", Resource: "deployments"}
	replicaSets   = schema.GroupVersionResource{Group: "apps", Version: "v1", Resource: "replicasets"}
	autoscalers   = schema.GroupVersionResource{Group: "autoscaling", Version: "v2", Resource: "horizontalpodautoscalers"}
	scaledObjects = schema.GroupVersionResource{Group: "keda.sh", Version: "v1alpha1", Resource: "scaledobjects"}
	triggerAuths  = schema.GroupVersionResource{Group: "keda.sh", Version: "v1alpha1", Resource: "triggerauthentications"}
	environments  = schema.GroupVersionResource{Group: "fission.io", Version: "v1", Resource: "environments"}
)

// workloads says what one component makes in a tenant.
type workloads struct {
	// resources are in the order of deletion: each before what it would make again.
	resources []schema.GroupVersionResource
	// made recognises an object other than a pod, and madePod a pod without a Deployment.
	made, madePod func(metav1.Object) bool
}

var workloadsOf = map[string]workloads{
	"executor": {
		resources: []schema.GroupVersionResource{autoscalers, deployments, replicaSets, services, pods},
		made:      hasExecutorAnnotation, madePod: isFunctionPod,
	},
	// buildermgr may not list ReplicaSets, so the garbage collector deletes those.
	"buildermgr": {
		resources: []schema.GroupVersionResource{deployments, services, pods},
		made:      isBuilder, madePod: isBuilder,
	},
	"keda": {
		resources: []schema.GroupVersionResource{scaledObjects, triggerAuths, deployments, replicaSets, pods},
		made:      isOwnedByTrigger, madePod: isOwnedByTrigger,
	},
}

// MadeByFission reports whether a Deployment, Service, autoscaler or pod is one of
// Fission's workloads, judged from its metadata alone. That cannot tell a KEDA
// connector's pod, which the sweep knows by its Deployment.
func MadeByFission(object metav1.Object) bool {
	if hasExecutorAnnotation(object) || isBuilder(object) || isOwnedByTrigger(object) {
		return true
	}
	// Only a pod is known by the labels of a function. It has this one from its ReplicaSet.
	return isSpecializedPod(object) || (hasLabels(object, podTemplateHash) && isFunctionPod(object))
}

// hasExecutorAnnotation does not go by labels, since a Function's own override them.
func hasExecutorAnnotation(object metav1.Object) bool {
	_, ok := object.GetAnnotations()["executorInstanceId"]
	return ok
}

func isSpecializedPod(object metav1.Object) bool {
	labels := object.GetLabels()
	return labels["executorType"] == "poolmgr" && labels["managed"] == "false"
}

// isFunctionPod goes by the keys of labels, since a Function can change only their values.
func isFunctionPod(object metav1.Object) bool {
	return isSpecializedPod(object) ||
		hasLabels(object, "executorType", "managed", "environmentName", "environmentUid") ||
		hasLabels(object, "executorType", "functionName", "functionNamespace", "functionUid")
}

func isBuilder(object metav1.Object) bool {
	return object.GetLabels()["owner"] == "buildermgr" && hasLabels(object, "envName", "envNamespace", "envResourceVersion")
}

func isOwnedByTrigger(object metav1.Object) bool {
	return slices.ContainsFunc(object.GetOwnerReferences(), func(owner metav1.OwnerReference) bool {
		return owner.Kind == "MessageQueueTrigger" && strings.HasPrefix(owner.APIVersion, "fission.io/")
	})
}

func hasLabels(object metav1.Object, keys ...string) bool {
	for _, key := range keys {
		if _, ok := object.GetLabels()[key]; !ok {
			return false
		}
	}
	return true
}
