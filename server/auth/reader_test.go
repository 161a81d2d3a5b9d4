package auth

import (
	"context"
	"encoding/base64"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/fission-nsregistry/nsregistry/internal/rpcerror"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

// getNamespace runs handle if the call is admitted.
func getNamespace(guard *Guard, token, name string, handle func()) error {
	info := &grpc.UnaryServerInfo{FullMethod: nsregistryv1.AdminService_GetNamespace_FullMethodName}
	_, err := guard.Unary(incoming(token, 1), &nsregistryv1.GetNamespaceRequest{Name: name}, info, func(context.Context, any) (any, error) {
		handle()
		return nil, nil
	})
	return err
}

func TestOneSourceMaySpeakForTheReadersOfManyTenants(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		guard, _ := newTestGuard()
		for i := range 10 * sharedBurst {
			tenant := fmt.Sprint("t", i)
			require.NoError(t, getNamespace(guard, tenant+"/reader", tenant, func() {}), tenant)
		}
	})
}

func TestOneTenantCausesOnlySoManyReviews(t *testing.T) {
	for name, request := range map[string]func(i int) (token, tenant string){
		"with many tokens": func(i int) (string, string) { return fmt.Sprint("a/", i), "a" },
		"with many names":  func(i int) (string, string) { return "a/reader", fmt.Sprint("other-", i) },
	} {
		synctest.Test(t, func(t *testing.T) {
			guard, _ := newTestGuard()
			var last error
			for i := range 1000 {
				token, tenant := request(i)
				last = getNamespace(guard, token, tenant, func() {})
			}
			assert.Equal(t, rpcerror.LimitReached, rpcerror.ReasonOf(last), name)
			assert.LessOrEqual(t, len(guard.reviews.answers.Keys()), sourceBurst+reviewsPerReader*readerBurst, name)
			assert.Zero(t, guard.reviews.trusted.Len(), "a tenant's reader is never trusted")
		})
	}
}

func TestOneTenantHoldsOnlySoManyCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		guard, _ := newTestGuard()
		release := make(chan struct{})
		for range maxReaderCallsPerTenant {
			go func() { assert.NoError(t, getNamespace(guard, "a/reader", "a", func() { <-release })) }()
		}
		synctest.Wait()
		assert.Equal(t, codes.ResourceExhausted, status.Code(getNamespace(guard, "a/reader", "a", func() {})))
		assert.NoError(t, getNamespace(guard, "b/reader", "b", func() {}))
		assert.NoError(t, getNamespace(guard, "admin", "a", func() {}))

		close(release)
		synctest.Wait()
		assert.Empty(t, guard.readers.byTenant)
	})
}

func TestARefusedTokenHasAReason(t *testing.T) {
	expiring := func(at time.Time) string {
		return "junk." + base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"exp":%d}`, at.Unix())) + ".signature"
	}
	guard, _ := newTestGuard()
	for token, reason := range map[string]rpcerror.Reason{
		"":                                   rpcerror.TokenMissing,
		"junk":                               rpcerror.TokenInvalid,
		expiring(time.Now().Add(time.Hour)):  rpcerror.TokenInvalid,
		expiring(time.Now().Add(-time.Hour)): rpcerror.TokenExpired,
		"nobody":                             rpcerror.AccessDenied,
	} {
		assert.Equal(t, reason, rpcerror.ReasonOf(getNamespace(guard, token, "a", func() {})), token)
	}
}
