package auth

import (
	"context"
	"sync"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fission-nsregistry/nsregistry/internal/rpcerror"
)

const (
	// maxReaderCalls leaves half of the service's watches to operators.
	maxReaderCalls          = 1000
	maxReaderCallsPerTenant = 32
)

// namedRequest is a request about one tenant.
type namedRequest interface {
	proto.Message
	GetName() string
}

// admitReader is verifyReader for a new call, which the caller must end with g.readers.end.
func (g *Guard) admitReader(ctx context.Context, who caller, request namedRequest, denial error) error {
	// Unknown fields could be large, and would stay in memory for as long as the call.
	request.ProtoReflect().SetUnknown(nil)
	if err := g.verifyReader(ctx, who, request.GetName(), denial); err != nil {
		return err
	}
	return g.readers.begin(request.GetName())
}

// verifyReader admits a caller whom the whole cluster was denied, if it has get
// in the one tenant. Else it returns that same denial, which says nothing of the name.
func (g *Guard) verifyReader(ctx context.Context, who caller, tenant string, denial error) error {
	if len(validation.IsDNS1123Label(tenant)) > 0 {
		return denial
	}
	user, err := g.reviews.authenticate(ctx, who)
	if err == nil {
		err = g.reviews.authorize(ctx, who, user, verbGet, tenant)
	}
	if isDenial(err) {
		return denial
	}
	return err
}

// readerCalls bounds the open calls of tenants' own readers, since any tenant can make itself one.
type readerCalls struct {
	mu       sync.Mutex
	open     int
	byTenant map[string]int
}

func (r *readerCalls) begin(tenant string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.open >= maxReaderCalls || r.byTenant[tenant] >= maxReaderCallsPerTenant {
		return rpcerror.New(codes.ResourceExhausted, rpcerror.LimitReached,
			"tenants' own readers may have %d calls open for one tenant, and %d in all; close some", maxReaderCallsPerTenant, maxReaderCalls)
	}
	r.open++
	r.byTenant[tenant]++
	return nil
}

func (r *readerCalls) end(tenant string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.open--
	if r.byTenant[tenant]--; r.byTenant[tenant] == 0 {
		delete(r.byTenant, tenant)
	}
}
