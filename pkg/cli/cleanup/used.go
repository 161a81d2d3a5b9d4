package cleanup

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-nsregistry/nsregistry/pkg/cli"
	"github.com/fission-nsregistry/nsregistry/pkg/cli/deployed"
	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/fission"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/provision"
)

// checkUnused fails if a running Fission depends on the install, or on one of its items.
func (c *Cleaner) checkUnused(ctx context.Context, items []Item) error {
	refuse := func(err error) error {
		return &cli.Error{Err: err, Code: cli.ExitFailed, Hint: "run nsregistry eject to leave Fission working without the registry, or uninstall Fission first"}
	}
	components, err := deployed.ReadComponents(ctx, c.client, c.install.FissionNamespace)
	if err != nil {
		return fmt.Errorf("cannot read Fission's namespace: %w", err)
	}
	if pods := components.Following(c.install); len(pods) > 0 {
		return refuse(fmt.Errorf("pods of Fission still get their tenants from this install: %s", cli.Some(deployed.Names(pods))))
	}
	used, err := c.usedBy(ctx, components, items)
	if err == nil && len(used) > 0 {
		return refuse(fmt.Errorf("a running Fission still uses %s, such as the %s", cli.Count(len(used), "item"), used[0]))
	}
	return err
}

// Used returns the install's objects that the pods of a Fission without the registry still need.
func (c *Cleaner) Used(ctx context.Context, components deployed.Workloads) ([]Item, error) {
	items, err := c.find(ctx)
	if err != nil {
		return nil, err
	}
	return c.usedBy(ctx, components, items)
}

// usedBy counts every account, Secret and ConfigMap in a namespace that Fission serves, since a
// pod or a Function can name any of them. Only the keys are known well enough to tell.
func (c *Cleaner) usedBy(ctx context.Context, components deployed.Workloads, items []Item) ([]Item, error) {
	executor, running := components.Executor()
	if !running {
		return nil, nil
	}
	functions, err := deployed.ReadFunctions(ctx, c.client)
	if err != nil {
		return nil, fmt.Errorf("cannot read the functions' workloads: %w", err)
	}
	keys, err := deployed.ReadKeys(ctx, c.client, c.install.FissionNamespace)
	if err != nil {
		return nil, err
	}
	served := executor.Namespaces()
	return slices.DeleteFunc(slices.Clone(items), func(item Item) bool {
		switch {
		case item.PassTo != "" || item.Keep || item.record:
			return true
		case executor.Tenancy() == fission.StaticTenancy && !slices.Contains(served, item.Namespace):
			return true
		case item.Kind == provision.Secret.String() && item.Name == fission.KeysSecret:
			return !keys.Needed(item.Namespace, functions)
		default:
			return !slices.Contains([]string{provision.ServiceAccount.String(), provision.Secret.String(), provision.ConfigMap.String()}, item.Kind)
		}
	}), nil
}

// Disown removes every sign that the install made an object, so that cleanup leaves it.
func (c *Cleaner) Disown(ctx context.Context, item Item) error {
	var patch struct {
		Metadata struct {
			UID         types.UID          `json:"uid"`
			Labels      map[string]*string `json:"labels"`
			Annotations map[string]*string `json:"annotations"`
			// One empty entry clears the list.
			ManagedFields [1]metav1.ManagedFieldsEntry `json:"managedFields"`
		} `json:"metadata"`
	}
	patch.Metadata.UID = item.uid
	patch.Metadata.Labels, patch.Metadata.Annotations = removals(c.install.Labels("")), removals(config.Annotations())
	body, err := json.Marshal(patch)
	if err == nil {
		_, err = c.metadata.Resource(item.resource).Namespace(item.Namespace).Patch(ctx, item.Name, types.MergePatchType, body, metav1.PatchOptions{})
	}
	return err
}

// removals returns the part of a merge patch that removes the keys.
func removals(entries map[string]string) map[string]*string {
	nulls := map[string]*string{}
	for key := range entries {
		nulls[key] = nil
	}
	return nulls
}
