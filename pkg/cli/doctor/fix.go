package doctor

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
)

// Fix is one step towards closing the gaps.
type Fix struct {
	Advice string `json:"advice"`
	// Script is for a POSIX shell, and an administrator's kubeconfig.
	Script string `json:"script"`
}

func fixes(report Report, registry rbacv1.Subject, install config.Install, chart *helmRelease) ([]Fix, error) {
	all := []Fix{}
	var (
		roleGap           bool
		accounts, sources []string
	)
	for _, check := range report.Objects {
		switch {
		case check.Result != Missing && check.Result != Empty:
		case check.Kind == kindClusterRole:
			roleGap = true
		case check.Kind != kindServiceAccount:
			kind := strings.Replace(strings.ToLower(check.Kind), "secret", "secret generic", 1)
			sources = append(sources, fmt.Sprintf("kubectl -n %s create %s %s --from-file=FILE", check.Namespace, kind, check.Name))
		default:
			accounts = append(accounts, fmt.Sprintf("kubectl -n %s create serviceaccount %s", check.Namespace, check.Name))
		}
	}
	missing := slices.DeleteFunc(slices.Clone(report.Permissions), func(check PermissionCheck) bool { return check.Result != Missing })

	if roleGap || len(missing) > 0 {
		all = append(all, restoreChart(install, chart))
	}
	if len(missing) > 0 {
		manifest, err := grant(missing, registry, install.Name+":doctor")
		if err != nil {
			return nil, err
		}
		// Unlike apply, reconcile keeps what an earlier fix granted.
		all = append(all, Fix{"Or grant just the missing permissions.", "kubectl auth reconcile -f - <<'EOF'\n" + manifest + "EOF"})
	}
	if len(accounts) > 0 {
		slices.Sort(accounts)
		all = append(all, Fix{
			Advice: "Create only the accounts that no chart will make. Fission's chart makes those of its components: " +
				"install it, or correct --fission-namespace or the component's serviceAccount.",
			Script: strings.Join(slices.Compact(accounts), "\n"),
		})
	}
	if len(sources) > 0 {
		all = append(all, Fix{
			Advice: "Create each source with its data, or correct its name in the values. Fission's chart makes the Secret of its internalAuth.",
			Script: strings.Join(sources, "\n"),
		})
	}
	return all, nil
}

func restoreChart(install config.Install, chart *helmRelease) Fix {
	name, path := install.Name, "deploy/helm/nsregistry"
	if chart != nil {
		name = chart.name
		// An upgrade to our chart alone would delete the rest of the Helm release.
		if chart.subchart {
			path = "PARENT_CHART"
		}
	}
	return Fix{
		Advice: "If the Helm release has another name or namespace, run doctor again with --name and --namespace. " +
			"Otherwise restore its roles from the chart that you installed; with Helm 3, leave out --force-conflicts.",
		Script: fmt.Sprintf("helm -n %s upgrade %s %s --reuse-values --force-conflicts", install.Namespace, name, path),
	}
}

// rbacObject is any of the four RBAC kinds, without the empty fields that their own types print.
type rbacObject struct {
	metav1.TypeMeta `json:",inline"`

	Metadata metav1.ObjectMeta   `json:"metadata"`
	Rules    []rbacv1.PolicyRule `json:"rules,omitempty"`
	RoleRef  *rbacv1.RoleRef     `json:"roleRef,omitempty"`
	Subjects []rbacv1.Subject    `json:"subjects,omitempty"`
}

// grant returns the roles and bindings that give the permissions and nothing more.
func grant(permissions []PermissionCheck, to rbacv1.Subject, name string) (string, error) {
	rules := map[string][]rbacv1.PolicyRule{}
	for _, run := range runs(permissions) {
		rule := rbacv1.PolicyRule{APIGroups: []string{run.Group}, Resources: []string{run.Resource}, Verbs: run.verbs}
		if run.Name != "" {
			rule.ResourceNames = []string{run.Name}
		}
		rules[run.Namespace] = append(rules[run.Namespace], rule)
	}

	var documents []string
	for _, namespace := range slices.Sorted(maps.Keys(rules)) {
		kind, meta := "Role", metav1.ObjectMeta{Name: name, Namespace: namespace}
		if namespace == "" {
			kind = kindClusterRole
		}
		version := rbacv1.SchemeGroupVersion.String()
		for _, object := range []rbacObject{
			{TypeMeta: metav1.TypeMeta{APIVersion: version, Kind: kind}, Metadata: meta, Rules: rules[namespace]},
			{
				TypeMeta: metav1.TypeMeta{APIVersion: version, Kind: kind + "Binding"}, Metadata: meta,
				RoleRef: &rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: kind, Name: name}, Subjects: []rbacv1.Subject{to},
			},
		} {
			document, err := yaml.Marshal(object)
			if err != nil {
				return "", fmt.Errorf("cannot write the fix: %w", err)
			}
			documents = append(documents, string(document))
		}
	}
	return strings.Join(documents, "---\n"), nil
}

// run is checks that differ only in their verb.
type run struct {
	PermissionCheck
	verbs []string
}

func runs(checks []PermissionCheck) []run {
	var all []run
	for _, check := range checks {
		verb := check.Verb
		check.Verb = ""
		i := slices.IndexFunc(all, func(r run) bool { return r.PermissionCheck == check })
		if i < 0 {
			i, all = len(all), append(all, run{PermissionCheck: check})
		}
		all[i].verbs = append(all[i].verbs, verb)
	}
	return all
}
