//go:build fission

// Package fission_test runs stock Fission behind the registry, with real pods,
// and checks that its tenants notice nothing. hack/test-fission.sh provides the
// cluster, the images and Fission.
package fission_test

import (
	"context"
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/fission-nsregistry/nsregistry/pkg/fission"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/proc"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

var (
	kubeconfig   = flag.String("cluster", "", "the administrator's kubeconfig of a disposable cluster that has the images")
	nodeFolder   = flag.String("node", "", "the folder of hack/node/node.sh, if that runs the cluster")
	checkout     = flag.String("checkout", "", "the source tree whose chart and values are installed")
	version      = flag.String("version", "", "the tag of the images nsregistry and fission-test")
	fissionCRDs  = flag.String("fission-crds", "", "the manifest of Fission's CRDs")
	fissionChart = flag.String("fission-chart", "", "the chart fission-all")
	fissionCLI   = flag.String("fission-cli", "", "the program fission")
	cli          = flag.String("cli", "", "the program nsregistry")
	earlier      = flag.String("earlier", "", "the source tree to upgrade from, whose image has the tag "+earlierVersion)
	olderHelm    = flag.String("helm3", "", "the program helm, in version 3")
	swapHelm     = flag.Bool("swap-helm", false, "run each journey with the other version of Helm")
	installed    = flag.Bool("installed", false, "use what an earlier run installed on this cluster, with new tenants")
)

// fissionVersion is that of the Fission under test.
var fissionVersion fission.Version

const (
	fissionNamespace = "fission"
	// testNamespace holds the pods of the tests' own programs.
	testNamespace  = "fission-test"
	earlierVersion = "v0.0.0-earlier"
	// commandTimeout allows for helm to wait while a cluster pulls Fission's images.
	commandTimeout = 10 * time.Minute
)

// plane acts as the administrator.
var plane *cluster.Cluster

func TestMain(m *testing.M) {
	flag.Func("fission-version", "the version of that chart, such as 1.27 or next", func(text string) error {
		if fissionVersion, _ = fission.ParseVersion(text); !fissionVersion.Known() {
			return errors.New("it is not known")
		}
		return nil
	})
	flag.Parse()
	rig.Main(func(t rig.T) {
		if *kubeconfig == "" {
			t.Fatalf("run these tests with `make test-fission`")
		}
		var err error
		plane, err = cluster.Connect(*kubeconfig)
		rig.Must(t, err)
		t.Cleanup(plane.Group.Close)
		t.Cleanup(func() { t.Logf("\n%s", strings.Join(summary, "\n")) })

		if !*installed {
			rig.Must(t, plane.CheckNoFission(t.Context()))
			installPrograms(t)
		}
		// rig.Main catches Ctrl-C, and the tests would go on, since they have contexts of their own.
		stop := context.AfterFunc(t.Context(), func() {
			plane.Group.Close()
			os.Exit(1)
		})
		defer stop()
		if m.Run() != 0 {
			t.Errorf("a test failed")
		} else if len(summary) == 0 {
			t.Errorf("no scenario or journey has that name")
		}
	})
}

// setUp installs what the scenarios share. The first of them calls it, so a run of journeys alone does without.
func setUp(t rig.T) {
	start := time.Now()
	defer func() { conclude(t, "install", start, nil) }()
	if *installed && !journeysRan {
		removeEarlierTenants(t)
	} else {
		uninstall(t)
		install(t)
	}
	startResidents(t)
}

// run returns what a program prints. It has the cluster's kubeconfig and no other setting.
func run(t rig.T, program string, args ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), commandTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append(proc.Environ(), "KUBECONFIG="+*kubeconfig, "FISSION_NAMESPACE="+fissionNamespace)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", filepath.Base(program), args, err, output)
	}
	return string(output)
}

func kubectl(t rig.T, args ...string) {
	t.Helper()
	run(t, rig.Tool(t, "kubectl"), args...)
}

// render reads a file of testdata, and replaces pairs of old and new text.
func render(t rig.T, namespace, file string, replace ...string) cluster.Objects {
	t.Helper()
	manifest, err := os.ReadFile(filepath.Join("testdata", file))
	rig.Must(t, err)
	replacer := strings.NewReplacer(append(replace, "$TENANT", namespace, "$IMAGE", "fission-test:"+*version)...)
	objects, err := cluster.Parse([]byte(replacer.Replace(string(manifest))))
	rig.Must(t, err)
	return objects
}

func apply(t rig.T, namespace, file string, replace ...string) {
	t.Helper()
	rig.Must(t, plane.Apply(t.Context(), namespace, render(t, namespace, file, replace...)))
}
