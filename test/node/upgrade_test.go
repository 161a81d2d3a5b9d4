//go:build node

package node_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// tally is what test/node/caller reports.
type tally struct {
	Answered int
	Failures []string
}

func tallyOf(t *testing.T, caller corev1.Pod) (result tally) {
	t.Helper()
	page, err := get(t.Context(), caller, "/tally")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(page, &result))
	return result
}

// repeat calls call in the background. The result stops it, and gives the tally.
func repeat(t *testing.T, call func() error) func() tally {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	var result tally
	var running sync.WaitGroup
	running.Go(func() {
		for ticks := time.Tick(100 * time.Millisecond); ctx.Err() == nil; <-ticks {
			if err := call(); err != nil {
				result.Failures = append(result.Failures, time.Now().Format(time.StampMilli)+" "+err.Error())
			} else {
				result.Answered++
			}
		}
	})
	return func() tally {
		cancel()
		running.Wait()
		return result
	}
}

// createComponentPod is a dry run, which the webhook answers all the same.
func (in *install) createComponentPod(ctx context.Context) (*corev1.Pod, error) {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "executor-"},
		Spec:       corev1.PodSpec{ServiceAccountName: "fission-executor", Containers: []corev1.Container{{Name: "executor", Image: "none"}}},
	}
	return plane.Client.CoreV1().Pods(in.namespace).Create(ctx, pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
}

func TestRollingUpgradeFailsNoCall(t *testing.T) {
	function := createWithFunction(t, "bystander")
	stock.onboard(t, "bystander")
	awaitSeen(t, "router", function, true)
	apply(t, stock.namespace, "caller.yaml")
	stock.awaitRollout(t, "caller")
	caller, router, old := stock.pods(t, "caller")[0], stock.pods(t, "router")[0], stock.pods(t, stock.name)
	awaitAnswer := func(after int) (now tally) {
		rig.Await(t, "an answer to the caller", func() error {
			if now = tallyOf(t, caller); now.Answered <= after {
				return fmt.Errorf("it got %q", now.Failures)
			}
			return nil
		})
		return now
	}
	before := awaitAnswer(0)

	stopWebhookCalls := repeat(t, func() error {
		_, err := stock.createComponentPod(t.Context())
		return err
	})
	stopRouterCalls := repeat(t, func() error {
		page, err := get(t.Context(), router, "/objects")
		if err == nil && !slices.Contains(strings.Fields(string(page)), function) {
			return fmt.Errorf("the router sees only %q", page)
		}
		return err
	})
	stock.helmUpgrade(t, "podAnnotations: {upgraded: once}")
	createWithFunction(t, "newcomer")
	stock.onboard(t, "newcomer")

	after := awaitAnswer(tallyOf(t, caller).Answered)
	for name, calls := range map[string]tally{
		"API":     {Answered: after.Answered - before.Answered, Failures: after.Failures[len(before.Failures):]},
		"webhook": stopWebhookCalls(),
		"router":  stopRouterCalls(),
	} {
		t.Logf("calls to the %s: %d answered", name, calls.Answered)
		assert.Positive(t, calls.Answered, name)
		assert.Empty(t, calls.Failures, name)
	}
	for _, pod := range stock.pods(t, stock.name) {
		assert.False(t, slices.ContainsFunc(old, func(o corev1.Pod) bool { return o.UID == pod.UID }), "%s was not replaced", pod.Name)
	}
	assert.Equal(t, router.UID, stock.pods(t, "router")[0].UID)
	assert.Zero(t, restarts(stock.pods(t, "router")...))
}
