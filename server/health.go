package server

import (
	"context"
	"slices"
	"time"

	"google.golang.org/grpc/health"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/fission-nsregistry/nsregistry/internal/rpcerror"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/leader"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

var healthNames = []string{"", nsregistryv1.RegistryService_ServiceDesc.ServiceName, nsregistryv1.AdminService_ServiceDesc.ServiceName}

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

// Watch gives all unknown services one name, since gRPC keeps each name that was ever watched.
func (h *healthService) Watch(request *healthv1.HealthCheckRequest, stream healthv1.Health_WatchServer) error {
	if len(request.GetService()) > maxServiceNameBytes {
		return rpcerror.Invalid("a service's name has at most %d bytes", maxServiceNameBytes)
	}
	if !slices.Contains(healthNames, request.GetService()) {
		request = &healthv1.HealthCheckRequest{Service: "unknown"}
	}
	return h.Server.Watch(request, stream)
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
	for _, name := range healthNames {
		h.SetServingStatus(name, state)
	}
}
