package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/proc"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// runningAsPod is running with TLS, and with the registry as the one pod of its Service.
func runningAsPod(t *testing.T) (*rig.Install, *cliKubelet) {
	t.Helper()
	in, registry, _ := running(t, rig.Options{TLS: true})
	kubelet := newCLIKubelet(t, in)
	kubelet.addReplica("bbbbb", registry)
	return in, kubelet
}

func kubectlWith(t *testing.T, kubeconfig string, args ...string) rig.Result {
	t.Helper()
	return rig.Run(t, proc.Command{Path: rig.Tool(t, "kubectl"), Args: args, Env: []string{"KUBECONFIG=" + kubeconfig}})
}

func TestCLIFindsTheInstallFromTheKubeconfig(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _ := runningAsPod(t)
	other := shared(t).Install(t, rig.Options{TLS: true})
	cli := cliWithKubeconfig(t, in.Cluster.Kubeconfig)

	for _, narrow := range []string{"--name=" + in.Name, "-n=" + in.Namespace} {
		assert.Regexp(t, cliRow(in.Static, "Active"), cli.ok("list", narrow))
	}
	assert.Contains(t, cli.exits(2, "status").Stderr, fmt.Sprintf("-n %s --name %s\n", in.Namespace, in.Name))
	assert.Contains(t, cli.exits(2, "status", "--name=absent").Stderr, `found no install of nsregistry named "absent"`)
	assert.Contains(t, cli.exits(2, "status", "--name="+other.Name).Stderr, "none of its pods is running")
	assert.Contains(t, cli.exits(2, "status", "--context=absent").Stderr, `context "absent" does not exist`)
	assert.Contains(t, cli.exits(1, "describe", "a", "--context=local", "--name="+in.Name).Stderr,
		"nsregistry onboard a --dry-run --context local --name "+in.Name, "a suggested command reaches the same install")
}

func TestCLIRefusalsNameTheRightAndTheCommandThatGrantsIt(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _ := runningAsPod(t)
	person := cluster.Account{Namespace: in.Static, Name: "jane"}
	kubeconfig, err := in.Cluster.KubeconfigFor(t.Context(), person)
	require.NoError(t, err)
	cli, here := cliWithKubeconfig(t, kubeconfig), []string{"-n", in.Namespace, "--name", in.Name}
	refusedAndGranted := func(right string, args ...string) {
		t.Helper()
		message, command, _ := strings.Cut(cli.exits(2, append(args, here...)...).Stderr, "ask an administrator to run:\n  kubectl ")
		require.Contains(t, message, person.User()+" lacks "+right)
		granted := kubectlWith(t, in.Cluster.Kubeconfig, strings.Fields(command)...)
		require.Zero(t, granted.Code, granted.Stderr)
		require.NoError(t, in.Cluster.AwaitRBAC(t.Context()))
	}

	refusedAndGranted("get on deployments.apps", "status")
	refusedAndGranted("get on configmaps", "status")
	assert.Contains(t, cli.ok(append([]string{"status"}, here...)...), "Namespaces:")
	cli.ok(append([]string{"approve-removals", "--all", "--dry-run"}, here...)...)
	requests, err := in.Cluster.Audit(cluster.AuditQuery{User: person.User(), Resource: "serviceaccounts"})
	require.NoError(t, err)
	assert.True(t, slices.ContainsFunc(requests, func(r cluster.Request) bool { return r.Name == in.Name+"-viewer" && r.Subresource == "token" }),
		"the audit log names the person who asked for a token")

	refusedAndGranted("create on serviceaccounts/token", "resync", "--all")
	cli.ok(append([]string{"resync", "--all"}, here...)...)

	refusedAndGranted("get on namespaces", "onboard", in.NameOf("a"))
	assert.Contains(t, cli.ok(append([]string{"onboard", in.NameOf("a")}, here...)...), in.NameOf("a")+" is active")

	editRole(t, in, in.Name+"-onboarder", func(rules []rbacv1.PolicyRule) []rbacv1.PolicyRule {
		rules[0].Verbs = []string{"get"}
		return rules
	})
	assert.Contains(t, cli.exits(2, append([]string{"offboard", in.NameOf("a"), "--dry-run"}, here...)...).Stderr, "lacks patch on namespaces")
}

func TestCLIRolesForwardOnlyToTheRegistrysPods(t *testing.T) {
	cluster.SkipIfShort(t)
	in, kubelet := runningAsPod(t)
	others := []string{"executor-7d9c5b4f6-bbbbb", in.Name + "-b-7d9c5b4f6-bbbbb", in.Name + "-admin-bbbbb"}
	for _, pod := range others {
		kubelet.addPod(pod, in.Address)
	}
	rbac := in.Cluster.Client.RbacV1()
	bind := func(account cluster.Account, kind, role string) {
		_, err := rbac.RoleBindings(in.Namespace).Create(t.Context(), &rbacv1.RoleBinding{
			ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"},
			RoleRef:    rbacv1.RoleRef{Kind: kind, Name: role},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: account.Namespace, Name: account.Name}},
		}, metav1.CreateOptions{})
		require.NoError(t, err)
		require.NoError(t, in.Cluster.AwaitRBAC(t.Context()))
	}
	// A request that is admitted fails later, since it asks for no upgrade.
	const admitted, refused = "Upgrade request required", "forward ports only to the registry's pods"
	forward := func(account cluster.Account, pod string) string {
		kubeconfig, err := in.Cluster.KubeconfigFor(t.Context(), account)
		require.NoError(t, err)
		return kubectlWith(t, kubeconfig, "get", "--raw", fmt.Sprintf("/api/v1/namespaces/%s/pods/%s/portforward", in.Namespace, pod)).Stderr
	}

	for _, role := range []string{"viewer", "operator"} {
		person := cluster.Account{Namespace: in.Static, Name: role}
		bind(person, "Role", in.Name+"-cli-"+role)
		assert.Contains(t, forward(person, in.Name+"-7d9c5b4f6-bbbbb"), admitted)
		for _, pod := range others {
			assert.Contains(t, forward(person, pod), refused, pod)
		}
		bind(person, "ClusterRole", "system:aggregate-to-edit")
		assert.Contains(t, forward(person, others[0]), admitted, "the policy takes no right that another role gives")
	}
	assert.Contains(t, kubectlWith(t, in.Cluster.Kubeconfig, "get", "--raw",
		fmt.Sprintf("/api/v1/namespaces/%s/pods/%s/portforward", in.Namespace, others[0])).Stderr, admitted)
}

func TestCLIAccountsHoldOnlyTheRegistrysVerbs(t *testing.T) {
	cluster.SkipIfShort(t)
	in := install(t, rig.Options{})
	rules := func(account string) []string {
		as := cluster.Account{Namespace: in.Namespace, Name: account}.User()
		var lines []string
		for line := range strings.Lines(kubectlWith(t, in.Cluster.Kubeconfig, "auth", "can-i", "--list", "-n", in.Namespace, "--as", as).Stdout) {
			lines = append(lines, strings.Join(strings.Fields(line), " "))
		}
		return lines
	}
	everyones := rules("plain")
	for account, verbs := range map[string]string{"viewer": "get list watch", "operator": "get list watch update"} {
		own := slices.DeleteFunc(rules(in.Name+"-"+account), func(rule string) bool { return slices.Contains(everyones, rule) })
		assert.Equal(t, []string{"namespaces.nsregistry.fission.io [] [] [" + verbs + "]"}, own)
	}
}

func TestCLISurvivesTheLossOfThePodThatItReached(t *testing.T) {
	cluster.SkipIfShort(t)
	in := install(t, rig.Options{TLS: true, LeaderElect: true})
	leader := in.Serve()
	in.AwaitLeader(leader)
	standby := in.Serve()
	in.SubscribeAll()
	kubelet := newCLIKubelet(t, in)
	// Pods are tried in order of their names, and the dead one stays listed as ready.
	first, second := kubelet.addReplica("bbbbb", standby), kubelet.addReplica("ccccc", leader)
	cli := cliWithKubeconfig(t, in.Cluster.Kubeconfig)

	watch := cli.start(in, "list", "--watch", "--name", in.Name)
	cliAwaitRow(in, watch, in.Static)
	require.Equal(t, first, kubelet.lastReached())

	standby.Kill()
	cliAwaitRow(in, watch, in.Tenant("late"))
	assert.Equal(t, second, kubelet.lastReached())
	assert.Contains(t, cli.ok("status", "--name", in.Name, "--request-timeout=1m"), "Namespaces:  2")
}

func TestCLIIsAKubectlPluginWithCompletion(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _ := runningAsPod(t)
	dir := t.TempDir()
	for _, name := range []string{"kubectl-nsregistry", "kubectl_complete-nsregistry"} {
		require.NoError(t, os.Symlink(rig.Binary(t, rig.RegistryProgram), filepath.Join(dir, name)))
	}
	kubectl := func(args ...string) string {
		result := rig.Run(t, proc.Command{Path: rig.Tool(t, "kubectl"), Args: args, Env: []string{"KUBECONFIG=" + in.Cluster.Kubeconfig, "PATH=" + dir}})
		return result.Stdout + result.Stderr
	}
	candidate := in.Unlabelled("candidate")

	assert.Contains(t, kubectl("nsregistry", "status", "--name", in.Name), "Namespaces:  1")
	assert.Contains(t, kubectl("nsregistry", "describe", candidate, "--name", in.Name), "kubectl nsregistry onboard "+candidate)
	assert.Contains(t, kubectl("nsregistry", "--help"), "kubectl nsregistry [command]")
	assert.Contains(t, kubectl("__complete", "nsregistry", "sus"), "suspend\t")
	assert.Contains(t, kubectl("__complete", "nsregistry", "status", "--context", ""), "local\n")
	// Completion gives up after seconds, which a busy machine may need.
	in.Await("completion from the registry and the cluster", func() error {
		tenants := kubectl("__complete", "nsregistry", "describe", "--name", in.Name, "")
		candidates := kubectl("__complete", "nsregistry", "onboard", "--name", in.Name, in.Name)
		if !strings.Contains(tenants, in.Static+"\tActive") || !strings.HasPrefix(candidates, candidate+"\n:4") {
			return fmt.Errorf("got %q and %q", tenants, candidates)
		}
		return nil
	})
}

func TestCLIPrintsWarningsAsKubectlDoesAndNoLogOfClientGo(t *testing.T) {
	// The API server cannot be made to do both. client-go logs an answer that breaks off.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		w.Header().Set("Warning", `299 - "this is deprecated"`)
		w.Header().Set("Content-Type", "application/json")
		if strings.HasSuffix(req.URL.Path, "/deployments") {
			fmt.Fprint(w, `{"apiVersion": "apps/v1", "kind": "DeploymentList"}`)
			return
		}
		w.Header().Set("Content-Length", "100")
	}))
	defer server.Close()
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{"local": {Server: server.URL}},
		Contexts: map[string]*clientcmdapi.Context{"local": {Cluster: "local"}}, CurrentContext: "local",
	}, kubeconfig))

	stderr := cliWithKubeconfig(t, kubeconfig).exits(1, "audit").Stderr

	assert.Regexp(t, `^Warning: this is deprecated\n`, stderr)
	assert.Contains(t, stderr, "unexpected EOF")
	assert.NotRegexp(t, `\.go:\d+\]`, stderr)
}
