package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/fission-nsregistry/nsregistry/pkg/cli/diagnose"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/proc"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// team is a tenant beside another, on an install whose developers.subjects names the account "jane".
type team struct {
	*rig.Install

	t             *testing.T
	registry      *rig.Registry
	tenant, other string
}

func newTeam(t *testing.T) team {
	t.Helper()
	in, registry, _ := running(t, rig.Options{TLS: true, Values: `
developers: {subjects: [{kind: ServiceAccount, namespace: $NAME-static, name: jane}]}
tenantGuard: {routes: {pathPrefix: "/fn/${namespace}/"}}`})
	in.NeedControllers()
	tm := team{Install: in, t: t, registry: registry, tenant: in.Tenant("a"), other: in.Tenant("b")}
	in.AwaitCondition(tm.tenant, "Active")
	in.AwaitCondition(tm.other, "Active")
	return tm
}

// admin runs kubectl as the administrator. No argument may have a space in it.
func (tm team) admin(command string) {
	tm.t.Helper()
	result := kubectlWith(tm.t, tm.Cluster.Kubeconfig, strings.Fields(command)...)
	require.Zero(tm.t, result.Code, result.Stderr)
}

// person binds an account to a built-in role in the tenant, unless that is empty.
func (tm team) person(name, role string) cliRunner {
	tm.t.Helper()
	account := cluster.Account{Namespace: tm.Static, Name: name}
	kubeconfig, err := tm.Cluster.KubeconfigFor(tm.t.Context(), account)
	require.NoError(tm.t, err)
	if role != "" {
		tm.admin(fmt.Sprintf("-n %s create rolebinding %s --clusterrole %s --serviceaccount %s:%[2]s", tm.tenant, name, role, tm.Static))
		tm.Await("the chart's roles to be part of "+role, func() error {
			action := authorizationv1.ResourceAttributes{Verb: "list", Group: "fission.io", Resource: "functions", Namespace: tm.tenant}
			if role == "edit" {
				action.Verb = "create"
			}
			if ok, err := tm.Cluster.Allowed(tm.t.Context(), account.User(), action); !ok {
				return fmt.Errorf("%s is refused: %w", action.Verb, err)
			}
			return nil
		})
	}
	return cliRunner{tm.t, []string{"KUBECONFIG=" + kubeconfig, "TMPDIR=" + tm.t.TempDir()}}
}

func (tm team) args(command string, rest ...string) []string {
	return append([]string{command, "-n", tm.FissionNamespace, "--name", tm.Name}, rest...)
}

func (tm team) exec(command ...string) []string {
	return append(tm.args("exec", tm.tenant, "--"), command...)
}

func (tm team) apply(namespace, manifest string) {
	tm.t.Helper()
	objects, err := cluster.Parse([]byte(manifest))
	require.NoError(tm.t, err)
	require.NoError(tm.t, tm.Cluster.Apply(tm.t.Context(), namespace, objects))
}

func fissionObject(kind, name, rest string) string {
	return fmt.Sprintf("---\n{apiVersion: fission.io/v1, kind: %s, metadata: {name: %s}, %s}\n", kind, name, rest)
}

// shell starts a command that prints the value of a variable, and then waits.
func (tm team) shell(cli cliRunner, variable string) (*proc.Process, string) {
	tm.t.Helper()
	process := cli.start(tm.Install, tm.exec("sh", "-c", `trap 'kill $!; exit 9' TERM INT; sleep 90 & echo "<$`+variable+`>"; wait`)...)
	tm.t.Cleanup(func() { _ = process.Stop() })
	cliAwaitOutput(tm.Install, process, `<.+>`)
	return process, regexp.MustCompile(`<(.+)>`).FindStringSubmatch(process.Log())[1]
}

func TestExec(t *testing.T) {
	cluster.SkipIfShort(t)
	tm := newTeam(t)
	jane, kubectl := tm.person("jane", "edit"), rig.Tool(t, "kubectl")
	tm.apply(tm.tenant, fissionObject("Function", "mine", "spec: {}"))
	tm.apply(tm.other, fissionObject("Function", "theirs", "spec: {}"))
	inTenant := func(args ...string) []string {
		return tm.exec(append([]string{kubectl, "--cache-dir", t.TempDir()}, args...)...)
	}

	t.Run("all namespaces means the tenant", func(t *testing.T) {
		assert.Equal(t, "function.fission.io/mine\n", jane.ok(inTenant("get", "functions", "-A", "-o", "name")...))
		assert.Contains(t, jane.ok(inTenant("get", "--raw", "/apis/fission.io/v1/watch/functions?timeoutSeconds=1")...), `"name":"mine"`)
		assert.Contains(t, jane.exits(1, inTenant("get", "functions", "-n", tm.other)...).Stderr, "forbidden")
	})

	t.Run("the exit code passes through", func(t *testing.T) {
		assert.Empty(t, jane.exits(42, tm.exec("sh", "-c", "exit 42")...).Stderr)
		jane.exits(128+int(syscall.SIGKILL), tm.exec("sh", "-c", "kill -9 $$")...)
		assert.Contains(t, jane.exits(127, tm.exec("no-such-program")...).Stderr, "no-such-program")
		assert.Contains(t, jane.exits(2, "exec", tm.tenant, "fission").Stderr, "give one tenant, then --, then the command")
	})

	t.Run("a signal passes through and the kubeconfig goes", func(t *testing.T) {
		own, err := clientcmd.BuildConfigFromFlags("", strings.TrimPrefix(jane.env[0], "KUBECONFIG="))
		require.NoError(t, err)
		process, kubeconfig := tm.shell(jane, "KUBECONFIG")
		content, err := os.ReadFile(kubeconfig)
		require.NoError(t, err)
		assert.NotContains(t, string(content), own.BearerToken)

		process.Signal(syscall.SIGTERM)
		code, err := process.Wait(t.Context())
		require.NoError(t, err)
		assert.Equal(t, 9, code)
		assert.NoDirExists(t, filepath.Dir(kubeconfig))
	})

	t.Run("a missing right is one line with its fix", func(t *testing.T) {
		stranger := tm.person("stranger", "")
		refusal := stranger.exits(2, tm.exec("true")...).Stderr
		assert.Equal(t, 1, strings.Count(refusal, "\n"))
		_, command, _ := strings.Cut(refusal, "ask an administrator to run: kubectl ")
		tm.admin(command)
		require.NoError(t, tm.Cluster.AwaitRBAC(t.Context()))
		stranger.ok(tm.exec("true")...)

		assert.Regexp(t, `cannot delete resource "functions" .*; ask an administrator to run: kubectl -n `+tm.tenant+` create rolebinding \S+ --clusterrole edit `,
			tm.person("reader", "view").exits(1, inTenant("delete", "function", "mine")...).Stderr)
	})

	t.Run("the router and storagesvc", func(t *testing.T) {
		get := func(url string, header ...string) string {
			req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
			require.NoError(t, err)
			if len(header) > 0 {
				req.Header.Set(header[0], header[1])
			}
			response, err := http.DefaultClient.Do(req)
			require.NoError(t, err)
			defer response.Body.Close()
			body, err := io.ReadAll(response.Body)
			require.NoError(t, err)
			return fmt.Sprintf("%d %s", response.StatusCode, body)
		}
		_, router := tm.shell(jane, "FISSION_ROUTER_URL")
		test := router + "/fission-function/" + tm.tenant + "/mine"
		assert.Regexp(t, "^401 ", get(regexp.MustCompile(`/\w+/router`).ReplaceAllString(test, "/guess/router")))
		assert.Regexp(t, "^403 .* only the functions of "+tm.tenant, get(router+"/fission-function/"+tm.other+"/theirs"))
		assert.Regexp(t, "^404 .* --url /fn/"+tm.tenant+"/mine", get(test))
		assert.Regexp(t, "^400 .*Authorization", get(test, "Authorization", "Bearer abc"))
		assert.Regexp(t, "^403 .* has no key for storagesvc", get(strings.TrimSuffix(router, "router")+"storagesvc/v1/archive"))

		tm.apply(tm.tenant, fissionObject("HTTPTrigger", "mine", "spec: {relativeurl: /a, methods: [GET], functionref: {name: mine}}"))
		assert.Regexp(t, "^404 the API server cannot reach the Service "+tm.FissionNamespace+"/router: .*not found", get(test))
		outsider, router := tm.shell(tm.person("outsider", "edit"), "FISSION_ROUTER_URL")
		assert.Regexp(t, `^403 \S+ lacks get on services/proxy "router:80" .* developers.subjects`, get(router+"/a"))
		outsider.Signal(syscall.SIGTERM)

		tm.apply(tm.tenant, fissionObject("HTTPTrigger", "mine", "spec: {host: a.example, relativeurl: /a, methods: [GET], functionref: {name: mine}}"))
		front := tm.NewKubeProxyFor(cluster.Account{Namespace: tm.Static, Name: "jane"})
		_, router = tm.shell(cliWithKubeconfig(t, front.Kubeconfig), "FISSION_ROUTER_URL")
		assert.Regexp(t, "^400 .*cannot be sent through the proxy in front of this API server", get(router+"/fission-function/"+tm.tenant+"/mine"))
	})

	t.Run("a kubeconfig with the oidc provider", func(t *testing.T) {
		file := strings.TrimPrefix(jane.env[0], "KUBECONFIG=")
		config, err := clientcmd.LoadFromFile(file)
		require.NoError(t, err)
		// The provider sends an id-token as it is until it expires, and an account's token is a JWT too.
		config.AuthInfos["local"] = &clientcmdapi.AuthInfo{AuthProvider: &clientcmdapi.AuthProviderConfig{Name: "oidc", Config: map[string]string{
			"idp-issuer-url": "https://127.0.0.1:1", "client-id": "test", "id-token": config.AuthInfos["local"].Token,
		}}}
		file = filepath.Join(t.TempDir(), "oidc")
		require.NoError(t, clientcmd.WriteToFile(*config, file))
		oidc := cliWithKubeconfig(t, file)
		assert.Equal(t, "function.fission.io/mine\n", oidc.ok(inTenant("get", "functions", "-o", "name")...))
		assert.Contains(t, oidc.ok(tm.args("describe", tm.tenant)...), "(Active)")
	})
}

// TestFission in test/fission has the causes that need real pods.
func TestDescribeForADeveloper(t *testing.T) {
	cluster.SkipIfShort(t)
	tm := newTeam(t)
	jane := tm.person("jane", "edit")
	function := func(name, environment, pkg, more string) string {
		return fissionObject("Function", name, fmt.Sprintf("spec: {environment: {name: %q}, package: {packageref: {name: %s}}, %s}", environment, pkg, more))
	}
	tm.apply(tm.tenant, fissionObject("Environment", "go", "spec: {}")+
		fissionObject("Package", "good", "status: {buildstatus: succeeded}")+
		fissionObject("Package", "bad", `status: {buildstatus: failed, buildlog: "compiling\nmain.go:3: \e[2Jundefined\n"}`)+
		fissionObject("Package", "waiting", "spec: {environment: {name: go}}, status: {buildstatus: pending}")+
		function("fine", "go", "good", "")+
		function("unbuilt-1", "go", "bad", "")+function("unbuilt-2", "go", "bad", "")+
		function("waiting", "go", "waiting", "")+
		function("lost", "a; b", "absent", "secrets: [{name: password}], configmaps: [{name: settings}]")+
		fissionObject("HTTPTrigger", "dangling", "spec: {functionref: {name: gone}}")+
		fissionObject("HTTPTrigger", "shadowed", `spec: {functionref: {name: unbuilt-1}},
			status: {conditions: [{type: RouteAdmitted, status: "False", reason: RouteConflict}]}`))
	causes := func(cli cliRunner) map[string][]diagnose.Cause {
		var report diagnose.Report
		require.NoError(t, json.Unmarshal([]byte(cli.ok(tm.args("describe", tm.tenant, "-o", "json")...)), &report))
		found := map[string][]diagnose.Cause{}
		for _, problem := range report.Problems {
			found[problem.Function] = append(found[problem.Function], problem.Cause)
		}
		return found
	}

	assert.Equal(t, map[string][]diagnose.Cause{
		"unbuilt-1": {diagnose.BuildFailed, diagnose.RouteRefused},
		"unbuilt-2": {diagnose.BuildFailed},
		"waiting":   {diagnose.BuilderMissing},
		"lost":      {diagnose.EnvironmentMissing, diagnose.PackageMissing, diagnose.SecretMissing, diagnose.ConfigMapMissing},
		"gone":      {diagnose.FunctionMissing},
	}, causes(jane))

	described := jane.ok(tm.args("describe", tm.tenant)...)
	assert.Regexp(t, cliRow("URL prefix:", "/fn/"+tm.tenant+"/"), described)
	assert.Contains(t, described, "  unbuilt-1, unbuilt-2\n")
	assert.Contains(t, described, `Its log ends: main.go:3: \x1b[2Jundefined`)
	assert.Contains(t, described, fmt.Sprintf("nsregistry exec %s -n %s --name %s -- fission env create --name 'a; b' ", tm.tenant, tm.FissionNamespace, tm.Name))
	assert.Equal(t, described, jane.ok(tm.exec(append([]string{rig.Binary(t, rig.RegistryProgram)}, tm.args("describe", tm.tenant)...)...)...), "under exec")
	assert.Contains(t, jane.exits(2, tm.args("describe", tm.other)...).Stderr, "lacks get on namespaces")

	reader := tm.person("reader", "view").ok(tm.args("describe", tm.tenant)...)
	assert.Regexp(t, `Not checked:\n  \S+ lacks list on secrets .* --clusterrole edit .*\n  the URL prefix is unknown.* developers.subjects`, reader)
	assert.NotContains(t, reader, `"password"`, "a Secret that cannot be seen is not missing")

	newCLIKubelet(t, tm.Install).addReplica("bbbbb", tm.registry)
	admin := cliWithKubeconfig(t, tm.Cluster.Kubeconfig)
	assert.Regexp(t, `(?s)URL prefix:.*✓ control plane.*unbuilt-1, unbuilt-2`, admin.ok("describe", tm.tenant, "--name", tm.Name))
	var document struct {
		Phase    string
		Problems []diagnose.Problem
	}
	require.NoError(t, json.Unmarshal([]byte(admin.ok("describe", tm.tenant, "--name", tm.Name, "-o", "json")), &document))
	assert.Equal(t, "PHASE_ACTIVE", document.Phase)
	assert.Len(t, document.Problems, 9)

	tm.admin("-n " + tm.tenant + " create quota full --hard pods=0")
	assert.Equal(t, []diagnose.Cause{diagnose.QuotaExhausted}, causes(jane)["fine"])
	assert.Regexp(t, cliRow("pods", `0 \(full\)`, "0"), jane.ok(tm.args("describe", tm.tenant)...))

	tm.Unlabel(tm.tenant)
	tm.AwaitRemoved(tm.tenant)
	assert.Contains(t, jane.exits(1, tm.args("describe", tm.tenant)...).Stderr, "is not a tenant")
	assert.Contains(t, jane.exits(0, tm.exec("true")...).Stderr, "is not a tenant")
}
