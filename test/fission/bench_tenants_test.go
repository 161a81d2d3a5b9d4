//go:build fission

package fission_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/fission-nsregistry/nsregistry/pkg/fission"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// burstTimeout bounds the wait for a burst of tenants.
const burstTimeout = 10 * time.Minute

// tenancy is a way to give Fission its tenants.
type tenancy struct {
	name    string
	install func(rig.T)
	// label onboards a namespace. It is ready once the object of its name has the condition.
	label     string
	resource  schema.GroupVersionResource
	condition string
}

var ourTenancy = tenancy{
	name: "nsregistry", label: tenantLabel,
	resource: schema.GroupVersionResource{Version: "v1", Resource: "namespaces"}, condition: readyCondition,
	install: func(t rig.T) {
		helmInstall(t, "nsregistry", filepath.Join(*checkout, "deploy/helm/nsregistry"), "nsregistry-values.yaml", "--set", "image.tag="+*version)
		helmInstall(t, "fission", *fissionChart, "values.yaml", "--values", "testdata/fission-values.yaml")
		awaitReadyPods(t, fissionNamespace)
	},
}

var dynamicTenancy = tenancy{
	name: "dynamic", label: "fission.io/enabled",
	resource: fission.FissionTenants, condition: "Ready",
	install: func(t rig.T) {
		// It runs the same components as with the registry, and as many of each.
		run(t, rig.Tool(t, "helm"), "install", "fission", *fissionChart, "--namespace", fissionNamespace, "--create-namespace", "--wait",
			"--values", "testdata/fission-values.yaml", "--set", "tenancy.mode=dynamic,router.replicas=2,mqt_keda.enabled=false")
		awaitReadyPods(t, fissionNamespace)
	},
}

// onboardAll labels the tenants, and returns once each is ready.
func (m tenancy) onboardAll(t rig.T, tenants []benchTenant) {
	ctx, cancel := context.WithTimeout(t.Context(), burstTimeout)
	defer cancel()
	labelling := errgroup.Group{}
	labelling.SetLimit(32)
	waiting := map[string]bool{}
	for _, n := range tenants {
		waiting[string(n.tenant)] = true
		labelling.Go(func() error {
			patch := fmt.Appendf(nil, `{"metadata": {"labels": {%q: "true"}}}`, m.label)
			_, err := plane.Client.CoreV1().Namespaces().Patch(ctx, string(n.tenant), types.MergePatchType, patch, metav1.PatchOptions{})
			return err
		})
	}
	rig.Must(t, labelling.Wait())

	objects := dynamic.NewForConfigOrDie(plane.Config).Resource(m.resource)
	source := &cache.ListWatch{
		ListWithContextFunc:  func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) { return objects.List(ctx, o) },
		WatchFuncWithContext: objects.Watch,
	}
	_, err := watchtools.UntilWithSync(ctx, source, &unstructured.Unstructured{}, nil, func(event watch.Event) (bool, error) {
		var object struct {
			Metadata struct{ Name string }
			Status   struct {
				Conditions []struct{ Type, Status string }
			}
		}
		text, err := json.Marshal(event.Object)
		err = errors.Join(err, json.Unmarshal(text, &object))
		if slices.Contains(object.Status.Conditions, struct{ Type, Status string }{m.condition, "True"}) {
			delete(waiting, object.Metadata.Name)
		}
		return len(waiting) == 0, err
	})
	if err != nil {
		t.Fatalf("%d tenants are not ready: %v", len(waiting), err)
	}
}

type benchTenant struct {
	tenant
	hasFunction bool
}

// newTenants creates namespaces that are not onboarded yet, with the functions spread evenly among them.
func newTenants(t rig.T, count, functions int) []benchTenant {
	tenants := make([]benchTenant, count)
	for i := range tenants {
		n := benchTenant{newTenant(t, "tenant"), functions > 0 && (i+1)%(count/functions) == 0}
		if tenants[i] = n; !n.hasFunction {
			continue
		}
		n.apply(t, "literal.yaml", "$CODE", base64.StdEncoding.EncodeToString([]byte(n.answer())))
		// A call that came before buildermgr had set this would fail, and be slow to.
		_, err := dynamic.NewForConfigOrDie(plane.Config).Resource(fission.Packages).Namespace(string(n.tenant)).
			Patch(t.Context(), "literal", types.MergePatchType, []byte(`{"status": {"buildstatus": "none"}}`), metav1.PatchOptions{}, "status")
		rig.Must(t, err)
		n.addFunction(t, "hello", fission.PoolManager, "literal")
	}
	last := string(tenants[count-1].tenant)
	rig.Await(t, "Kubernetes to set up "+last, func() error {
		_, err := plane.Client.CoreV1().ServiceAccounts(last).Get(t.Context(), "default", metav1.GetOptions{})
		return err
	})
	return tenants
}

// routerClient calls the router's Service directly, which takes the project's own node.
type routerClient struct{ url string }

func newRouterClient(t rig.T) routerClient {
	if *nodeFolder == "" {
		t.Fatalf("the benchmarks need the project's own node: unset NODE_KUBECONFIG")
	}
	service, err := plane.Client.CoreV1().Services(fissionNamespace).Get(t.Context(), "router", metav1.GetOptions{})
	rig.Must(t, err)
	return routerClient{"http://" + service.Spec.ClusterIP}
}

func (r routerClient) call(ctx context.Context, n benchTenant) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.url+n.path("hello"), nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && string(body) != n.answer() {
		err = fmt.Errorf("%s answers %s: %q", n.tenant, response.Status, body)
	}
	return err
}

// awaitAnswer may be called from any goroutine.
func (r routerClient) awaitAnswer(t rig.T, n benchTenant, every time.Duration) {
	var last error
	err := wait.PollUntilContextTimeout(t.Context(), every, burstTimeout, true, func(ctx context.Context) (bool, error) {
		last = r.call(ctx, n)
		return last == nil, nil
	})
	if err != nil {
		t.Errorf("no answer: %v", last)
	}
}

// timeCalls calls the tenants in turn, for long enough to span several rounds of Fission's idle reaper.
func (r routerClient) timeCalls(t rig.T, tenants []benchTenant) []time.Duration {
	const calls, pause = 3000, 5 * time.Millisecond
	took := make([]time.Duration, calls)
	for i := range took {
		time.Sleep(pause)
		start := time.Now()
		rig.Must(t, r.call(t.Context(), tenants[i%len(tenants)]))
		took[i] = time.Since(start)
	}
	return took
}
