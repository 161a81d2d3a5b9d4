package main

import (
	"fmt"

	"github.com/fission-nsregistry/nsregistry/test/bench/scopebench"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// scope sets a component with client/scope against one with plain per-namespace informers.
func (b bench) scope() {
	options := scopebench.Options{Binary: rig.PlainBinary(b.t, scopebench.Program), Tenants: b.scopeTenants}
	about := func(what string) string {
		return fmt.Sprintf("client/scope, 16 kinds, %d tenants: %s", b.scopeTenants, what)
	}
	b.onStage(false, func(s *stage) {
		for range b.pairs {
			result, err := scopebench.Run(s.t.Context(), s.Cluster, options)
			rig.Must(s.t, err)
			plain := mebibytes(result.Plain.RSS)
			b.report.ratio(measure{about("RSS"), "MiB", 0.5}, mebibytes(result.Scope.RSS), plain)
			b.report.ratio(measure{about("goroutines"), "", noTarget}, float64(result.Scope.Goroutines), float64(result.Plain.Goroutines))
			b.report.ratio(measure{about("time to sync"), "s", noTarget}, result.Scope.Synced.Seconds(), result.Plain.Synced.Seconds())
			b.report.ratio(measure{about("RSS with single watches"), "MiB", 0.5}, mebibytes(result.ClusterWide.RSS), plain)
			b.report.ratio(measure{about("time to sync with single watches"), "s", noTarget}, result.ClusterWide.Synced.Seconds(), result.Plain.Synced.Seconds())
			b.report.value(measure{about("watches with single watches"), "", 16}, float64(result.ClusterWide.Watches))
		}
	})
}
