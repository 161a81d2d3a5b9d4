package rig

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/proc"
)

// Options describes an install.
type Options struct {
	// Values is YAML for the chart, on top of the rig's own. In it, $NAME stands
	// for the install's name.
	Values string
	// Stock keeps the chart's names, label, static namespace and timings, so it
	// needs a cluster to itself. Otherwise the install gets names of its own,
	// and removes a tenant with next to no grace or delay.
	Stock bool
	// Defaults keeps the chart's safe defaults, which most tests turn off. Values must then give fission.version.
	Defaults bool
	// TLS serves the chart's certificate and checks tokens, instead of --insecure.
	TLS bool
	// LeaderElect keeps the chart's --leader-elect, which replicas need.
	LeaderElect bool
	// Checkout is the source tree whose chart is installed, if not this one.
	Checkout string
}

const privateValues = `
fissionNamespace: $NAME-fission
selector: $NAME.fission.io/managed=true
conditionType: %s
staticNamespaces: [$NAME-static]
removal: {grace: 100ms, revokeDelay: 100ms}
`

// Install is one Helm release of the chart. Nothing runs until Serve.
type Install struct {
	config.Install
	Cluster *cluster.Cluster
	// LabelKey selects a tenant when its value is "true".
	LabelKey string
	// Static is the static tenant that exists unless Values names others.
	Static string
	// Account is the registry's, and Kubeconfig acts as it.
	Account    cluster.Account
	Kubeconfig string
	// ConfigFile and the TLS files hold what the chart rendered.
	ConfigFile, CAFile, CertFile, KeyFile string
	// Manifest is all that the chart rendered.
	Manifest cluster.Objects
	// Address is where the first registry listens. Subscribers dial it.
	Address string
	// Admin calls that address as an operator, and waits for it to be up.
	Admin nsregistryv1.AdminServiceClient

	t          T
	options    Options
	values     []string
	container  corev1.Container
	registries int
	markers    int
	instances  atomic.Int64
}

// Install installs the chart. What is started on it ends with t.
func (r *Rig) Install(t T, options Options) *Install {
	t.Helper()
	in := &Install{Cluster: r.Cluster, t: t, options: options}
	in.Install, in.LabelKey, in.Static = config.DefaultInstall(), config.ManagedLabel, config.DefaultTenant
	if !options.Stock {
		name := fmt.Sprintf("t%03d", r.installs.Add(1))
		in.Install = config.Install{
			Name: name, Namespace: name + "-system", FissionNamespace: name + "-fission", ConditionType: strings.ToUpper(name) + "Ready",
		}
		in.LabelKey, in.Static = name+"."+config.ManagedLabel, name+"-static"
		in.values = []string{strings.ReplaceAll(fmt.Sprintf(privateValues, in.ConditionType), "$NAME", name)}
	}
	Must(t, r.EnsureNamespace(t.Context(), in.Static))
	Must(t, r.EnsureNamespace(t.Context(), in.FissionNamespace))

	dir := r.Group.Path(in.Name)
	Must(t, os.Mkdir(dir, 0o700))
	in.ConfigFile, in.CAFile = filepath.Join(dir, "config.yaml"), filepath.Join(dir, "ca.crt")
	in.CertFile, in.KeyFile = filepath.Join(dir, "tls.crt"), filepath.Join(dir, "tls.key")
	in.Upgrade(options.Values)
	t.Cleanup(in.dropPolicies)
	if options.TLS {
		in.saveCertificate()
	}

	var err error
	in.Account = cluster.Account{Namespace: in.Namespace, Name: in.Name}
	in.Kubeconfig, err = r.KubeconfigFor(t.Context(), in.Account)
	Must(t, err)
	in.Address, err = proc.FreeAddress()
	Must(t, err)
	in.Admin = in.AdminAt(in.Address)
	return in
}

// Upgrade applies further values. A registry takes them up when it next starts.
func (in *Install) Upgrade(values string) {
	in.t.Helper()
	in.values = append(in.values, strings.ReplaceAll(values, "$NAME", in.Name))
	var err error
	in.Manifest, err = in.Cluster.Install(in.t.Context(), cluster.Chart{
		Release: in.Name, Namespace: in.Namespace, Values: in.values, Checkout: in.options.Checkout, Defaults: in.options.Defaults,
	})
	Must(in.t, err)

	var deployment appsv1.Deployment
	Must(in.t, in.Manifest.Get("Deployment", in.Name, &deployment))
	in.container = deployment.Spec.Template.Spec.Containers[0]
	var configMap corev1.ConfigMap
	Must(in.t, in.Manifest.Get("ConfigMap", in.Name, &configMap))
	Must(in.t, os.WriteFile(in.ConfigFile, []byte(configMap.Data["config.yaml"]), 0o600))
}

// UpgradeTo applies the chart of another source tree, or of this one if checkout is empty.
func (in *Install) UpgradeTo(checkout, values string) {
	in.t.Helper()
	in.options.Checkout = checkout
	in.Upgrade(values)
}

func (in *Install) saveCertificate() {
	var secret corev1.Secret
	Must(in.t, in.Manifest.Get("Secret", in.Name+"-tls", &secret))
	for _, file := range []string{in.CAFile, in.CertFile, in.KeyFile} {
		Must(in.t, os.WriteFile(file, secret.Data[filepath.Base(file)], 0o600))
	}
}

// dropPolicies spares later installs, whose every write each policy would check.
func (in *Install) dropPolicies() {
	ctx, cancel := context.WithTimeout(context.Background(), cluster.Patience)
	defer cancel()
	admission := in.Cluster.Client.AdmissionregistrationV1()
	ours := metav1.ListOptions{LabelSelector: config.LabelInstance + "=" + in.Name}
	// These fail only if a test left its own API server down.
	_ = admission.ValidatingAdmissionPolicyBindings().DeleteCollection(ctx, metav1.DeleteOptions{}, ours)
	_ = admission.ValidatingAdmissionPolicies().DeleteCollection(ctx, metav1.DeleteOptions{}, ours)
}

// Flags returns the flags by which a command finds this install's objects.
func (in *Install) Flags() []string {
	return []string{
		"--name=" + in.Name, "--namespace=" + in.Namespace,
		"--fission-namespace=" + in.FissionNamespace, "--condition-type=" + in.ConditionType,
	}
}

// Env returns the variables that the chart gives the registry.
func (in *Install) Env() []string {
	var env []string
	for _, variable := range in.container.Env {
		if variable.ValueFrom == nil {
			env = append(env, variable.Name+"="+variable.Value)
		}
	}
	return env
}

// ComponentAccount returns the account of a component such as "router".
func (in *Install) ComponentAccount(component string) cluster.Account {
	return cluster.Account{Namespace: in.FissionNamespace, Name: "fission-" + component}
}
