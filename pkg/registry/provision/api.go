package provision

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
)

const requestTimeout = 30 * time.Second

// get returns nil if the object does not exist.
func (p *Provisioner) get(ctx context.Context, ref Ref) (body, *object, error) {
	full, found, err := p.do(ctx, "get", ref, func(c rest.Interface) *rest.Request { return c.Get().Name(ref.storedAs()) })
	if isAbsent(err, ref) {
		return nil, nil, nil
	}
	return full, found, err
}

func (p *Provisioner) create(ctx context.Context, want wanted) (*object, error) {
	_, stored, err := p.do(ctx, "create", want.Ref, func(c rest.Interface) *rest.Request {
		return c.Post().Param("fieldManager", p.rules.install.Name).Param("fieldValidation", metav1.FieldValidationStrict).Body(want.body)
	})
	return stored, err
}

func (p *Provisioner) patch(ctx context.Context, ref Ref, patchType types.PatchType, patch []byte) (*object, error) {
	_, stored, err := p.do(ctx, "patch", ref, func(c rest.Interface) *rest.Request {
		return c.Patch(patchType).Name(ref.storedAs()).Param("fieldManager", ref.Kind.FieldManager(p.rules.install.Name)).
			Param("fieldValidation", metav1.FieldValidationStrict).Body(patch)
	})
	return stored, err
}

// delete deletes that very version: a later one may have lost our labels.
func (p *Provisioner) delete(ctx context.Context, have *object) error {
	options := &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &have.uid, ResourceVersion: new(have.resourceVersion())}}
	_, _, err := p.do(ctx, "delete", have.Ref, func(c rest.Interface) *rest.Request { return c.Delete().Name(have.Name).Body(options) })
	return err
}

// do makes one request about an object, and tells the view the answer.
func (p *Provisioner) do(ctx context.Context, verb string, ref Ref, build func(rest.Interface) *rest.Request) (body, *object, error) {
	var learned answer
	p.view.begin(ref)
	defer func() { p.view.end(ref, learned) }()

	w := p.watchFor(ref)
	result, err := build(w.client).NamespaceIfScoped(ref.Namespace, !ref.Kind.OnNamespace()).Resource(ref.Kind.Resource().Resource).
		Timeout(requestTimeout).Do(ctx).Get()
	if err != nil {
		learned.certain = verb != "create" && isAbsent(err, ref)
		return nil, nil, &requestError{verb, ref, err}
	}
	learned.certain = true
	full, ok := result.(body)
	if verb == "delete" && (!ok || len(full.GetFinalizers()) == 0) {
		return nil, nil, nil
	} else if !ok {
		learned.certain = false
		return nil, nil, &requestError{verb, ref, fmt.Errorf("the answer is a %T", result)}
	}
	if ref.Kind.OnNamespace() {
		learned.found = p.rules.recognizeKeys(ref.Kind, full).find(ref)
		return full, learned.found, nil
	}
	found := p.rules.recognize(ref.Kind, full)
	// The view keeps only what a watch would correct.
	if w.shows(found) {
		learned.found = found
	}
	return full, found, nil
}

// storedAs returns the name to ask the API server for.
func (r Ref) storedAs() string {
	if r.Kind.OnNamespace() {
		return r.Namespace
	}
	return r.Name
}
