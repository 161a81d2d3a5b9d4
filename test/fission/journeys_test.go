//go:build fission

package fission_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// setup is a way in which Fission and the registry are installed.
type setup string

const (
	staticFission   setup = "a static Fission"
	dynamicFission  setup = "a dynamic Fission"
	withRegistry    setup = "the registry"
	earlierRegistry setup = "the earlier registry"
)

// journeys run in this order. One that does not find the setup that it starts from installs that afresh.
var journeys = []struct {
	name     string
	from, to setup
	helm3    bool
	play     func(*journey)
}{
	{name: "static-to-us", from: staticFission, to: withRegistry, play: migrateStatic},
	{name: "registry-outage", from: withRegistry, to: withRegistry, play: registryOutage},
	{name: "us-to-static", from: withRegistry, to: staticFission, play: eject},
	{name: "dynamic-to-us", from: dynamicFission, to: withRegistry, helm3: true, play: migrateDynamic},
	{name: "rotation", from: withRegistry, to: withRegistry, helm3: true, play: rotateMaster},
	{name: "upgrade", from: earlierRegistry, play: upgradeRegistry},
}

// journey changes the install as an operator would, while the residents are called.
type journey struct {
	*testing.T
	// dir is where its commands run, and holds links to their programs and to deploy/.
	dir string
}

func TestJourneys(t *testing.T) {
	var (
		present setup
		// plain counts the calls that failed in a plain restart of the install.
		plain int
	)
	for _, each := range journeys {
		t.Run(each.name, func(t *testing.T) {
			j, start := newJourney(t, each.helm3 != *swapHelm), time.Now()
			var harms []harm
			defer func() { conclude(t, each.name, start, harms) }()
			fresh := present != each.from
			// A journey that fails leaves nothing that the next can use.
			present = ""
			if fresh {
				j.install(each.from)
				plain = j.plainRestart()
			}

			before := takeSnapshot(t)
			func() {
				defer func() { harms = j.judge(before, plain) }()
				each.play(j)
				j.awaitSettled()
			}()
			j.checkNewPodsWork()
			present = each.to
		})
	}
}

// plainRestart returns how many calls it lost.
func (j *journey) plainRestart() int {
	before := callerRecord(j)
	j.logged("kubectl -n fission rollout restart deployment --selector chart")
	j.awaitComponents()
	for _, r := range residents {
		rig.Await(j, "the workloads of "+string(r.tenant)+" to roll out", func() error {
			j.replaceFailedFetches(r)
			return r.checkRolledOut(j.Context())
		})
	}
	j.awaitSettled()
	return len(callerRecord(j).Failures) - len(before.Failures)
}

// replaceFailedFetches mends what a plain restart can do to a stock Fission: a newdeploy
// pod that fetches its package while storagesvc stops never turns ready.
func (j *journey) replaceFailedFetches(r *resident) {
	pods := plane.Client.CoreV1().Pods(string(r.tenant))
	for _, pod := range podsOf(j, string(r.tenant), "executorType=newdeploy") {
		log, err := pods.GetLogs(pod.Name, &corev1.PodLogOptions{Container: "fetcher"}).DoRaw(j.Context())
		if err == nil && strings.Contains(string(log), "failed to download url") {
			j.logged("kubectl -n " + pod.Namespace + " delete pod --ignore-not-found " + pod.Name)
		}
	}
}

func (j *journey) awaitComponents() {
	j.Helper()
	for name := range strings.FieldsSeq(j.shell("kubectl -n fission get deployments --selector chart -o jsonpath='{.items[*].metadata.name}'")) {
		awaitRollout(j, name)
	}
}

func (j *journey) awaitSettled() {
	j.Helper()
	j.awaitComponents()
	for _, r := range residents {
		rig.Await(j, "the workloads of "+string(r.tenant)+" to roll out", func() error { return r.checkRolledOut(j.Context()) })
	}
	awaitAnswers(j)
}

func (j *journey) judge(before snapshot, plain int) []harm {
	after := takeSnapshot(j)
	harms := slices.DeleteFunc(deletedWorkloads(before, after, true), func(h harm) bool { return h.kind != "Deployment deleted" })
	failures, answered := after.Failures[len(before.Failures):], 0
	for url, count := range after.Answered {
		answered += count - before.Answered[url]
	}
	for _, f := range failures {
		detail := fmt.Sprintf("%s at %s: status %d: %s", f.URL, clock(f.Start), f.Status, strings.TrimSpace(f.Detail))
		j.Log("lost", detail)
		// The router reports a 401 from the executor or a fetcher under a status of its own.
		if f.Status == http.StatusUnauthorized || f.Status == http.StatusNotFound || strings.Contains(f.Detail, "401 Unauthorized") {
			harms = append(harms, harm{"call refused", detail})
		} else if len(failures) > plain {
			harms = append(harms, harm{"more calls failed than in a plain restart", detail})
		}
	}
	summary = append(summary, fmt.Sprintf("     of %d calls, it lost %d; a plain restart lost %d", answered+len(failures), len(failures), plain))
	return append(harms, lostArchives(j)...)
}

// checkNewPodsWork shows that no account, right or key is missing that only a new pod would need.
func (j *journey) checkNewPodsWork() {
	r, name := residents[0], "after-"+strings.ToLower(j.Name()[strings.LastIndex(j.Name(), "/")+1:])
	// Each upgrade of Fission's chart gives its webhook a new certificate, and a new pod gets that sooner.
	j.shell("kubectl -n fission rollout restart deployment/webhook")
	awaitRollout(j, "webhook")
	rig.Await(j, "Fission's webhook to answer", func() error {
		_, _, err := j.try("kubectl -n " + string(r.tenant) + " annotate function poolmgr probe=true --dry-run=server")
		return err
	})
	j.shell("kubectl -n " + string(r.tenant) + " delete pods --selector owner=buildermgr --now")
	j.shell("kubectl -n " + string(r.tenant) + " delete pods --selector managed=true --now")
	r.archives = append(r.archives, r.build(j, name)...)
	r.addFunction(j, name, "poolmgr", "hello")
	r.awaitRoute(j, name)
	require.Empty(j, lostArchives(j))
}
