package diagnose

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/fission-nsregistry/nsregistry/pkg/fission"
)

func parse[T any](t *testing.T, documents ...string) []T {
	t.Helper()
	objects := make([]T, len(documents))
	for i, document := range documents {
		require.NoError(t, yaml.Unmarshal([]byte("{"+document+"}"), &objects[i]))
	}
	return objects
}

func TestWhichPodsCountForAFunction(t *testing.T) {
	const (
		own  = `metadata: {labels: {functionUid: f}}, `
		pool = `metadata: {labels: {executorType: poolmgr, environmentName: go, managed: "true"}}, `

		ready    = `status: {conditions: [{type: Ready, status: "True"}]}`
		starting = `status: {containerStatuses: [{state: {waiting: {reason: ContainerCreating}}}]}`
		noImage  = `status: {containerStatuses: [{state: {waiting: {reason: ImagePullBackOff}}}]}`
		crashing = `status: {containerStatuses: [{lastState: {terminated: {exitCode: 137, reason: OOMKilled}}}]}`
		noNode   = `status: {conditions: [{type: PodScheduled, status: "False", reason: Unschedulable}]}`
		refused  = `status: {conditions: [{type: ReplicaFailure, status: "True", message: 'pods "a" is forbidden: violates PodSecurity'}]}`
	)
	for name, c := range map[string]struct {
		executor          string
		pods, deployments []string
		want              Cause
	}{
		"a warm pod outlives its pool":       {pods: []string{own + ready, pool + noImage}},
		"one ready pod in the pool will do":  {pods: []string{pool + crashing, pool + ready}},
		"a slow start is no problem":         {pods: []string{pool + starting}},
		"its own pod crashes":                {pods: []string{own + crashing, pool + ready}, want: PodCrashing},
		"no node has room":                   {pods: []string{pool + noNode}, want: PodNotStarting},
		"the pool has no size":               {deployments: []string{pool + `spec: {replicas: 0}`}, want: PoolEmpty},
		"newdeploy needs no pool":            {executor: "newdeploy", deployments: []string{pool + `spec: {replicas: 0}`}},
		"newdeploy would get the same image": {executor: "newdeploy", pods: []string{pool + noImage}, want: ImageMissing},
		"newdeploy is refused its pod":       {executor: "newdeploy", pods: []string{pool + ready}, deployments: []string{own + refused}, want: PodRefused},
	} {
		t.Run(name, func(t *testing.T) {
			f := parse[fission.Function](t, `metadata: {uid: f}, spec: {environment: {name: go}}`)[0]
			f.Spec.InvokeStrategy.ExecutionStrategy.ExecutorType = c.executor
			var got Cause
			for _, problem := range (&tenant{pods: parse[corev1.Pod](t, c.pods...), deployments: parse[appsv1.Deployment](t, c.deployments...)}).lacksPod(f) {
				got += problem.Cause
			}
			assert.Equal(t, c.want, got)
		})
	}
}
