// Package fission adapts the sidecar's proxy to the unchanged binaries of Fission
// 1.27, run in its cluster tenancy mode. Each file holds one rule and its reason.
package fission

const (
	// StorageService has a sidecar, but is no component of the registry's.
	StorageService = "storagesvc"
	// AllTenants is a made-up namespace whose lists hold every tenant's objects.
	// No real one has a dot in its name.
	AllTenants = "all-tenants.nsregistry"

	executor = "executor"
	router   = "router"
)

// reconciled holds the resources of fission.io that each component has a
// controller for. Each such controller lists in a tenant when it learns of it.
var reconciled = map[string][]string{
	executor:       {"environments", "functions"},
	router:         {"functions", "httptriggers"},
	"buildermgr":   {"environments", "packages"},
	"canaryconfig": {"canaryconfigs"},
	"kafka":        {"messagequeuetriggers"},
	"keda":         {"messagequeuetriggers"},
	"kubewatcher":  {"kuberneteswatchtriggers"},
	"timer":        {"timetriggers"},
}
