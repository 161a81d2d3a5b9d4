package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/proc"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

func TestCLIRefusesBadUsageWithOneMessage(t *testing.T) {
	t.Parallel()
	// Nothing listens here; every command must fail before it dials.
	address, err := proc.FreeAddress()
	require.NoError(t, err)
	cli := cliRunner{t, []string{"NSREGISTRY_ADDRESS=" + address}}

	for args, message := range map[string]string{
		"statsu":                           "status",
		"status --server x":                "unknown flag",
		"status --address=nohost":          "host:port",
		"status -o xml":                    "json, yaml",
		"status --ca-file=absent":          "cannot read the CA file",
		"status --ca-file=cli_test.go":     "no PEM certificate",
		"status --token-file=cli_test.go":  "does not hold one token",
		"status --insecure --ca-file=x":    "drop one",
		"list --phase=ready":               "discovered, registering, active, failed, deregistering, removed",
		"describe":                         "give one namespace name",
		"describe Team_A":                  "not a namespace name",
		"wait":                             "either namespace names or --all",
		"wait a --all":                     "either namespace names or --all",
		"wait a --timeout=-1s":             "negative",
		"resync":                           "either namespace names or --all",
		"doctor --kubeconfig=absent":       "cannot load the kubeconfig",
		"cleanup --kubeconfig=x --name=A_": "--name",
		"status -n A_":                     "--namespace",
		"onboard":                          "at least one namespace name",
		"onboard a --label tier":           "neither KEY=VALUE nor KEY-",
		"suspend a --timeout=-1s":          "negative",
	} {
		result := cli.exits(2, strings.Fields(args)...)
		assert.Empty(t, result.Stdout, args)
		assert.Contains(t, result.Stderr, message, args)
		assert.Equal(t, 1, strings.Count(result.Stderr, "error: "), "%s: %s", args, result.Stderr)
	}
	assert.Contains(t, cliRunner{t: t}.exits(2, "status").Stderr, "pass --address or set NSREGISTRY_ADDRESS")
}

func TestCLISaysWhyItCannotConnect(t *testing.T) {
	cluster.SkipIfShort(t)
	secure := install(t, rig.Options{TLS: true})
	plain := shared(t).Install(t, rig.Options{})
	secure.Serve()
	plainRegistry := plain.Serve()
	cli := cliRunner{t: t}

	closed, err := proc.FreeAddress()
	require.NoError(t, err)
	forAPIServer, err := secure.Cluster.Token(t.Context(), secure.AdminAccount("viewer"))
	require.NoError(t, err)
	wrongAudience, err := secure.Cluster.Group.WriteFile("token", []byte(forAPIServer))
	require.NoError(t, err)
	address, ca := "--address="+secure.Address, "--ca-file="+secure.CAFile
	viewer := "--token-file=" + secure.TokenFile(secure.AdminAccount("viewer"))
	outsider := "--token-file=" + secure.TokenFile(cluster.Account{Namespace: secure.Static, Name: "outsider"})

	assert.Contains(t, cli.ok("status", address, ca, viewer), "Namespaces:")
	cli.ok("list", address, ca, viewer, "--server-name="+secure.Name+"."+secure.Namespace+".svc")

	// A proxy with nothing behind it accepts and then closes, as a port-forward does whose pod is gone.
	deadForward := "--address=" + rig.NewProxy(t, closed).Address
	lost := cli.exits(2, "status", deadForward, ca, viewer).Stderr
	assert.Contains(t, lost, "port-forward, start it again")
	assert.NotContains(t, lost, "--insecure")

	for name, c := range map[string]struct {
		args        []string
		cause, hint string
	}{
		"nothing listens":    {[]string{"status", "--address=" + closed, "--insecure"}, "connection refused", "port-forward"},
		"watch, likewise":    {[]string{"list", "-w", "--address=" + closed, "--insecure"}, "connection refused", "port-forward"},
		"wait, likewise":     {[]string{"wait", "a", "--timeout=1s", "--address=" + closed, "--insecure"}, "cannot connect", "port-forward"},
		"the HTTP port":      {[]string{"status", "--address=" + plainRegistry.HTTPAddress, "--insecure"}, "cannot connect", "gRPC port"},
		"server has no TLS":  {[]string{"status", "--address=" + plain.Address, ca}, "cannot connect", "--insecure"},
		"server wants TLS":   {[]string{"status", address, "--insecure"}, "cannot connect", "--ca-file"},
		"unknown CA":         {[]string{"wait", "a", "--timeout=1h", address, viewer}, "x509", "--ca-file"},
		"wrong name":         {[]string{"status", address, ca, viewer, "--server-name=other.test"}, "not other.test", "--server-name"},
		"no token":           {[]string{"status", address, ca}, "refused the credentials", "pass --token-file"},
		"wrong audience":     {[]string{"list", "-w", address, ca, "--token-file=" + wrongAudience}, "refused the credentials", "--audience nsregistry"},
		"no role":            {[]string{"describe", "a", address, ca, outsider}, "outsider", "nsregistry-viewer"},
		"viewer may not act": {[]string{"resync", "--all", address, ca, viewer}, "permission denied", "nsregistry-operator"},
	} {
		stderr := cli.exits(2, c.args...).Stderr
		message, hint, _ := strings.Cut(stderr, "\nhint: ")
		assert.Contains(t, message, c.cause, name)
		assert.Contains(t, hint, c.hint, "%s: %s", name, stderr)
	}
}

func TestCLIReadsCredentialsFromPipes(t *testing.T) {
	cluster.SkipIfShort(t)
	in := install(t, rig.Options{TLS: true})
	in.Serve()
	// status makes several calls, and a pipe can be read only once.
	result := rig.Run(t, proc.Command{Path: "bash", Args: []string{
		"-c", `"$0" status --address "$1" --ca-file <(cat "$2") --token-file <(cat "$3")`,
		rig.Binary(t, rig.RegistryProgram), in.Address, in.CAFile, in.TokenFile(in.AdminAccount("viewer")),
	}})
	assert.Zero(t, result.Code, result.Stderr)
	assert.Regexp(t, cliRow("router", "<none>", "Absent"), result.Stdout)
}
