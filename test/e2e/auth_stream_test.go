package e2e

import (
	"errors"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// authBoundToken is valid while a Secret exists, as a projected token is while
// its pod does. No token expires in under ten minutes.
type authBoundToken struct {
	in          *rig.Install
	secret      *corev1.Secret
	token, file string
}

func newAuthBoundToken(t *testing.T, in *rig.Install, account cluster.Account, name string) authBoundToken {
	t.Helper()
	require.NoError(t, in.Cluster.EnsureAccount(t.Context(), account))
	core := in.Cluster.Client.CoreV1()
	secret, err := core.Secrets(account.Namespace).Create(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	require.NoError(t, err)
	request, err := core.ServiceAccounts(account.Namespace).CreateToken(t.Context(), account.Name, &authenticationv1.TokenRequest{
		Spec: authenticationv1.TokenRequestSpec{
			Audiences:      []string{"nsregistry"},
			BoundObjectRef: &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Secret", Name: name},
		},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	return authBoundToken{in: in, secret: secret, token: request.Status.Token, file: authFile(t, in, request.Status.Token)}
}

// revoke returns once the API server refuses the token.
func (b authBoundToken) revoke(t *testing.T) {
	t.Helper()
	client := b.in.Cluster.Client
	require.NoError(t, client.CoreV1().Secrets(b.secret.Namespace).Delete(t.Context(), b.secret.Name, metav1.DeleteOptions{}))
	b.in.Await("the token to be refused", func() error {
		review, err := client.AuthenticationV1().TokenReviews().Create(t.Context(), &authenticationv1.TokenReview{
			Spec: authenticationv1.TokenReviewSpec{Token: b.token, Audiences: []string{"nsregistry"}},
		}, metav1.CreateOptions{})
		if err == nil && review.Status.Authenticated {
			return errors.New("it is accepted")
		}
		return err
	})
}

func TestAuthEndsStreamsWhoseCallerLostItsRight(t *testing.T) {
	cluster.SkipIfShort(t)
	pair := startReplicaPair(install(t, replicaOptions))
	router := newAuthBoundToken(t, pair.Install, pair.ComponentAccount("router"), "router")
	viewer := pair.TokenFile(pair.AdminAccount("viewer"))
	var subscriptions []nsregistryv1.RegistryService_SubscribeClient
	var watches []nsregistryv1.AdminService_WatchNamespacesClient
	for _, address := range pair.routes() {
		subscriptions = append(subscriptions, replicaObserver(t, pair.Install, address, router.file))
		watch, err := nsregistryv1.NewAdminServiceClient(pair.Dial(address, viewer)).
			WatchNamespaces(t.Context(), &nsregistryv1.WatchNamespacesRequest{Name: pair.NameOf("absent")})
		require.NoError(t, err)
		_, err = watch.Recv()
		require.NoError(t, err)
		watches = append(watches, watch)
	}

	require.NoError(t, pair.Cluster.Client.RbacV1().ClusterRoleBindings().Delete(t.Context(), pair.Name+"-test-viewer", metav1.DeleteOptions{}))
	router.revoke(t)

	pair.AwaitSubscribers(0)
	for _, subscription := range subscriptions {
		_, err := subscription.Recv()
		assert.Equal(t, codes.Unauthenticated, status.Code(err), err)
	}
	for _, watch := range watches {
		_, err := watch.Recv()
		assert.Equal(t, codes.PermissionDenied, status.Code(err), err)
	}
}

func TestAuthTokenRotationCausesNoEvent(t *testing.T) {
	cluster.SkipIfShort(t)
	pair := startReplicaPair(install(t, replicaOptions))
	account := pair.ComponentAccount("router")
	old := newAuthBoundToken(t, pair.Install, account, "old")
	subscribers := []*rig.Subscriber{pair.Subscribe("executor"), pair.Subscribe("buildermgr")}
	for _, address := range pair.routes() {
		router := pair.NewSubscriber("router")
		router.Config.Address, router.Config.TokenFile = address, old.file
		router.Start()
		router.AwaitNamespaces(pair.Static)
		subscribers = append(subscribers, router)
	}
	pair.AwaitActive(pair.Static)
	before := pair.AwaitSubscribers(4)

	require.NoError(t, os.Rename(pair.TokenFile(account), old.file))
	old.revoke(t)

	pair.Await("both routers to come back with the new token", func() error {
		for i, now := range pair.AwaitSubscribers(4) {
			if now.GetComponent() == "router" && now.GetConnectedAt().AsTime().Equal(before[i].GetConnectedAt().AsTime()) {
				return errors.New("one is still on its first stream")
			}
		}
		return nil
	})
	marker := pair.Marker()
	replicaAssertUndisturbed(t, subscribers, pair.Static, marker)
}
