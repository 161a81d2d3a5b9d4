package fission

import (
	"slices"
	"strings"
)

// The components that some code treats apart.
const (
	Executor = "executor"
	Router   = "router"
	KEDA     = "keda"
	Kafka    = "kafka"
	MCP      = "mcp"
	// StorageService has a sidecar, but never subscribes, and so is not among [Components].
	StorageService = "storagesvc"
)

const accountPrefix = "fission-"

// Account returns the ServiceAccount that Fission's chart runs a component as.
func Account(component string) string { return accountPrefix + component }

// PodNamespace says with which of a tenant's pods a component works.
type PodNamespace string

// The values of PodNamespace.
const (
	FunctionPods PodNamespace = "function"
	BuilderPods  PodNamespace = "builder"
)

// Component is one of Fission's programs that follow the registry.
type Component struct {
	Name string
	// Required is set if a tenant cannot be active without it.
	Required bool
	// Default is set if it is not required, and the chart enables it all the same, since Fission's runs
	// it by default. That is true of KEDA too, which cannot work with Fission's default internalAuth.
	Default bool
	// Stage orders the components: a lower one hears of a new tenant first.
	Stage int
	// Pods is set if it also works in the namespace where those pods run, from PodsSince on.
	Pods      PodNamespace
	PodsSince Version
	// Lease is the name of the one that it elects a leader with, if it can.
	Lease string
	// Sweeps is set if it makes workloads, which client/sweep deletes from a removed tenant.
	Sweeps bool
	// Rules are its rights in a tenant. Where OwnerReferencesPermissionEnforcement is on,
	// as in OpenShift, an object that blocks its owner's deletion takes update on the
	// owner's finalizers.
	Rules []Rule
	// Unused are the further resources that Fission's chart grants it, and that it does
	// without. Each is a resource's name, or an API group's.
	Unused []string

	// Reconciles are Fission's kinds that it has a controller for. Each such controller
	// lists in a tenant at every event of that tenant's FissionTenant, and reconciles
	// all that it finds. A version that lacks one of these kinds never asks for it.
	Reconciles Resources
	// Restarts is set if a second reconcile of an unchanged object does harm, as when it
	// deletes a function's specialized pods or starts a timer afresh.
	Restarts bool
	// WatchesPerTenant are what it watches without a cluster-wide right.
	WatchesPerTenant Resources
	// WatchesVersionsOf are those of which it uses only each object's name and version.
	WatchesVersionsOf Resources
}

// FindComponent returns the component of that name.
func FindComponent(name string) (Component, bool) {
	i := slices.IndexFunc(Components, func(c Component) bool { return c.Name == name })
	if i < 0 {
		return Component{}, false
	}
	return Components[i], true
}

// ComponentOf returns the name of the component, or of storagesvc, that runs as a
// ServiceAccount in Fission's chart.
func ComponentOf(account string) (string, bool) {
	name, isFissions := strings.CutPrefix(account, accountPrefix)
	_, found := FindComponent(name)
	return name, isFissions && (found || name == StorageService)
}

// Components are in the order of their stages.
var Components = []Component{
	{
		Name: "buildermgr", Required: true, Stage: 1, Pods: BuilderPods, Lease: "fission-buildermgr", Sweeps: true,
		Reconciles: Resources{Environments, Packages, FunctionAliases},
		Rules: []Rule{
			allow(read, Group, "environments"),
			allow(read+" update", Group, "functions", "packages"),
			allow("update", Group, "environments/finalizers"),
			allow(read+" delete", core, "pods"),
			allow("list create delete", core, "services"),
			allow("list create delete", "apps", "deployments"),
			allow(status, Group, "functions/status").since(24),
			allow(status, Group, "packages/status").since(25),
			allow(read+" create delete", Group, "functionversions").since(Next),
			allow(read+" update", Group, "functionaliases").since(Next),
			allow(status, Group, "functionaliases/status").since(Next),
			allow("create", Group, "packages").since(Next), // a version's own copy
			allow("update", "apps", "deployments").since(Next),
		},
		Unused: []string{"configmaps", "secrets"},
	},
	{
		Name: Executor, Required: true, Stage: 1, Pods: FunctionPods, Lease: "fission-executor", Sweeps: true,
		Reconciles: Resources{Environments, Functions, FunctionAliases, FunctionVersions}, Restarts: true,
		WatchesPerTenant:  Resources{ConfigMaps, Deployments, Events, Pods, ReplicaSets, Secrets, Services},
		WatchesVersionsOf: Resources{ConfigMaps, Secrets},
		Rules: []Rule{
			allow(read, Group, "environments", "functions"),
			allow("get", Group, "packages"),
			allow("update", Group, "environments/finalizers", "functions/finalizers"),
			allow(read, core, "configmaps", "events", "secrets"),
			allow(read+" patch delete", core, "pods"),
			allow(write, core, "services"),
			allow(write, "apps", "deployments"),
			allow("get update", "apps", "deployments/scale"),
			allow(read+" delete", "apps", "replicasets"),
			allow("get list create update delete", "autoscaling", "horizontalpodautoscalers"),
			allow("list", "metrics.k8s.io", "pods"),
			allow(status, Group, "functions/status").since(24),
			allow("update", Group, "functions").since(25), // to drop its finalizer
			readsVersions,
		},
		Unused: []string{"replicationcontrollers", "serviceaccounts", "authorization.k8s.io", "rbac.authorization.k8s.io"},
	},
	{
		// It watches the EndpointSlices of function pods.
		Name: Router, Required: true, Stage: 2, Pods: FunctionPods, PodsSince: 26,
		Reconciles: Resources{Functions, HTTPTriggers, FunctionAliases, FunctionVersions},
		Rules: []Rule{
			allow(read, Group, "functions", "httptriggers"),
			allow(status, Group, "httptriggers/status").since(24),
			allow(read, "discovery.k8s.io", "endpointslices").since(26),
			readsVersions,
		},
		Unused: []string{"environments", "packages", "services"},
	},
	{
		Name: "canaryconfig", Stage: 3, Lease: "fission-canaryconfig",
		Reconciles: Resources{CanaryConfigs}, Restarts: true,
		Rules: []Rule{
			allow(read+" update", Group, "canaryconfigs", "httptriggers"),
			allow(status, Group, "canaryconfigs/status").since(25),
			allow("get update", Group, "functionaliases").since(Next),
			allow("get", Group, "functionversions").since(Next),
		},
		Unused: []string{"pods", "services"},
	},
	{
		Name: Kafka, Stage: 3, Lease: "fission-mqtrigger",
		Reconciles: Resources{MessageQueueTriggers}, Restarts: true,
		Rules: []Rule{
			checksForCRDs,
			allow(read, Group, "messagequeuetriggers"),
			allow(status, Group, "messagequeuetriggers/status").since(24),
		},
		Unused: []string{"environments", "packages", "configmaps", "pods", "replicationcontrollers", "secrets", "services", "apps"},
	},
	{
		Name: KEDA, Stage: 3, Lease: "fission-mqt-keda-scaler", Sweeps: true,
		Reconciles: Resources{MessageQueueTriggers},
		Rules: []Rule{
			checksForCRDs,
			allow(read, Group, "messagequeuetriggers"),
			allow("update", Group, "messagequeuetriggers/finalizers"),
			allow("get", core, "secrets"),
			allow("list delete", core, "pods"),
			allow("get list create update delete", "apps", "deployments"),
			allow("list delete", "apps", "replicasets"),
			allow("get list create update delete", "keda.sh", "scaledobjects", "triggerauthentications"),
			allow(status, Group, "messagequeuetriggers/status").since(24),
		},
		Unused: []string{"environments", "packages", "configmaps", "replicationcontrollers", "services", "deployments/scale", "keda.sh", "keda.k8s.io", "metrics.k8s.io"},
	},
	{
		Name: "kubewatcher", Default: true, Stage: 3, Lease: "fission-kubewatcher",
		Reconciles: Resources{WatchTriggers}, Restarts: true,
		Rules: []Rule{
			checksForCRDs,
			allow(read, Group, "kuberneteswatchtriggers"),
			allow(read, core, "pods", "replicationcontrollers", "services"),
			allow(read, "batch", "jobs"),
			allow(status, Group, "kuberneteswatchtriggers/status").since(24),
		},
		Unused: []string{"environments", "packages", "configmaps", "secrets"},
	},
	{
		Name: MCP, Stage: 3,
		Reconciles: Resources{Functions, FunctionAliases},
		Rules: []Rule{
			allow(read, Group, "functions").since(26),
			allow(status, Group, "functions/status").since(26),
			readsVersions,
		},
	},
	{
		// It runs the MessageQueueTriggers on the topics of Fission's own state store.
		Name: "statestore-mqt", Stage: 3, Lease: "fission-mqtrigger",
		Reconciles: Resources{MessageQueueTriggers}, Restarts: true,
		Rules: []Rule{
			checksForCRDs.since(Next),
			allow(read, Group, "messagequeuetriggers").since(Next),
			allow(status, Group, "messagequeuetriggers/status").since(Next),
		},
	},
	{
		Name: "statesvc", Stage: 3,
		Reconciles: Resources{Functions},
		Rules: []Rule{
			allow(read+" update", Group, "functions").since(Next), // to set its finalizer
		},
	},
	{
		Name: "timer", Default: true, Stage: 3, Lease: "fission-timer",
		Reconciles: Resources{TimeTriggers}, Restarts: true,
		Rules: []Rule{
			checksForCRDs,
			allow(read, Group, "timetriggers"),
			allow(status, Group, "timetriggers/status").since(24),
		},
		Unused: []string{"environments", "packages"},
	},
	{
		Name: "workflow", Stage: 3,
		Reconciles: Resources{Workflows, WorkflowRuns},
		Rules: []Rule{
			allow(read, Group, "functions", "workflows").since(Next),
			allow(read+" update patch delete", Group, "workflowruns").since(Next),
			allow(status, Group, "workflows/status", "workflowruns/status").since(Next),
		},
	},
}
