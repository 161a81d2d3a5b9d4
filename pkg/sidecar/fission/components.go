// Package fission adapts the sidecar's proxy to the unchanged binaries of Fission
// 1.27, run in its cluster tenancy mode. Each file holds one rule and its reason.
package fission

import "k8s.io/apimachinery/pkg/runtime/schema"

const (
	// StorageService has a sidecar, but is no component of the registry's.
	StorageService = "storagesvc"
	// AllTenants is a made-up namespace whose lists hold every tenant's objects.
	// No real one has a dot in its name.
	AllTenants = "all-tenants.nsregistry"

	// Router is the component whose sidecar checks its routes.
	Router = "router"

	executor = "executor"
)

var (
	api = schema.GroupVersion{Group: "fission.io", Version: "v1"}

	canaryConfigs        = api.WithResource("canaryconfigs")
	environments         = api.WithResource("environments")
	fissionTenants       = api.WithResource("fissiontenants")
	functions            = api.WithResource("functions")
	httpTriggers         = api.WithResource("httptriggers")
	messageQueueTriggers = api.WithResource("messagequeuetriggers")
	packages             = api.WithResource("packages")
	timeTriggers         = api.WithResource("timetriggers")
	watchTriggers        = api.WithResource("kuberneteswatchtriggers")

	autoscalers    = schema.GroupVersionResource{Group: "autoscaling", Version: "v2", Resource: "horizontalpodautoscalers"}
	configMaps     = schema.GroupVersionResource{Version: "v1", Resource: "configmaps"}
	deployments    = schema.GroupVersionResource{Group: "apps", Version: "v1", Resource: "deployments"}
	endpointSlices = schema.GroupVersionResource{Group: "discovery.k8s.io", Version: "v1", Resource: "endpointslices"}
	events         = schema.GroupVersionResource{Version: "v1", Resource: "events"}
	pods           = schema.GroupVersionResource{Version: "v1", Resource: "pods"}
	replicaSets    = schema.GroupVersionResource{Group: "apps", Version: "v1", Resource: "replicasets"}
	secrets        = schema.GroupVersionResource{Version: "v1", Resource: "secrets"}
	services       = schema.GroupVersionResource{Version: "v1", Resource: "services"}
)

type resources = []schema.GroupVersionResource

// component is what the sidecar knows of one of Fission's programs.
type component struct {
	// reconciles are Fission's kinds that it has a controller for. Each such controller
	// lists in a tenant at every event of that tenant's FissionTenant, and reconciles
	// all that it finds.
	reconciles resources
	// restarts is set if a second reconcile of an unchanged object does harm.
	restarts bool
	// perTenant and identityOnly are as in proxy.Options.
	perTenant, identityOnly resources
}

var components = map[string]component{
	executor: {
		reconciles: resources{environments, functions},
		restarts:   true, // It deletes the function's specialized pods.
		perTenant:  resources{configMaps, deployments, events, pods, replicaSets, secrets, services},
		// It watches these only to replace the pods that use one when its version changes.
		identityOnly: resources{configMaps, secrets},
	},
	Router:         {reconciles: resources{functions, httpTriggers}},
	"buildermgr":   {reconciles: resources{environments, packages}},
	"canaryconfig": {reconciles: resources{canaryConfigs}, restarts: true},
	"kafka":        {reconciles: resources{messageQueueTriggers}, restarts: true},
	"keda":         {reconciles: resources{messageQueueTriggers}},
	"kubewatcher":  {reconciles: resources{watchTriggers}, restarts: true},
	"timer":        {reconciles: resources{timeTriggers}, restarts: true},
}
