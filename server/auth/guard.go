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
	"crypto/sha256"
	"net"
	"time"

	grpcauth "github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/auth"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"k8s.io/apimachinery/pkg/util/wait"
	authenticationv1 "k8s.io/client-go/kubernetes/typed/authentication/v1"
	authorizationv1 "k8s.io/client-go/kubernetes/typed/authorization/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/server/call"
)

const (
	// recheckEvery is how often an open stream's caller is verified again.
	recheckEvery  = 20 * time.Second
	maxTokenBytes = 16 << 10
)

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
	log      *zap.Logger
}

// New returns a Guard that has verified nobody yet.
func New(c Config) *Guard {
	accounts := make(map[string]string, len(c.Components))
	for _, component := range c.Components {
		accounts[component.Name] = "system:serviceaccount:" + c.FissionNamespace + ":" + component.ServiceAccount
	}
	return &Guard{reviews: newReviews(c), accounts: accounts, log: c.Log}
}

// Unary is a grpc.UnaryServerInterceptor.
func (g *Guard) Unary(ctx context.Context, request any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
	if !rules[info.FullMethod].public {
		if _, _, err := g.admit(ctx, info.FullMethod); err != nil {
			return nil, err
		}
	}
	return handler(ctx, request)
}

// Stream is a grpc.StreamServerInterceptor. It ends a stream whose caller is
// refused later on, so it must run inside call.Interruptible.
func (g *Guard) Stream(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	if rules[info.FullMethod].public {
		return handler(service, stream)
	}
	ctx, stopRechecks := context.WithCancel(stream.Context())
	defer stopRechecks()

	who, user, err := g.admit(ctx, info.FullMethod)
	if err != nil {
		return err
	}
	if info.FullMethod == nsregistryv1.RegistryService_Subscribe_FullMethodName {
		if stream, err = g.admitSubscriber(stream, who, user); err != nil {
			return err
		}
	}
	g.recheckLater(ctx, who, rules[info.FullMethod])
	return handler(service, stream)
}

// admit returns the caller and its user name if it may call the method.
func (g *Guard) admit(ctx context.Context, method string) (caller, string, error) {
	rule, known := rules[method]
	if !known {
		return caller{}, "", status.Errorf(codes.PermissionDenied, "no rule allows calling %s", method)
	}
	who, err := callerOf(ctx)
	if err != nil {
		return caller{}, "", err
	}
	user, err := g.verify(ctx, who, rule)
	if err == nil && rule.verb == verbUpdate {
		g.log.Info("operator's call", zap.String("method", method), zap.String("user", user))
	}
	return who, user, err
}

func (g *Guard) verify(ctx context.Context, who caller, rule rule) (string, error) {
	user, err := g.reviews.authenticate(ctx, who)
	if err != nil || rule.verb == "" {
		return user.Username, err
	}
	if err := g.reviews.authorize(ctx, who, user, rule.verb); err != nil {
		return "", err
	}
	g.reviews.trust(who)
	return user.Username, nil
}

// recheckLater ends the stream on a refusal, and not for want of an answer.
func (g *Guard) recheckLater(ctx context.Context, who caller, rule rule) {
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(wait.Jitter(recheckEvery, 0.1)):
			}
			if _, err := g.verify(ctx, who, rule); isRefusal(err) {
				call.End(ctx, err)
				return
			}
		}
	}()
}

func isRefusal(err error) bool {
	code := status.Code(err)
	return code == codes.Unauthenticated || code == codes.PermissionDenied
}

// caller is what a call claims, unverified.
type caller struct {
	token string
	// digest stands for the token in caches.
	digest digest
	// source is the host that the call came from.
	source string
}

type digest [sha256.Size]byte

func callerOf(ctx context.Context) (caller, error) {
	token, err := grpcauth.AuthFromMD(ctx, "bearer")
	if err != nil || token == "" || len(token) > maxTokenBytes {
		return caller{}, status.Errorf(codes.Unauthenticated,
			`send a ServiceAccount token for the audience %q, as the metadata "authorization: Bearer TOKEN"`, Audience)
	}
	who := caller{token: token, digest: sha256.Sum256([]byte(token))}
	if from, ok := peer.FromContext(ctx); ok {
		who.source, _, _ = net.SplitHostPort(from.Addr.String())
	}
	return who, nil
}
