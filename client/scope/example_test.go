package scope_test

import (
	"context"
	"fmt"

	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/fission-nsregistry/nsregistry/client"
	"github.com/fission-nsregistry/nsregistry/client/scope"
)

// This runs in a pod, which has the NSREGISTRY_* variables.
func ExampleWrap() {
	ctx := context.Background()
	config, err := rest.InClusterConfig()
	if err != nil {
		panic(err)
	}
	registry, err := client.New(client.Config{Component: "executor"})
	if err != nil {
		panic(err)
	}
	if config, err = scope.Wrap(config, registry, scope.Options{}); err != nil {
		panic(err)
	}

	// An ordinary informer of all namespaces now has the tenants' pods, and no others.
	factory := informers.NewSharedInformerFactory(kubernetes.NewForConfigOrDie(config), 0)
	pods := factory.Core().V1().Pods().Informer()
	factory.Start(ctx.Done())
	go func() {
		factory.WaitForCacheSync(ctx.Done())
		fmt.Println(pods.GetStore().ListKeys())
	}()
	if err := registry.Run(ctx); err != nil {
		panic(err)
	}
}
