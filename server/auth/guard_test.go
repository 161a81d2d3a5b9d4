package auth

import (
	"context"
	"fmt"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

// These tests count reviews on a clock of their own. What a real API server
// answers is for the end-to-end tests.

// tokenReviewer takes a token for its user's name, unless it starts with "junk".
type tokenReviewer struct {
	reviews   atomic.Int32
	audiences []string
}

func (r *tokenReviewer) Create(_ context.Context, review *authenticationv1.TokenReview, _ metav1.CreateOptions) (*authenticationv1.TokenReview, error) {
	r.reviews.Add(1)
	review.Status = authenticationv1.TokenReviewStatus{
		Authenticated: !strings.HasPrefix(review.Spec.Token, "junk"),
		User:          authenticationv1.UserInfo{Username: review.Spec.Token},
		Audiences:     r.audiences,
	}
	return review, nil
}

// accessReviewer allows the users whose name starts with "admin", and get in a namespace to "NAMESPACE/...".
type accessReviewer struct{}

func (accessReviewer) Create(_ context.Context, review *authorizationv1.SubjectAccessReview, _ metav1.CreateOptions) (*authorizationv1.SubjectAccessReview, error) {
	user, action := review.Spec.User, review.Spec.ResourceAttributes
	review.Status.Allowed = strings.HasPrefix(user, "admin") || action.Verb == "get" && strings.HasPrefix(user, action.Namespace+"/")
	return review, nil
}

func newTestGuard() (*Guard, *tokenReviewer) {
	tokens := &tokenReviewer{audiences: []string{Audience}}
	return New(Config{Tokens: tokens, Access: accessReviewer{}, Log: zap.NewNop()}), tokens
}

func incoming(token string, source int) context.Context {
	ctx := metadata.NewIncomingContext(context.Background(), metadata.Pairs("authorization", "Bearer "+token))
	return peer.NewContext(ctx, &peer.Peer{Addr: &net.TCPAddr{IP: net.IPv4(127, 0, byte(source>>8), byte(source))}})
}

func callMethod(guard *Guard, method, token string, source int) codes.Code {
	_, err := guard.Unary(incoming(token, source), nil, &grpc.UnaryServerInfo{FullMethod: method}, func(context.Context, any) (any, error) { return nil, nil })
	return status.Code(err)
}

func getSummary(guard *Guard, token string, source int) codes.Code {
	return callMethod(guard, nsregistryv1.AdminService_GetSummary_FullMethodName, token, source)
}

func TestEveryAdminMethodNeedsAVerb(t *testing.T) {
	admin := nsregistryv1.File_nsregistry_v1_admin_proto.Services().Get(0)
	for i := range admin.Methods().Len() {
		method := fmt.Sprintf("/%s/%s", admin.FullName(), admin.Methods().Get(i).Name())
		assert.NotEmpty(t, rules[method].verb, method)
		assert.False(t, rules[method].public, method)
	}
}

func TestAMethodWithoutARuleIsDeniedToEveryone(t *testing.T) {
	guard, _ := newTestGuard()
	assert.Equal(t, codes.PermissionDenied, callMethod(guard, "/nsregistry.v1.AdminService/New", "admin", 1))
}

func TestAReviewThatIgnoresTheAudienceIsARefusal(t *testing.T) {
	for _, audiences := range [][]string{nil, {"kubernetes"}} {
		guard, tokens := newTestGuard()
		tokens.audiences = audiences
		assert.Equal(t, codes.Unauthenticated, getSummary(guard, "admin", 1))
	}
}

func TestOneReviewAnswersAllWhoAskForAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		guard, tokens := newTestGuard()
		var callers sync.WaitGroup
		for range 200 {
			callers.Go(func() { assert.Equal(t, codes.OK, getSummary(guard, "admin", 1)) })
			callers.Go(func() { assert.Equal(t, codes.Unauthenticated, getSummary(guard, "junk", 1)) })
		}
		callers.Wait()
		assert.EqualValues(t, 2, tokens.reviews.Load())

		time.Sleep(answerTTL + time.Second)
		assert.Equal(t, codes.OK, getSummary(guard, "admin", 1))
		assert.EqualValues(t, 3, tokens.reviews.Load())
	})
}

func TestOneSourceUsesUpOnlyItsOwnBudget(t *testing.T) {
	// Valid tokens that may do nothing are as cheap to come by as junk.
	for _, kind := range []string{"junk", "tenant"} {
		synctest.Test(t, func(t *testing.T) {
			guard, tokens := newTestGuard()
			for i := range 1000 {
				require.NotEqual(t, codes.OK, getSummary(guard, fmt.Sprint(kind, i), 1))
			}
			assert.LessOrEqual(t, int(tokens.reviews.Load()), sourceBurst)
			assert.Equal(t, codes.ResourceExhausted, getSummary(guard, kind, 1))
			assert.Equal(t, codes.OK, getSummary(guard, "admin", 2))
		})
	}
}

func TestAFloodFromEverywhereLocksOutNobodyWhoWasVerified(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		guard, tokens := newTestGuard()
		require.Equal(t, codes.OK, getSummary(guard, "admin", 1))
		time.Sleep(answerTTL + time.Second)

		for source := 2; source < 2*cacheSize; source++ {
			getSummary(guard, fmt.Sprint("junk", source), source)
		}
		assert.EqualValues(t, 1+sharedBurst, tokens.reviews.Load())
		assert.Equal(t, cacheSize, guard.reviews.budget.unknown.Len())

		assert.Equal(t, codes.ResourceExhausted, getSummary(guard, "admin, unknown so far", 3))
		assert.Equal(t, codes.OK, getSummary(guard, "admin", 2), "the same token from anywhere")
		assert.Equal(t, codes.OK, getSummary(guard, "admin, rotated", 1), "a new token from the same place")
	})
}
