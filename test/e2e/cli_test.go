package e2e

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/proc"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// cliRunner runs the real binary with the same environment each time.
type cliRunner struct {
	t   *testing.T
	env []string
}

// cliFor reaches an install's first registry as an operator.
func cliFor(t *testing.T, in *rig.Install) cliRunner {
	t.Helper()
	return cliRunner{t, in.ClientEnv(in.Address, in.TokenFile(in.AdminAccount("operator")))}
}

func (c cliRunner) command(args ...string) proc.Command {
	return proc.Command{Name: "cli", Path: rig.Binary(c.t, rig.RegistryProgram), Args: args, Env: c.env}
}

// exits runs a command and requires its exit code.
func (c cliRunner) exits(code int, args ...string) rig.Result {
	c.t.Helper()
	result := rig.Run(c.t, c.command(args...))
	require.Equal(c.t, code, result.Code, "nsregistry %s\n%s%s", strings.Join(args, " "), result.Stdout, result.Stderr)
	return result
}

// ok runs a command that must succeed, and returns its standard output.
func (c cliRunner) ok(args ...string) string {
	c.t.Helper()
	return c.exits(0, args...).Stdout
}

func (c cliRunner) start(in *rig.Install, args ...string) *proc.Process {
	c.t.Helper()
	process, err := in.Cluster.Group.Start(c.command(args...))
	require.NoError(c.t, err)
	c.t.Cleanup(process.Kill)
	return process
}

// cliRow matches a line that starts with these columns.
func cliRow(columns ...string) string { return `(?m)^` + strings.Join(columns, ` +`) + `( |$)` }

// cliAwaitOutput waits until a running command has printed a match of the pattern.
func cliAwaitOutput(in *rig.Install, command *proc.Process, pattern string) {
	in.Await("the command to print "+pattern, func() error {
		if !regexp.MustCompile(pattern).MatchString(command.Log()) {
			return fmt.Errorf("it has printed:\n%s", command.Log())
		}
		return nil
	})
}

func cliAwaitRow(in *rig.Install, watch *proc.Process, active string) {
	cliAwaitOutput(in, watch, cliRow(active, "Active"))
}

func TestCLIExplainsAFailingTenantUntilItHeals(t *testing.T) {
	in, _, subscribers := running(t, rig.Options{})
	cli := cliFor(t, in)
	heal := subscribers.Router.Fail(rig.Match{Name: in.NameOf("bad")}, "cannot list httptriggers")
	good, bad := in.Tenant("good"), in.Tenant("bad")
	in.AwaitActive(good)
	in.AwaitPhase(bad, rig.Failed)

	status := cli.ok("status")
	assert.Contains(t, status, "Namespaces:  3 (2 active, 1 failed)\n")
	assert.Regexp(t, cliRow("executor", `\S+`, "Synced", "3", "0", "0"), status)
	assert.Regexp(t, cliRow("router", `\S+`, "Failing", "3", `\d`, "1"), status)
	assert.Contains(t, status, "nsregistry describe "+bad)

	assert.Regexp(t, cliRow(good, "Active", "watcher", "4/4"), cli.ok("list"))
	assert.Equal(t, bad+"\n", cli.ok("list", "--phase", "Failed", "-o", "name"))
	assert.Equal(t, in.Static+"\n", cli.ok("list", "--source", "env", "-o", "name"))

	described := cli.ok("describe", bad)
	assert.Contains(t, described, "✓ created → ✓ access → ✗ control plane")
	assert.Regexp(t, cliRow("router", "Failed", `\S+`, ".*cannot list httptriggers"), described)
	assert.Contains(t, described, "nsregistry resync "+bad+" --component router")

	assert.Contains(t, cli.exits(1, "wait", good, bad, "--timeout", "0").Stderr, "1 of 2 namespaces not active")

	heal()
	assert.Contains(t, cli.ok("resync", bad, "--component", "router"), "Resync requested for "+bad)
	assert.Equal(t, bad+" is active\n", cli.ok("wait", bad))
	assert.Equal(t, "3 namespaces active\n", cli.ok("wait", "--all"))
	assert.NotContains(t, cli.ok("status"), "Needs attention")

	assert.JSONEq(t, `{"namespaceCount": 3}`, cli.ok("resync", "--all", "-o", "json"))
	subscribers.Executor.AwaitCalls(rig.Match{Op: rig.Resync, Name: good}, 1)
	assert.Contains(t, cli.exits(2, "resync", "--component", "ruoter").Stderr, "router")
}

func TestCLINamesWhatIsAbsent(t *testing.T) {
	cluster.SkipIfShort(t)
	in := install(t, rig.Options{Values: "{staticNamespaces: [$NAME-static, $NAME-missing], components: {timer: {enabled: true}}}"})
	in.Serve()
	in.Subscribe("executor")
	cli := cliFor(t, in)
	nearMiss := in.Unlabelled("near", rig.Labels{in.LabelKey: "True"})
	in.AwaitCondition(in.Tenant("later"), "Registering")

	status := cli.ok("status")
	assert.Regexp(t, cliRow("router", "<none>", "Absent"), status)
	assert.Regexp(t, cliRow("timer", "<none>", "Absent,Optional"), status)
	assert.Contains(t, status, "router is not connected")

	assert.Contains(t, cli.ok("describe", in.NameOf("missing")), "\n    kubectl create namespace "+in.NameOf("missing")+"\n")
	refusal := cli.exits(1, "describe", nearMiss)
	assert.Empty(t, refusal.Stdout)
	assert.Regexp(t, `kubectl label .*`+nearMiss+` .*`+in.LabelKey+`=true`, refusal.Stderr)

	timeout := cli.exits(1, "wait", in.NameOf("later"), nearMiss, "--timeout", "10s").Stderr
	assert.Contains(t, timeout, "timed out after 10s with 2 of 2 namespaces not active")
	assert.Contains(t, timeout, "router: no instance of router is connected")
	assert.Regexp(t, `kubectl label .*`+nearMiss, timeout)
	assert.NotContains(t, timeout, "\r", "no progress bar off a terminal")
}

func TestCLIDocumentsAreTheAPIsMessages(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _, _ := running(t, rig.Options{})
	cli := cliFor(t, in)

	var record rig.Record
	asJSON := cli.ok("describe", in.Static, "-o", "json")
	require.NoError(t, protojson.Unmarshal([]byte(asJSON), &record))
	assert.Equal(t, in.Record(in.Static).GetUid(), record.GetUid())
	assert.Equal(t, rig.Active, record.GetPhase())

	fromYAML, err := yaml.YAMLToJSON([]byte(cli.ok("describe", in.Static, "-o", "yaml")))
	require.NoError(t, err)
	assert.JSONEq(t, asJSON, string(fromYAML))
	assert.JSONEq(t, `{"namespaces": [`+asJSON+`]}`, cli.ok("list", "-o", "json"))
	assert.JSONEq(t, `{"namespaces": [`+asJSON+`]}`, cli.ok("wait", "--all", "-o", "json"))
	assert.JSONEq(t, `{"namespaces": []}`, cli.ok("list", "--phase", "failed", "-o", "json"))

	var status struct {
		Summary     struct{ LiveNamespaces int }
		Subscribers []struct{ Component string }
	}
	require.NoError(t, json.Unmarshal([]byte(cli.ok("status", "-o", "json")), &status))
	assert.Equal(t, 1, status.Summary.LiveNamespaces)
	assert.Len(t, status.Subscribers, 3)
}

func TestCLIKeepsAComponentsControlCharactersOffTheTerminal(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _, subscribers := running(t, rig.Options{})
	cli := cliFor(t, in)
	subscribers.Router.Fail(rig.Match{Name: in.NameOf("a")}, "boom\x1b[2J\x1b]0;owned\a\r\nerror: forged\u009b31m\x7f\u202e\xff")
	a := in.Tenant("a")
	in.AwaitPhase(a, rig.Failed)

	for _, args := range [][]string{
		{"describe", a}, {"describe", a, "-o", "json"}, {"list", "-o", "yaml"}, {"wait", a, "--timeout", "0"},
	} {
		result := rig.Run(t, cli.command(args...))
		output := result.Stdout + result.Stderr
		assert.Contains(t, output, "boom", args)
		assert.NotRegexp(t, `(?m)^\s*error: forged`, output, args)
		assert.False(t, strings.ContainsFunc(output, func(r rune) bool { return r != '\n' && !strconv.IsGraphic(r) }), "%v: %q", args, output)
	}
}

func TestCLIApprovesOnlyWhatItWasToldTo(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _, subscribers := running(t, rig.Options{Values: "removal: {strategy: track-only}"})
	cli := cliFor(t, in)
	a, b := in.Tenant("a"), in.Tenant("b")
	in.AwaitActive(a, b)
	in.Unlabel(a, b)
	for _, name := range []string{a, b} {
		in.AwaitRecord(name, "to be held", (*rig.Record).GetRemovalHeld)
	}

	assert.Contains(t, cli.ok("status"), fmt.Sprintf("The removal of %s, %s awaits approval", a, b))
	assert.Contains(t, cli.ok("describe", a), "nsregistry approve-removals "+a)
	assert.Equal(t, b+"\n:4\n", cli.ok("__complete", "approve-removals", a, ""))

	assert.Regexp(t, cliRow(b, "Active,RemovalHeld"), cli.ok("approve-removals", "--all", "--dry-run"))
	assert.Contains(t, cli.exits(2, "approve-removals", "--all").Stderr, "--confirm")
	assert.Contains(t, cli.exits(1, "approve-removals", a, in.Static).Stderr, in.Static)
	assert.Equal(t, []string{a, b}, in.Summary().GetHeldRemovals())

	assert.Contains(t, cli.ok("approve-removals", a), "Approved "+a+".")
	assert.Equal(t, a+" is removed\n", cli.ok("wait", a, "--for", "removed"))
	assert.Equal(t, []string{b, in.Static}, subscribers.Router.Namespaces())
	assert.JSONEq(t, `{"names": ["`+b+`"]}`, cli.ok("approve-removals", "--all", "--confirm", "-o", "json"))
	in.AwaitRemoved(b)
	assert.Contains(t, cli.exits(0, "approve-removals", "--all").Stderr, "No removal is held")
}

func TestCLICompletesNamesFromTheRegistry(t *testing.T) {
	cluster.SkipIfShort(t)
	in, registry, _ := running(t, rig.Options{})
	cli := cliFor(t, in)
	team := in.Tenant("team")
	in.AwaitActive(team)

	// The last line tells the shell to offer no file names.
	assert.Equal(t, team+"\tActive\n:4\n", cli.ok("__complete", "describe", in.NameOf("t")))
	assert.Equal(t, in.Static+"\tActive\n:4\n", cli.ok("__complete", "wait", team, ""))
	assert.Equal(t, "router\n:4\n", cli.ok("__complete", "resync", "--component", "r"))
	assert.Contains(t, cli.ok("__complete", "list", "--phase", ""), "deregistering\n")

	registry.Kill()
	assert.Equal(t, ":4\n", cli.ok("__complete", "describe", ""))
}

func TestCLIWatchAndWaitSurviveAFailover(t *testing.T) {
	cluster.SkipIfShort(t)
	in := install(t, rig.Options{TLS: true, LeaderElect: true})
	leader := in.Serve()
	in.AwaitLeader(leader)
	standby := in.Serve()
	service := rig.NewProxy(t, leader.Address, standby.Address)
	for _, component := range rig.Required() {
		subscriber := in.NewSubscriber(component)
		subscriber.Config.Address = service.Address
		subscriber.Start()
	}
	cli := cliRunner{t, in.ClientEnv(service.Address, in.TokenFile(in.AdminAccount("viewer")))}
	late := in.Unlabelled("late")
	wait := cli.start(in, "wait", late, "--timeout", "5m")
	watch := cli.start(in, "list", "--watch")
	cliAwaitRow(in, watch, in.Static)

	leader.Kill()
	in.Label(late)
	assert.Contains(t, cli.ok("status", "--request-timeout", "1m"), "Namespaces:")

	code, err := wait.Wait(t.Context())
	require.NoError(t, err)
	assert.Zero(t, code, wait.Log())
	cliAwaitRow(in, watch, late)
	assert.NotContains(t, watch.Log(), "<none>", "a failover deletes no record")

	watch.Signal(syscall.SIGINT)
	code, err = watch.Wait(t.Context())
	require.NoError(t, err)
	assert.Zero(t, code)
}

func TestCLIDescribeShowsQuotaUsedAgainstAllowed(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _, _ := running(t, rig.Options{Values: `profiles: [{name: small, quota: {pods: "5", count/secrets: "1"}}]`})
	in.NeedControllers()
	cli, a := cliFor(t, in), in.Tenant("a")
	in.AwaitActive(a)
	in.Await("a Secret to be counted", func() error {
		// It is refused until the quota has been counted once, and again once it exists.
		_, _ = in.Cluster.Client.CoreV1().Secrets(a).Create(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "one"}}, metav1.CreateOptions{})
		response, err := in.Admin.GetNamespace(t.Context(), &nsregistryv1.GetNamespaceRequest{Name: a})
		if quota := response.GetQuota(); err == nil && (len(quota) != 2 || quota[0].GetUsed() != "1") {
			return fmt.Errorf("the quota is %v", quota)
		}
		return err
	})

	described := cli.ok("describe", a)
	assert.Regexp(t, cliRow("Profile:", "small"), described)
	assert.Regexp(t, cliRow("count/secrets", `1 \(full\)`, "1"), described)
	assert.Regexp(t, cliRow("pods", "0", "5"), described)
	var document struct {
		Name  string
		Quota []struct{ Resource, Used, Allowed string }
	}
	require.NoError(t, json.Unmarshal([]byte(cli.ok("describe", a, "-o", "json")), &document))
	assert.Equal(t, a, document.Name)
	assert.Equal(t, struct{ Resource, Used, Allowed string }{"pods", "0", "5"}, document.Quota[1])
	assert.NotContains(t, cli.ok("describe", in.Static), "QUOTA")

	editRole(t, in, in.Name, func(rules []rbacv1.PolicyRule) []rbacv1.PolicyRule {
		return slices.DeleteFunc(rules, func(rule rbacv1.PolicyRule) bool { return slices.Contains(rule.Resources, "resourcequotas") })
	})
	assert.Contains(t, cli.ok("describe", a), "Its quota is unknown: the registry's account lacks get on resourcequotas")
}

func TestCLITellsAnInstanceNamedLikeItsComponentFromNone(t *testing.T) {
	cluster.SkipIfShort(t)
	in := install(t, rig.Options{})
	in.Serve()
	// This instance connects, and answers nothing.
	readUntilSynced(t, openStream(t, in.Dial(in.Address, ""), helloFrom("router", "router")))
	awaitPart(in, in.Static, "provisioning.access", partActive)

	described := cliFor(t, in).ok("describe", in.Static)
	assert.Regexp(t, cliRow("router", "Registering", `\S+`, "waiting for router"), described)
	assert.Regexp(t, cliRow("executor", "Registering", `\S+`, "no instance of executor is connected"), described)
}
