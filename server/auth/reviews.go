package auth

import (
	"context"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/utils/lru"

	"github.com/fission-nsregistry/nsregistry/internal/rpcerror"
	"github.com/fission-nsregistry/nsregistry/pkg/kube"
	"github.com/fission-nsregistry/nsregistry/pkg/text"
)

const (
	// answerTTL is how long a review is cached, and failureTTL a failure to get one.
	answerTTL  = 10 * time.Second
	failureTTL = time.Second
	// cacheSize leaves room for a token per stream at the limit of streams.
	cacheSize      = 4096
	reviewTimeout  = 10 * time.Second
	maxReasonBytes = 256
)

// reviews puts questions to the API server, and remembers the answers briefly.
type reviews struct {
	config  Config
	answers *cache.LRUExpireCache // question to answer
	asking  singleflight.Group
	// trusted has the digests of tokens that had a right in the whole cluster, and
	// cost no budget. A valid token is not enough, since any tenant can get many.
	trusted *lru.Cache
	budget  *budget
	logging rate.Sometimes
}

// question is whose a token is or, with a verb, whether its owner may do that.
type question struct {
	token digest
	verb  verb
	// tenant is empty for the whole cluster.
	tenant string
}

type answer struct {
	user authenticationv1.UserInfo
	// err is a gRPC status.
	err error
}

func newReviews(config Config) *reviews {
	return &reviews{
		config:  config,
		answers: cache.NewLRUExpireCache(cacheSize),
		trusted: lru.New(cacheSize),
		budget:  newBudget(),
		logging: rate.Sometimes{Interval: 30 * time.Second},
	}
}

func (r *reviews) authenticate(ctx context.Context, who caller) (authenticationv1.UserInfo, error) {
	result := r.ask(ctx, who, question{token: who.digest}, func(ctx context.Context) answer {
		spec := authenticationv1.TokenReviewSpec{Token: who.token, Audiences: []string{Audience}}
		review, err := r.config.Tokens.Create(ctx, &authenticationv1.TokenReview{Spec: spec}, metav1.CreateOptions{})
		if err != nil {
			return r.unanswered(err, kube.Permission{Verb: "create", Group: authenticationv1.GroupName, Resource: "tokenreviews"})
		}
		// An authenticator that knows nothing of audiences accepts a token meant for anyone.
		if review.Status.Authenticated && slices.Contains(review.Status.Audiences, Audience) {
			return answer{user: review.Status.User}
		}
		r.trusted.Remove(who.digest)
		message := fmt.Sprintf("the token is not valid for the audience %q", Audience)
		if review.Status.Error != "" {
			message += ": " + text.Line(review.Status.Error, maxReasonBytes)
		}
		reason := rpcerror.TokenInvalid
		if hasExpired(who.token) {
			reason = rpcerror.TokenExpired
		}
		return answer{err: rpcerror.New(codes.Unauthenticated, reason, "%s", message)}
	})
	return result.user, result.err
}

func (r *reviews) authorize(ctx context.Context, who caller, user authenticationv1.UserInfo, verb verb, tenant string) error {
	return r.ask(ctx, who, question{who.digest, verb, tenant}, func(ctx context.Context) answer {
		spec := authorizationv1.SubjectAccessReviewSpec{
			User: user.Username, UID: user.UID, Groups: user.Groups,
			Extra:              make(map[string]authorizationv1.ExtraValue, len(user.Extra)),
			ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: string(verb), Group: adminGroup, Resource: adminResource, Namespace: tenant},
		}
		for key, values := range user.Extra {
			spec.Extra[key] = authorizationv1.ExtraValue(values)
		}
		review, err := r.config.Access.Create(ctx, &authorizationv1.SubjectAccessReview{Spec: spec}, metav1.CreateOptions{})
		if err != nil {
			return r.unanswered(err, kube.Permission{Verb: "create", Group: authorizationv1.GroupName, Resource: "subjectaccessreviews"})
		}
		if !review.Status.Allowed {
			needed := kube.Permission{Verb: string(verb), Group: adminGroup, Resource: adminResource}
			return answer{err: rpcerror.New(codes.PermissionDenied, rpcerror.AccessDenied,
				"%s lacks %s; give it the registry's %s ClusterRole with a ClusterRoleBinding", user.Username, needed, verb.role())}
		}
		if tenant != "" && !who.admitted && !r.budget.chargeTenant(tenant, who.source) {
			return answer{err: rpcerror.New(codes.ResourceExhausted, rpcerror.LimitReached, "too many different tokens read this tenant; try again shortly")}
		}
		return answer{}
	}).err
}

// trust exempts the caller's token from the budget, until it is refused.
func (r *reviews) trust(who caller) {
	if !r.trusts(who) {
		r.trusted.Add(who.digest, nil)
		r.budget.trust(who.source)
	}
}

func (r *reviews) trusts(who caller) bool {
	_, trusted := r.trusted.Get(who.digest)
	return trusted
}

// ask answers from the cache, or runs review once for all who ask the same.
func (r *reviews) ask(ctx context.Context, who caller, key question, review func(context.Context) answer) answer {
	if cached, ok := r.cached(key); ok {
		return cached
	}
	done := r.asking.DoChan(string(key.token[:])+string(key.verb)+"/"+key.tenant, func() (any, error) {
		if cached, ok := r.cached(key); ok {
			return cached, nil
		}
		// A caller chooses the tenant, so even a trusted one could ask without end.
		free := who.admitted || key.tenant == "" && r.trusts(who)
		if !free && !r.budget.spend(who.source) {
			return answer{err: rpcerror.New(codes.ResourceExhausted, rpcerror.LimitReached, "too many calls with unverified tokens; try again shortly")}, nil
		}
		// Others may be waiting for it when this caller leaves.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), reviewTimeout)
		defer cancel()
		result, ttl := review(ctx), answerTTL
		if status.Code(result.err) == codes.Unavailable {
			ttl = failureTTL
		}
		r.answers.Add(key, result, ttl)
		return result, nil
	})
	select {
	case <-ctx.Done():
		return answer{err: status.FromContextError(ctx.Err()).Err()}
	case shared := <-done:
		return shared.Val.(answer) //nolint:forcetypeassert // A zero answer would mean yes.
	}
}

func (r *reviews) cached(key question) (answer, bool) {
	value, _ := r.answers.Get(key)
	result, ok := value.(answer)
	return result, ok
}

// unanswered keeps the details for the log, as the caller may be anyone.
func (r *reviews) unanswered(err error, needed kube.Permission) answer {
	r.logging.Do(func() {
		r.config.Log.Error("cannot verify callers at the API server; refusing new calls", zap.Error(kube.Explain(err, needed)))
	})
	if apierrors.IsForbidden(err) {
		return answer{err: rpcerror.New(codes.Unavailable, rpcerror.ReviewFailed, "cannot verify the caller: the registry's account lacks %s", needed)}
	}
	return answer{err: rpcerror.New(codes.Unavailable, rpcerror.ReviewFailed, "cannot verify the caller: the API server is not answering the registry")}
}
