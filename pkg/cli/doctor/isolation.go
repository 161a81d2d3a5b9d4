package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes"

	"github.com/fission-nsregistry/nsregistry/pkg/cli/audit"
	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/fission"
)

// isolationTopics are those of the findings by which one tenant can reach another.
var isolationTopics = []Topic{TopicIsolation, TopicCopyMaster, TopicFunctionRoute, TopicAdmissionPolicy}

// isolationVerdict is OK only if nothing is loosened, and all could be checked.
func isolationVerdict(findings []Finding) Result {
	verdict := OK
	for _, finding := range findings {
		switch {
		case finding.Topic == TopicFission && verdict == OK:
			verdict = Unknown
		case slices.Contains(isolationTopics, finding.Topic):
			verdict = Warning
		}
	}
	return verdict
}

func (in *inspection) loosenedIf(loosened bool, opens, value string) {
	if loosened {
		in.add(TopicIsolation, Warning, opens, "Set "+value+" in nsregistry's chart.")
	}
}

// checkIsolation names each value that is looser than its default, and what that opens.
func (in *inspection) checkIsolation(ctx context.Context, client kubernetes.Interface, running fission.Version) error {
	err := in.checkGuard(ctx, client, running)
	if err == nil {
		err = in.checkNetwork(ctx, client)
	}
	if apierrors.IsForbidden(err) {
		in.add(TopicFission, Warning, "The isolation of tenants was not checked: this kubeconfig may not read all that it rests on", "Run doctor as an administrator.")
		return nil
	}
	return err
}

func (in *inspection) checkGuard(ctx context.Context, client kubernetes.Interface, running fission.Version) error {
	install := in.options.Install
	binding, err := client.AdmissionregistrationV1().ValidatingAdmissionPolicyBindings().Get(ctx, install.Name+"-guard-httptriggers", metav1.GetOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("cannot read the tenant guard: %w", err)
	}
	in.loosenedIf(!slices.Contains(binding.Spec.ValidationActions, admissionv1.Deny),
		"The tenant guard refuses nothing, so a tenant can take another's URL, and run a pod that reaches the node", "tenantGuard.mode=enforce")

	guard, err := audit.InstalledGuard(ctx, client, install)
	if err != nil {
		return err
	}
	if !guard.Stored {
		in.add(TopicIsolation, Warning, "The installed chart's tenant guard checks no Ingress, topic or label, and little of Pod Security", "Run nsregistry audit, and upgrade the chart.")
	}
	in.loosenedIf(guard.Routes == audit.Routes{}, "Tenants own no routes, so one can take another's URL", `tenantGuard.routes.pathPrefix=""`)
	in.loosenedIf(guard.TopicPrefix == "", "Topics need no prefix, so a tenant can read and write another's on the shared Kafka account",
		"tenantGuard.topicPrefix='${namespace}.'")
	in.loosenedIf(len(guard.Ingress.Annotations) > 0,
		"Tenants choose the values of these annotations on an Ingress, which may lead out of their routes: "+strings.Join(guard.Ingress.Annotations, ", "),
		"tenantGuard.ingress.annotations=[]")
	in.loosenedIf(guard.Exempt != "", "The tenant guard leaves out the namespaces that match "+guard.Exempt+", and these can take a tenant's URL", `tenantGuard.exempt=""`)
	in.loosenedIf(in.flag("inject-mode") == "", "Fission's pods are not injected, and without the sidecar a trigger deletes any Ingress of its name", "injection.enabled=true")
	if running < fission.SidecarSince {
		in.add(TopicIsolation, Warning, fmt.Sprintf("In Fission %s, a trigger deletes any Ingress of its name, and tenants have no keys of their own", running),
			fmt.Sprintf("Move to Fission %s.", fission.SidecarSince))
	}
	return nil
}

func (in *inspection) checkNetwork(ctx context.Context, client kubernetes.Interface) error {
	catchAll := slices.ContainsFunc(in.Profiles, func(p config.Profile) bool { return p.Selector.Empty() })
	open := slices.ContainsFunc(in.Profiles, func(p config.Profile) bool {
		return !isolates(p, labels.Set{fission.LabelExecutorType: fission.PoolManager}) || !isolates(p, labels.Set{fission.LabelOwner: fission.BuilderOwner})
	})
	in.loosenedIf(open || !catchAll, "No NetworkPolicy covers the function and builder pods, so a tenant can call another's directly", "tenantIsolation.functions=true")

	daemonSets, err := client.AppsV1().DaemonSets(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if err != nil {
		return fmt.Errorf("cannot look for the network plugin: %w", err)
	}
	if plugin := pluginWithoutPolicies(daemonSets.Items); plugin != "" {
		in.add(TopicIsolation, Warning, "The network plugin "+plugin+" does not enforce NetworkPolicies, so a tenant can call another's pods directly",
			"Turn its enforcement on, or add a plugin that enforces them, such as Calico. Ignore this if your nodes enforce them without a DaemonSet.")
	}
	return nil
}

// isolates reports whether a policy of the profile limits who may connect to a pod.
func isolates(profile config.Profile, pod labels.Set) bool {
	return slices.ContainsFunc(profile.NetworkPolicies, func(policy config.NetworkPolicy) bool {
		selector, err := metav1.LabelSelectorAsSelector(&policy.Spec.PodSelector)
		return err == nil && selector.Matches(pod) && slices.Contains(policy.Spec.PolicyTypes, networkingv1.PolicyTypeIngress)
	})
}
