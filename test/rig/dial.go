package rig

import (
	"context"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/internal/dial"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
)

// TokenFile returns a file with an account's token for the registry, or "" if
// the install checks none.
func (in *Install) TokenFile(account cluster.Account) string {
	in.t.Helper()
	if !in.options.TLS {
		return ""
	}
	token, err := in.Cluster.Token(in.t.Context(), account, "nsregistry")
	Must(in.t, err)
	file, err := in.Cluster.Group.WriteFile(account.Name+".token", []byte(token))
	Must(in.t, err)
	return file
}

// AdminAccount returns an account that is bound to the chart's role "viewer" or
// "operator".
func (in *Install) AdminAccount(role string) cluster.Account {
	in.t.Helper()
	account := cluster.Account{Namespace: in.Namespace, Name: role}
	binding := &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: in.Name + "-test-" + role},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: in.Name + "-" + role},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: account.Namespace, Name: account.Name}},
	}
	_, err := in.Cluster.Client.RbacV1().ClusterRoleBindings().Create(in.t.Context(), binding, metav1.CreateOptions{})
	if !apierrors.IsAlreadyExists(err) {
		Must(in.t, err)
		Must(in.t, in.Cluster.AwaitRBAC(in.t.Context()))
	}
	return account
}

func (in *Install) dialOptions(address, tokenFile string) dial.Options {
	if !in.options.TLS {
		return dial.Options{Address: address, Insecure: true}
	}
	return dial.Options{Address: address, CAFile: in.CAFile, TokenFile: tokenFile}
}

// ClientEnv returns the variables with which a process reaches a registry.
func (in *Install) ClientEnv(address, tokenFile string) []string {
	if !in.options.TLS {
		return []string{dial.EnvAddress + "=" + address, dial.EnvInsecure + "=true"}
	}
	return []string{dial.EnvAddress + "=" + address, dial.EnvCAFile + "=" + in.CAFile, dial.EnvTokenFile + "=" + tokenFile}
}

// Dial connects to a registry. An empty tokenFile sends no token.
func (in *Install) Dial(address, tokenFile string, extra ...grpc.DialOption) *grpc.ClientConn {
	in.t.Helper()
	eager := grpc.WithConnectParams(grpc.ConnectParams{
		Backoff:           backoff.Config{BaseDelay: 50 * time.Millisecond, Multiplier: 1.5, MaxDelay: 250 * time.Millisecond},
		MinConnectTimeout: 20 * time.Second,
	})
	conn, err := dial.New(in.dialOptions(address, tokenFile), append([]grpc.DialOption{eager}, extra...)...)
	Must(in.t, err)
	in.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// AdminAt is Admin for another address.
func (in *Install) AdminAt(address string) nsregistryv1.AdminServiceClient {
	in.t.Helper()
	var tokenFile string
	if in.options.TLS {
		tokenFile = in.TokenFile(in.AdminAccount("operator"))
	}
	return nsregistryv1.NewAdminServiceClient(in.Dial(address, tokenFile,
		grpc.WithDefaultCallOptions(grpc.WaitForReady(true)), grpc.WithUnaryInterceptor(withPatience)))
}

//nolint:revive // The signature is gRPC's.
func withPatience(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	ctx, cancel := context.WithTimeout(ctx, cluster.Patience)
	defer cancel()
	return invoke(ctx, method, request, reply, conn, options...)
}
