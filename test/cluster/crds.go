package cluster

import (
	"context"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
)

const crdTemplate = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[2]s.fission.io}
spec:
  group: fission.io
  scope: Namespaced
  names: {kind: %[1]s, plural: %[2]s}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
`

// FissionResource returns the resource of one of Fission's kinds, such as "Function".
func FissionResource(kind string) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: "fission.io", Version: "v1", Resource: strings.ToLower(kind) + "s"}
}

// InstallFissionKinds defines the kinds that the tests use,
// with open schemas, and waits until they are served and discoverable.
func (c *Cluster) InstallFissionKinds(ctx context.Context) error {
	kinds := []string{"Function", "Package", "Environment", "HTTPTrigger", "KubernetesWatchTrigger", "MessageQueueTrigger", "TimeTrigger", "FunctionVersion"}
	var documents []string
	for _, kind := range kinds {
		documents = append(documents, fmt.Sprintf(crdTemplate, kind, FissionResource(kind).Resource))
	}
	objects, err := Parse([]byte(strings.Join(documents, "---")))
	if err != nil {
		return err
	}
	if err := c.Apply(ctx, "", objects); err != nil {
		return err
	}
	client, err := dynamic.NewForConfig(c.Config)
	if err != nil {
		return err
	}
	return Poll(ctx, "Fission's kinds to be served", func(ctx context.Context) error {
		served, err := c.Client.Discovery().ServerResourcesForGroupVersion("fission.io/v1")
		if err != nil {
			return err
		} else if len(served.APIResources) < len(kinds) {
			return fmt.Errorf("discovery has %d of them", len(served.APIResources))
		}
		for _, kind := range kinds {
			if _, err := client.Resource(FissionResource(kind)).List(ctx, metav1.ListOptions{}); err != nil {
				return err
			}
		}
		return nil
	})
}
