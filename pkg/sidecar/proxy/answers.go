package proxy

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-nsregistry/nsregistry/internal/apiresource"
)

type list struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`

	Items []json.RawMessage `json:"items"`
}

// Cached returns the objects of a list in one namespace, if an open watch of the
// program's has them all.
func (p *Proxy) Cached(c apiresource.Collection) ([]json.RawMessage, bool) {
	s := p.known()
	if s == nil || c.FieldSelector != "" {
		return nil, false
	}
	return s.scope.Cached(c.Resource, c.Namespace, c.LabelSelector)
}

// Items returns the objects of a list in one namespace. It asks the API server
// only if they are not cached.
func (p *Proxy) Items(ctx context.Context, c apiresource.Collection) ([]json.RawMessage, error) {
	if items, ok := p.Cached(c); ok {
		return items, nil
	}
	return p.upstream.list(ctx, c)
}

// Get reads an object's metadata from the API server.
func (p *Proxy) Get(ctx context.Context, at apiresource.Path, into *metav1.PartialObjectMetadata) error {
	body, err := get(ctx, requestFor(p.upstream.client.Get(), at.Resource, at.Namespace).Name(at.Name))
	if err != nil {
		return err
	}
	return json.Unmarshal(body, into)
}

// Delete deletes an object, if it still has that UID.
func (p *Proxy) Delete(ctx context.Context, at apiresource.Path, uid types.UID) error {
	options, err := json.Marshal(metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &uid}})
	if err != nil {
		return err
	}
	request := requestFor(p.upstream.client.Delete(), at.Resource, at.Namespace).Name(at.Name)
	return request.SetHeader("Content-Type", runtime.ContentTypeJSON).Body(options).Do(ctx).Error()
}

// Given reports whether the program may have a tenant's objects. It turns false before their deletion is delivered.
func (p *Proxy) Given(tenant string) bool { return p.given.Has(tenant) }

// RespondList answers a list with items, and with a resource version if one is given.
func (p *Proxy) RespondList(ctx context.Context, c apiresource.Collection, version string, items ...json.RawMessage) (*http.Response, error) {
	resource, err := p.upstream.discover(ctx, c.Resource)
	if err != nil {
		return nil, err
	}
	return Respond(http.StatusOK, list{
		TypeMeta: metav1.TypeMeta{APIVersion: c.Resource.GroupVersion().String(), Kind: resource.Kind + "List"},
		ListMeta: metav1.ListMeta{ResourceVersion: version},
		Items:    append([]json.RawMessage{}, items...),
	})
}

// Respond answers with an object as JSON, which client-go also takes when it
// asked for protobuf.
func Respond[T any](code int, object T) (*http.Response, error) {
	body, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	response := Stream(io.NopCloser(bytes.NewReader(body)))
	response.StatusCode, response.ContentLength = code, int64(len(body))
	return response, nil
}

// Stream answers with JSON that is flushed as it comes.
func Stream(body io.ReadCloser) *http.Response {
	header := http.Header{"Content-Type": {runtime.ContentTypeJSON}}
	return &http.Response{StatusCode: http.StatusOK, Header: header, Body: body, ContentLength: -1}
}
