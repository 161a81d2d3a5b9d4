package e2e

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/proc"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

func TestStartupMistakesGetOneMessage(t *testing.T) {
	in := install(t, rig.Options{TLS: true})
	dir := t.TempDir()
	absent, misspelt := filepath.Join(dir, "absent"), filepath.Join(dir, "misspelt.yaml")
	require.NoError(t, os.WriteFile(misspelt, []byte("selecter: a=b\n"), 0o600))
	taken, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer taken.Close()
	tls := fmt.Sprintf("--tls-cert-file=%s --tls-key-file=%s", in.CertFile, in.KeyFile)

	for _, mistake := range []struct {
		flags, env, want string
		code             int
	}{
		{"", "", "or --insecure", 2},
		{"--insecure --lisen=:1", "", "unknown flag: --lisen", 2},
		{"--insecure stray", "", `"stray"`, 2},
		{"--insecure " + tls, "", "either it or the --tls-* flags", 2},
		{"--tls-cert-file=" + in.CertFile, "", "go together", 2},
		{tls + " --tls-key-file=" + absent, "", "cannot read --tls-key-file", 2},
		{tls + " --tls-cert-file=" + misspelt, "", "not a PEM certificate and its key", 2},
		{tls + " --tls-ca-file=" + misspelt, "", "holds no PEM certificate", 2},
		{tls + " --leader-elect", "", "needs --tls-ca-file", 2},
		{"--insecure --leader-elect --listen=:0", "", "needs --advertise-address", 2},
		{"--insecure --leader-elect --advertise-address=0.0.0.0", "", "--advertise-address is", 2},
		{"--insecure --leader-elect --advertise-address=$(POD_IP)", "", "--advertise-address is", 2},
		{"--insecure --leader-elect --advertise-address=127.0.0.1:0", "", "--advertise-address is", 2},
		{"--insecure --listen=9090", "", "--listen is", 2},
		{"--insecure --http-listen=:65536", "", "--http-listen is", 2},
		{"--insecure --listen=" + taken.Addr().String(), "", "cannot use --listen", 1},
		{"--insecure --http-listen=" + taken.Addr().String(), "", "cannot use --http-listen", 1},
		{"--insecure --log-level=loud", "", "use debug, info, warn or error", 2},
		{"--insecure --log-format=xml", "", "use json or console", 2},
		{"--insecure --namespace=Fission", "", "--namespace", 2},
		{"--insecure --removal-grace=30", "", "--removal-grace", 2},
		{"--insecure --removal-grace=-1s", "", "--removal-grace", 2},
		{"--insecure --removal-strategy=never", "", "track-only", 2},
		{"--insecure --config=" + absent, "", absent, 2},
		{"--insecure --config=" + misspelt, "", "selecter", 2},
		{"--insecure --kubeconfig=" + absent, "", absent, 2},
		{"--insecure --kubeconfig=" + in.CAFile, "", "cannot load the kubeconfig", 2},
		{"--insecure", "FISSION_RESOURCE_NAMESPACES=Team_A", "FISSION_RESOURCE_NAMESPACES", 2},
	} {
		args := []string{"serve", "--listen=127.0.0.1:0", "--http-listen=127.0.0.1:0", "--kubeconfig=" + in.Kubeconfig}
		result := rig.Run(t, proc.Command{
			Path: rig.Binary(t, rig.RegistryProgram),
			Args: slices.Concat(args, in.Flags(), strings.Fields(mistake.flags)),
			Env:  strings.Fields(mistake.env),
		})

		message, _, _ := strings.Cut(result.Stderr, "\nhint: ")
		assert.Regexp(t, `^error: .*\n?$`, message, mistake.flags)
		assert.Contains(t, message, mistake.want, mistake.flags)
		assert.Equal(t, mistake.code, result.Code, mistake.flags)
		assert.Empty(t, result.Stdout, mistake.flags)
	}
}

// startupAwaitNamed waits until the log and a failing /readyz both have the text.
func startupAwaitNamed(in *rig.Install, registry *rig.Registry, text string) {
	registry.AwaitLog(text)
	in.Await("/readyz to fail with "+text, func() error {
		if body, err := registry.Get("/readyz"); err == nil || !strings.Contains(body, text) {
			return fmt.Errorf("it says %q", body)
		}
		return nil
	})
}

func TestStartupNamesAnUnreachableAPIServer(t *testing.T) {
	for _, elect := range []bool{false, true} {
		t.Run(fmt.Sprint("leader-elect=", elect), func(t *testing.T) {
			in := install(t, rig.Options{LeaderElect: elect})
			nowhere, err := proc.FreeAddress()
			require.NoError(t, err)
			registry := in.NewRegistry()
			registry.Kubeconfig, err = in.Cluster.WriteKubeconfig(&rest.Config{Host: "https://" + nowhere, BearerToken: "unused"})
			require.NoError(t, err)
			registry.Start()

			startupAwaitNamed(in, registry, nowhere+": connect: connection refused")
			_, err = registry.Get("/healthz")
			assert.NoError(t, err)
			_, err = in.Admin.GetSummary(t.Context(), &nsregistryv1.GetSummaryRequest{})
			assert.Equal(t, codes.Unavailable, status.Code(err), err)
			assert.NoError(t, registry.Stop())
		})
	}
}

func TestStartupNamesAMissingPermissionAndRecovers(t *testing.T) {
	cluster.SkipIfShort(t)
	for _, missing := range []struct{ verb, resource string }{
		{"list", "namespaces"}, {"list", "rolebindings"}, {"get", "leases"}, {"create", "leases"}, {"update", "leases"},
	} {
		t.Run(missing.verb+" "+missing.resource, func(t *testing.T) {
			in := install(t, rig.Options{LeaderElect: true})
			startupWithdraw(t, in, missing.verb, missing.resource)
			registry := in.NewRegistry()
			registry.Start()

			startupAwaitNamed(in, registry, "grant the registry's account "+missing.verb+" on "+missing.resource)

			in.Upgrade("")
			registry.AwaitReady()
			in.SubscribeAll()
			in.AwaitActive(in.Static)
		})
	}
}

// startupWithdraw takes one verb out of the registry's roles.
func startupWithdraw(t *testing.T, in *rig.Install, verb, resource string) {
	t.Helper()
	withdraw := func(rules []rbacv1.PolicyRule) {
		for i, rule := range rules {
			if slices.Contains(rule.Resources, resource) {
				rules[i].Verbs = append(slices.DeleteFunc(rule.Verbs, func(v string) bool { return v == verb }), "unused")
			}
		}
	}
	rbac := in.Cluster.Client.RbacV1()
	clusterRole, err := rbac.ClusterRoles().Get(t.Context(), in.Name, metav1.GetOptions{})
	require.NoError(t, err)
	withdraw(clusterRole.Rules)
	_, err = rbac.ClusterRoles().Update(t.Context(), clusterRole, metav1.UpdateOptions{})
	require.NoError(t, err)
	role, err := rbac.Roles(in.Namespace).Get(t.Context(), in.Name+"-leader-election", metav1.GetOptions{})
	require.NoError(t, err)
	withdraw(role.Rules)
	_, err = rbac.Roles(in.Namespace).Update(t.Context(), role, metav1.UpdateOptions{})
	require.NoError(t, err)
	require.NoError(t, in.Cluster.AwaitRBAC(t.Context()))
}

func TestStartupLogsOnlyJSONAndWarnsOfInsecure(t *testing.T) {
	cluster.SkipIfShort(t)
	in := install(t, rig.Options{LeaderElect: true})
	registry := in.Serve("--log-level=debug")
	in.Summary()
	assert.NotContains(t, registry.Log(), `"level":"error"`)
	require.NoError(t, registry.Stop())

	loggers, warned := map[string]bool{}, false
	for line := range strings.Lines(registry.Log()) {
		var entry struct{ Level, Logger, Msg string }
		require.NoError(t, json.Unmarshal([]byte(line), &entry), line)
		loggers[entry.Logger] = true
		warned = warned || entry.Level == "warn" && strings.HasPrefix(entry.Msg, "--insecure")
	}
	assert.True(t, warned)
	assert.Contains(t, loggers, "grpc")
}

func TestARegistryInstalledBeforeFissionWarnsOfNoTenant(t *testing.T) {
	cluster.SkipIfShort(t)
	in := install(t, rig.Options{Values: `fission: {version: "1.27"}`})
	registry := in.Serve()
	access := func(r *rig.Record) nsregistryv1.PartState { return r.GetParts()["provisioning.access"].GetState() }

	in.AwaitRecord(in.Static, "an attempt to provision it", func(r *rig.Record) bool {
		return access(r) == nsregistryv1.PartState_PART_STATE_ACTIVE || access(r) == nsregistryv1.PartState_PART_STATE_FAILED
	})
	assert.Equal(t, rig.Registering, in.Record(in.Static).GetPhase())
	assert.NotContains(t, registry.Log(), "SOURCE_MISSING")

	// Once Fission runs, its master should exist.
	in.SubscribeAll()
	in.AwaitPhase(in.Static, rig.Failed)
}
