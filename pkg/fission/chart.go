package fission

// The variables through which Fission's chart passes its values to the executor.
const (
	EnvAdopt             = "ADOPT_EXISTING_RESOURCES"
	EnvAccountCheck      = "SERVICEACCOUNT_CHECK_ENABLED"
	EnvFinalizer         = "FINALIZER_ENABLED"
	EnvLeaderElection    = "LEADER_ELECTION_ENABLED"
	EnvTenancyMode       = "FISSION_TENANCY_MODE"
	EnvNamespaces        = "FISSION_RESOURCE_NAMESPACES"
	EnvDefaultNamespace  = "FISSION_DEFAULT_NAMESPACE"
	EnvFunctionNamespace = "FISSION_FUNCTION_NAMESPACE"
	EnvBuilderNamespace  = "FISSION_BUILDER_NAMESPACE"
	// EnvMaster is set if the components sign their internal calls.
	EnvMaster = "FISSION_INTERNAL_AUTH_SECRET"
	// EnvOfNext is set only by the chart of [Next], which still has the number of the last release.
	EnvOfNext = "CLUSTER_DOMAIN"
)

// Where Fission's chart is published.
const (
	Chart           = "fission-all"
	ChartRepository = "https://fission.github.io/fission-charts"
)

// Tenancy is the value tenancy.mode of Fission's chart.
type Tenancy string

// The values of Tenancy that an install can be migrated from.
const (
	StaticTenancy  Tenancy = "static"
	DynamicTenancy Tenancy = "dynamic"
)

// What Fission's own tenancy leaves in a cluster.
const (
	// TenantController is the ServiceAccount of the controller of FissionTenants, and the
	// value of app.kubernetes.io/managed-by on all that it makes.
	TenantController  = "fission-tenant-controller"
	TenantFinalizer   = "fission.io/tenant-cleanup"
	FunctionFinalizer = "fission.io/function-cleanup"
)

// A builder's Deployment and pods have the label LabelOwner with the value BuilderOwner.
const (
	LabelOwner   = "owner"
	BuilderOwner = "buildermgr"
)

// Fission signs its calls to a pod with the keys of that pod's namespace only if the
// pod has the annotation KeyScheme with the value NamespaceKeys.
const (
	KeyScheme     = "fission.io/auth-key-scheme"
	NamespaceKeys = "namespace"
)
