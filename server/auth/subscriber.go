package auth

import (
	"maps"
	"slices"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	"github.com/fission-nsregistry/nsregistry/internal/rpcerror"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/delivery"
	"github.com/fission-nsregistry/nsregistry/pkg/text"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

// admitSubscriber reads the hello, and checks that user is the account of the
// component that it names. The stream that it returns starts with that hello again.
func (g *Guard) admitSubscriber(stream grpc.ServerStream, who caller, user string) (grpc.ServerStream, error) {
	first := &nsregistryv1.SubscribeRequest{}
	stream, err := peek(stream, first)
	if err != nil {
		return nil, err
	}
	if first.GetHello() == nil {
		return nil, rpcerror.Invalid(`the first request must carry a hello, such as {"hello": {"component": "router", "instance": "router-0"}}`)
	}

	component := first.GetHello().GetComponent()
	account, configured := g.accounts[component]
	if !configured {
		unknown := delivery.UnknownComponentError{Name: text.Cut(component, 80), Known: slices.Sorted(maps.Keys(g.accounts))}
		return nil, rpcerror.New(codes.InvalidArgument, rpcerror.UnknownComponent, "%v", unknown)
	}
	if user != account {
		return nil, rpcerror.New(codes.PermissionDenied, rpcerror.AccessDenied, "only %s may subscribe as %s, and this token is for %s", account, component, user)
	}
	g.reviews.trust(who)
	return stream, nil
}
