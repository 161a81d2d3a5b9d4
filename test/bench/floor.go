package main

import (
	"context"
	"fmt"
	"os"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/fission"
	"github.com/fission-nsregistry/nsregistry/pkg/kube"
)

func clientFor(kubeconfig string) (kubernetes.Interface, error) {
	restConfig, err := kube.LoadConfig(kubeconfig)
	if err != nil {
		return nil, err
	}
	return kubernetes.NewForConfig(restConfig)
}

// createOnLabel creates a tenant's seven objects when it is labelled, and no more.
func createOnLabel(ctx context.Context, args []string) error {
	client, err := clientFor(args[0])
	if err != nil {
		return err
	}
	labelled := cache.NewFilteredListWatchFromClient(client.CoreV1().RESTClient(), "namespaces", "", func(options *metav1.ListOptions) {
		options.LabelSelector = config.Default().Selector.String()
	})
	_, informer, events, _ := watchtools.NewIndexerInformerWatcher(labelled, &corev1.Namespace{})
	cache.WaitForCacheSync(ctx.Done(), informer.HasSynced)
	fmt.Println("watching")

	places := make(chan struct{}, inFlight)
	for event := range events.ResultChan() {
		ns, ok := event.Object.(*corev1.Namespace)
		if !ok || event.Type != watch.Added {
			continue
		}
		var tenant errgroup.Group
		for _, create := range creations(ctx, client, ns.Name) {
			places <- struct{}{}
			tenant.Go(func() error {
				defer func() { <-places }()
				return create()
			})
		}
		go func() {
			if err := tenant.Wait(); err != nil {
				fmt.Fprintln(os.Stderr, err)
				os.Exit(1)
			}
			fmt.Println(ns.Name)
		}()
	}
	return nil
}

func creations(ctx context.Context, client kubernetes.Interface, tenant string) (creations []func() error) {
	install := config.DefaultInstall()
	named := func(name string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Name: name, Labels: install.Labels(tenant), Annotations: config.Annotations()}
	}
	bind := func(holder, namespace, account string) {
		role := install.RoleName(holder)
		creations = append(creations, func() error {
			_, err := client.RbacV1().RoleBindings(tenant).Create(ctx, &rbacv1.RoleBinding{
				ObjectMeta: named(role),
				RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role},
				Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: account}},
			}, metav1.CreateOptions{})
			return err
		})
	}
	for holder, account := range map[string]string{fission.Fetcher: fission.FetcherAccount, fission.Builder: fission.BuilderAccount} {
		creations = append(creations, func() error {
			_, err := client.CoreV1().ServiceAccounts(tenant).Create(ctx, &corev1.ServiceAccount{ObjectMeta: named(account)}, metav1.CreateOptions{})
			return err
		})
		bind(holder, tenant, account)
	}
	for _, component := range config.Default().Components {
		bind(component.Name, install.FissionNamespace, component.ServiceAccount)
	}
	return creations
}

// listAll lists the Namespaces and the tenants' objects, at once and unpaged.
func listAll(ctx context.Context, args []string) error {
	client, err := clientFor(args[0])
	if err != nil {
		return err
	}
	ours := metav1.ListOptions{LabelSelector: config.DefaultInstall().Selector()}
	var lists errgroup.Group
	lists.Go(func() error { return discard(client.CoreV1().Namespaces().List(ctx, metav1.ListOptions{})) })
	lists.Go(func() error { return discard(client.CoreV1().ServiceAccounts("").List(ctx, ours)) })
	lists.Go(func() error { return discard(client.RbacV1().RoleBindings("").List(ctx, ours)) })
	if err := lists.Wait(); err != nil {
		return err
	}
	fmt.Println("listed")
	return nil
}

func discard[T any](_ T, err error) error { return err }
