package fission

import "strings"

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

// checksForCRDs is the list with which a component begins.
var checksForCRDs = allow("list", Group, "functions")

// The roles of Fission's function and builder pods, and the ServiceAccounts that they run as.
const (
	Fetcher, FetcherAccount = "fetcher", accountPrefix + Fetcher
	Builder, BuilderAccount = "builder", accountPrefix + Builder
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
