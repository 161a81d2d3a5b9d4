package e2e

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

const (
	partRegistering = nsregistryv1.PartState_PART_STATE_REGISTERING
	partActive      = nsregistryv1.PartState_PART_STATE_ACTIVE
	partFailed      = nsregistryv1.PartState_PART_STATE_FAILED
)

// accessObjects is what in.Objects lists for a tenant with no profile.
func accessObjects(in *rig.Install, tenant string) []string {
	var objects []string
	for _, holder := range []string{"builder", "buildermgr", "executor", "fetcher", "router"} {
		objects = append(objects, "rolebindings "+tenant+"/"+in.RoleName(holder))
	}
	return append(objects, "serviceaccounts "+tenant+"/fission-builder", "serviceaccounts "+tenant+"/fission-fetcher")
}

// mayUse asks the API server whether an account may get a Fission resource.
func mayUse(ctx context.Context, in *rig.Install, account cluster.Account, namespace, resource string) (bool, error) {
	return in.Cluster.Allowed(ctx, account.User(), authorizationv1.ResourceAttributes{
		Verb: "get", Group: "fission.io", Resource: resource, Namespace: namespace,
	})
}

// awaitPart waits until one part of a tenant is in a state.
func awaitPart(in *rig.Install, tenant, part string, state nsregistryv1.PartState) *rig.Record {
	return in.AwaitRecord(tenant, fmt.Sprintf("to have %s in %s", part, state), func(r *rig.Record) bool {
		return r.GetParts()[part].GetState() == state
	})
}

// awaitReason waits until a tenant's reason mentions a text.
func awaitReason(in *rig.Install, tenant, text string) *rig.Record {
	return in.AwaitRecord(tenant, fmt.Sprintf("to give %q as its reason", text), func(r *rig.Record) bool {
		return strings.Contains(r.GetReason(), text)
	})
}

// outlastRemoval onboards and removes one more tenant. Any removal that began
// earlier has then had its grace and its revoke delay.
func outlastRemoval(in *rig.Install) {
	marker := in.Marker()
	in.Unlabel(marker)
	in.AwaitRemoved(marker)
}

// requireOps checks all that each subscriber has been told of a tenant.
func requireOps(t *testing.T, subscribers rig.Subscribers, tenant string, ops ...rig.Op) {
	t.Helper()
	for _, s := range subscribers.All() {
		require.Equal(t, ops, s.Ops(tenant), "calls of %s for %s", s.Config.Instance, tenant)
	}
}

// requireUntouched checks that each tenant was added once and has all its objects.
func requireUntouched(t *testing.T, in *rig.Install, subscribers rig.Subscribers, tenants ...string) {
	t.Helper()
	for _, tenant := range tenants {
		requireOps(t, subscribers, tenant, rig.Add)
		require.Equal(t, accessObjects(in, tenant), in.Objects(tenant))
	}
}

// writesBesides leaves out the writes that concern a marker.
func writesBesides(writes []cluster.Request, marker string) []cluster.Request {
	return slices.DeleteFunc(writes, func(r cluster.Request) bool { return r.Namespace == marker || r.Name == marker })
}

// requireStatus checks a gRPC error's code, and that its message has each text.
func requireStatus(t *testing.T, err error, code codes.Code, texts ...string) {
	t.Helper()
	require.Equal(t, code.String(), status.Code(err).String(), "error: %v", err)
	for _, text := range texts {
		require.Contains(t, status.Convert(err).Message(), text)
	}
}

// editRole changes a ClusterRole's rules until restore.
func editRole(t *testing.T, in *rig.Install, name string, edit func([]rbacv1.PolicyRule) []rbacv1.PolicyRule) (restore func()) {
	t.Helper()
	roles := in.Cluster.Client.RbacV1().ClusterRoles()
	role, err := roles.Get(t.Context(), name, metav1.GetOptions{})
	require.NoError(t, err)
	original := role.DeepCopy().Rules
	set := func(rules []rbacv1.PolicyRule) {
		role.Rules = rules
		role, err = roles.Update(t.Context(), role, metav1.UpdateOptions{})
		require.NoError(t, err)
		require.NoError(t, in.Cluster.AwaitRBAC(t.Context()))
	}
	set(edit(role.Rules))
	return func() { set(original) }
}

// foreignBinding creates a RoleBinding that is not the registry's.
func foreignBinding(t *testing.T, in *rig.Install, namespace, name string) *rbacv1.RoleBinding {
	t.Helper()
	binding, err := in.Cluster.Client.RbacV1().RoleBindings(namespace).Create(t.Context(), &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "view"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.GroupKind, Name: "developers"}},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	return binding
}

// bulkyLabels returns valid labels of about the given size.
func bulkyLabels(kib int) rig.Labels {
	labels := rig.Labels{}
	for i := range kib * 4 {
		labels[fmt.Sprintf("%s.example.com/%063d", strings.Repeat("k", 117), i)] = strings.Repeat("v", 63)
	}
	return labels
}

func partNames(record *rig.Record) []string { return slices.Sorted(maps.Keys(record.GetParts())) }

type subscription = grpc.BidiStreamingClient[nsregistryv1.SubscribeRequest, nsregistryv1.SubscribeResponse]

// openStream opens a Subscribe stream without the client, and sends requests. A
// refusal is reported by Recv.
func openStream(t *testing.T, conn *grpc.ClientConn, requests ...*nsregistryv1.SubscribeRequest) subscription {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 3*cluster.Patience)
	t.Cleanup(cancel)
	stream, err := nsregistryv1.NewRegistryServiceClient(conn).Subscribe(ctx)
	require.NoError(t, err)
	for _, request := range requests {
		if stream.Send(request) != nil {
			break
		}
	}
	return stream
}

func helloFrom(component, instance string, parts ...string) *nsregistryv1.SubscribeRequest {
	return &nsregistryv1.SubscribeRequest{Hello: &nsregistryv1.Hello{Component: component, Instance: instance, Parts: parts}}
}

// readUntilSynced returns a stream's initial events.
func readUntilSynced(t *testing.T, stream subscription) []*nsregistryv1.Event {
	t.Helper()
	var events []*nsregistryv1.Event
	for {
		response, err := stream.Recv()
		require.NoError(t, err)
		if events = append(events, response.GetEvents()...); response.GetSynced() {
			return events
		}
	}
}

// readUntilEnd returns the error that ends a stream.
func readUntilEnd[Response any](stream interface{ Recv() (*Response, error) }) error {
	for {
		if _, err := stream.Recv(); err != nil {
			return err
		}
	}
}
