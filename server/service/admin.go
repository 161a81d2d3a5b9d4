package service

import (
	"context"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"
	"google.golang.org/protobuf/types/known/durationpb"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/fission-nsregistry/nsregistry/internal/rpcerror"
	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/registry"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/delivery"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

// maxAPIRequests bounds what callers have in flight at the API server, for each kind of call.
const maxAPIRequests = 16

// AdminOptions are what Admin needs besides the registry.
type AdminOptions struct {
	Client  corev1.CoreV1Interface
	Config  config.Config
	Install config.Install
	// Protected lists, sorted, the namespaces that no label selects.
	Protected            []string
	RemovalGrace         time.Duration
	RemovalsNeedApproval bool
	Log                  *zap.Logger
}

// Admin implements AdminService.
type Admin struct {
	nsregistryv1.UnimplementedAdminServiceServer

	registry *registry.Registry
	options  AdminOptions

	watches, ensures      streamLimit
	creations, quotaReads *semaphore.Weighted
}

// NewAdmin returns the service that operators and consoles call.
func NewAdmin(r *registry.Registry, options AdminOptions) *Admin {
	return &Admin{
		registry: r, options: options,
		watches: streamLimit{kind: "WatchNamespaces"}, ensures: streamLimit{kind: "EnsureNamespace"},
		creations: semaphore.NewWeighted(maxAPIRequests), quotaReads: semaphore.NewWeighted(maxAPIRequests),
	}
}

// GetSettings implements the RPC.
func (a *Admin) GetSettings(context.Context, *nsregistryv1.GetSettingsRequest) (*nsregistryv1.GetSettingsResponse, error) {
	return &nsregistryv1.GetSettingsResponse{
		Selector:             a.options.Config.Selector.String(),
		StaticNamespaces:     a.options.Config.Static,
		ProtectedNamespaces:  a.options.Protected,
		RemovalGrace:         durationpb.New(a.options.RemovalGrace),
		RemovalsNeedApproval: a.options.RemovalsNeedApproval,
	}, nil
}

// GetSummary implements the RPC.
func (a *Admin) GetSummary(context.Context, *nsregistryv1.GetSummaryRequest) (*nsregistryv1.GetSummaryResponse, error) {
	summary, err := a.registry.Summary()
	if err != nil {
		return nil, toStatus(err)
	}
	return toSummary(summary), nil
}

// GetNamespace implements the RPC.
func (a *Admin) GetNamespace(ctx context.Context, request *nsregistryv1.GetNamespaceRequest) (*nsregistryv1.GetNamespaceResponse, error) {
	if err := checkLabel("name", request.GetName()); err != nil {
		return nil, err
	}
	record, err := a.registry.Record(request.GetName())
	if err != nil {
		return nil, toStatus(err)
	}
	response := &nsregistryv1.GetNamespaceResponse{Namespace: toRecord(record)}
	if _, hasProfile := response.GetNamespace().GetParts()[lifecycle.PartProfile]; hasProfile {
		// The record is what explains an outage, so it must not fail with the quota.
		if response.Quota, err = a.quota(ctx, record.Name); err != nil {
			response.QuotaError = err.Error()
		}
	}
	return response, nil
}

// ListNamespaces implements the RPC.
func (a *Admin) ListNamespaces(_ context.Context, request *nsregistryv1.ListNamespacesRequest) (*nsregistryv1.ListNamespacesResponse, error) {
	size := int(min(request.GetPageSize(), maxPageSize))
	if size < 0 {
		return nil, rpcerror.Invalid("page_size: %d is negative; leave it out for %d", size, defaultPageSize)
	}
	if size == 0 {
		size = defaultPageSize
	}
	filter, err := fromFilter(request)
	if err != nil {
		return nil, err
	}
	query := pageQuery(fmt.Sprintf("namespaces/%s/%s", filter.Phase, filter.Source))
	after, err := query.resume(request.GetPageToken())
	if err != nil {
		return nil, err
	}
	page, err := a.registry.List(after, filter, size)
	if err != nil {
		return nil, toStatus(err)
	}
	records := convertAll(page.Records, toRecord)
	sent := fitting(records)
	response := &nsregistryv1.ListNamespacesResponse{Namespaces: records[:sent]}
	if page.More || sent < len(records) {
		response.NextPageToken = query.token(records[sent-1].GetName())
	}
	return response, nil
}

// WatchNamespaces implements the RPC.
func (a *Admin) WatchNamespaces(request *nsregistryv1.WatchNamespacesRequest, stream nsregistryv1.AdminService_WatchNamespacesServer) error {
	if err := checkOptionalLabel("name", request.GetName()); err != nil {
		return err
	}
	if err := a.watches.take(); err != nil {
		return err
	}
	defer a.watches.free()
	watch, err := a.registry.Watch(request.GetName())
	if err != nil {
		return toStatus(err)
	}
	defer watch.Close()

	select {
	case <-stream.Context().Done():
		return toStatus(stream.Context().Err())
	case ended := <-spawn(func() error { return sendChanges(stream, watch) }):
		return ended.result()
	}
}

func sendChanges(stream nsregistryv1.AdminService_WatchNamespacesServer, watch *registry.Watch) error {
	for {
		changes, err := watch.Next(stream.Context())
		if err != nil {
			return toStatus(err)
		}
		for records, last := range payloads(convertAll(changes.Records, toRecord)) {
			response := &nsregistryv1.WatchNamespacesResponse{Namespaces: records}
			if last {
				response.Deleted, response.Synced = changes.Deleted, changes.Synced
			}
			if err := stream.Send(response); err != nil {
				return err
			}
		}
	}
}

// ListSubscribers implements the RPC.
func (a *Admin) ListSubscribers(_ context.Context, request *nsregistryv1.ListSubscribersRequest) (*nsregistryv1.ListSubscribersResponse, error) {
	const query pageQuery = "subscribers"
	after, err := query.resume(request.GetPageToken())
	if err != nil {
		return nil, err
	}
	summary, err := a.registry.Summary()
	if err != nil {
		return nil, toStatus(err)
	}
	all, err := a.registry.Subscribers()
	if err != nil {
		return nil, toStatus(err)
	}
	// A space sorts before all that a name may hold, so keys sort as subscribers do.
	key := func(s delivery.Subscriber) string { return s.Component + " " + s.Instance }
	all = slices.DeleteFunc(all, func(s delivery.Subscriber) bool { return key(s) <= after })
	subscribers := convertAll(all, toSubscriber)
	sent := fitting(subscribers)
	response := &nsregistryv1.ListSubscribersResponse{Subscribers: subscribers[:sent], Components: convertAll(summary.Components, toComponent)}
	if sent < len(all) {
		response.NextPageToken = query.token(key(all[sent-1]))
	}
	return response, nil
}

// Resync implements the RPC.
func (a *Admin) Resync(_ context.Context, request *nsregistryv1.ResyncRequest) (*nsregistryv1.ResyncResponse, error) {
	if err := checkOptionalLabel("name", request.GetName()); err != nil {
		return nil, err
	}
	if err := checkOptionalLabel("component", request.GetComponent()); err != nil {
		return nil, err
	}
	covered, err := a.registry.Resync(request.GetName(), request.GetComponent())
	if err != nil {
		return nil, toStatus(err)
	}
	return &nsregistryv1.ResyncResponse{NamespaceCount: toCount(covered)}, nil
}

// ApproveRemovals implements the RPC.
func (a *Admin) ApproveRemovals(_ context.Context, request *nsregistryv1.ApproveRemovalsRequest) (*nsregistryv1.ApproveRemovalsResponse, error) {
	if len(request.GetNames()) == 0 {
		return nil, rpcerror.Invalid("names: give at least one namespace; held_removals in GetSummary lists those that are held")
	}
	for _, name := range request.GetNames() {
		if err := checkLabel("names", name); err != nil {
			return nil, err
		}
	}
	holds, err := holdsOf(request)
	if err != nil {
		return nil, err
	}
	approved, err := a.registry.Approve(request.GetNames(), holds)
	if err != nil {
		return nil, toStatus(err)
	}
	return &nsregistryv1.ApproveRemovalsResponse{Names: approved}, nil
}

func holdsOf(request *nsregistryv1.ApproveRemovalsRequest) (map[string]lifecycle.Code, error) {
	kinds := []lifecycle.Code{lifecycle.CodeRemovalHeld, lifecycle.CodeSuspensionHeld, lifecycle.CodeDeletionsHeld}
	names, holds := slices.Sorted(slices.Values(request.GetNames())), map[string]lifecycle.Code{}
	for name, code := range request.GetHolds() {
		if _, named := slices.BinarySearch(names, name); !named {
			return nil, rpcerror.Invalid("holds: %s is not among the names; add it there, or leave it out here", quote(name))
		}
		kind := slices.IndexFunc(kinds, func(kind lifecycle.Code) bool { return toCode(kind) == code })
		if kind < 0 {
			return nil, rpcerror.Invalid("holds[%s]: %s is no kind of hold; give the reason_code of the held record", name, code)
		}
		holds[name] = kinds[kind]
	}
	return holds, nil
}
