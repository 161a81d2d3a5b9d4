package auth

import (
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	reflectionv1 "google.golang.org/grpc/reflection/grpc_reflection_v1"
	reflectionv1alpha "google.golang.org/grpc/reflection/grpc_reflection_v1alpha"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

const (
	// Audience is what a caller's token must have been issued for.
	Audience = "nsregistry"

	// Admin calls need a verb on this resource, which exists only in RBAC rules.
	adminGroup    = "nsregistry.fission.io"
	adminResource = "namespaces"
)

type verb string

const (
	verbGet    verb = "get"
	verbList   verb = "list"
	verbWatch  verb = "watch"
	verbUpdate verb = "update"
	verbCreate verb = "create"
)

// rule is what a method asks of its caller. The zero rule asks for a valid token.
type rule struct {
	public bool
	verb   verb
	// ownTenant also admits a caller who has get in the one namespace that the request names.
	ownTenant bool
}

// role names the chart's ClusterRole that has the verb.
func (v verb) role() string {
	switch v {
	case verbUpdate:
		return "operator"
	case verbCreate:
		return "console"
	default:
		return "viewer"
	}
}

// rules has every method that may be called.
var rules = map[string]rule{
	healthv1.Health_Check_FullMethodName: {public: true},
	healthv1.Health_List_FullMethodName:  {public: true},
	healthv1.Health_Watch_FullMethodName: {public: true},

	reflectionv1.ServerReflection_ServerReflectionInfo_FullMethodName:      {},
	reflectionv1alpha.ServerReflection_ServerReflectionInfo_FullMethodName: {},

	// Its first message says what more it needs: see Guard.admitSubscriber.
	nsregistryv1.RegistryService_Subscribe_FullMethodName: {},

	nsregistryv1.AdminService_GetSummary_FullMethodName:      {verb: verbGet},
	nsregistryv1.AdminService_GetSettings_FullMethodName:     {verb: verbGet},
	nsregistryv1.AdminService_EnsureNamespace_FullMethodName: {verb: verbCreate},
	nsregistryv1.AdminService_GetNamespace_FullMethodName:    {verb: verbGet, ownTenant: true},
	nsregistryv1.AdminService_ListNamespaces_FullMethodName:  {verb: verbList},
	nsregistryv1.AdminService_ListSubscribers_FullMethodName: {verb: verbList},
	nsregistryv1.AdminService_WatchNamespaces_FullMethodName: {verb: verbWatch, ownTenant: true},
	nsregistryv1.AdminService_Resync_FullMethodName:          {verb: verbUpdate},
	nsregistryv1.AdminService_ApproveRemovals_FullMethodName: {verb: verbUpdate},
}
