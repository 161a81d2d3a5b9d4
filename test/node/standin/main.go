// Command standin does what a stock component of Fission 1.27 does at the API
// server, and knows nothing of the registry. It watches FissionTenants and the
// resource in its argument through KUBECONFIG, and lists in each tenant that appears.
//
// GET :8888/objects names the objects that it sees, one to a line.
package main

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
)

var fission = schema.GroupVersion{Group: "fission.io", Version: "v1"}

func main() { log.Fatal(run(context.Background(), fission.WithResource(os.Args[1]))) }

func run(ctx context.Context, resource schema.GroupVersionResource) error {
	if mode := os.Getenv("FISSION_TENANCY_MODE"); mode != "cluster" {
		return fmt.Errorf("FISSION_TENANCY_MODE is %q, in which Fission would ignore its tenants", mode)
	}
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err != nil {
		return err
	}
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return err
	}
	informers := dynamicinformer.NewDynamicSharedInformerFactory(client, 0)
	objects := informers.ForResource(resource).Informer()
	tenants := informers.ForResource(fission.WithResource("fissiontenants")).Informer()
	_, err = tenants.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: func(added any) {
		tenant, _ := added.(*unstructured.Unstructured)
		namespace, _, _ := unstructured.NestedString(tenant.Object, "spec", "namespace")
		_, err := client.Resource(resource).Namespace(namespace).List(ctx, metav1.ListOptions{})
		log.Printf("listed in %s: error %v", namespace, err)
	}})
	if err != nil {
		return err
	}
	informers.Start(ctx.Done())
	informers.WaitForCacheSync(ctx.Done())

	http.HandleFunc("GET /objects", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintln(w, strings.Join(slices.Sorted(slices.Values(objects.GetStore().ListKeys())), "\n"))
	})
	return (&http.Server{Addr: ":8888", ReadHeaderTimeout: time.Minute}).ListenAndServe()
}
