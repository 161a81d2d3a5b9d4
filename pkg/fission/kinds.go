package fission

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Group is the API group of Fission's own kinds.
const Group = "fission.io"

// API is where the API server serves them.
var API = schema.GroupVersion{Group: Group, Version: "v1"}

// Resources is a list of them.
type Resources = []schema.GroupVersionResource

// Fission's own resources.
var (
	CanaryConfigs        = API.WithResource("canaryconfigs")
	Environments         = API.WithResource("environments")
	FissionTenants       = API.WithResource("fissiontenants")
	FunctionAliases      = API.WithResource("functionaliases")
	FunctionVersions     = API.WithResource("functionversions")
	Functions            = API.WithResource("functions")
	HTTPTriggers         = API.WithResource("httptriggers")
	MessageQueueTriggers = API.WithResource("messagequeuetriggers")
	Packages             = API.WithResource("packages")
	TimeTriggers         = API.WithResource("timetriggers")
	WatchTriggers        = API.WithResource("kuberneteswatchtriggers")
	WorkflowRuns         = API.WithResource("workflowruns")
	Workflows            = API.WithResource("workflows")
)

// The resources of Kubernetes that Fission's components watch or make.
var (
	Autoscalers    = schema.GroupVersionResource{Group: "autoscaling", Version: "v2", Resource: "horizontalpodautoscalers"}
	ConfigMaps     = schema.GroupVersionResource{Version: "v1", Resource: "configmaps"}
	Deployments    = schema.GroupVersionResource{Group: "apps", Version: "v1", Resource: "deployments"}
	EndpointSlices = schema.GroupVersionResource{Group: "discovery.k8s.io", Version: "v1", Resource: "endpointslices"}
	Events         = schema.GroupVersionResource{Version: "v1", Resource: "events"}
	HTTPRoutes     = schema.GroupVersionResource{Group: "gateway.networking.k8s.io", Version: "v1", Resource: "httproutes"}
	Ingresses      = schema.GroupVersionResource{Group: "networking.k8s.io", Version: "v1", Resource: "ingresses"}
	Pods           = schema.GroupVersionResource{Version: "v1", Resource: "pods"}
	ReplicaSets    = schema.GroupVersionResource{Group: "apps", Version: "v1", Resource: "replicasets"}
	Secrets        = schema.GroupVersionResource{Version: "v1", Resource: "secrets"}
	Services       = schema.GroupVersionResource{Version: "v1", Resource: "services"}
)

// Kind is one of Fission's namespaced kinds, with the places in it that can reach out of
// a tenant. A path starts below spec, and [] marks a list.
type Kind struct {
	Resource schema.GroupVersionResource
	// Since is the first version that has it, or zero if all do.
	Since Version
	// References name another object by its name and namespace.
	References []string
	// PodSpecs and Containers end up in a pod.
	PodSpecs, Containers []string
	// CalledPaths become part of the URL at which a component calls a function.
	CalledPaths []string
	// MarksPods is set if the object's labels and annotations are copied to pods.
	MarksPods bool
}

// KindsOf returns those of [Kinds] that a version has.
func KindsOf(v Version) []Kind {
	return slices.DeleteFunc(slices.Clone(Kinds), func(kind Kind) bool { return kind.Since > v })
}

// Kinds are those that a tenant makes.
var Kinds = []Kind{
	{
		Resource: Environments, MarksPods: true,
		PodSpecs: []string{"runtime.podspec", "builder.podspec"}, Containers: []string{"runtime.container", "builder.container"},
	},
	{Resource: Packages, References: []string{"environment"}},
	{
		Resource: Functions, MarksPods: true,
		References: []string{"environment", "package.packageref", "secrets[]", "configmaps[]"}, PodSpecs: []string{"podspec"},
	},
	{Resource: HTTPTriggers},
	{Resource: WatchTriggers, CalledPaths: []string{"functionref.name"}},
	{Resource: MessageQueueTriggers, PodSpecs: []string{"podspec"}, CalledPaths: []string{"functionref.name"}},
	{Resource: TimeTriggers, CalledPaths: []string{"functionref.name", "subpath"}},
	{Resource: CanaryConfigs},
	{
		// A snapshot is a whole spec of a Function, and runs in its place.
		Resource: FunctionVersions, Since: Next, PodSpecs: []string{"snapshot.podspec"},
		References: []string{"snapshot.environment", "snapshot.package.packageref", "snapshot.secrets[]", "snapshot.configmaps[]"},
	},
	// These three name only objects of their own namespace, and Fission refuses a name that is a path.
	{Resource: FunctionAliases, Since: Next},
	{Resource: Workflows, Since: Next},
	{Resource: WorkflowRuns, Since: Next},
}
