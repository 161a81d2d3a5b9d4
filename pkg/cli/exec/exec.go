// Package exec runs a program, such as Fission's own CLI, for one tenant and with no more
// than the caller's rights. It serves the program two things on loopback: the Kubernetes
// API, in which "all namespaces" means the tenant, and Fission's router and storagesvc.
//
// It is one of the service's own parts, not an API for other programs.
package exec

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/fission-nsregistry/nsregistry/pkg/cli"
	"github.com/fission-nsregistry/nsregistry/pkg/cli/remote"
	"github.com/fission-nsregistry/nsregistry/pkg/fission"
	"github.com/fission-nsregistry/nsregistry/pkg/kube"
	"github.com/fission-nsregistry/nsregistry/pkg/sidecar/proxy"
)

// Options say what to run, and for whom.
type Options struct {
	Cluster *remote.Cluster
	Install remote.Target
	Tenant  string
	// Command is the program and its arguments.
	Command []string
	// Notes gets a line for each failure whose cause Fission's CLI would not show.
	Notes *cli.Terminal
}

// session serves one program.
type session struct {
	Options

	settings remote.Settings
	proxy    *proxy.Proxy
	notesMu  sync.Mutex
}

// Run returns the program's exit code. Once that has started, ctx no longer counts:
// a signal goes to the program, which may need the cluster while it stops.
func Run(ctx context.Context, options Options) (int, error) {
	s := &session{Options: options}
	if err := s.check(ctx); err != nil {
		return 0, cli.ExplainInOneLine(err)
	}

	// The files hold a token that only this process accepts, and nothing of the caller's own kubeconfig.
	folder, err := os.MkdirTemp("", "nsregistry-exec-")
	if err != nil {
		return 0, fmt.Errorf("cannot write a kubeconfig: %w; set TMPDIR to a writable folder", err)
	}
	defer os.RemoveAll(folder)
	kubeconfig := filepath.Join(folder, "kubeconfig")

	var servers sync.WaitGroup
	defer servers.Wait()
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	s.proxy, err = proxy.New(ctx, proxy.Options{
		Namespace: s.Tenant, Listen: loopback, Kubeconfig: kubeconfig, Upstream: s.Cluster.Config, Logger: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		return 0, err
	}
	servers.Go(func() { s.note(s.proxy.Run(ctx, kubernetesAPI{proxy.NoAdapter{Proxy: s.proxy}, s})) })
	services, err := s.listenForServices(ctx)
	if err != nil {
		return 0, err
	}
	servers.Go(func() { s.note(services.serve(ctx)) })

	return run(s.Command, []string{
		clientcmd.RecommendedConfigPathEnvVar + "=" + kubeconfig,
		"FISSION_DEFAULT_NAMESPACE=" + s.Tenant,
		// Fission's CLI looks for the master Secret there. It finds none, and leaves the signing to us.
		"FISSION_NAMESPACE=" + s.Tenant,
		"FISSION_ROUTER_URL=" + services.url(fission.Router),
		"FISSION_ROUTER_INTERNAL_URL=" + services.url(routerInternal),
		"FISSION_STORAGESVC_URL=" + services.url(fission.StorageService),
	})
}

const loopback = "127.0.0.1:0"

// check finds a mistyped tenant or a missing binding before the program starts. A login
// plugin of the kubeconfig also gets to ask its questions while the terminal is still ours.
func (s *session) check(ctx context.Context) (err error) {
	// One who is not among developers.subjects can still do all that needs neither router nor storagesvc.
	if s.settings, err = s.Cluster.Settings(ctx, s.Install, remote.Developers); err != nil && !errors.As(err, new(*remote.RefusedError)) {
		return err
	}
	if _, err := remote.ListIn[struct{}](ctx, s.Cluster, s.Tenant, fission.Environments); err != nil {
		return err
	}
	// A former tenant's developers may still want to fetch their source, so this stops nothing.
	namespace, err := s.Cluster.Client.CoreV1().Namespaces().Get(ctx, s.Tenant, metav1.GetOptions{})
	if kube.NamespaceNotFound(err, s.Tenant) || err == nil && s.settings.Condition(namespace) == nil {
		s.note(fmt.Errorf("%s is not a tenant, so Fission runs nothing in it", s.Tenant))
	}
	return nil
}

// note does nothing for nil.
func (s *session) note(err error) {
	if err == nil {
		return
	}
	s.notesMu.Lock()
	defer s.notesMu.Unlock()
	s.Notes.Line(cli.Span{Text: "nsregistry: ", Color: cli.Red}, cli.Plain(err.Error()))
}
