// Command bench measures the registry, on a real control plane, against floors:
// the least that any program could do for the same result. With real Fission, it
// measures it against Fission's own tenancy. It prints a table.
package main

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/fission-nsregistry/nsregistry/test/rig"
)

type options struct {
	pairs, tenants, samples, scale, streams, scopeTenants int
	only, values, profiles                                string
}

// bench is one run of the command.
type bench struct {
	options
	t      rig.T
	report *report
}

var suites = []struct {
	name string
	run  func(bench)
}{
	{"fission", bench.withFission},
	{"fission-many", bench.withManyTenants},
	{"onboarding", bench.onboarding},
	{"fanout", bench.fanOut},
	{"scale", bench.atScale},
	{"failover", bench.failover},
	{"rotation", bench.rotation},
	{"limit", bench.atLimit},
	{"scope", bench.scope},
	{"sidecar", bench.sidecar},
	{"top", bench.top},
}

func main() {
	if len(os.Args) > 1 && children[os.Args[1]] != nil {
		runChild(os.Args[1], os.Args[2:])
		return
	}
	var names []string
	for _, suite := range suites {
		names = append(names, suite.name)
	}
	all := strings.Join(names, ",")
	var o options
	flag.IntVar(&o.pairs, "pairs", 3, "how many times each measure is taken, in turns with its floor")
	flag.IntVar(&o.tenants, "tenants", 1000, "tenants in a burst, and held by each stream")
	flag.IntVar(&o.samples, "samples", 100, "single tenants onboarded for each percentile")
	flag.IntVar(&o.scale, "scale", 10, "bursts that the scale suite puts on one registry")
	flag.IntVar(&o.streams, "streams", 1000, "streams in the fanout suite")
	flag.IntVar(&o.scopeTenants, "scope-tenants", 500, "tenants in the scope suite")
	flag.StringVar(&o.only, "only", all, "the suites to run")
	flag.StringVar(&o.values, "values", "", "chart values as YAML, such as '{admissionPolicy: {enabled: false}}'")
	flag.StringVar(&o.profiles, "profiles", "", "an absolute path of a directory for profiles of a burst: of the API server and the registry")
	flag.Parse()

	chosen := strings.Split(o.only, ",")
	var runs []func(bench)
	for _, suite := range suites {
		if slices.Contains(chosen, suite.name) {
			runs = append(runs, suite.run)
		}
	}
	if len(runs) != len(chosen) || min(o.pairs, o.tenants, o.samples, o.scale, o.streams, o.scopeTenants) < 1 {
		fmt.Fprintln(os.Stderr, "bench: -only takes some of "+all+", and every count is at least 1")
		os.Exit(2)
	}

	rig.Main(func(t rig.T) {
		b := bench{options: o, t: t, report: &report{log: t.Logf}}
		for _, run := range runs {
			run(b)
		}
		fmt.Print(b.report.table())
	})
}

// interleave runs the two sides of each pair in alternating order, so that a
// machine that warms up or slows down favours neither.
func (b bench) interleave(ours, floor, compare func()) {
	for pair := range b.pairs {
		if pair%2 == 0 {
			floor()
			ours()
		} else {
			ours()
			floor()
		}
		compare()
	}
}
