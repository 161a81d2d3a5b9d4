package e2e

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

func TestTenantsBehindAHangingWebhookHoldUpNoOther(t *testing.T) {
	cluster.SkipIfShort(t)
	r := dedicated(t, cluster.Options{NoControllers: true, NoAudit: true})
	in := r.Install(t, rig.Options{})
	registry := in.Serve()
	in.SubscribeAll()
	leaving := in.Marker()
	// Each write hangs for 30 seconds, so waiting for all of them would outlast any await.
	hangs := rig.Labels{"hangs": "true"}
	webhook, err := r.StartSlowWebhook(t.Context(), cluster.WebhookOptions{Resources: []string{"rolebindings"}, NamespaceLabels: hangs, Delay: time.Hour})
	require.NoError(t, err)
	var slow []string
	for i := range 100 {
		slow = append(slow, in.Tenant(fmt.Sprint("hangs-", i), hangs))
	}

	for _, step := range []struct {
		name string
		do   func()
	}{
		{"onboarding", func() { in.Marker() }},
		{"removal", func() { in.Unlabel(leaving); in.AwaitRemoved(leaving) }},
		{"onboarding after a restart", func() { registry.Restart(); in.Marker() }},
	} {
		began := time.Now()
		step.do()
		t.Logf("%s took %s", step.name, time.Since(began))
	}

	require.NoError(t, webhook.Stop())
	in.AwaitActive(slow...)
}

const smallPriorityLevel = `
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata: {name: small}
spec:
  type: Limited
  limited:
    nominalConcurrencyShares: 4
    borrowingLimitPercent: 0
    limitResponse: {type: Queue, queuing: {queues: 1, handSize: 1, queueLengthLimit: 1000}}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: small}
spec:
  priorityLevelConfiguration: {name: small}
  matchingPrecedence: 500
  rules:
    - subjects: [{kind: ServiceAccount, serviceAccount: {namespace: %s, name: %s}}]
      resourceRules: [{apiGroups: ["*"], resources: ["*"], verbs: ["*"], namespaces: ["*"], clusterScope: true}]
`

// This test and the next are not parallel: beside others, the API server can stand still for
// as long as one that hangs.
func TestASlowAPIServerGetsEachWriteOnce(t *testing.T) {
	cluster.SkipIfShort(t)
	r := rig.New(t, cluster.Options{NoControllers: true, NoAudit: true})
	in := r.Install(t, rig.Options{})
	registry := in.Serve()
	in.SubscribeAll()
	bindings, err := r.Client.RbacV1().RoleBindings(in.Marker()).List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	onboard := func(prefix string, tenants int, delay time.Duration) {
		webhook, err := r.StartSlowWebhook(t.Context(), cluster.WebhookOptions{Resources: []string{"rolebindings"}, Delay: delay})
		require.NoError(t, err)
		in.AwaitActive(in.Tenants(prefix, tenants)...)
		require.NoError(t, webhook.Stop())
		assert.Equal(t, tenants*len(bindings.Items), webhook.Calls(), prefix)
		assert.Zero(t, registry.Metric("workqueue_adds_total", `name="second-try"`), prefix)
	}

	onboard("slow-webhook", 100, 1500*time.Millisecond)
	limitSeats(t, r, in)
	onboard("few-seats", 150, 50*time.Millisecond)
}

// limitSeats puts the registry's requests in a small priority level with a long queue.
func limitSeats(t *testing.T, r *rig.Rig, in *rig.Install) {
	t.Helper()
	level, err := cluster.Parse(fmt.Appendf(nil, smallPriorityLevel, in.Namespace, in.Name))
	require.NoError(t, err)
	require.NoError(t, r.Apply(t.Context(), "", level))
}

func TestSlowWritesInASmallPriorityLevelNeverCostTheLease(t *testing.T) {
	cluster.SkipIfShort(t)
	r := rig.New(t, cluster.Options{NoControllers: true, NoAudit: true})
	// The chart's FlowSchema would keep the Lease out of that level.
	in := r.Install(t, rig.Options{LeaderElect: true, Values: "flowSchema: {enabled: false}"})
	limitSeats(t, r, in)
	registry := in.AwaitLeader(in.Serve())
	in.SubscribeAll()
	webhook, err := r.StartSlowWebhook(t.Context(), cluster.WebhookOptions{Resources: []string{"rolebindings"}, Delay: 800 * time.Millisecond})
	require.NoError(t, err)

	tenants := in.Tenants("a", 150)
	in.Await("slow writes to go on for several Leases' time", func() error {
		if webhook.Calls() < 250 {
			return errors.New("too few have been sent")
		}
		return nil
	})
	require.NoError(t, webhook.Stop())
	in.AwaitActive(tenants...)

	assert.NotContains(t, registry.Log(), "renewed the Lease late")
	assert.Contains(t, registry.Log(), "sending fewer writes at once")
}
