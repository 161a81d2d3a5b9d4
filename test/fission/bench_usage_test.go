//go:build fission

package fission_test

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"

	"github.com/fission-nsregistry/nsregistry/test/proc"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// provisioned are the kinds that either tenancy creates in a tenant.
var provisioned = []schema.GroupVersionResource{
	{Version: "v1", Resource: "serviceaccounts"},
	{Version: "v1", Resource: "secrets"},
	{Group: "rbac.authorization.k8s.io", Version: "v1", Resource: "roles"},
	{Group: "rbac.authorization.k8s.io", Version: "v1", Resource: "rolebindings"},
	{Group: "networking.k8s.io", Version: "v1", Resource: "networkpolicies"},
}

func countProvisioned(t rig.T) (count int) {
	for _, resource := range provisioned {
		list, err := metadata.NewForConfigOrDie(plane.Config).Resource(resource).List(t.Context(), metav1.ListOptions{})
		rig.Must(t, err)
		count += len(list.Items)
	}
	return count
}

// load is what the API server counts. The watches are those open now, and the rest are totals.
type load struct {
	watches, requests float64
	// These are of one namespace at a time.
	tenantWatches, tenantLists float64
	provisioningWrites         float64
	// byKind has the requests by verb, resource and scope.
	byKind map[string]float64
}

func readLoad(t rig.T) load {
	const open, answered = "apiserver_longrunning_requests", "apiserver_request_total"
	metrics := rig.APIServerMetrics(t, plane)
	l := load{
		byKind:  map[string]float64{},
		watches: metrics.Sum(open, `verb="WATCH"`), requests: metrics.Sum(answered),
		tenantWatches: metrics.Sum(open, `verb="WATCH"`, `scope="namespace"`), tenantLists: metrics.Sum(answered, `verb="LIST"`, `scope="namespace"`),
	}
	for _, resource := range provisioned {
		for _, verb := range []string{"POST", "PUT", "PATCH", "APPLY"} {
			l.provisioningWrites += metrics.Sum(answered, fmt.Sprintf("verb=%q", verb), fmt.Sprintf(",resource=%q", resource.Resource), `subresource=""`)
		}
	}
	for series, count := range metrics {
		if labels := requestLabels.FindStringSubmatch(series); labels != nil {
			l.byKind[labels[3]+" "+labels[1]+" in "+labels[2]] += count
		}
	}
	return l
}

var requestLabels = regexp.MustCompile(`^apiserver_request_total\{.*,resource="(.*)",scope="(\w*)",.*verb="(\w+)"`)

func (l load) requestsSince(before load) string {
	return largest(l.byKind, "%s %.0f", func(kind string) float64 { return l.byKind[kind] - before.byKind[kind] })
}

// usage has the node's processes by program. Fission's and ours also have their first argument.
type usage map[string]programUsage

type programUsage struct {
	cpu time.Duration
	pss int64
}

func readUsage(t rig.T) usage {
	all := usage{}
	cgroups := os.DirFS(filepath.Join(*nodeFolder, "cgroups", "pids"))
	// A cgroup or a process that ends meanwhile is left out.
	rig.Must(t, fs.WalkDir(cgroups, ".", func(path string, _ fs.DirEntry, _ error) error {
		if filepath.Base(path) == "cgroup.procs" {
			pids, _ := fs.ReadFile(cgroups, path)
			for pid := range strings.FieldsSeq(string(pids)) {
				all.add(pid)
			}
		}
		return nil
	}))
	return all
}

func (u usage) add(id string) {
	pid, _ := strconv.Atoi(id)
	command, _ := os.ReadFile("/proc/" + id + "/cmdline")
	cpu, _ := proc.CPU(pid)
	pss, err := proc.PSS(pid)
	args := strings.Split(string(command), "\x00")
	if err != nil || len(args) < 2 {
		return
	}
	program := filepath.Base(args[0])
	if program == "fission-bundle" || program == "nsregistry" {
		program += " " + args[1]
	}
	u[program] = programUsage{u[program].cpu + cpu, u[program].pss + pss}
}

func (u usage) pssOf(programs ...string) (bytes int64) {
	for name, used := range u {
		if program, _, _ := strings.Cut(name, " "); slices.Contains(programs, program) {
			bytes += used.pss
		}
	}
	return bytes
}

func (u usage) pssByProgram() string {
	return largest(u, "%s %.0f MiB", func(program string) float64 { return float64(u[program].pss) / (1 << 20) })
}

func (u usage) cpuSince(before usage) string {
	return largest(u, "%s %.1f s", func(program string) float64 { return (u[program].cpu - before[program].cpu).Seconds() })
}

// largest prints the keys with the largest figures.
func largest[V any](of map[string]V, format string, figure func(key string) float64) string {
	const shown = 16
	keys := slices.SortedFunc(maps.Keys(of), func(a, b string) int { return cmp.Compare(figure(b), figure(a)) })
	var parts []string
	for _, key := range keys[:min(len(keys), shown)] {
		parts = append(parts, fmt.Sprintf(format, key, figure(key)))
	}
	return strings.Join(parts, ", ")
}
