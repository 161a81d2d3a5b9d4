package cluster

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/test/proc"
)

func (c *Cluster) startControllers(options Options) error {
	if options.NoControllers {
		c.noControllers = errors.New("the cluster was started without it")
		return nil
	}
	// setup-envtest has none. Only what calls NeedControllers misses it.
	c.controllersPath, c.noControllers = Tool("kube-controller-manager")
	return c.restartControllers()
}

// restartControllers spares a test the minute for which the controllers would
// back off after an outage. In a real cluster they lose their Lease and restart too.
func (c *Cluster) restartControllers() (err error) {
	if c.controllersPath == "" {
		return nil
	}
	if c.controllers != nil {
		c.controllers.Kill()
	}
	c.controllers, err = c.Group.Start(proc.Command{Name: "kube-controller-manager", Path: c.controllersPath, Args: []string{
		"--kubeconfig=" + c.Kubeconfig,
		"--controllers=namespace,resourcequota,garbagecollector,clusterrole-aggregation,pvc-protection",
		"--secure-port=0",
		"--bind-address=127.0.0.1",
		"--leader-elect=false",
		"--kube-api-qps=500",
		"--kube-api-burst=1000",
	}})
	return err
}

// NeedControllers fails if kube-controller-manager does not run. Call it before
// relying on a quota or on the deletion of a namespace.
func (c *Cluster) NeedControllers() error {
	if c.noControllers != nil {
		return fmt.Errorf("this needs kube-controller-manager: %w", c.noControllers)
	}
	return nil
}

// EnsureNamespace creates a namespace unless it exists.
func (c *Cluster) EnsureNamespace(ctx context.Context, name string) error {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
	if _, err := c.Client.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{}); !apierrors.IsAlreadyExists(err) {
		return err
	}
	return nil
}

// DeleteNamespace deletes a namespace and waits until it is gone, which takes
// the namespace controller at least five seconds.
func (c *Cluster) DeleteNamespace(ctx context.Context, name string) error {
	if err := c.NeedControllers(); err != nil {
		return err
	}
	namespaces := c.Client.CoreV1().Namespaces()
	if err := namespaces.Delete(ctx, name, metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	return Poll(ctx, "namespace "+name+" to be gone", func(ctx context.Context) error {
		namespace, err := namespaces.Get(ctx, name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return nil
		} else if err != nil {
			return err
		}
		return fmt.Errorf("it is %s", namespace.Status.Phase)
	})
}
