package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/proc"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

func TestTheGrpcurlLinesOfTheManualWork(t *testing.T) {
	cluster.SkipIfShort(t)
	root, err := cluster.Root()
	require.NoError(t, err)
	manual, err := os.ReadFile(filepath.Join(root, "docs", "api.md"))
	require.NoError(t, err)
	lines := regexp.MustCompile(`(?m)^grpcurl -plaintext (.*)$`).FindAllStringSubmatch(string(manual), -1)

	for name, tls := range map[string]bool{"insecure": false, "as installed": true} {
		t.Run(name, func(t *testing.T) {
			in, _, _ := running(t, rig.Options{TLS: tls})
			tenant := in.Marker()
			// What each line must print, by its last word. Streams go on to a later tenant.
			expected := map[string]string{
				"list":                                      "nsregistry.v1.RegistryService",
				"nsregistry.v1.AdminService":                "rpc ApproveRemovals",
				"nsregistry.v1.AdminService/GetSummary":     `"active": 2`,
				"nsregistry.v1.AdminService/GetNamespace":   "PHASE_ACTIVE",
				"nsregistry.v1.AdminService/ListNamespaces": tenant,
				grpcurlWatch:                                `"synced": true`,
				grpcurlSubscribe:                            `"synced": true`,
			}
			require.Len(t, lines, len(expected))

			var streams []*proc.Process
			for _, line := range lines {
				last := line[1][strings.LastIndexByte(line[1], ' ')+1:]
				require.Contains(t, expected, last)
				grpcurl := startGrpcurl(t, in, strings.ReplaceAll(line[1], "team-a", tenant))
				awaitGrpcurl(in, grpcurl, expected[last])
				if last == grpcurlWatch || last == grpcurlSubscribe {
					streams = append(streams, grpcurl)
					continue
				}
				code, err := grpcurl.Wait(t.Context())
				require.NoError(t, err)
				require.Zero(t, code, grpcurl.Log())
			}
			later := in.Marker()
			for _, grpcurl := range streams {
				awaitGrpcurl(in, grpcurl, later)
			}
		})
	}
}

const (
	grpcurlWatch     = "nsregistry.v1.AdminService/WatchNamespaces"
	grpcurlSubscribe = "nsregistry.v1.RegistryService/Subscribe"
)

func startGrpcurl(t *testing.T, in *rig.Install, args string) *proc.Process {
	t.Helper()
	account := in.ComponentAccount("router")
	if !strings.HasSuffix(args, grpcurlSubscribe) {
		account = in.AdminAccount("viewer")
	}
	transport := "-plaintext"
	if tokenFile := in.TokenFile(account); tokenFile != "" {
		transport = fmt.Sprintf(`-cacert %s -H "authorization: Bearer $(cat %s)"`, proc.Quote(in.CAFile), proc.Quote(tokenFile))
	}
	script := fmt.Sprintf("exec %s %s %s", proc.Quote(rig.Tool(t, "grpcurl")), transport, args)
	grpcurl, err := in.Cluster.Group.Start(proc.Command{
		Name: "grpcurl", Path: "/bin/sh", Args: []string{"-c", script}, Env: []string{"ADDRESS=" + in.Address},
	})
	require.NoError(t, err)
	t.Cleanup(grpcurl.Kill)
	return grpcurl
}

func awaitGrpcurl(in *rig.Install, grpcurl *proc.Process, text string) {
	in.Await("grpcurl to print "+text, func() error {
		if !strings.Contains(grpcurl.Log(), text) {
			return fmt.Errorf("it printed:\n%s", grpcurl.Log())
		}
		return nil
	})
}
