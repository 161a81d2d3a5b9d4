package fission

// The labels by which the executor finds its workloads and their owners.
const (
	LabelExecutorType         = "executorType"
	LabelEnvironmentNamespace = "environmentNamespace"
	LabelEnvironmentUID       = "environmentUid"
	LabelFunctionNamespace    = "functionNamespace"
	LabelFunctionUID          = "functionUid"
	// LabelManaged is "false" on a pod that was specialized, and so has left its pool.
	LabelManaged = "managed"
)

// InstanceID is the annotation, or in older objects the label, that names the run of
// the executor which owns a workload.
const InstanceID = "executorInstanceId"

// PoolManager is the default executor type. It also starts the name of a pool's Deployment.
const PoolManager = "poolmgr"

// ReservedLabels returns those by which a version finds its pods and endpoints. It copies a
// Function's or an Environment's labels to them, over its own.
func ReservedLabels(v Version) []string {
	labels := []string{
		LabelExecutorType, "environmentName", LabelEnvironmentNamespace, LabelEnvironmentUID,
		"functionName", LabelFunctionNamespace, LabelFunctionUID, "functionResourceVersion", LabelManaged, InstanceID, "ociImageHash",
		"fission.io/function-generation", "fission.io/managed-by", "fission.io/served",
	}
	if v >= Next {
		labels = append(labels, "fission.io/env-runtime-hash", "fission.io/function-version", "fission.io/provisioned")
	}
	return labels
}

// The labels with which the router names the trigger of an Ingress or an HTTPRoute.
const (
	LabelTriggerName      = "triggerName"
	LabelTriggerNamespace = "triggerNamespace"
)
