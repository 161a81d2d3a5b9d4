// Package cluster runs a real Kubernetes control plane on loopback: etcd,
// kube-apiserver with RBAC and an audit log, and kube-controller-manager. It
// has no nodes, and it never reads an ambient kubeconfig.
package cluster

import (
	"context"
	"fmt"
	"net"
	"os"
	"sync"
	"syscall"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/fission-nsregistry/nsregistry/test/proc"
)

// Options adjusts a cluster. The zero value is what most tests want.
type Options struct {
	// NoControllers leaves out kube-controller-manager: a deleted namespace
	// then stays Terminating, and no quota is enforced.
	NoControllers bool
	// NoAudit turns the audit log off, for benchmarks.
	NoAudit bool
	// APIServerFlags are added to kube-apiserver's, by name without dashes.
	APIServerFlags map[string]string
}

// Cluster is a running control plane.
type Cluster struct {
	// Config, Client and the file Kubeconfig act as the administrator, with no
	// client-side rate limit. They are for setting the scene, not for the code
	// under test.
	Config     *rest.Config
	Client     kubernetes.Interface
	Kubeconfig string
	// Group holds the cluster's files and processes. What a caller adds to it
	// ends with the cluster.
	Group *proc.Group

	plane           envtest.ControlPlane
	etcd            proc.Launcher
	apiServer       proc.Launcher
	log             *os.File
	controllers     *proc.Process
	controllersPath string
	noControllers   error
	audit           auditLog
	stop            sync.Once
}

// New starts a cluster that ends with the test.
func New(t testing.TB, options Options) *Cluster {
	t.Helper()
	c, err := Start(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Stop)
	return c
}

// Start starts a cluster. The context bounds only the start.
func Start(ctx context.Context, options Options) (*Cluster, error) {
	group, err := proc.NewGroup()
	if err != nil {
		return nil, err
	}
	c := &Cluster{Group: group}
	if err := c.start(ctx, options); err != nil {
		log, _ := os.ReadFile(c.logPath())
		c.Stop()
		return nil, fmt.Errorf("start the control plane: %w\n%s", err, proc.Tail(string(log), 15))
	}
	return c, nil
}

func (c *Cluster) logPath() string { return c.Group.Dir + "/control-plane.log" }

func (c *Cluster) start(ctx context.Context, options Options) (err error) {
	if c.log, err = os.Create(c.logPath()); err != nil {
		return err
	}
	if err := c.configureEtcd(); err != nil {
		return err
	}
	if err := c.configureAPIServer(options); err != nil {
		return err
	}
	if err := c.plane.Start(); err != nil {
		return err
	}
	admin, err := c.plane.AddUser(envtest.User{Name: "admin", Groups: []string{"system:masters"}}, &rest.Config{QPS: -1})
	if err != nil {
		return err
	}
	c.Config = admin.Config()
	if c.Client, err = kubernetes.NewForConfig(c.Config); err != nil {
		return err
	}
	if c.Kubeconfig, err = c.WriteKubeconfig(c.Config); err != nil {
		return err
	}
	if err := c.startControllers(options); err != nil {
		return err
	}
	return Poll(ctx, "the default namespace", func(ctx context.Context) error {
		_, err := c.Client.CoreV1().Namespaces().Get(ctx, metav1.NamespaceDefault, metav1.GetOptions{})
		return err
	})
}

func (c *Cluster) launcher(tool string) (proc.Launcher, error) {
	path, err := Tool(tool)
	if err != nil {
		return proc.Launcher{}, err
	}
	return c.Group.Launcher(path)
}

func (c *Cluster) configureEtcd() (err error) {
	if c.etcd, err = c.launcher("etcd"); err != nil {
		return err
	}
	c.plane.Etcd = &envtest.Etcd{
		Path: c.etcd.Path, DataDir: c.Group.Path("etcd-data"),
		Out: c.log, Err: c.log, StartTimeout: Patience, StopTimeout: Patience,
	}
	// etcd 3.4 has this flag but leaves it out of the help that envtest reads.
	c.plane.Etcd.Configure().Set("unsafe-no-fsync", "true")
	return nil
}

func (c *Cluster) configureAPIServer(options Options) (err error) {
	if c.apiServer, err = c.launcher("kube-apiserver"); err != nil {
		return err
	}
	address, err := proc.FreeAddress()
	if err != nil {
		return err
	}
	server := c.plane.GetAPIServer()
	if server.Address, server.Port, err = net.SplitHostPort(address); err != nil {
		return err
	}
	// With a directory that is not envtest's own, keys and tokens survive a restart.
	server.CertDir = c.Group.Path("certificates")
	if err := os.Mkdir(server.CertDir, 0o700); err != nil {
		return err
	}
	server.Path, server.Out, server.Err = c.apiServer.Path, c.log, c.log
	server.StartTimeout, server.StopTimeout = 3*Patience, Patience
	flags := server.Configure().
		Set("advertise-address", server.Address).
		Set("endpoint-reconciler-type", "none").
		// Every install of the chart takes an address.
		Set("service-cluster-ip-range", "10.0.0.0/16").
		// Without these, open watches hold a stop up for a minute.
		Set("shutdown-send-retry-after", "true").
		Set("shutdown-watch-termination-grace-period", "1s")
	for name, value := range options.APIServerFlags {
		flags.Set(name, value)
	}
	if options.NoAudit {
		return nil
	}
	return c.audit.configure(c.Group, flags)
}

// Stop ends every process of the cluster and removes its files.
func (c *Cluster) Stop() {
	c.stop.Do(func() {
		c.Group.Close()
		_ = c.log.Close()
	})
}

// APIServerPID returns the process id of the running API server.
func (c *Cluster) APIServerPID() (int, error) { return c.apiServer.PID() }

// StopAPIServer shuts the API server down gracefully. Its data stays in etcd.
func (c *Cluster) StopAPIServer() error {
	defer c.apiServer.Exited()
	return c.plane.APIServer.Stop()
}

// KillAPIServer is kill -9 of the API server.
func (c *Cluster) KillAPIServer() error {
	pid, err := c.apiServer.PID()
	if err != nil {
		return fmt.Errorf("the API server is not running: %w", err)
	}
	defer c.apiServer.Exited()
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		return err
	}
	for syscall.Kill(pid, 0) == nil {
		time.Sleep(5 * time.Millisecond)
	}
	return nil
}

// StartAPIServer brings a stopped or killed API server back on the same port,
// and waits until it is ready.
func (c *Cluster) StartAPIServer(ctx context.Context) error {
	if err := c.plane.APIServer.Start(); err != nil {
		return err
	}
	err := Poll(ctx, "the API server to be ready", func(ctx context.Context) error {
		return c.Client.Discovery().RESTClient().Get().AbsPath("/readyz").Do(ctx).Error()
	})
	if err != nil {
		return err
	}
	return c.restartControllers()
}
