package doctor

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/fission-nsregistry/nsregistry/pkg/cli"
	"github.com/fission-nsregistry/nsregistry/pkg/cli/deployed"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/discovery"
)

// checkServed finds the namespaces that have Fission's objects and are no tenants. It
// only warns, since a tenant that was offboarded on purpose keeps its objects too.
func (in *inspection) checkServed(ctx context.Context, client kubernetes.Interface) error {
	withObjects, err := deployed.NamespacesWithObjects(ctx, client)
	if apierrors.IsForbidden(err) {
		in.add(TopicNotServed, Warning, "Namespaces that are no tenants were not checked: this kubeconfig may not list Fission's kinds", "Run doctor as an administrator.")
		return nil
	} else if err != nil || len(withObjects) == 0 {
		return err
	}
	namespaces, err := client.CoreV1().Namespaces().List(ctx, metav1.ListOptions{})
	if err != nil {
		return fmt.Errorf("cannot list namespaces: %w", err)
	}
	rules := discovery.NewRules(in.Config, in.options.Install)
	var unserved []string
	for _, object := range namespaces.Items {
		_, hasObjects := slices.BinarySearch(withObjects, object.Name)
		if ns := rules.Classify(&object); hasObjects && !ns.Selected && !ns.Terminating && !ns.Condition.Served() {
			unserved = append(unserved, ns.Name)
		}
	}
	if len(unserved) > 0 {
		in.add(TopicNotServed, Warning, "These namespaces have Fission's objects and are no tenants, so their routes give 404: "+cli.Some(unserved),
			"Add each with nsregistry onboard, or delete its objects. nsregistry audit lists them all.")
	}
	return nil
}
