//go:build fission

package fission_test

import (
	"encoding/json"
	"flag"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/fission-nsregistry/nsregistry/test/fission/protocol"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// test/bench runs each of these benchmarks on a new node, and prints what they write.

var (
	figuresFile = flag.String("figures", "", "where a benchmark writes what it measured")
	profiles    = flag.String("profiles", "", "a folder for a CPU profile of the API server during the burst")
)

const (
	// singleTenants are onboarded in turn before the burst, and their median counts.
	singleTenants = 3
	// settling lets the work that an onboarding left behind end.
	settling = 10 * time.Second
)

func BenchmarkTenancy(b *testing.B) {
	for _, mode := range []tenancy{ourTenancy, dynamicTenancy} {
		b.Run(mode.name, func(b *testing.B) { writeFigures(b, measureTenancy(b, mode)) })
	}
}

func measureTenancy(b *testing.B, mode tenancy) (figures protocol.Tenancy) {
	mode.install(b)
	router := newRouterClient(b)
	withNone := readLoad(b)
	var firstAnswers []time.Duration
	for _, n := range newTenants(b, singleTenants, singleTenants) {
		start := time.Now()
		n.label(b, mode.label, new("true"))
		router.awaitAnswer(b, n, 20*time.Millisecond)
		firstAnswers = append(firstAnswers, time.Since(start))
		rig.Await(b, "the pool of "+string(n.tenant)+" to fill", func() error { return n.checkRolledOut(b.Context()) })
	}
	figures.FirstAnswer = slices.Sorted(slices.Values(firstAnswers))[singleTenants/2]

	tenants := newTenants(b, protocol.BurstTenants, protocol.BurstFunctions)
	fewFrom := readLoad(b)
	time.Sleep(time.Minute / 2)
	before, objectsBefore, usedBefore := readLoad(b), countProvisioned(b), readUsage(b)
	profiled := rig.ProfileAPIServer(b, plane, *profiles, mode.name, 15*time.Second)
	figures.AllReady, figures.LastAnswer = burst(b, mode, router, tenants)
	b.Logf("CPU in the burst: %s", readUsage(b).cpuSince(usedBefore))
	profiled()
	time.Sleep(settling)
	after := readLoad(b)
	b.Logf("Requests in the burst: %s", after.requestsSince(before))
	figures.SpareWrites = after.provisioningWrites - before.provisioningWrites - float64(countProvisioned(b)-objectsBefore)

	idleFrom, usedBefore := readLoad(b), readUsage(b)
	time.Sleep(time.Minute)
	used, idleTo := readUsage(b), readLoad(b)
	b.Logf("CPU in the idle minute: %s", used.cpuSince(usedBefore))
	b.Logf("Requests in the idle minute: %s", idleTo.requestsSince(idleFrom))
	b.Logf("PSS: %s", used.pssByProgram())
	figures.PSS = used.pssOf("fission-bundle", "nsregistry", "kube-apiserver")
	figures.Watches, figures.IdleRequests = idleTo.watches, idleTo.requests-idleFrom.requests

	// The API server does not count by namespace, so these two go by what the burst added.
	const empty = protocol.BurstTenants - protocol.BurstFunctions
	ofEachFunction := (before.tenantWatches - withNone.tenantWatches) / singleTenants
	figures.WatchesOfEmpty = (idleTo.tenantWatches - before.tenantWatches - protocol.BurstFunctions*ofEachFunction) / empty
	figures.IdleRequestsOfEmpty = (idleTo.tenantLists - idleFrom.tenantLists - 2*(before.tenantLists-fewFrom.tenantLists)) / protocol.BurstTenants
	return figures
}

// burst labels all tenants at once, and calls each that has a function until it answers.
func burst(b *testing.B, mode tenancy, router routerClient, tenants []benchTenant) (allReady, lastAnswer time.Duration) {
	var calls sync.WaitGroup
	answered := make([]time.Duration, len(tenants))
	start := time.Now()
	for i, n := range tenants {
		if n.hasFunction {
			calls.Go(func() {
				router.awaitAnswer(b, n, 100*time.Millisecond)
				answered[i] = time.Since(start)
			})
		}
	}
	mode.onboardAll(b, tenants)
	allReady = time.Since(start)
	calls.Wait()
	return allReady, slices.Max(answered)
}

func BenchmarkManyTenants(b *testing.B) {
	var figures protocol.Many
	ourTenancy.install(b)
	router, busy := newRouterClient(b), newTenants(b, protocol.ManyFunctions, protocol.ManyFunctions)
	burst(b, ourTenancy, router, busy)
	time.Sleep(settling)
	figures.WarmCalls = router.timeCalls(b, busy)

	figures.AllReady, _ = burst(b, ourTenancy, router, newTenants(b, protocol.ManyTenants-protocol.ManyFunctions, 0))
	time.Sleep(settling)
	usedBefore := readUsage(b)
	figures.WarmCallsAmongMany = router.timeCalls(b, busy)
	used := readUsage(b)
	b.Logf("CPU during the calls: %s", used.cpuSince(usedBefore))
	b.Logf("PSS: %s", used.pssByProgram())
	writeFigures(b, figures)
}

func writeFigures[T protocol.Tenancy | protocol.Many](b *testing.B, figures T) {
	text, err := json.Marshal(figures)
	rig.Must(b, err)
	rig.Must(b, os.WriteFile(*figuresFile, text, 0o600))
	summary = append(summary, "measured "+b.Name())
}
