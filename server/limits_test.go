package server

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"
)

func watchHealth(ctx context.Context, r *replica, service string) (healthv1.HealthCheckResponse_ServingStatus, error) {
	watch, err := healthv1.NewHealthClient(r.conn).Watch(ctx, &healthv1.HealthCheckRequest{Service: service})
	if err != nil {
		return 0, err
	}
	response, err := watch.Recv()
	return response.GetStatus(), err
}

func TestHealthWatchesAreFewAndSmall(t *testing.T) {
	r := startLeader(t)
	ctx, leave := context.WithCancel(t.Context())
	defer leave()
	for range maxLocalCalls {
		state, err := watchHealth(ctx, r, "no such service")
		require.NoError(t, err)
		require.Equal(t, healthv1.HealthCheckResponse_SERVICE_UNKNOWN, state)
	}
	_, err := watchHealth(ctx, r, "")
	assert.Equal(t, codes.ResourceExhausted, status.Code(err))
	_, err = r.get(ctx, "team-a")
	assert.NoError(t, err, "the registry's own calls go on")

	leave()
	eventually(t, func() bool {
		_, err := watchHealth(t.Context(), r, strings.Repeat("x", maxServiceNameBytes+1))
		return status.Code(err) == codes.InvalidArgument
	})
}
