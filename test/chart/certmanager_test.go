package chart_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
)

// installCertManagerKinds defines the kinds, with open schemas. Nothing issues a certificate.
func installCertManagerKinds(t *testing.T) {
	t.Helper()
	kinds := map[string]string{"Certificate": "Namespaced", "Issuer": "Namespaced", "ClusterIssuer": "Cluster"}
	for kind, scope := range kinds {
		apply(t, "", fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[1]ss.cert-manager.io}
spec:
  group: cert-manager.io
  scope: %[3]s
  names: {kind: %[2]s, plural: %[1]ss}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`, strings.ToLower(kind), kind, scope))
	}
	await(t, "cert-manager's kinds", func() bool {
		served, err := plane.Client.Discovery().ServerResourcesForGroupVersion("cert-manager.io/v1")
		return err == nil && len(served.APIResources) == len(kinds)
	})
}

func TestSelfSignedIssuerGetsACAThatSurvivesRenewal(t *testing.T) {
	cluster.SkipIfShort(t)
	t.Parallel()
	installCertManagerKinds(t)
	r := newRelease(t)
	apply(t, "", "apiVersion: cert-manager.io/v1\nkind: ClusterIssuer\nmetadata: {name: self}\nspec: {selfSigned: {}}")
	const values = "--set=tls.mode=certManager,tls.certManager.issuerRef.kind=ClusterIssuer,tls.certManager.issuerRef.name=self"

	apart := helm(t, "install", r.name, chartDir, "-n", r.namespace, values, "--set="+plainRelease, "--set=fissionNamespace="+r.fissionNamespace)
	assert.Contains(t, apart.Stderr, "use a CA issuer")

	r.fissionNamespace = r.namespace
	r.helm(t, "install", values)
	installed := r.manifest(t)
	type spec struct {
		SecretName string
		IsCA       bool
		IssuerRef  struct{ Name string }
		PrivateKey struct{ RotationPolicy string }
		CA         struct{ SecretName string }
	}
	specs := map[string]spec{}
	for _, object := range installed {
		if object.GroupVersionKind().Group == "cert-manager.io" {
			var s spec
			require.NoError(t, json.Unmarshal(specOf(t, cluster.Objects{object}, object.GetKind()), &s))
			specs[object.GetKind()+" "+object.GetName()] = s
		}
	}
	root := specs["Certificate "+r.name+"-root"]
	require.True(t, root.IsCA)
	assert.Equal(t, "self", root.IssuerRef.Name)
	assert.Equal(t, "Never", root.PrivateKey.RotationPolicy)
	for _, name := range []string{r.name, r.name + "-ca"} {
		assert.Equal(t, root.SecretName, specs["Issuer "+specs["Certificate "+name].IssuerRef.Name].CA.SecretName, name)
	}

	offline := template(t, r.name, chartDir, "-n", r.namespace, values, "--set="+plainRelease, "--set=tls.certManager.selfSigned=true,fissionNamespace="+r.namespace)
	// Only Helm itself gets the check that refuses an uninstall.
	installed = slices.DeleteFunc(installed, func(o *unstructured.Unstructured) bool { return o.GetName() == r.name+"-uninstall" })
	assert.ElementsMatch(t, installed, offline)
}
