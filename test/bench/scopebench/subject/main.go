// Command subject is the component that scopebench measures. It has typed
// informers of 16 kinds for its tenants, and reports on itself at /stats.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/pprof"
	"runtime"
	"sync"
	"sync/atomic"

	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/fission-nsregistry/nsregistry/client"
	"github.com/fission-nsregistry/nsregistry/client/scope"
)

func informersOf(f informers.SharedInformerFactory) []cache.SharedIndexInformer {
	core, apps := f.Core().V1(), f.Apps().V1()
	return []cache.SharedIndexInformer{
		core.ConfigMaps().Informer(), core.Events().Informer(), core.LimitRanges().Informer(),
		core.PersistentVolumeClaims().Informer(), core.Pods().Informer(), core.ReplicationControllers().Informer(),
		core.ResourceQuotas().Informer(), core.Secrets().Informer(), core.Services().Informer(),
		apps.Deployments().Informer(), apps.ReplicaSets().Informer(), apps.StatefulSets().Informer(),
		f.Autoscaling().V2().HorizontalPodAutoscalers().Informer(), f.Batch().V1().Jobs().Informer(),
		f.Networking().V1().Ingresses().Informer(), f.Rbac().V1().RoleBindings().Informer(),
	}
}

type subject struct {
	objects, watches atomic.Int64

	mu     sync.Mutex
	synced []cache.InformerSynced // those not yet seen to be
}

func main() {
	mode := flag.String("mode", "", "plain, scope or cluster-wide")
	kubeconfig := flag.String("kubeconfig", "", "the component's kubeconfig")
	listen := flag.String("listen", "127.0.0.1:0", "where to serve /stats and /debug/pprof/")
	flag.Parse()
	log.Fatal(new(subject).run(*mode, *kubeconfig, *listen))
}

func (s *subject) run(mode, kubeconfig, listen string) error {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return err
	}
	config.QPS = -1
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return watchCounter{next, &s.watches} })
	registry, err := client.New(client.Config{Component: "subject"})
	if err != nil {
		return err
	}
	if err := s.follow(mode, config, registry); err != nil {
		return err
	}
	go func() { log.Fatal(registry.Run(context.Background())) }()

	mux := http.NewServeMux()
	mux.HandleFunc("GET /debug/pprof/", pprof.Index)
	mux.HandleFunc("GET /stats", func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(struct { // It fails only if the caller left.
			Synced           bool
			Objects, Watches int64
			Goroutines       int
		}{registry.Ready() == nil && s.hasSynced(), s.objects.Load(), s.watches.Load(), runtime.NumGoroutine()})
	})
	return http.ListenAndServe(listen, mux)
}

func (s *subject) follow(mode string, config *rest.Config, registry *client.Client) error {
	switch mode {
	case "plain":
		kube := kubernetes.NewForConfigOrDie(config)
		// Waiting keeps the lists in flight few, as scope does.
		return registry.Handle("", client.Handler{Add: func(ctx context.Context, tenant client.Namespace) error {
			factory, err := s.inform(kube, tenant.Name)
			factory.WaitForCacheSync(ctx.Done())
			return err
		}})
	case "scope", "cluster-wide":
		scoped, err := scope.Wrap(config, registry, scope.Options{ClusterWideWatch: mode == "cluster-wide"})
		if err != nil {
			return err
		}
		_, err = s.inform(kubernetes.NewForConfigOrDie(scoped), "")
		return err
	}
	return fmt.Errorf("unknown --mode %q", mode)
}

// inform starts the informers for one namespace or all, each with one handler.
func (s *subject) inform(kube kubernetes.Interface, namespace string) (informers.SharedInformerFactory, error) {
	factory := informers.NewSharedInformerFactoryWithOptions(kube, 0, informers.WithNamespace(namespace))
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, informer := range informersOf(factory) {
		if _, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: func(any) { s.objects.Add(1) }}); err != nil {
			return factory, err
		}
		s.synced = append(s.synced, informer.HasSynced)
	}
	factory.Start(make(chan struct{}))
	return factory, nil
}

func (s *subject) hasSynced() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.synced) > 0 && s.synced[0]() {
		s.synced = s.synced[1:]
	}
	return len(s.synced) == 0
}

// watchCounter counts the watches that are open on the API server.
type watchCounter struct {
	next http.RoundTripper
	open *atomic.Int64
}

func (c watchCounter) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := c.next.RoundTrip(request)
	if err == nil && response.StatusCode == http.StatusOK && request.URL.Query().Has("watch") {
		c.open.Add(1)
		response.Body = &countedBody{ReadCloser: response.Body, open: c.open}
	}
	return response, err
}

type countedBody struct {
	io.ReadCloser
	open   *atomic.Int64
	closed atomic.Bool
}

func (b *countedBody) Close() error {
	if !b.closed.Swap(true) {
		b.open.Add(-1)
	}
	return b.ReadCloser.Close()
}
