package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/fission-nsregistry/nsregistry/test/fission/protocol"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// withFission sets stock Fission with the registry against its own dynamic tenancy.
func (b bench) withFission() {
	folder := b.fissionFolder()
	var ours, theirs protocol.Tenancy
	b.interleave(
		func() { ours = benchmarkOnNode[protocol.Tenancy](b, folder, "Tenancy/nsregistry") },
		func() { theirs = benchmarkOnNode[protocol.Tenancy](b, folder, "Tenancy/dynamic") },
		func() { b.compareTenancies(ours, theirs) })
}

func (b bench) compareTenancies(ours, theirs protocol.Tenancy) {
	burst := fmt.Sprintf("Fission, %d tenants at once: ", protocol.BurstTenants)
	idle := fmt.Sprintf("Fission, %d tenants, %d with a function: ", protocol.BurstTenants, protocol.BurstFunctions)
	b.report.ratio(measure{"Fission, one tenant: label to first answer", "s", 0.75}, ours.FirstAnswer.Seconds(), theirs.FirstAnswer.Seconds())
	b.report.ratio(measure{burst + "until all are ready", "s", 0.33}, ours.AllReady.Seconds(), theirs.AllReady.Seconds())
	b.report.ratio(measure{burst + "until the last function answers", "s", 0.5}, ours.LastAnswer.Seconds(), theirs.LastAnswer.Seconds())
	b.report.beside(measure{burst + "writes cancelled or sent twice", "", 0}, ours.SpareWrites, theirs.SpareWrites)
	b.report.ratio(measure{idle + "PSS of Fission, the registry and the API server", "MiB", 1}, mebibytes(ours.PSS), mebibytes(theirs.PSS))
	b.report.ratio(measure{idle + "watches on the API server", "", 1.5}, ours.Watches, theirs.Watches)
	b.report.ratio(measure{idle + "requests in an idle minute", "", 0.1}, ours.IdleRequests, theirs.IdleRequests)
	b.report.beside(measure{"Fission, each empty tenant: watches", "", 0}, ours.WatchesOfEmpty, theirs.WatchesOfEmpty)
	b.report.beside(measure{"Fission, each empty tenant: requests in an idle minute", "", 0}, ours.IdleRequestsOfEmpty, theirs.IdleRequestsOfEmpty)
}

// withManyTenants runs once. It fails unless every tenant turns ready.
func (b bench) withManyTenants() {
	many := benchmarkOnNode[protocol.Many](b, b.fissionFolder(), "ManyTenants")
	about := fmt.Sprintf("Fission, %d tenants, %d with a function: ", protocol.ManyTenants, protocol.ManyFunctions)
	b.report.value(measure{about + "until all are ready", "s", noTarget}, many.AllReady.Seconds())
	b.report.ratio(measure{fmt.Sprintf("%sa warm call's p99, against that with %d tenants", about, protocol.ManyFunctions), "ms", 1.1},
		percentile(many.WarmCallsAmongMany, 99), percentile(many.WarmCalls, 99))
}

// fissionFolder keeps the images and programs from one run to the next.
func (b bench) fissionFolder() string {
	folder, err := os.MkdirTemp("", "nsregistry-bench-")
	rig.Must(b.t, err)
	b.t.Cleanup(func() { _ = os.RemoveAll(folder) })
	return folder
}

// benchmarkOnNode runs a benchmark of test/fission on a new node.
func benchmarkOnNode[T protocol.Tenancy | protocol.Many](b bench, folder, name string) (figures T) {
	t := b.t
	file := filepath.Join(folder, "figures.json")
	cmd := exec.CommandContext(t.Context(), "hack/test-fission.sh", "-test.run=^$", "-test.bench="+name, "-test.benchtime=1x", "-figures="+file, "-profiles="+b.profiles)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), "BUILD_FOLDER="+folder, "NODE_FOLDER="), os.Stderr, os.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) } // It must stop its node.
	rig.Must(t, cmd.Run())
	text, err := os.ReadFile(file)
	rig.Must(t, err)
	rig.Must(t, json.Unmarshal(text, &figures))
	return figures
}
