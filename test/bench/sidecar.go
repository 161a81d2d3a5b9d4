package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"

	"github.com/fission-nsregistry/nsregistry/pkg/fission"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

const sidecarValues = `
fission: {version: "1.27"}
components: {buildermgr: {enabled: false}, router: {enabled: false}}
`

// sidecarCase is an install in which every tenant has a Function.
type sidecarCase struct {
	name, values string
	// namesObjects is set if each Function names a Secret and a ConfigMap.
	namesObjects bool
	// These are the targets.
	watches, rss float64
}

var sidecarCases = []sidecarCase{
	{name: "with clusterWideWatch", values: "clusterWideWatch: {enabled: true}", watches: 0, rss: 60},
	{name: "at its most", namesObjects: true, watches: noTarget, rss: noTarget},
}

var (
	functions    = cluster.FissionResource("Function")
	environments = cluster.FissionResource("Environment")
	// executorWatches are those of Fission 1.27's executor, which has two of its pods' Events.
	executorWatches = []schema.GroupVersionResource{
		functions, environments,
		{Version: "v1", Resource: "pods"}, {Version: "v1", Resource: "services"},
		{Version: "v1", Resource: "events"}, {Version: "v1", Resource: "events"},
		{Version: "v1", Resource: "secrets"}, {Version: "v1", Resource: "configmaps"},
		{Group: "apps", Version: "v1", Resource: "deployments"}, {Group: "apps", Version: "v1", Resource: "replicasets"},
	}
)

// sidecar measures the executor's sidecar, which has the most watches.
func (b bench) sidecar() {
	for _, c := range sidecarCases {
		b.onStage(false, func(s *stage) {
			s.Upgrade(sidecarValues + c.values)
			s.CreateMasterKey()
			tenants := s.namespaces(b.tenants)
			s.each(tenants, func(tenant string) error { return s.fill(tenant, c.namesObjects) })
			s.label(tenants...)
			registry := s.NewRegistry()
			registry.Binary = rig.PlainBinary(s.t, rig.RegistryProgram)
			registry.Start()
			registry.AwaitReady()
			direct, err := s.Cluster.ConfigFor(s.t.Context(), s.ComponentAccount("executor"))
			rig.Must(s.t, err)
			for range b.pairs {
				b.runSidecar(s, c, tenants, dynamic.NewForConfigOrDie(direct))
			}
		})
	}
}

func (b bench) runSidecar(s *stage, c sidecarCase, tenants []string, direct dynamic.Interface) {
	about := fmt.Sprintf("Executor's sidecar %s, %d tenants: ", c.name, len(tenants))
	others := s.tenantWatches()
	sidecar := s.NewSidecar("executor")
	sidecar.Binary = rig.PlainBinary(s.t, rig.RegistryProgram)
	sidecar.Start()
	sidecar.AwaitReady()
	ctx, stop := context.WithCancel(s.t.Context())
	defer stop()
	proxied := dynamic.NewForConfigOrDie(sidecar.Config())
	b.report.value(measure{about + "streaming lists refused", "", 0}, float64(s.actAsExecutor(ctx, proxied)))
	served := len(tenants) + 1 // with the static one
	s.poll(time.Second, "the sidecar to ack every tenant", func() bool {
		response, err := s.Admin.ListSubscribers(ctx, &nsregistryv1.ListSubscribersRequest{})
		rig.Must(s.t, err)
		all := response.GetSubscribers()
		return len(all) == 1 && int(all[0].GetHeld()) == served && all[0].GetPending()+all[0].GetFailed() == 0
	})
	b.report.value(measure{about + "watches a tenant", "", c.watches}, (s.tenantWatches()-others)/float64(served))

	// The two take turns at each request, so that both meet the same load.
	var through, floor []time.Duration
	for i := range 10 * b.samples {
		get := func(api dynamic.Interface) time.Duration {
			return timed(func() {
				_, err := api.Resource(functions).Namespace(tenants[i%len(tenants)]).Get(ctx, "app", metav1.GetOptions{})
				rig.Must(s.t, err)
			})
		}
		if i%2 == 0 {
			floor, through = append(floor, get(direct)), append(through, get(proxied))
		} else {
			through, floor = append(through, get(proxied)), append(floor, get(direct))
		}
	}
	b.report.ratio(measure{about + "a get, p50", "ms", 1.3}, percentile(through, 50), percentile(floor, 50))
	b.report.value(measure{about + "RSS", "MiB", c.rss}, mebibytes(sidecar.RSS()))

	rig.Must(s.t, sidecar.Stop())
	s.poll(time.Second, "the sidecar's watches to end", func() bool { return s.tenantWatches() <= others })
}

// fill gives a tenant a Function, an Environment, a Secret and a ConfigMap.
func (s *stage) fill(tenant string, namesObjects bool) error {
	ctx, create := s.t.Context(), metav1.CreateOptions{}
	meta, data := metav1.ObjectMeta{Name: "app"}, map[string]string{"value": strings.Repeat("x", 1024)}
	_, secretErr := s.Cluster.Client.CoreV1().Secrets(tenant).Create(ctx, &corev1.Secret{ObjectMeta: meta, StringData: data}, create)
	_, configMapErr := s.Cluster.Client.CoreV1().ConfigMaps(tenant).Create(ctx, &corev1.ConfigMap{ObjectMeta: meta, Data: data}, create)
	errs := []error{secretErr, configMapErr}
	for _, kind := range []string{"Function", "Environment"} {
		var object unstructured.Unstructured
		object.SetGroupVersionKind(functions.GroupVersion().WithKind(kind))
		object.SetName(meta.Name)
		if kind == "Function" && namesObjects {
			named := []fission.Reference{{Name: meta.Name}}
			object.Object["spec"] = map[string][]fission.Reference{"secrets": named, "configmaps": named}
		}
		_, err := dynamic.NewForConfigOrDie(s.Cluster.Config).Resource(cluster.FissionResource(kind)).Namespace(tenant).Create(ctx, &object, create)
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// actAsExecutor opens the executor's watches, and lists in each tenant as it does.
// It returns how many of them could not stream their list.
func (s *stage) actAsExecutor(ctx context.Context, api dynamic.Interface) (refused int) {
	follow := func(resource schema.GroupVersionResource, handle func(watch.Event)) {
		var plain metav1.ListOptions
		if resource.Resource == "events" {
			plain.FieldSelector = "involvedObject.kind=Pod"
		}
		streaming := plain
		streaming.SendInitialEvents, streaming.ResourceVersionMatch, streaming.AllowWatchBookmarks = new(true), metav1.ResourceVersionMatchNotOlderThan, true
		events, err := api.Resource(resource).Watch(ctx, streaming)
		if apierrors.IsBadRequest(err) {
			refused++
			events, err = api.Resource(resource).Watch(ctx, plain)
		}
		rig.Must(s.t, err)
		go func() {
			for event := range events.ResultChan() {
				handle(event)
			}
		}()
	}
	for _, resource := range executorWatches {
		follow(resource, func(watch.Event) {})
	}
	follow(cluster.FissionResource("FissionTenant"), func(event watch.Event) {
		if tenant, ok := event.Object.(*unstructured.Unstructured); ok && event.Type != watch.Bookmark {
			for _, resource := range []schema.GroupVersionResource{functions, environments} {
				// The sidecar sees a failure, and has us list again.
				_, _ = api.Resource(resource).Namespace(tenant.GetName()).List(ctx, metav1.ListOptions{})
			}
		}
	})
	return refused
}

// tenantWatches returns how many watches of one namespace the API server has open.
func (s *stage) tenantWatches() float64 {
	metrics := rig.APIServerMetrics(s.t, s.Cluster)
	return metrics.Sum("apiserver_longrunning_requests", `verb="WATCH"`, `scope="namespace"`)
}
