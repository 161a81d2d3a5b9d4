package fission

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Rule is a right that an account has in each tenant's namespace.
type Rule struct {
	APIGroups []string
	Resources []string
	Verbs     []string
	// Since is the first version that needs it, or zero if all do.
	Since Version
}

const core = ""

// The usual sets of verbs.
const (
	read   = "get list watch"
	write  = read + " create update patch delete"
	status = "get update patch"
)

func allow(verbs, group string, resources ...string) Rule {
	return Rule{APIGroups: []string{group}, Resources: resources, Verbs: strings.Fields(verbs)}
}

func (r Rule) since(v Version) Rule {
	r.Since = v
	return r
}

// unusedByAll are in most of Fission's roles. A component needs them only in Fission's
// own namespace, if at all.
var unusedByAll = []string{"customresourcedefinitions", "events", "leases"}

// Knows reports whether some known version of the component needs a resource, or is
// known to do without it. Any other is new.
func (c Component) Knows(resource schema.GroupResource) bool {
	unused := slices.Concat(c.Unused, unusedByAll)
	return slices.Contains(unused, resource.Resource) || slices.Contains(unused, resource.Group) ||
		slices.ContainsFunc(c.Rules, func(rule Rule) bool {
			return slices.Contains(rule.APIGroups, resource.Group) && slices.Contains(rule.Resources, resource.Resource)
		})
}

// checksForCRDs is the list with which a component begins.
var checksForCRDs = allow("list", Group, "functions")

// readsVersions lets a component find the version of a function that an alias names.
var readsVersions = allow(read, Group, "functionaliases", "functionversions").since(Next)

// WebhookAccount is the ServiceAccount of Fission's admission webhook.
const WebhookAccount = accountPrefix + "webhook"

// WebhookRules are its rights in every namespace. It refuses to delete a FunctionVersion
// unless it can read these, so a namespace that has lost its bindings would stay Terminating.
var WebhookRules = []Rule{
	allow("get", Group, "environments", "functions", "functionversions").since(Next),
	allow("list", Group, "functionaliases").since(Next),
}

// The roles of Fission's function and builder pods, and the ServiceAccounts that they run as.
const (
	Fetcher        = "fetcher"
	Builder        = "builder"
	FetcherAccount = accountPrefix + Fetcher
	BuilderAccount = accountPrefix + Builder
)

// PodRules are the rights of those two roles.
var PodRules = map[string][]Rule{
	Fetcher: {
		allow("get", Group, "packages"),
		allow("get", core, "configmaps", "pods", "secrets"),
		allow("get list watch create update patch", core, "events"),
		allow("get", core, "serviceaccounts").since(26),
	},
	Builder: {
		allow("get", Group, "packages"),
		allow("get", core, "configmaps", "secrets"),
	},
}
