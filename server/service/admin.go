package service

import (
	"context"
	"fmt"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/fission-nsregistry/nsregistry/pkg/lifecycle"
	"github.com/fission-nsregistry/nsregistry/pkg/registry"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

// Admin implements AdminService.
type Admin struct {
	nsregistryv1.UnimplementedAdminServiceServer

	registry *registry.Registry
	places   places
}

// NewAdmin returns the service that operators call.
func NewAdmin(r *registry.Registry) *Admin {
	return &Admin{registry: r, places: places{kind: "WatchNamespaces"}}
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
func (a *Admin) GetNamespace(_ context.Context, request *nsregistryv1.GetNamespaceRequest) (*nsregistryv1.GetNamespaceResponse, error) {
	if err := checkLabel("name", request.GetName()); err != nil {
		return nil, err
	}
	record, err := a.registry.Record(request.GetName())
	if err != nil {
		return nil, toStatus(err)
	}
	return &nsregistryv1.GetNamespaceResponse{Namespace: toRecord(record)}, nil
}

// ListNamespaces implements the RPC.
func (a *Admin) ListNamespaces(_ context.Context, request *nsregistryv1.ListNamespacesRequest) (*nsregistryv1.ListNamespacesResponse, error) {
	size := int(min(request.GetPageSize(), maxPageSize))
	if size < 0 {
		return nil, status.Errorf(codes.InvalidArgument, "page_size: %d is negative; leave it out for %d", size, defaultPageSize)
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
	if err := a.places.take(); err != nil {
		return err
	}
	defer a.places.release()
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
	key := func(s lifecycle.Subscriber) string { return s.Component + " " + s.Instance }
	all = slices.DeleteFunc(all, func(s lifecycle.Subscriber) bool { return key(s) <= after })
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
		return nil, status.Error(codes.InvalidArgument, "names: give at least one namespace; held_removals in GetSummary lists those that are held")
	}
	for _, name := range request.GetNames() {
		if err := checkLabel("names", name); err != nil {
			return nil, err
		}
	}
	approved, err := a.registry.Approve(request.GetNames())
	if err != nil {
		return nil, toStatus(err)
	}
	return &nsregistryv1.ApproveRemovalsResponse{Names: approved}, nil
}
