//go:build fission

package fission_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/cli/doctor"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

func migrateStatic(j *journey) {
	forgotten := newTenant(j, "forgotten")
	forgotten.apply(j, "route.yaml", "$ROUTE", "route", "$FUNCTION", "none")
	assert.Contains(j, j.refused("nsregistry migrate"), "--leave "+forgotten)
	command := "nsregistry migrate --leave " + string(forgotten)
	assert.Contains(j, j.shell(command+" --dry-run"), "Label the tenants: team-a, team-b")
	assert.Empty(j, j.shell("kubectl get namespaces --selector "+tenantLabel+" -o name"))

	assert.Contains(j, j.documented("migration.md"), strings.Join(j.move(command), "\n"))
	j.checkMigrated()
	finding, _ := j.finding(doctor.TopicNotServed)
	assert.Contains(j, finding.Problem, forgotten)
	j.shell("kubectl -n " + string(forgotten) + " delete httptriggers --all")
}

func migrateDynamic(j *journey) {
	ran := strings.Replace(strings.Join(j.move("nsregistry migrate"), "\n"), ",tenancy.mode=static", "", 1)
	assert.Contains(j, j.documented("migration.md"), ran)
	j.checkMigrated()
}

// checkMigrated looks for what would outlive an offboarding.
func (j *journey) checkMigrated() {
	j.shell("nsregistry doctor")
	assert.Empty(j, j.shell("kubectl get fissiontenants -o name"))
	assert.Empty(j, j.shell("kubectl get functions -A -o jsonpath='{.items[*].metadata.finalizers}'"))
	for _, r := range residents {
		assert.Empty(j, j.shell("kubectl -n "+string(r.tenant)+" get roles,rolebindings,secrets -o name --selector app.kubernetes.io/managed-by!=nsregistry"))
	}
}

func eject(j *journey) {
	assert.Contains(j, j.refused("helm uninstall nsregistry -n fission"), "nsregistry eject")
	assert.Contains(j, j.shell("helm status nsregistry -n fission"), "STATUS: deployed")
	assert.Contains(j, j.refused("nsregistry cleanup --confirm"), "nsregistry eject")
	assert.Contains(j, j.shell("nsregistry eject --dry-run"), "helm upgrade fission")

	assert.Contains(j, j.documented("migration.md"), strings.Join(j.move("nsregistry eject"), "\n"))
	for _, pod := range podsOf(j, fissionNamespace, "") {
		assert.Empty(j, pod.Spec.InitContainers, pod.Name)
	}
	assert.Contains(j, j.shell("nsregistry cleanup"), "has left nothing")
}

func rotateMaster(j *journey) {
	scripts := j.documented("rotation.md")
	require.Len(j, scripts, 4)
	j.logged(scripts[0])
	for i, step := range scripts[1:] {
		last := i == 2
		j.logged(step)
		var finding doctor.Finding
		rig.Await(j, "doctor to name the pods with an old key", func() error {
			var passed bool
			if finding, passed = j.finding(doctor.TopicOldKeys); len(finding.Commands) == 0 {
				return fmt.Errorf("it says %q", finding.Problem)
			}
			assert.Equal(j, last, passed, "doctor must fail while the next step is not safe")
			return nil
		})
		if i == 1 {
			// The operator stops when only the routers sign with the new master, and begins the step again.
			j.logged("kubectl -n fission rollout restart deployment/router")
			awaitRollout(j, "router")
			j.logged(step)
		}
		j.followDoctor(doctor.TopicOldKeys)
		finding, passed := j.finding(doctor.TopicRotation)
		assert.True(j, passed)
		assert.Equal(j, !last, strings.Contains(finding.Fix, "safe to go on"))
	}
	assert.Equal(j, j.shell("cat new.key"), j.shell(`kubectl -n fission get secret fission-internal-auth -o go-template='{{range .data}}{{base64decode .}}{{end}}'`))
}

func upgradeRegistry(j *journey) {
	scripts := j.documented("install.md")
	upgrade := scripts[slices.IndexFunc(scripts, func(script string) bool { return strings.HasPrefix(script, "helm upgrade") })]
	const replace = "nsregistry replace-sidecars"
	assert.Contains(j, scripts, replace)
	assert.Contains(j, j.logged(upgrade), replace)
	finding, _ := j.finding(doctor.TopicOldSidecars)
	assert.Equal(j, []string{replace}, finding.Commands)

	// The operator stops it while an old router has left its ReplicaSet, and begins again.
	const retiring = "pod-template-hash=retiring"
	for attempt := 0; len(podsOf(j, fissionNamespace, retiring)) == 0; attempt++ {
		require.Less(j, attempt, 10, "it never began to replace a router")
		j.interrupt(replace)
	}
	status := j.logged(upgrade)
	assert.Contains(j, status, componentPods(j, "executor")[0].Name)
	assert.NotContains(j, status, "storagesvc-")

	j.logged(replace)
	j.awaitSettled()
	assert.Len(j, componentPods(j, "router"), 2)
	assert.NotContains(j, j.shell("nsregistry status"), replace)
	j.shell("nsregistry doctor")
}

// registryOutage measures how soon a router comes back that was deleted while the registry was down.
func registryOutage(j *journey) {
	// A ReplicaSet doubles its wait, so after 45 seconds its next try is over 30 seconds away.
	const outage, ownRetry = 45 * time.Second, 30 * time.Second
	j.logged("kubectl -n fission scale deployment/nsregistry --replicas 0")
	j.shell("kubectl -n fission wait pods --for delete --selector app.kubernetes.io/name=nsregistry --timeout 90s")
	j.logged("kubectl -n fission delete pod --wait=false " + componentPods(j, "router")[0].Name)
	time.Sleep(outage)
	require.Len(j, componentPods(j, "router"), 1)

	j.logged("kubectl -n fission scale deployment/nsregistry --replicas 2")
	var returned, created time.Time
	rig.Await(j, "the router's pod to be created", func() error {
		routers := componentPods(j, "router")
		if len(routers) < 2 {
			return errors.New("it is not")
		}
		created = slices.MaxFunc(routers, func(a, b corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) }).CreationTimestamp.Time
		return nil
	})
	awaitRollout(j, "router")
	ready := time.Now()
	for _, pod := range podsOf(j, fissionNamespace, "app.kubernetes.io/name=nsregistry") {
		if running := containerStatus(pod, "nsregistry").State.Running; running != nil && (returned.IsZero() || running.StartedAt.Time.Before(returned)) {
			returned = running.StartedAt.Time
		}
	}
	summary = append(summary, fmt.Sprintf("     after the registry's process, the router's pod was created in %.0f s and ready in %.0f s",
		created.Sub(returned).Seconds(), ready.Sub(returned).Seconds()))
	assert.Less(j, created.Sub(returned), ownRetry/2, "the ReplicaSet was left to try again by itself")
}
