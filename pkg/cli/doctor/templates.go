package doctor

import (
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/kube"
)

// checkTemplateKinds asks the API server about the templates' kinds. It adds the
// needs of a kind whose plural the chart guessed wrong, and finds the kinds that cannot be made.
func checkTemplateKinds(server discovery.DiscoveryInterface, cfg config.Config, needs []Need) ([]Need, []Finding, error) {
	findings := []Finding{}
	for _, kind := range templateKinds(cfg) {
		served, err := server.ServerResourcesForGroupVersion(kind.GroupVersion().String())
		if apierrors.IsNotFound(err) {
			served = &metav1.APIResourceList{}
		} else if err != nil {
			return nil, nil, fmt.Errorf("cannot look up the kind %s: %w", kind.GroupKind(), err)
		}
		i := slices.IndexFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Kind == kind.Kind && !strings.Contains(r.Name, "/") })
		switch {
		case i < 0:
			findings = append(findings, Finding{
				Topic: TopicTemplates, Result: Wrong, Problem: fmt.Sprintf("A template is a %s of %s, which the cluster does not serve", kind.Kind, kind.GroupVersion()),
				Fix: "Install its CRD, or correct the template.",
			})
		case !served.APIResources[i].Namespaced:
			findings = append(findings, Finding{
				Topic: TopicTemplates, Result: Wrong, Problem: fmt.Sprintf("A template is a %s, which is cluster-scoped", kind.GroupKind()),
				Fix: "Create it once, outside the profile.",
			})
		default:
			for _, verb := range []string{"get", "list", "watch", "create", "patch", "delete"} {
				need := Need{kube.Permission{Verb: verb, Group: kind.Group, Resource: served.APIResources[i].Name}, "", purposeProvision}
				if !slices.Contains(needs, need) {
					needs = append(needs, need)
				}
			}
		}
	}
	return needs, findings, nil
}

func templateKinds(cfg config.Config) (kinds []schema.GroupVersionKind) {
	for _, profile := range cfg.Profiles {
		for _, template := range profile.Objects {
			if !slices.Contains(kinds, template.Kind) {
				kinds = append(kinds, template.Kind)
			}
		}
	}
	return kinds
}
