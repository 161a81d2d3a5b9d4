package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"

	"github.com/fission-nsregistry/nsregistry/client"
)

// authorizerLag is about a second: the API server honours a new binding a moment
// after storing it.
var authorizerLag = wait.Backoff{Duration: 10 * time.Millisecond, Factor: 2, Steps: 8}

// addListParts registers the parts whose work is to read in a tenant's
// namespaces, which shows that the component's access is real.
func addListParts(registry *client.Client, config *rest.Config, o options, out *printer) error {
	if o.list == "" {
		return nil
	}
	resource, err := parseResource(o.list)
	if err != nil {
		return fmt.Errorf("--list: %w", err)
	}
	kube, err := metadata.NewForConfig(config)
	if err != nil {
		return err
	}
	list := func(ctx context.Context, tenant client.Namespace) error {
		for _, namespace := range tenant.AccessNamespaces {
			err := retry.OnError(authorizerLag, apierrors.IsForbidden, func() error {
				// Unlike a list, a get is allowed only by the tenant's own binding.
				objects := kube.Resource(resource).Namespace(namespace)
				if _, err := objects.Get(ctx, "any", metav1.GetOptions{}); err != nil && !apierrors.IsNotFound(err) {
					return err
				}
				_, err := objects.List(ctx, metav1.ListOptions{Limit: 1})
				return err
			})
			if err != nil {
				return err
			}
		}
		return nil
	}
	letGo := func(context.Context, client.Namespace) error { return nil }

	parts := splitList(o.parts)
	switch {
	case len(parts) > 0:
	case o.watch != "":
		parts = []string{"list"}
	default:
		parts = []string{""}
	}
	for _, part := range parts {
		err := registry.Handle(part, client.Handler{
			Add:    out.printing("add", part, list),
			Resync: out.printing("resync", part, list),
			Remove: out.printing("remove", part, letGo),
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// parseResource reads "deployments.v1.apps", or "pods.v1" for the core group.
func parseResource(arg string) (schema.GroupVersionResource, error) {
	resource, rest, _ := strings.Cut(arg, ".")
	version, group, _ := strings.Cut(rest, ".")
	if resource == "" || version == "" {
		return schema.GroupVersionResource{}, fmt.Errorf("%q is not resource.version.group, such as functions.v1.fission.io or pods.v1", arg)
	}
	return schema.GroupVersionResource{Group: group, Version: version, Resource: resource}, nil
}
