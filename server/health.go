package server

import (
	"context"
	"time"

	"google.golang.org/grpc/health"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/fission-nsregistry/nsregistry/pkg/leader"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

// healthService is grpc.health.v1, with the same answer as /readyz.
type healthService struct {
	*health.Server
	ready      func() error
	leadership Leadership
}

func newHealthService(ready func() error, leadership Leadership) *healthService {
	h := &healthService{Server: health.NewServer(), ready: ready, leadership: leadership}
	h.refresh()
	return h
}

// Check also carries a new leader's notice to the old: see router.tellPredecessor.
func (h *healthService) Check(ctx context.Context, request *healthv1.HealthCheckRequest) (*healthv1.HealthCheckResponse, error) {
	for _, old := range metadata.ValueFromIncomingContext(ctx, supersededKey) {
		h.leadership.Superseded(leader.Identity(old))
	}
	h.refresh()
	return h.Server.Check(ctx, request)
}

// follow keeps watchers up to date until ctx ends.
func (h *healthService) follow(ctx context.Context) {
	wait.Until(h.refresh, time.Second, ctx.Done())
	h.Shutdown()
}

func (h *healthService) refresh() {
	state := healthv1.HealthCheckResponse_SERVING
	if h.ready() != nil {
		state = healthv1.HealthCheckResponse_NOT_SERVING
	}
	h.SetServingStatus("", state)
	h.SetServingStatus(nsregistryv1.RegistryService_ServiceDesc.ServiceName, state)
	h.SetServingStatus(nsregistryv1.AdminService_ServiceDesc.ServiceName, state)
}
