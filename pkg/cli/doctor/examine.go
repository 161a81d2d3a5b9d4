package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/fission-nsregistry/nsregistry/pkg/cli"
	"github.com/fission-nsregistry/nsregistry/pkg/cli/remote"
	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/provision"
)

const (
	reviewsInFlight = 16

	kindClusterRole    = "ClusterRole"
	kindServiceAccount = "ServiceAccount"
	kindSecret         = string(config.CopySecret)
	kindConfigMap      = string(config.CopyConfigMap)
)

// Options say which install to examine.
type Options struct {
	Install config.Install
	// Deployed is the chart's Deployment, or nil if none was found.
	Deployed *remote.Install
	// ConfigFile may be empty, for the chart's ConfigMap or else the defaults.
	ConfigFile string
	// ServiceAccount is the registry's, in Install.Namespace. Empty means Install.Name.
	ServiceAccount string
	// Self says that the registry runs as the kubeconfig's user, whoever that is.
	Self bool
}

// Result is the outcome of one check.
type Result string

// The values of Result.
const (
	OK      Result = "ok"
	Missing Result = "missing"
	// Empty is a role of Fission's own accounts that has no rule.
	Empty Result = "empty"
	// Unknown means that the kubeconfig may not read the object.
	Unknown Result = "unknown"
	// Wrong is a Finding that keeps tenants from working.
	Wrong Result = "wrong"
	// Warning is a Finding that does not.
	Warning Result = "warning"
)

// Report is all that an examination found.
type Report struct {
	// User is who the registry runs as.
	User string `json:"user"`
	// Config says where the list of components came from.
	Config string `json:"config"`
	// FissionVersion is that of the installed Fission, if it is known.
	FissionVersion string            `json:"fissionVersion,omitempty"`
	Permissions    []PermissionCheck `json:"permissions"`
	Objects        []ObjectCheck     `json:"objects"`
	Findings       []Finding         `json:"findings"`
	// Isolation is OK if no finding lets one tenant reach another, Warning if one does, and else Unknown.
	Isolation Result `json:"isolation"`
	// Fixes is empty if nothing is missing.
	Fixes []Fix `json:"fixes"`
}

// PermissionCheck says whether the registry has what a Need names.
type PermissionCheck struct {
	Verb      string `json:"verb"`
	Group     string `json:"group"`
	Resource  string `json:"resource"`
	Name      string `json:"name,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Purpose   string `json:"purpose"`
	Result    Result `json:"result"`
}

// ObjectCheck says whether a ClusterRole, a ServiceAccount or the source of a copy exists.
type ObjectCheck struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	Purpose   string `json:"purpose"`
	Result    Result `json:"result"`
}

// Gaps counts the checks whose result is Missing, Empty or Wrong.
func (r Report) Gaps() int { return r.count(Missing) + r.count(Empty) + r.count(Wrong) }

func (r Report) count(result Result) int {
	n := 0
	for _, check := range r.Permissions {
		if check.Result == result {
			n++
		}
	}
	for _, check := range r.Objects {
		if check.Result == result {
			n++
		}
	}
	for _, finding := range r.Findings {
		if finding.Result == result {
			n++
		}
	}
	return n
}

// Examine runs every check. The client may be an administrator's or the registry's own.
func Examine(ctx context.Context, client kubernetes.Interface, options Options) (Report, error) {
	caller, err := whoAmI(ctx, client)
	if err != nil {
		return Report{}, err
	}
	registry := subject{user: accountPrefix + options.Install.Namespace + ":" + cmp.Or(options.ServiceAccount, options.Install.Name)}
	if options.Self || caller == registry.user {
		registry = subject{user: caller, self: true}
	}
	s, err := loadSettings(ctx, client, options)
	if err != nil {
		return Report{}, err
	}
	if err := provision.Check(s.Config, options.Install); err != nil {
		return Report{}, err
	}

	report := Report{User: registry.user, Config: s.origin}
	needs := Needs(s.Config, options.Install)
	if options.Deployed != nil && options.Deployed.Flag("webhook-listen") != "" {
		needs = append(needs, WebhookNeeds(options.Install)...)
	}
	if needs, report.Findings, err = checkTemplateKinds(client.Discovery(), s.Config, needs); err != nil {
		return Report{}, err
	}
	report.Permissions, err = checkPermissions(ctx, client, registry, needs)
	if apierrors.IsForbidden(err) && !registry.self {
		return Report{}, &cli.Error{
			Err:  fmt.Errorf("%s may not review the permissions of %s", caller, registry.user),
			Code: cli.ExitUsage,
			Hint: "use an administrator's kubeconfig; or, if the registry runs with this one, add --self",
		}
	}
	if err != nil {
		return Report{}, fmt.Errorf("cannot check a permission: %w", err)
	}
	if report.Objects, err = checkObjects(ctx, client, registry, s.Config, options.Install); err != nil {
		return Report{}, err
	}
	findings, installed, err := inspect(ctx, client, s, options)
	if err != nil {
		return Report{}, err
	}
	report.Findings = append(report.Findings, findings...)
	report.Isolation = isolationVerdict(report.Findings)
	if installed != 0 {
		report.FissionVersion = installed.String()
	}
	report.Fixes, err = fixes(report, registry.rbac(), options.Install, s.chart)
	return report, err
}

func checkPermissions(ctx context.Context, client kubernetes.Interface, registry subject, needs []Need) ([]PermissionCheck, error) {
	checks := make([]PermissionCheck, len(needs))
	reviews, ctx := errgroup.WithContext(ctx)
	reviews.SetLimit(reviewsInFlight)
	for i, need := range needs {
		reviews.Go(func() error {
			allowed, err := registry.has(ctx, client, need)
			checks[i] = PermissionCheck{need.Verb, need.Group, need.Resource, need.Name, need.Namespace, need.Purpose, Missing}
			if allowed {
				checks[i].Result = OK
			}
			return err
		})
	}
	err := reviews.Wait()
	return checks, err
}

func checkObjects(ctx context.Context, client kubernetes.Interface, registry subject, cfg config.Config, install config.Install) ([]ObjectCheck, error) {
	var checks []ObjectCheck
	// The API server accepts a binding to a role that does not exist, so
	// nothing else would name this gap.
	for _, role := range install.RoleNames(cfg) {
		checks = append(checks, ObjectCheck{Kind: kindClusterRole, Name: role, Purpose: "give access in tenants"})
	}
	if account := registry.rbac(); !registry.self && account.Kind == rbacv1.ServiceAccountKind {
		checks = append(checks, ObjectCheck{Kind: kindServiceAccount, Namespace: account.Namespace, Name: account.Name, Purpose: "run the registry"})
	}
	for _, component := range cfg.Components {
		checks = append(checks, ObjectCheck{
			Kind: kindServiceAccount, Namespace: install.FissionNamespace, Name: component.ServiceAccount, Purpose: "run " + component.Name,
		})
	}
	checks = append(checks, sources(cfg, install)...)

	for i, check := range checks {
		var (
			role *rbacv1.ClusterRole
			err  error
		)
		switch check.Kind {
		case kindClusterRole:
			role, err = client.RbacV1().ClusterRoles().Get(ctx, check.Name, metav1.GetOptions{})
		case kindSecret:
			_, err = client.CoreV1().Secrets(check.Namespace).Get(ctx, check.Name, metav1.GetOptions{})
		case kindConfigMap:
			_, err = client.CoreV1().ConfigMaps(check.Namespace).Get(ctx, check.Name, metav1.GetOptions{})
		default:
			_, err = client.CoreV1().ServiceAccounts(check.Namespace).Get(ctx, check.Name, metav1.GetOptions{})
		}
		switch {
		// Another component may need no access at all.
		case err == nil && role != nil && len(role.Rules) == 0 && slices.Contains(install.RoleNames(config.Default()), role.Name):
			checks[i].Result = Empty
		case err == nil:
			checks[i].Result = OK
		case apierrors.IsNotFound(err):
			checks[i].Result = Missing
		case apierrors.IsForbidden(err):
			checks[i].Result = Unknown
		default:
			return nil, fmt.Errorf("cannot read %s %s: %w", check.Kind, check.Name, err)
		}
	}
	return checks, nil
}

// sources lists what the registry copies, or derives keys from.
func sources(cfg config.Config, install config.Install) []ObjectCheck {
	var checks []ObjectCheck
	if cfg.InternalAuth.TenantSecret != config.TenantSecretNone {
		checks = append(checks, ObjectCheck{
			Kind: kindSecret, Namespace: install.FissionNamespace, Name: cfg.InternalAuth.SecretName, Purpose: "provision Fission's internalAuth",
		})
	}
	for _, profile := range cfg.Profiles {
		for _, source := range profile.Copies {
			check := ObjectCheck{Kind: string(source.Kind), Namespace: install.Namespace, Name: source.Name, Purpose: "copy it to tenants"}
			if !slices.Contains(checks, check) {
				checks = append(checks, check)
			}
		}
	}
	return checks
}
