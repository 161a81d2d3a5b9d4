//go:build fission

package fission_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

const (
	// These keep the report of a failure short enough to read.
	examplesOfAHarm = 8
	linesOfALog     = 25
	lineLength      = 400
)

// summary has a line for the install and for each scenario, and is printed last.
var summary []string

// conclude fails t for each kind of harm, and adds a line to the summary.
func conclude(t rig.T, name string, start time.Time, harms []harm) {
	took := time.Since(start)
	details := map[string][]string{}
	for _, h := range harms {
		if !slices.Contains(details[h.kind], h.detail) {
			details[h.kind] = append(details[h.kind], h.detail)
		}
	}
	var counts []string
	for _, kind := range slices.Sorted(maps.Keys(details)) {
		all := details[kind]
		counts = append(counts, fmt.Sprintf("%s (%d)", kind, len(all)))
		t.Errorf("%s (%d):\n%s", kind, len(all), strings.Join(all[:min(len(all), examplesOfAHarm)], "\n"))
	}
	verdict := "ok"
	if test, ok := t.(*testing.T); ok && test.Skipped() {
		verdict = "skip"
	}
	if t.Failed() {
		verdict = "FAIL"
		describe(t, start)
	}
	summary = append(summary, strings.TrimSpace(fmt.Sprintf("%-4s %-40s %4.0f s  %s", verdict, name, took.Seconds(), strings.Join(counts, ", "))))
}

// describe prints the warnings and the logs since a moment, because the cluster may end with the tests.
func describe(t rig.T, since time.Time) {
	ctx, cancel := context.WithTimeout(context.Background(), cluster.Patience)
	defer cancel()
	core := plane.Client.CoreV1()
	var report strings.Builder
	if events, err := core.Events("").List(ctx, metav1.ListOptions{FieldSelector: "type=Warning"}); err == nil {
		for _, e := range events.Items {
			// Each autoscaler warns all the time on a cluster with no metrics server.
			if e.InvolvedObject.Kind != "HorizontalPodAutoscaler" && (e.LastTimestamp.After(since) || e.EventTime.After(since)) {
				fmt.Fprintf(&report, "%s %s/%s: %s\n", e.InvolvedObject.Kind, e.InvolvedObject.Namespace, e.InvolvedObject.Name, e.Message)
			}
		}
	}
	for _, namespace := range []string{fissionNamespace, testNamespace} {
		pods, err := core.Pods(namespace).List(ctx, metav1.ListOptions{})
		if err != nil {
			fmt.Fprintf(&report, "cannot list the pods in %s: %v\n", namespace, err)
			continue
		}
		for _, pod := range pods.Items {
			for _, status := range containerStatuses(pod) {
				log, _ := core.Pods(namespace).GetLogs(pod.Name, &corev1.PodLogOptions{Container: status.Name, SinceTime: &metav1.Time{Time: since}}).DoRaw(ctx)
				if len(log) > 0 {
					fmt.Fprintf(&report, "--- %s, container %s: ready %t, %d restarts\n%s", pod.Name, status.Name, status.Ready, status.RestartCount, excerpt(string(log)))
				}
			}
		}
	}
	t.Logf("warnings and logs since %s:\n%s", clock(since), &report)
}

// excerpt keeps the last lines of a log, and earlier ones that tell of a deletion.
func excerpt(log string) string {
	lines := strings.Split(strings.TrimSpace(log), "\n")
	tail := max(0, len(lines)-linesOfALog)
	deletions := slices.DeleteFunc(slices.Clone(lines[:tail]), func(line string) bool {
		return !strings.Contains(line, "delet") && !strings.Contains(line, "cleaning up")
	})
	var kept strings.Builder
	for _, line := range slices.Concat(deletions[:min(len(deletions), linesOfALog)], lines[tail:]) {
		kept.WriteString(line[:min(len(line), lineLength)] + "\n")
	}
	return kept.String()
}
