package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/cli/doctor"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/proc"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// doctorInstall is an install beside a Fission with the given components' accounts.
func doctorInstall(t *testing.T, options rig.Options, components ...string) *rig.Install {
	t.Helper()
	in := install(t, options)
	for _, component := range components {
		require.NoError(t, in.Cluster.EnsureAccount(t.Context(), in.ComponentAccount(component)))
	}
	return in
}

func doctorRun(t *testing.T, in *rig.Install, code int, kubeconfig string, flags ...string) rig.Result {
	t.Helper()
	return cliRunner{t: t}.exits(code, slices.Concat([]string{"doctor", "--kubeconfig=" + kubeconfig}, in.Flags(), flags)...)
}

// doctorGaps returns the report of a run that must find gaps, and each gap in a few words.
func doctorGaps(t *testing.T, in *rig.Install, kubeconfig string, flags ...string) (report doctor.Report, gaps []string) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(doctorRun(t, in, 1, kubeconfig, append(flags, "-o=json")...).Stdout), &report))
	for _, check := range report.Permissions {
		if check.Result != doctor.OK {
			gaps = append(gaps, strings.TrimSpace(check.Verb+" "+check.Resource+" "+check.Name))
		}
	}
	for _, check := range report.Objects {
		if check.Result != doctor.OK {
			gaps = append(gaps, check.Kind+" "+check.Name)
		}
	}
	return report, gaps
}

// doctorApply runs, as an administrator, the printed fix that holds the text.
func doctorApply(t *testing.T, in *rig.Install, report doctor.Report, text string) {
	t.Helper()
	i := slices.IndexFunc(report.Fixes, func(fix doctor.Fix) bool { return strings.Contains(fix.Script, text) })
	require.GreaterOrEqual(t, i, 0, "no fix with %q in %v", text, report.Fixes)
	doctorShell(t, in, report.Fixes[i].Script)
}

// doctorShell runs a script as an administrator, at the root of the checkout.
func doctorShell(t *testing.T, in *rig.Install, script string) {
	t.Helper()
	root, err := cluster.Root()
	require.NoError(t, err)
	path := []string{filepath.Dir(rig.Tool(t, "kubectl")), filepath.Dir(rig.Tool(t, "helm")), os.Getenv("PATH")}
	result := rig.Run(t, proc.Command{Path: "sh", Args: []string{"-ec", `cd "$0"; ` + script, root}, Env: []string{
		"PATH=" + strings.Join(path, string(os.PathListSeparator)),
		"KUBECONFIG=" + in.Cluster.Kubeconfig,
		"KUBECACHEDIR=" + t.TempDir(),
	}})
	require.Zero(t, result.Code, result.Stderr)
	require.NoError(t, in.Cluster.AwaitRBAC(t.Context()))
}

func TestDoctorPassesTheChartFromEitherKubeconfig(t *testing.T) {
	in := doctorInstall(t, rig.Options{}, rig.Required()...)
	for _, kubeconfig := range []string{in.Cluster.Kubeconfig, in.Kubeconfig} {
		output := doctorRun(t, in, 0, kubeconfig).Stdout
		assert.Regexp(t, cliRow("Registry:", in.Account.User()), output)
		assert.Regexp(t, `All \d+ checks passed`, output)
	}

	outsider, err := in.Cluster.KubeconfigFor(t.Context(), cluster.Account{Namespace: in.Static, Name: "outsider"})
	require.NoError(t, err)
	assert.Contains(t, doctorRun(t, in, 2, outsider).Stderr, "add --self")
	assert.Contains(t, doctorRun(t, in, 1, outsider, "--self").Stdout, "may not read 8 objects")
}

func TestDoctorNamesEveryGapAtOnceAndItsFixesWork(t *testing.T) {
	cluster.SkipIfShort(t)
	in := doctorInstall(t, rig.Options{Values: "components: {timer: {enabled: true}}"}, rig.Required()...)
	ctx, rbac := t.Context(), in.Cluster.Client.RbacV1()
	role, err := rbac.ClusterRoles().Get(ctx, in.Name, metav1.GetOptions{})
	require.NoError(t, err)
	role.Rules = slices.DeleteFunc(role.Rules, func(rule rbacv1.PolicyRule) bool { return slices.Contains(rule.Resources, "namespaces/status") })
	for i, rule := range role.Rules {
		role.Rules[i].ResourceNames = slices.DeleteFunc(rule.ResourceNames, func(name string) bool { return name == in.RoleName("router") })
	}
	_, err = rbac.ClusterRoles().Update(ctx, role, metav1.UpdateOptions{})
	require.NoError(t, err)
	require.NoError(t, rbac.RoleBindings(in.Namespace).Delete(ctx, in.Name+"-leader-election", metav1.DeleteOptions{}))
	require.NoError(t, rbac.ClusterRoles().Delete(ctx, in.RoleName("fetcher"), metav1.DeleteOptions{}))
	_, err = rbac.ClusterRoles().Update(ctx, &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: in.RoleName("executor")}}, metav1.UpdateOptions{})
	require.NoError(t, err)
	require.NoError(t, in.Cluster.AwaitRBAC(ctx))

	permissions := []string{
		"patch namespaces/status", "bind clusterroles " + in.RoleName("router"), "create leases", "get leases " + in.Name, "update leases " + in.Name,
	}
	objects := []string{"ClusterRole " + in.RoleName("fetcher"), "ClusterRole " + in.RoleName("executor"), "ServiceAccount fission-timer"}
	report, gaps := doctorGaps(t, in, in.Cluster.Kubeconfig)
	assert.ElementsMatch(t, slices.Concat(permissions, objects), gaps)
	_, ownView := doctorGaps(t, in, in.Kubeconfig, "--config="+in.ConfigFile)
	assert.Subset(t, ownView, gaps)

	text := doctorRun(t, in, 1, in.Cluster.Kubeconfig)
	assert.Equal(t, "error: found 8 gaps\n", text.Stderr)
	assert.Regexp(t, cliRow("", "✗ namespaces/status", "patch", "missing; needed to keep the condition"), text.Stdout)
	for _, fix := range report.Fixes {
		assert.Contains(t, text.Stdout, "\n"+fix.Script+"\n")
	}

	doctorApply(t, in, report, "<<'EOF'")
	doctorApply(t, in, report, "create serviceaccount")
	_, gaps = doctorGaps(t, in, in.Cluster.Kubeconfig)
	assert.Equal(t, objects[:2], gaps)
}

func TestDoctorsHelmFixRestoresTheChartAndLeavesItUpgradable(t *testing.T) {
	cluster.SkipIfShort(t)
	t.Parallel()
	// The rig only applies what the chart renders; this needs a release that Helm knows.
	const name = "doctor-helm"
	in := &rig.Install{Cluster: shared(t).Cluster}
	in.Name, in.Namespace, in.FissionNamespace, in.ConditionType = name, name, name, "Ready"
	for _, component := range rig.Required() {
		require.NoError(t, in.Cluster.EnsureAccount(t.Context(), in.ComponentAccount(component)))
	}
	const upgrade = "helm -n doctor-helm upgrade --install doctor-helm deploy/helm/nsregistry " +
		"--set fissionNamespace=doctor-helm,replicaCount=1,admissionPolicy.enabled=false," +
		"fission.version=1.22,injection.enabled=false,tenantGuard.mode=off,components.timer.enabled=false,components.kubewatcher.enabled=false"
	doctorShell(t, in, upgrade+`
		kubectl delete clusterrole doctor-helm-router
		kubectl patch clusterrole doctor-helm --type json -p '[{"op": "remove", "path": "/rules/0"}]'`)

	report, gaps := doctorGaps(t, in, in.Cluster.Kubeconfig)
	assert.Greater(t, len(gaps), 1)
	doctorApply(t, in, report, "helm")
	doctorRun(t, in, 0, in.Cluster.Kubeconfig)
	doctorShell(t, in, upgrade)
}

// The chart is held to the same list by a test beside it, so this shows that
// the list is enough, whoever grants it.
func TestDoctorsFixAloneLetsARegistryWork(t *testing.T) {
	cluster.SkipIfShort(t)
	in := doctorInstall(t, rig.Options{TLS: true, LeaderElect: true}, rig.Required()...)
	bare, err := in.Cluster.KubeconfigFor(t.Context(), cluster.Account{Namespace: in.Namespace, Name: "bare"})
	require.NoError(t, err)
	report, _ := doctorGaps(t, in, in.Cluster.Kubeconfig, "--service-account=bare")
	doctorApply(t, in, report, "<<'EOF'")
	doctorRun(t, in, 0, in.Cluster.Kubeconfig, "--service-account=bare")

	registry := in.NewRegistry()
	registry.Kubeconfig = bare
	registry.Start()
	registry.AwaitReady()
	in.SubscribeAll()
	a := in.Tenant("a")
	in.AwaitActive(a)
	in.Unlabel(a)
	in.AwaitRemoved(a)
	in.AwaitEvent(a, "Removed")
	assert.NotContains(t, registry.Log(), "forbidden")
}

func TestDoctorNamesWhatTemplatesAndCopiesLack(t *testing.T) {
	cluster.SkipIfShort(t)
	in := doctorInstall(t, rig.Options{}, rig.Required()...)
	// The chart takes the plural of Cactus to be cactuses.
	doctorShell(t, in, `kubectl apply -f - <<EOF
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: cacti.doctor.example.com}
spec:
  group: doctor.example.com
  scope: Namespaced
  names: {kind: Cactus, plural: cacti}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
EOF
kubectl wait --for=condition=Established crd/cacti.doctor.example.com`)
	in.Upgrade(`
profiles:
  - name: all
    copies: [{kind: Secret, name: pull}]
    objects:
      - {apiVersion: doctor.example.com/v1, kind: Cactus, metadata: {name: a}}
      - {apiVersion: doctor.example.com/v1, kind: Fern, metadata: {name: a}}
`)

	report, gaps := doctorGaps(t, in, in.Cluster.Kubeconfig)
	assert.ElementsMatch(t, []string{"get cacti", "list cacti", "watch cacti", "create cacti", "patch cacti", "delete cacti", "Secret pull"}, gaps)
	assert.Equal(t, doctor.TopicTemplates, report.Findings[0].Topic)
	assert.Contains(t, report.Findings[0].Problem, "Fern")

	doctorApply(t, in, report, "<<'EOF'")
	_, gaps = doctorGaps(t, in, in.Cluster.Kubeconfig)
	assert.Equal(t, []string{"Secret pull"}, gaps)
}
