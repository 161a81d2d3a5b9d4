package chart_test

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
)

const (
	chartDir = "../../deploy/helm/nsregistry"
	// plainRelease has no webhook and no guard, which would cover the other tests' namespaces too.
	plainRelease  = "fission.version=1.27,injection.enabled=false,tenantGuard.mode=off"
	plainSubchart = "nsregistry.fission.version=1.22,nsregistry.injection.enabled=false,nsregistry.tenantGuard.mode=off"
)

// release is managed by helm itself, in another namespace than Fission's.
type release struct{ name, namespace, fissionNamespace, chart string }

func newRelease(t *testing.T) release {
	t.Helper()
	return release{unique("helm"), createNamespace(t, "registry", nil), createNamespace(t, "fission", nil), chartDir}
}

func (r release) helm(t *testing.T, verb string, args ...string) string {
	t.Helper()
	if verb == "install" || verb == "upgrade" {
		args = append(args, r.chart, "--set", "fissionNamespace="+r.fissionNamespace)
	}
	if r.chart == chartDir && (verb == "install" || verb == "upgrade") {
		args = append(args, "--set", plainRelease)
	}
	result := helm(t, append([]string{verb, r.name, "--namespace", r.namespace}, args...)...)
	require.Zero(t, result.Code, result.Stderr)
	return result.Stdout
}

func (r release) secret(t *testing.T) map[string][]byte {
	t.Helper()
	secret, err := plane.Client.CoreV1().Secrets(r.namespace).Get(t.Context(), r.name+"-tls", metav1.GetOptions{})
	require.NoError(t, err)
	return secret.Data
}

func (r release) componentsCA(t *testing.T) string {
	t.Helper()
	ca, err := plane.Client.CoreV1().ConfigMaps(r.fissionNamespace).Get(t.Context(), r.name+"-ca", metav1.GetOptions{})
	require.NoError(t, err)
	return ca.Data["ca.crt"]
}

func TestUpgradeKeepsTheGeneratedCertificate(t *testing.T) {
	cluster.SkipIfShort(t)
	t.Parallel()
	r := newRelease(t)
	notes := r.helm(t, "install")
	assert.Contains(t, notes, "kubectl label namespace team-a fission.io/managed=true")

	installed, ca := r.secret(t), r.componentsCA(t)
	pair, err := tls.X509KeyPair(installed["tls.crt"], installed["tls.key"])
	require.NoError(t, err)
	roots := x509.NewCertPool()
	require.True(t, roots.AppendCertsFromPEM([]byte(ca)))
	for _, host := range []string{r.name + "." + r.namespace + ".svc", "localhost", "127.0.0.1"} {
		_, err := pair.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: host})
		assert.NoError(t, err, host)
	}

	r.helm(t, "upgrade", "--set", "replicaCount=3,components.timer.enabled=true,standardQuota.enabled=true")
	assert.Equal(t, installed, r.secret(t), "an upgrade must keep the certificate")
	assert.Equal(t, ca, r.componentsCA(t))
	deployment, err := plane.Client.AppsV1().Deployments(r.namespace).Get(t.Context(), r.name, metav1.GetOptions{})
	require.NoError(t, err)
	assert.Equal(t, ptr.To[int32](3), deployment.Spec.Replicas)

	require.NoError(t, plane.Client.CoreV1().Secrets(r.namespace).Delete(t.Context(), r.name+"-tls", metav1.DeleteOptions{}))
	r.helm(t, "upgrade")
	assert.NotEqual(t, ca, r.componentsCA(t), "deleting the Secret must replace the certificate")
	assert.Equal(t, string(r.secret(t)["ca.crt"]), r.componentsCA(t))
}

func TestUninstallEndsAccessAndReinstallRestoresIt(t *testing.T) {
	cluster.SkipIfShort(t)
	t.Parallel()
	r, tenant := newRelease(t), createNamespace(t, "tenant", nil)
	executor := cluster.Account{Namespace: r.fissionNamespace, Name: "fission-executor"}
	binding := confined{Install: config.Install{Name: r.name}}.binding(tenant, "executor", account(executor.Namespace, executor.Name))
	hasAccessAfter := func(verb string) bool {
		r.helm(t, verb)
		require.NoError(t, plane.AwaitRBAC(t.Context()))
		return allowed(t, executor, "list pods "+tenant)
	}
	_, err := plane.Client.RbacV1().RoleBindings(tenant).Create(t.Context(), binding, metav1.CreateOptions{})
	require.NoError(t, err)

	assert.True(t, hasAccessAfter("install"))
	assert.False(t, hasAccessAfter("uninstall"))
	assert.True(t, hasAccessAfter("install"))
}

func TestGivenSecretIsMountedAndItsCAHandedOn(t *testing.T) {
	cluster.SkipIfShort(t)
	t.Parallel()
	r := newRelease(t)
	given := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "mine"},
		Data:       get[corev1.Secret](t, render(t), "Secret", "").Data,
	}
	_, err := plane.Client.CoreV1().Secrets(r.namespace).Create(t.Context(), given, metav1.CreateOptions{})
	require.NoError(t, err)

	r.helm(t, "install", "--set", "tls.mode=secret,tls.secretName=mine")
	assert.Equal(t, string(given.Data["ca.crt"]), r.componentsCA(t))
	deployment, err := plane.Client.AppsV1().Deployments(r.namespace).Get(t.Context(), r.name, metav1.GetOptions{})
	require.NoError(t, err)
	assert.Equal(t, "mine", mountedSecret(deployment.Spec.Template))
}

func mountedSecret(pod corev1.PodTemplateSpec) string {
	for _, volume := range pod.Spec.Volumes {
		if volume.Secret != nil {
			return volume.Secret.SecretName
		}
	}
	return ""
}

func TestCertManagerServesTheRegistryAndItsComponents(t *testing.T) {
	cluster.SkipIfShort(t)
	t.Parallel()
	const values = "{fissionNamespace: components, tls: {mode: certManager, certManager: {issuerRef: {kind: ClusterIssuer, name: internal}}}}"
	type certificate struct {
		secret string
		hosts  []string
	}
	certificates := func(objects cluster.Objects) map[string]certificate {
		byNamespace := map[string]certificate{}
		for _, object := range objects {
			if object.GetKind() == "Certificate" {
				var c certificate
				c.secret, _, _ = unstructured.NestedString(object.Object, "spec", "secretName")
				c.hosts, _, _ = unstructured.NestedStringSlice(object.Object, "spec", "dnsNames")
				byNamespace[object.GetNamespace()] = c
			}
		}
		return byNamespace
	}

	objects := render(t, values)
	issued := certificates(objects)
	assert.Equal(t, mountedSecret(podOf(t, objects)), issued["fission"].secret)
	assert.Contains(t, issued["fission"].hosts, "nsregistry.fission.svc")
	assert.Equal(t, certificate{secret: "nsregistry-ca"}, issued["components"], "components must get no key that can pose as the registry")

	ca := get[corev1.Secret](t, render(t), "Secret", "").Data["ca.crt"]
	objects = render(t, values, fmt.Sprintf("tls: {ca: %q}", ca))
	assert.NotContains(t, certificates(objects), "components")
	assert.Equal(t, string(ca), get[corev1.ConfigMap](t, objects, "ConfigMap", "nsregistry-ca").Data["ca.crt"])
}

func TestPodPassesTheRestrictedLevel(t *testing.T) {
	t.Parallel()
	namespace := createNamespace(t, "restricted", map[string]string{"pod-security.kubernetes.io/enforce": "restricted"})
	template := podOf(t, render(t))
	require.NoError(t, plane.EnsureAccount(t.Context(), cluster.Account{Namespace: namespace, Name: template.Spec.ServiceAccountName}))
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Name, pod.Spec.PriorityClassName = "nsregistry", ""
	pods := plane.Client.CoreV1().Pods(namespace)

	_, err := pods.Create(t.Context(), pod, metav1.CreateOptions{DryRun: dryRun})
	require.NoError(t, err)

	pod.Spec.SecurityContext = nil
	_, err = pods.Create(t.Context(), pod, metav1.CreateOptions{DryRun: dryRun})
	assert.ErrorContains(t, err, "violates PodSecurity", "the level is not enforced, so the test shows nothing")
}
