// Package auth decides who may call what, by asking the API server. It is one
// of the service's own parts, not an API for other programs.
//
// k8s.io/apiserver has delegating authenticators and authorizers, but they do
// not fit. The authenticator returns a plain error for an outage and for a
// refused token alike, and only one of those may end a stream; its cache cannot
// tell a known caller from a flood; and the authorizer links in CEL.
package auth

import (
	"context"
	"time"

	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	authenticationv1 "k8s.io/client-go/kubernetes/typed/authentication/v1"
	authorizationv1 "k8s.io/client-go/kubernetes/typed/authorization/v1"

	"github.com/fission-nsregistry/nsregistry/internal/rpcerror"
	"github.com/fission-nsregistry/nsregistry/pkg/config"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/server/call"
)

// recheckEvery is how often an open stream's caller is verified again.
const recheckEvery = 20 * time.Second

// Config is what a Guard needs.
type Config struct {
	Tokens authenticationv1.TokenReviewInterface
	Access authorizationv1.SubjectAccessReviewInterface
	// Components may subscribe, each under its account in FissionNamespace.
	Components       []config.Component
	FissionNamespace string
	Log              *zap.Logger
}

// Guard admits or refuses calls.
type Guard struct {
	reviews *reviews
	// accounts has each component's user name.
	accounts map[string]string
	readers  *readerCalls
	log      *zap.Logger
}

// New returns a Guard that has verified nobody yet.
func New(c Config) *Guard {
	accounts := make(map[string]string, len(c.Components))
	for _, component := range c.Components {
		accounts[component.Name] = "system:serviceaccount:" + c.FissionNamespace + ":" + component.ServiceAccount
	}
	return &Guard{reviews: newReviews(c), accounts: accounts, readers: &readerCalls{byTenant: map[string]int{}}, log: c.Log}
}

// Unary is a grpc.UnaryServerInterceptor.
func (g *Guard) Unary(ctx context.Context, request any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
	rule, who, err := identify(ctx, info.FullMethod)
	if err != nil {
		return nil, err
	}
	if rule.public {
		return handler(ctx, request)
	}
	user, err := g.verify(ctx, who, rule)
	if named, ok := request.(namedRequest); ok && rule.ownTenant && isDenial(err) {
		if err := g.admitReader(ctx, who, named, err); err != nil {
			return nil, err
		}
		defer g.readers.end(named.GetName())
	} else if err != nil {
		return nil, err
	}
	if rule.verb == verbUpdate {
		g.log.Info("operator's call", zap.String("method", info.FullMethod), zap.String("user", user))
	}
	return handler(ctx, request)
}

// Stream is a grpc.StreamServerInterceptor. It ends a stream whose caller is
// refused later on, so it must run inside call.Interruptible.
func (g *Guard) Stream(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	rule, who, err := identify(stream.Context(), info.FullMethod)
	if err != nil {
		return err
	}
	if rule.public {
		return handler(service, stream)
	}
	ctx, stopRechecks := context.WithCancel(stream.Context())
	defer stopRechecks()

	var tenant string
	user, err := g.verify(ctx, who, rule)
	switch {
	case rule.ownTenant && isDenial(err):
		denial, request := err, &nsregistryv1.WatchNamespacesRequest{}
		if stream, err = peek(stream, request); err != nil {
			return err
		}
		if err := g.admitReader(ctx, who, request, denial); err != nil {
			return err
		}
		tenant = request.GetName()
		defer g.readers.end(tenant)
	case err != nil:
		return err
	case info.FullMethod == nsregistryv1.RegistryService_Subscribe_FullMethodName:
		if stream, err = g.admitSubscriber(stream, who, user); err != nil {
			return err
		}
	}
	go g.recheck(ctx, who, rule, tenant)
	return handler(service, stream)
}

// identify returns a method's rule and, unless the method is public, the caller.
func identify(ctx context.Context, method string) (rule, caller, error) {
	rule, known := rules[method]
	if !known {
		return rule, caller{}, rpcerror.New(codes.PermissionDenied, rpcerror.AccessDenied, "no rule allows calling %s", method)
	}
	if rule.public {
		return rule, caller{}, nil
	}
	who, err := callerOf(ctx)
	return rule, who, err
}

// verify returns the caller's user name if it has the rule's verb in the whole cluster.
func (g *Guard) verify(ctx context.Context, who caller, rule rule) (string, error) {
	user, err := g.reviews.authenticate(ctx, who)
	if err != nil || rule.verb == "" {
		return user.Username, err
	}
	if err := g.reviews.authorize(ctx, who, user, rule.verb, metav1.NamespaceAll); err != nil {
		return "", err
	}
	g.reviews.trust(who)
	return user.Username, nil
}

// recheck ends the stream on a refusal, and not for want of an answer.
func (g *Guard) recheck(ctx context.Context, who caller, rule rule, tenant string) {
	who.admitted = rule.verb != ""
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait.Jitter(recheckEvery, 0.1)):
		}
		_, err := g.verify(ctx, who, rule)
		if isDenial(err) {
			err = g.verifyReader(ctx, who, tenant, err)
		}
		if isDenial(err) || status.Code(err) == codes.Unauthenticated {
			call.End(ctx, err)
			return
		}
	}
}

func isDenial(err error) bool { return status.Code(err) == codes.PermissionDenied }
