package rig

import (
	"crypto/rand"
	"os"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/fission-nsregistry/nsregistry/pkg/sidecar/proxy"
	"github.com/fission-nsregistry/nsregistry/test/proc"
)

// Sidecar is `nsregistry sidecar` under a component's account. Its Server has no
// HTTP port of its own: HTTPAddress is where it serves the Kubernetes API.
type Sidecar struct {
	Server
	// Pod is its instance's name.
	Pod string
	// Kubeconfig is the file that it writes.
	Kubeconfig string
	// Upstream is its kubeconfig for the API server, and Flags are further ones. Both
	// apply from the next Start.
	Upstream string
	Flags    []string
	// Binary defaults to a build of this checkout, and applies from the next Start.
	Binary string
}

// CreateMasterKey makes the Secret that Fission's chart would, from which the
// registry derives each tenant's keys for Fission 1.27.
func (in *Install) CreateMasterKey() {
	in.t.Helper()
	master := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "fission-internal-auth"}, StringData: map[string]string{"secret": rand.Text()}}
	_, err := in.Cluster.Client.CoreV1().Secrets(in.FissionNamespace).Create(in.t.Context(), master, metav1.CreateOptions{})
	Must(in.t, err)
}

// StartSidecar starts a sidecar and waits until its startup probe would pass.
func (in *Install) StartSidecar(component string) *Sidecar {
	in.t.Helper()
	s := in.NewSidecar(component)
	s.Start()
	s.AwaitReady()
	return s
}

// NewSidecar returns a sidecar that has yet to be started.
func (in *Install) NewSidecar(component string) *Sidecar {
	in.t.Helper()
	account := in.ComponentAccount(component)
	upstream, err := in.Cluster.KubeconfigFor(in.t.Context(), account)
	Must(in.t, err)
	tokenFile := in.TokenFile(account)
	dir := in.Cluster.Group.Path(component + "-pod")
	Must(in.t, os.Mkdir(dir, 0o700))

	s := &Sidecar{Pod: filepath.Base(dir), Kubeconfig: filepath.Join(dir, "kubeconfig"), Upstream: upstream}
	s.init(in, func() proc.Command {
		path := s.Binary
		if path == "" {
			path = Binary(in.t, RegistryProgram)
		}
		return proc.Command{
			Name: component + "-sidecar",
			Path: path,
			Args: append([]string{
				"sidecar", "--component=" + component, "--listen=" + s.HTTPAddress,
				"--kubeconfig=" + s.Upstream, "--write-kubeconfig=" + s.Kubeconfig,
			}, s.Flags...),
			Env: append(in.ClientEnv(in.Address, tokenFile), proxy.EnvPodName+"="+s.Pod),
		}
	})
	return s
}

// AwaitReady waits until the startup probe would pass.
func (s *Sidecar) AwaitReady() {
	s.in.t.Helper()
	s.await("to pass its probe", func() error { return proxy.Probe(s.in.t.Context(), s.Kubeconfig) })
}

// Restart kills the latest run if need be, starts another and awaits it.
func (s *Sidecar) Restart() {
	s.in.t.Helper()
	s.Kill()
	s.Start()
	s.AwaitReady()
}

// Config is the written kubeconfig, with no client-side rate limit.
func (s *Sidecar) Config() *rest.Config {
	s.in.t.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", s.Kubeconfig)
	Must(s.in.t, err)
	config.QPS = -1
	return config
}
