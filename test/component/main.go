// Command component is an example of a component that follows the registry. It
// runs under its own ServiceAccount, lists a resource in each namespace it is
// given, can watch resources through client/scope, and prints one JSON line for
// everything that happens.
//
// It finds the registry through the NSREGISTRY_* environment variables.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/fission-nsregistry/nsregistry/client"
)

type options struct {
	component   string
	instance    string
	kubeconfig  string
	parts       string
	list        string
	watch       string
	clusterWide bool
	httpListen  string
}

func main() {
	var o options
	flag.StringVar(&o.component, "component", "", "the component to subscribe as, such as router")
	flag.StringVar(&o.instance, "instance", "", "this replica's name (default: the host name and a random suffix)")
	flag.StringVar(&o.kubeconfig, "kubeconfig", "", "the component's kubeconfig (default: the pod's ServiceAccount)")
	flag.StringVar(&o.parts, "parts", "", "comma-separated names of the parts that list (default: one part)")
	flag.StringVar(&o.list, "list", "functions.v1.fission.io", "the resource.version.group to list in each namespace; empty for none")
	flag.StringVar(&o.watch, "watch", "", "comma-separated resources to watch in all of its namespaces, each like --list")
	flag.BoolVar(&o.clusterWide, "cluster-wide-watch", false, "use one watch for each resource where the account may")
	flag.StringVar(&o.httpListen, "http-listen", "", "where to serve /readyz, /namespaces and /debug/pprof/ (default: nowhere)")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "component:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options) error {
	out := newPrinter(os.Stdout, o.component)
	config, err := loadConfig(o.kubeconfig)
	if err != nil {
		return err
	}
	registry, err := client.New(client.Config{Component: o.component, Instance: o.instance})
	if err != nil {
		return err
	}
	if err := addListParts(registry, config, o, out); err != nil {
		return err
	}

	informers, err := addWatchPart(registry, config, o, out)
	if err != nil {
		return err
	}

	group, ctx := errgroup.WithContext(ctx)
	for _, informer := range informers {
		go informer.RunWithContext(ctx)
	}
	group.Go(func() error { return registry.Run(ctx) })
	group.Go(func() error {
		if registry.WaitSynced(ctx) == nil {
			out.print(line{Event: "synced"})
		}
		return nil
	})
	if o.httpListen != "" {
		group.Go(func() error { return serveHTTP(ctx, o.httpListen, registry, out) })
	}
	return group.Wait()
}

// loadConfig never falls back to ~/.kube/config: a component must not run with
// its developer's rights by accident.
func loadConfig(kubeconfig string) (config *rest.Config, err error) {
	if kubeconfig == "" {
		config, err = rest.InClusterConfig()
	} else {
		config, err = clientcmd.BuildConfigFromFlags("", kubeconfig)
	}
	if err != nil {
		return nil, fmt.Errorf("load --kubeconfig: %w", err)
	}
	config.QPS = -1 // The client already bounds the calls in flight.
	return config, nil
}

func splitList(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })
}
