package compat_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/proc"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

func TestAgainstTheRelease(t *testing.T) {
	cluster.SkipIfShort(t)
	plane := rig.New(t, cluster.Options{NoControllers: true})
	for name, test := range map[string]func(*testing.T, *rig.Rig){
		"its client and CLI with this server":     releasedClient,
		"upgrade from the first release":          upgrade,
		"upgrade with templates and copies":       upgradeWithTemplates,
		"its metrics keep their names and labels": metricNames,
	} {
		t.Run(name, func(t *testing.T) { test(t, plane) })
	}
}

func (r release) serve(t *testing.T, plane *rig.Rig, options rig.Options) (*rig.Install, *rig.Registry) {
	t.Helper()
	options.Checkout = r.source(t)
	in := plane.Install(t, options)
	registry := in.NewRegistry()
	registry.Binary = r.binary(t, rig.RegistryProgram)
	registry.Start()
	registry.AwaitReady()
	return in, registry
}

func releasedClient(t *testing.T, plane *rig.Rig) {
	in := plane.Install(t, rig.Options{TLS: true})
	in.Serve()
	var components []*rig.Component
	for _, name := range rig.Required() {
		component := in.NewComponent(name)
		component.Binary = lastRelease.binary(t, rig.ComponentProgram)
		component.Start()
		components = append(components, component)
	}
	tenant := in.Tenant("a")
	in.AwaitActive(tenant)
	in.SetLabel(tenant, config.LabelSuspended, "true")
	in.AwaitPhase(tenant, rig.Suspended)

	list := rig.Run(t, proc.Command{
		Path: lastRelease.binary(t, rig.RegistryProgram), Args: []string{"list"}, Env: in.ClientEnv(in.Address, in.TokenFile(in.AdminAccount("viewer"))),
	})
	assert.Equal(t, 0, list.Code, list.Stderr)
	assert.Contains(t, list.Stdout, tenant)

	in.SetLabel(tenant, config.LabelSuspended, "")
	in.AwaitActive(tenant)
	in.Unlabel(tenant)
	in.AwaitRemoved(tenant)
	for _, component := range components {
		var events []string
		for _, event := range rig.Events(component.Process) {
			if event.Namespace == tenant && (event.Event == "add" || event.Event == "remove") {
				events = append(events, event.Event)
			}
		}
		assert.Equal(t, []string{"add", "remove", "add", "remove"}, events, "a suspension is a plain remove and add")
	}
}

func upgrade(t *testing.T, plane *rig.Rig) {
	in, registry := firstRelease.serve(t, plane, rig.Options{Values: `
removal: {strategy: track-only, revokeDelay: 1h}
standardQuota: {enabled: true}
tenantIsolation: {enabled: true}`})
	subscribers := in.SubscribeAll()
	active, held, halfRemoved := in.Tenant("active"), in.Tenant("held"), in.Tenant("half-removed")
	in.AwaitActive(active, held, halfRemoved, in.Static)
	in.Unlabel(held, halfRemoved)
	for _, name := range []string{held, halfRemoved} {
		in.Await("the hold on "+name+" to be stored", func() error {
			if message := in.Condition(name).Message; !strings.HasPrefix(message, "Served, removal held") {
				return fmt.Errorf("the condition says %q", message)
			}
			return nil
		})
	}
	_, err := in.Admin.ApproveRemovals(t.Context(), &nsregistryv1.ApproveRemovalsRequest{Names: []string{halfRemoved}})
	require.NoError(t, err)
	for _, s := range subscribers.All() {
		s.AwaitDropped(halfRemoved)
	}
	objects := slices.Concat(in.Objects(active), in.Objects(held), in.Objects(halfRemoved), in.Objects(in.Static))

	// restart runs this checkout's registry, and returns its writes to the old tenants' objects.
	restart := func() map[string]int {
		registry.Kill()
		since := time.Now()
		in.UpgradeTo("", "")
		registry.Binary = ""
		registry.Restart()
		in.AwaitSubscribers(3)
		for _, name := range []string{active, in.Static} {
			in.AwaitRecord(name, "to be provisioned", func(r *rig.Record) bool {
				return r.GetParts()["provisioning.access"].GetState() == nsregistryv1.PartState_PART_STATE_ACTIVE
			})
		}
		in.Marker()

		assert.Equal(t, rig.Active, in.Record(active).GetPhase())
		assert.True(t, in.Record(held).GetRemovalHeld())
		assert.Equal(t, rig.Deregistering, in.Record(halfRemoved).GetPhase())
		for _, s := range subscribers.All() {
			for _, name := range []string{active, held, in.Static} {
				assert.Equal(t, []rig.Op{rig.Add}, s.Ops(name), "%s heard of %s", s.Config.Instance, name)
			}
			assert.Equal(t, []rig.Op{rig.Add, rig.Remove}, s.Ops(halfRemoved), s.Config.Instance)
		}
		writes := map[string]int{}
		for _, write := range in.Writes(since) {
			if object := fmt.Sprintf("%s %s/%s", write.Resource, write.Namespace, write.Name); slices.Contains(objects, object) {
				assert.Contains(t, []string{"patch", "update"}, write.Verb, object)
				writes[object]++
			}
		}
		return writes
	}

	for object, count := range restart() {
		assert.Equal(t, 1, count, "writes to %s in the upgrade", object)
	}
	assert.Empty(t, restart(), "a restart after the upgrade")

	in.Upgrade("removal: {revokeDelay: 100ms}")
	registry.Restart()
	in.AwaitRemoved(halfRemoved)
	_, err = in.Admin.ApproveRemovals(t.Context(), &nsregistryv1.ApproveRemovalsRequest{Names: []string{held}})
	require.NoError(t, err)
	in.AwaitRemoved(held)
}

func upgradeWithTemplates(t *testing.T, plane *rig.Rig) {
	in, registry := lastRelease.serve(t, plane, rig.Options{Values: `
profiles:
  - name: data
    objects:
      - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: about}, data: {a: b}}
      - {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: owners}, roleRef: {kind: ClusterRole, name: view}, subjects: [{kind: Group, name: a}]}
    copies: [{kind: Secret, name: login}]`})
	core := plane.Client.CoreV1()
	_, err := core.Secrets(in.Namespace).Create(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "login"}}, metav1.CreateOptions{})
	require.NoError(t, err)
	in.SubscribeAll()
	staying, leaving := in.Tenant("staying"), in.Tenant("leaving")
	in.AwaitActive(staying, leaving, in.Static)

	registry.Kill()
	in.Unlabel(leaving)
	upgraded := time.Now()
	in.UpgradeTo("", "")
	registry.Binary = ""
	registry.Restart()
	in.AwaitRemoved(leaving)
	in.Marker()

	var deleted []string
	for _, write := range in.Writes(upgraded) {
		assert.NotEqual(t, staying, write.Namespace, write)
		if write.Verb == "delete" {
			deleted = append(deleted, write.Name)
		}
	}
	assert.Subset(t, deleted, []string{"about", "owners", "login"})
	claim, err := core.PersistentVolumeClaims(leaving).Get(t.Context(), "data", metav1.GetOptions{})
	require.NoError(t, err)
	assert.Nil(t, claim.DeletionTimestamp)
	assert.Contains(t, claim.Annotations, config.AnnotationKept)
}

var labelValue = regexp.MustCompile(`="(?:[^"\\]|\\.)*"`)

func metricNames(t *testing.T, plane *rig.Rig) {
	// Some series appear only once a part has failed, or a tenant has left.
	series := func(in *rig.Install, registry *rig.Registry) (names []string) {
		subscribers := in.SubscribeAll()
		leaving := in.Tenant("leaving")
		in.AwaitActive(leaving)
		in.Unlabel(leaving)
		in.AwaitRemoved(leaving)
		subscribers.Router.Fail(rig.Match{Name: in.NameOf("failing")}, "broken")
		in.AwaitPhase(in.Tenant("failing"), rig.Failed)
		metrics, err := registry.Scrape()
		require.NoError(t, err)
		for name := range metrics {
			names = append(names, labelValue.ReplaceAllString(name, ""))
		}
		slices.Sort(names)
		return slices.Compact(names)
	}
	before := series(lastRelease.serve(t, plane, rig.Options{}))
	require.Contains(t, before, "nsregistry_held_removals")

	in := plane.Install(t, rig.Options{})
	now := series(in, in.Serve())
	assert.Empty(t, slices.DeleteFunc(before, func(name string) bool { return slices.Contains(now, name) }))
}
