package admin_test

import (
	"context"
	"fmt"
	"time"

	"github.com/fission-nsregistry/nsregistry/client/admin"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/test/scripted"
)

// A console makes sure of a user's namespace on each of their requests.
func Example() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()

	// In a pod, admin.Config{} takes the address, the CA and the token from the environment.
	registry, err := admin.New(admin.Config{Address: serveRegistry(ctx), Insecure: true})
	if err != nil {
		panic(err)
	}
	defer registry.Close()

	response, err := registry.EnsureNamespace(ctx, &nsregistryv1.EnsureNamespaceRequest{
		Name:   "user-42",
		Labels: map[string]string{"tier": "small"},
	})
	if err != nil {
		panic(err)
	}
	// A failed or suspended tenant is an answer, not an error.
	if tenant := response.GetNamespace(); tenant.GetPhase() == nsregistryv1.Phase_PHASE_ACTIVE {
		fmt.Println(tenant.GetName(), "is ready")
	} else {
		fmt.Println(tenant.GetName(), "is not ready:", tenant.GetReason())
	}
	// Output: user-42 is ready
}

// serveRegistry stands in for a registry, and returns its address.
func serveRegistry(ctx context.Context) string {
	address, err := scripted.Listen(ctx, nil, alwaysActive{})
	if err != nil {
		panic(err)
	}
	return address
}

type alwaysActive struct {
	nsregistryv1.UnimplementedAdminServiceServer
}

func (alwaysActive) EnsureNamespace(_ context.Context, request *nsregistryv1.EnsureNamespaceRequest) (*nsregistryv1.EnsureNamespaceResponse, error) {
	return &nsregistryv1.EnsureNamespaceResponse{
		Namespace: &nsregistryv1.NamespaceRecord{Name: request.GetName(), Phase: nsregistryv1.Phase_PHASE_ACTIVE},
	}, nil
}
