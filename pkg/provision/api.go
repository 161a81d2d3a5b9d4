package provision

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/kube"
)

const (
	// maxInFlight bounds the requests for all tenants together. The API server
	// gets no faster beyond it.
	maxInFlight    = 128
	requestTimeout = 30 * time.Second
)

// api makes the requests about single objects, and tells the view each answer.
type api struct {
	client       kubernetes.Interface
	fieldManager string
	view         *view
	slots        chan struct{}
}

func newAPI(client kubernetes.Interface, fieldManager string, v *view) *api {
	return &api{client: client, fieldManager: fieldManager, view: v, slots: make(chan struct{}, maxInFlight)}
}

// get returns nil if the object does not exist.
func (a *api) get(ctx context.Context, ref Ref) (*object, error) {
	found, err := a.do(ctx, "get", ref, ref.Kind.client(a.client).Get().Name(ref.Name))
	if isAbsent(err, ref) {
		return nil, nil //nolint:nilnil // Absence is an answer.
	}
	return found, err
}

func (a *api) create(ctx context.Context, want wanted) (*object, error) {
	request := want.Kind.client(a.client).Post().Param("fieldManager", a.fieldManager).Body(want.body)
	return a.do(ctx, "create", want.Ref, request)
}

// patch sets the fields that we own, if the object is still at have's version.
func (a *api) patch(ctx context.Context, have *object, want wanted) (*object, error) {
	type operation struct {
		Op    string `json:"op"`
		Path  string `json:"path"`
		Value any    `json:"value"`
	}
	label := func(key string) string { return "/metadata/labels/" + strings.ReplaceAll(key, "/", "~1") }
	operations := []operation{{"add", "/metadata/resourceVersion", strconv.FormatUint(have.version, 10)}}
	if have.owner != want.owner {
		operations = append(operations,
			operation{"add", label(config.LabelInstance), want.install},
			operation{"add", label(config.LabelTenant), want.tenant})
	}
	switch full := want.body.(type) {
	case *rbacv1.RoleBinding:
		operations = append(operations, operation{"add", "/subjects", full.Subjects})
	case *corev1.LimitRange:
		operations = append(operations, operation{"add", "/spec", full.Spec})
	case *corev1.ResourceQuota:
		operations = append(operations, operation{"add", "/spec", full.Spec})
	case *networkingv1.NetworkPolicy:
		operations = append(operations, operation{"add", "/spec", full.Spec})
	}
	patch, err := json.Marshal(operations)
	if err != nil {
		return nil, err
	}
	request := have.Kind.client(a.client).Patch(types.JSONPatchType).Name(have.Name).Param("fieldManager", a.fieldManager).Body(patch)
	return a.do(ctx, "patch", have.Ref, request)
}

// delete deletes that very version: a later one may have lost our labels.
func (a *api) delete(ctx context.Context, have *object) error {
	version := strconv.FormatUint(have.version, 10)
	options := &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &have.uid, ResourceVersion: &version}}
	_, err := a.do(ctx, "delete", have.Ref, have.Kind.client(a.client).Delete().Name(have.Name).Body(options))
	return err
}

func (a *api) namespaceExists(ctx context.Context, name string) (bool, error) {
	err := a.send(ctx, a.client.CoreV1().RESTClient().Get().Resource("namespaces").Name(name)).Error()
	if err != nil && !isNotFound(err, "namespaces") {
		return false, fmt.Errorf("cannot get Namespace %s: %w", name, kube.Explain(err, kube.Permission{Verb: "get", Resource: "namespaces"}))
	}
	return err == nil, nil
}

func (a *api) send(ctx context.Context, request *rest.Request) rest.Result {
	select {
	case a.slots <- struct{}{}:
		defer func() { <-a.slots }()
	case <-ctx.Done(): // The request fails at once.
	}
	return request.Timeout(requestTimeout).Do(ctx)
}

func (a *api) do(ctx context.Context, verb string, ref Ref, request *rest.Request) (*object, error) {
	var learned answer
	a.view.begin(ref)
	defer func() { a.view.end(ref, learned) }()

	result := a.send(ctx, request.Namespace(ref.Namespace).Resource(ref.Kind.Resource().Resource))
	err := result.Error()
	switch {
	case err != nil:
		learned.absent = verb != "create" && isAbsent(err, ref)
	case verb == "delete":
		learned.absent = true
	default:
		full := kinds[ref.Kind].empty.DeepCopyObject()
		if err = result.Into(full); err == nil {
			learned.found = summarize(full)
		}
	}
	if err != nil {
		return nil, &requestError{verb, ref, err}
	}
	return learned.found, nil
}
