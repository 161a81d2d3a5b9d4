package service

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"
	"google.golang.org/grpc/codes"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/fission-nsregistry/nsregistry/internal/rpcerror"
	"github.com/fission-nsregistry/nsregistry/pkg/kube"
	"github.com/fission-nsregistry/nsregistry/pkg/registry"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
	"github.com/fission-nsregistry/nsregistry/pkg/relabel"
	"github.com/fission-nsregistry/nsregistry/pkg/text"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

const (
	// labelCreatedBy names the install whose EnsureNamespace created a Namespace.
	labelCreatedBy = "nsregistry.fission.io/created-by"
	// rereadEvery is how often a waiting call reads the Namespace again. One that is
	// deleted or unselected before it has a record would cause no change to wake it.
	rereadEvery = 10 * time.Second
	// createTimeout frees a share of maxAPIRequests from a webhook that hangs.
	createTimeout = 30 * time.Second
)

// EnsureNamespace implements the RPC.
func (a *Admin) EnsureNamespace(ctx context.Context, request *nsregistryv1.EnsureNamespaceRequest) (*nsregistryv1.EnsureNamespaceResponse, error) {
	wanted, err := a.wantedNamespace(request)
	if err != nil {
		return nil, err
	}
	if err := a.ensures.take(); err != nil {
		return nil, err
	}
	defer a.ensures.free()
	// This fails until the registry has read the cluster, so nothing is created before that.
	watch, err := a.registry.Watch(wanted.Name)
	if err != nil {
		return nil, toStatus(err)
	}
	defer watch.Close()

	namespace, created, err := a.createOrGet(ctx, wanted)
	for err == nil {
		if err := a.checkEnsured(namespace); err != nil {
			return nil, err
		}
		waiting, cancel := context.WithTimeout(ctx, rereadEvery)
		record, failure := awaitOutcome(waiting, watch, lifecycle.UID(namespace.UID))
		cancel()
		switch {
		case failure == nil:
			return &nsregistryv1.EnsureNamespaceResponse{Namespace: record, Created: created}, nil
		case ctx.Err() != nil || !errors.Is(failure, context.DeadlineExceeded):
			return nil, toStatus(failure)
		}
		namespace, err = a.reread(ctx, namespace)
	}
	return nil, err
}

// wantedNamespace checks the request against the config.
func (a *Admin) wantedNamespace(request *nsregistryv1.EnsureNamespaceRequest) (*corev1.Namespace, error) {
	allowed, name := a.options.Config.EnsureNamespace, request.GetName()
	if allowed.Prefix == "" {
		return nil, rpcerror.New(codes.FailedPrecondition, rpcerror.FeatureOff, "EnsureNamespace is off; set ensureNamespace.prefix in the chart's values")
	}
	if err := checkLabel("name", name); err != nil {
		return nil, err
	}
	if !strings.HasPrefix(name, allowed.Prefix) {
		return nil, rpcerror.Invalid("name: %s does not start with %s, as ensureNamespace.prefix demands", quote(name), quote(allowed.Prefix))
	}
	if slices.Contains(a.options.Protected, name) {
		return nil, rpcerror.Invalid("name: %s is protected, so it cannot be a tenant; choose another", quote(name))
	}
	for _, key := range slices.Sorted(maps.Keys(request.GetLabels())) {
		if _, listed := allowed.Labels[key]; !listed {
			return nil, rpcerror.Invalid("labels: %s is not allowed; ensureNamespace.labels lists %q", quote(key), slices.Sorted(maps.Keys(allowed.Labels)))
		}
	}
	change, err := relabel.Select(a.options.Config.Selector, labels.Set{corev1.LabelMetadataName: name}, relabel.Change{Set: request.GetLabels()})
	if err != nil {
		return nil, rpcerror.Invalid("%s cannot be a tenant: %v", quote(name), err)
	}
	// This also catches a listed label that the selector needs and the caller left out.
	for _, key := range slices.Sorted(maps.Keys(change.Set)) {
		if values, listed := allowed.Labels[key]; listed && !slices.Contains(values, change.Set[key]) {
			return nil, rpcerror.Invalid("labels: %s must be one of %q, as ensureNamespace.labels lists, and not %s", key, values, quote(request.GetLabels()[key]))
		}
	}
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: name, Labels: labels.Merge(change.Set, labels.Set{labelCreatedBy: a.options.Install.Name}),
	}}, nil
}

// createOrGet reads first, so that a repeated call writes nothing.
func (a *Admin) createOrGet(ctx context.Context, wanted *corev1.Namespace) (namespace *corev1.Namespace, created bool, err error) {
	if namespace, err = a.getNamespace(ctx, wanted.Name); namespace != nil || err != nil {
		return namespace, false, err
	}
	err = a.request(ctx, func(ctx context.Context) (err error) {
		namespace, err = a.options.Client.Namespaces().Create(ctx, wanted, metav1.CreateOptions{FieldManager: a.options.Install.Name})
		return err
	})
	if err == nil {
		a.options.Log.Info("namespace created by EnsureNamespace", zap.String("namespace", wanted.Name))
		return namespace, true, nil
	}
	if !apierrors.IsAlreadyExists(err) {
		return nil, false, apiStatus(ctx, err, "create")
	}
	namespace, err = a.reread(ctx, wanted)
	return namespace, false, err
}

// reread fails if the namespace is gone, or was replaced since it was last read.
func (a *Admin) reread(ctx context.Context, last *corev1.Namespace) (*corev1.Namespace, error) {
	namespace, err := a.getNamespace(ctx, last.Name)
	if err == nil && (namespace == nil || last.UID != "" && namespace.UID != last.UID) {
		return nil, rpcerror.New(codes.Aborted, rpcerror.NotServed, "namespace %q was deleted meanwhile; call again to create it anew", last.Name)
	}
	return namespace, err
}

// getNamespace returns nil for a namespace that does not exist.
func (a *Admin) getNamespace(ctx context.Context, name string) (namespace *corev1.Namespace, err error) {
	err = a.request(ctx, func(ctx context.Context) (err error) {
		namespace, err = a.options.Client.Namespaces().Get(ctx, name, metav1.GetOptions{})
		return err
	})
	if kube.NamespaceNotFound(err, name) {
		return nil, nil
	} else if err != nil {
		return nil, apiStatus(ctx, err, "get")
	}
	return namespace, nil
}

func (a *Admin) request(ctx context.Context, send func(context.Context) error) error {
	if err := a.creations.Acquire(ctx, 1); err != nil {
		return err
	}
	defer a.creations.Release(1)
	ctx, cancel := context.WithTimeout(ctx, createTimeout)
	defer cancel()
	return send(ctx)
}

// apiStatus tells a refusal, which a retry cannot cure, from an outage.
func apiStatus(ctx context.Context, err error, verb string) error {
	if ctx.Err() != nil {
		return toStatus(ctx.Err())
	}
	code, reason := codes.Unavailable, rpcerror.APIUnavailable
	if apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) {
		code, reason = codes.FailedPrecondition, rpcerror.APIRefused
	}
	cause := kube.Explain(err, kube.Permission{Verb: verb, Resource: "namespaces"})
	return rpcerror.New(code, reason, "cannot %s the namespace: %s", verb, text.Line(cause.Error(), maxMessageBytes))
}

// checkEnsured refuses a namespace that is someone else's, or that will not become active.
func (a *Admin) checkEnsured(namespace *corev1.Namespace) error {
	install := a.options.Install.Name
	// A label can be copied to another namespace, so the field manager must agree.
	ours := namespace.Labels[labelCreatedBy] == install && slices.ContainsFunc(namespace.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == install && entry.Subresource == ""
	})
	switch {
	case !ours:
		return rpcerror.New(codes.AlreadyExists, rpcerror.NamespaceNotOurs, "namespace %q exists, and EnsureNamespace did not create it; choose another name", namespace.Name)
	case namespace.DeletionTimestamp != nil:
		return rpcerror.New(codes.FailedPrecondition, rpcerror.NotServed, "namespace %q is being deleted; call again once it is gone", namespace.Name)
	case !a.options.Config.IsStatic(namespace.Name) && !a.options.Config.Selector.Matches(labels.Set(namespace.Labels)):
		return rpcerror.New(codes.FailedPrecondition, rpcerror.NotServed, "namespace %q was offboarded; an operator can run: nsregistry onboard %[1]s", namespace.Name)
	default:
		return nil
	}
}

// awaitOutcome returns the record of that very namespace once it is ACTIVE, FAILED or SUSPENDED.
func awaitOutcome(ctx context.Context, watch *registry.Watch, uid lifecycle.UID) (*nsregistryv1.NamespaceRecord, error) {
	for {
		changes, err := watch.Next(ctx)
		if err != nil {
			return nil, err
		}
		for _, record := range changes.Records {
			if record.UID == uid && slices.Contains([]lifecycle.Phase{lifecycle.PhaseActive, lifecycle.PhaseFailed, lifecycle.PhaseSuspended}, record.Phase) {
				return toRecord(record), nil
			}
		}
	}
}
