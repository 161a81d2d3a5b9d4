package main

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/fission-nsregistry/nsregistry/client"
	"github.com/fission-nsregistry/nsregistry/client/scope"
)

// addWatchPart returns ordinary informers of all namespaces, which scope confines
// to the tenants that the component has.
func addWatchPart(registry *client.Client, config *rest.Config, o options, out *printer) ([]cache.SharedIndexInformer, error) {
	if o.watch == "" {
		return nil, nil
	}
	scoping := scope.Options{ClusterWideWatch: o.clusterWide}
	if o.list != "" {
		scoping.Part = "watch"
	}
	scoped, err := scope.Wrap(config, registry, scoping)
	if err != nil {
		return nil, err
	}
	kube, err := dynamic.NewForConfig(scoped)
	if err != nil {
		return nil, err
	}

	factory := dynamicinformer.NewDynamicSharedInformerFactory(kube, 0)
	var informers []cache.SharedIndexInformer
	for _, arg := range splitList(o.watch) {
		resource, err := parseResource(arg)
		if err != nil {
			return nil, fmt.Errorf("--watch: %w", err)
		}
		informer := factory.ForResource(resource).Informer()
		if _, err := informer.AddEventHandler(printingEvents(out, resource.Resource)); err != nil {
			return nil, err
		}
		informers = append(informers, informer)
	}
	return informers, nil
}

func printingEvents(out *printer, resource string) cache.ResourceEventHandler {
	report := func(event string, item any) {
		l := line{Event: event, Resource: resource}
		if object, ok := item.(*unstructured.Unstructured); ok {
			l.Namespace, l.Name, l.UID = object.GetNamespace(), object.GetName(), string(object.GetUID())
		} else {
			l.Error = fmt.Sprintf("got a %T instead of the object", item)
		}
		out.print(l)
	}
	return cache.ResourceEventHandlerFuncs{
		AddFunc:    func(item any) { report("object-added", item) },
		UpdateFunc: func(_, item any) { report("object-updated", item) },
		DeleteFunc: func(item any) { report("object-deleted", item) },
	}
}
