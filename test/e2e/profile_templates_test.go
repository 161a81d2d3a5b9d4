package e2e

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/fission"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/proc"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

const teamProfile = `
profiles:
  - name: team
    objects:
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata: {name: owners}
        roleRef: {kind: ClusterRole, name: edit}
        subjects: [{kind: Group, name: "${labels.team}"}]
      - {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}
    copies: [{kind: Secret, name: $NAME-pull, imagePullSecret: true}]
    namespaceLabels: {mesh: enabled}
`

func TestTemplatesAndCopiesFromOnboardingToCleanup(t *testing.T) {
	cluster.SkipIfShort(t)
	in, registry, subscribers := running(t, rig.Options{Values: teamProfile})
	ctx, core := t.Context(), in.Cluster.Client.CoreV1()
	source := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: in.Name + "-pull"}, StringData: map[string]string{"password": "hunter2"}}
	a := in.Tenant("a", rig.Labels{"team": "blue"})
	awaitCopy := func(password string) {
		in.Await("the copy", func() error {
			copied, err := core.Secrets(a).Get(ctx, source.Name, metav1.GetOptions{})
			if err == nil && string(copied.Data["password"]) != password {
				return fmt.Errorf("it is at version %s", copied.ResourceVersion)
			}
			return err
		})
	}

	part := awaitPart(in, a, profilePart, partFailed).GetParts()[profilePart]
	assert.Equal(t, nsregistryv1.ReasonCode_REASON_CODE_SOURCE_MISSING, part.GetReasonCode())
	requireOps(t, subscribers, a)
	_, err := core.Secrets(in.Namespace).Create(ctx, source, metav1.CreateOptions{})
	require.NoError(t, err)
	in.AwaitActive(a)
	awaitCopy("hunter2")

	require.NoError(t, registry.Stop())
	in.SetLabel(a, "team", "red")
	source.StringData["password"] = "rotated"
	_, err = core.Secrets(in.Namespace).Update(ctx, source, metav1.UpdateOptions{})
	require.NoError(t, err)
	shown := planRun(t, in, 0).Stdout
	assert.Contains(t, shown, strings.NewReplacer("$NS", a, "$NAME", in.Name).Replace(`
  change  RoleBinding $NS/owners
          - subjects[0].name: "blue"
          + subjects[0].name: "red"
  change  Secret $NS/$NAME-pull
          - data.password: (hidden)
          + data.password: (hidden)
`))
	shown += planRun(t, in, 0, "-o=json").Stdout
	for _, password := range []string{"hunter2", "rotated"} {
		assert.NotContains(t, shown, password)
		assert.NotContains(t, shown, base64.StdEncoding.EncodeToString([]byte(password)))
	}

	registry.Restart()
	awaitCopy("rotated")
	awaitPart(in, a, profilePart, partActive)
	require.NoError(t, registry.Stop())
	restarted := time.Now()
	registry.Restart()
	awaitPart(in, a, profilePart, partActive)
	assert.Empty(t, in.Writes(restarted))

	require.NoError(t, registry.Stop())
	holdBinding(t, in, a, "owners", `["example.com/hold"]`)
	output := cleanupRun(t, in, 0, "--confirm").Stdout
	for _, row := range [][]string{{a, "Service", "web"}, {a, "Secret", source.Name}, {a, "NamespaceLabel", "mesh"}, {a, "ServiceAccount", "default", "remove"}, {in.Namespace, "ConfigMap", in.Name + "-kinds"}} {
		assert.Regexp(t, cliRow(row...), output)
	}
	assert.Empty(t, holdBinding(t, in, a, "owners", `["example.com/hold"]`).Subjects)
	ours := metav1.ListOptions{LabelSelector: in.Selector()}
	secrets, err := core.Secrets(a).List(ctx, ours)
	require.NoError(t, err)
	services, err := core.Services(a).List(ctx, ours)
	require.NoError(t, err)
	assert.Empty(t, secrets.Items)
	account, err := core.ServiceAccounts(a).Get(ctx, "default", metav1.GetOptions{})
	require.NoError(t, err)
	assert.Empty(t, account.ImagePullSecrets)
	require.Len(t, services.Items, 1, "a Service is kept")
	assert.Regexp(t, cliRow(a, "Service", "web", "keep,"), output)
	assert.Contains(t, cleanupRun(t, in, 0).Stdout, "has left nothing")
	_, err = core.Secrets(in.Namespace).Get(ctx, source.Name, metav1.GetOptions{})
	assert.NoError(t, err, "the source is not ours")
}

func TestAClashingTemplateIsRefusedAtStartAndByPlan(t *testing.T) {
	cluster.SkipIfShort(t)
	in := install(t, rig.Options{})
	file := filepath.Join(t.TempDir(), "new.yaml")
	template := "{apiVersion: v1, kind: ServiceAccount, metadata: {name: " + fission.FetcherAccount + "}}"
	require.NoError(t, os.WriteFile(file, []byte("profiles:\n- name: a\n  objects:\n  - "+template+"\n"), 0o600))
	refusal := file + `:4:5: profiles[0].objects[0]: the registry already makes the ServiceAccount "fission-fetcher"; choose another name`

	assert.Contains(t, planRun(t, in, 2, "--config", file).Stderr, refusal)
	served := rig.Run(t, proc.Command{
		Path: rig.Binary(t, rig.RegistryProgram),
		Args: []string{"serve", "--insecure", "--listen=127.0.0.1:0", "--http-listen=127.0.0.1:0", "--kubeconfig", in.Kubeconfig, "--config", file},
	})
	assert.NotZero(t, served.Code)
	assert.Contains(t, served.Stderr, refusal)
}
