package doctor_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-nsregistry/nsregistry/pkg/cli/doctor"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
)

const newerRole = `
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: %[1]s}
rules:
  - {apiGroups: [fission.io], resources: [functions, novelties], verbs: [list, watch]}
  - {apiGroups: [""], resources: [replicationcontrollers], verbs: [list]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: %[1]s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: %[1]s}
subjects: [{kind: ServiceAccount, namespace: %[1]s, name: fission-executor}]
`

const newerCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: functions.fission.io}
spec:
  group: fission.io
  scope: Namespaced
  names: {kind: Function, plural: functions}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                podspec: &pod {type: object, properties: {securityContext: {type: object}}}
                secrets: &references {type: array, items: {type: object, properties: {namespace: {type: string}}}}
                steps: {type: object, additionalProperties: *pod}
                snapshot: {type: object, properties: {podspec: *pod, secrets: *references, timeout: {type: integer}}}
`

func TestWhatANewerFissionNeedsIsNamed(t *testing.T) {
	cluster.SkipIfShort(t)
	plane := cluster.New(t, cluster.Options{NoControllers: true, NoAudit: true})
	apply := func(manifest string) {
		objects, err := cluster.Parse([]byte(manifest))
		require.NoError(t, err)
		require.NoError(t, plane.Apply(t.Context(), "default", objects))
	}
	apply(newerCRD)
	require.NoError(t, cluster.Poll(t.Context(), "the CRD", func(context.Context) error {
		_, err := plane.Client.Discovery().ServerResourcesForGroupVersion("fission.io/v1")
		return err
	}))
	findings := func(name, values string) map[doctor.Topic]doctor.Finding {
		apply(fmt.Sprintf(newerRole, name))
		byTopic := map[doctor.Topic]doctor.Finding{}
		for _, finding := range examine(t, plane, name, values, component{name: "executor", image: "bundle:v1.22.0"}).Findings {
			byTopic[finding.Topic] = finding
		}
		return byTopic
	}

	found := findings("lacking", "")
	assert.Contains(t, found[doctor.TopicGuardedFields].Problem, ": Function spec.snapshot.podspec, Function spec.snapshot.secrets[].namespace, Function spec.steps.*")
	rights := found[doctor.TopicRights]
	assert.Equal(t, doctor.Wrong, rights.Result)
	assert.Contains(t, rights.Problem, "gives executor rights to novelties.fission.io, which")

	_, rules, _ := strings.Cut(rights.Fix, ": ")
	require.True(t, json.Valid([]byte(rules)), rights.Fix)
	assert.NotContains(t, findings("mended", "components: {executor: {extraRules: "+rules+"}}"), doctor.TopicRights)
}
