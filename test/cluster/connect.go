package cluster

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/fission-nsregistry/nsregistry/test/proc"
)

// Connect acts on a cluster that runs already, so there is no control plane to
// stop or start. The caller must close its Group.
func Connect(kubeconfig string) (*Cluster, error) {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return nil, err
	}
	if err := rest.LoadTLSFiles(config); err != nil {
		return nil, err
	}
	config.QPS = -1
	c := &Cluster{Config: config, Kubeconfig: kubeconfig}
	if c.Client, err = kubernetes.NewForConfig(config); err != nil {
		return nil, err
	}
	if c.Group, err = proc.NewGroup(); err != nil {
		return nil, err
	}
	return c, nil
}

// CheckNoFission keeps tests from overwriting a Fission that someone uses.
func (c *Cluster) CheckNoFission(ctx context.Context) error {
	_, kindsErr := c.Client.Discovery().ServerResourcesForGroupVersion("fission.io/v1")
	_, namespaceErr := c.Client.CoreV1().Namespaces().Get(ctx, "fission", metav1.GetOptions{})
	for _, err := range []error{kindsErr, namespaceErr} {
		if err == nil {
			return errors.New("the cluster has Fission's kinds or its namespace: give these tests a new, empty cluster")
		} else if !apierrors.IsNotFound(err) {
			return err
		}
	}
	return nil
}
