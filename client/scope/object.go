package scope

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	strictjson "k8s.io/apimachinery/pkg/util/json"
)

// object is an API object as JSON, which is all that we pass on, and takes less
// memory than any decoded form.
type object struct {
	identity
	json []byte
}

type identity struct {
	Namespace       string `json:"namespace"`
	Name            string `json:"name"`
	UID             string `json:"uid"`
	ResourceVersion string `json:"resourceVersion"`
}

// listing is the result of one upstream list, or one namespace's share of it.
type listing struct {
	version string
	objects []*object
}

// parseObject reads an object's identity, and gives it the kind that q promises.
func (q query) parseObject(raw []byte) (*object, error) {
	var head struct {
		Kind     string   `json:"kind"`
		Metadata identity `json:"metadata"`
	}
	// Case matters: with encoding/json, a custom resource's field "Metadata" could
	// pass it off as another namespace's.
	if err := strictjson.Unmarshal(raw, &head); err != nil {
		return nil, fmt.Errorf("decode an object from the API server: %w", err)
	}
	if head.Metadata == (identity{}) {
		return nil, errors.New("the API server sent an object without metadata")
	}
	switch {
	case head.Kind == q.kind:
	case q.metadataOnly(): // An aggregated server may not project.
		var whole struct {
			Metadata json.RawMessage `json:"metadata"`
		}
		if err := strictjson.Unmarshal(raw, &whole); err != nil {
			return nil, fmt.Errorf("decode an object from the API server: %w", err)
		}
		raw = slices.Concat(q.opening(""), []byte(`"metadata":`), whole.Metadata, []byte("}"))
	case head.Kind == "": // Items of built-in lists have none, but a watch event needs one.
		raw = slices.Concat(q.opening(""), raw[1:])
	}
	return &object{identity: head.Metadata, json: raw}, nil
}

// opening is the start of a JSON object of q's kind; suffix is "List" or empty.
func (q query) opening(suffix string) []byte {
	return fmt.Appendf(nil, `{"kind":%q,"apiVersion":%q,`, q.kind+suffix, q.apiVersion)
}

// list makes one attempt at a consistent list of one namespace, or of all if that
// is empty. A cached one could lack an object made just before the tenant was added.
func (u *upstream) list(ctx context.Context, q query, namespace string) (listing, error) {
	var list struct {
		Metadata metav1.ListMeta   `json:"metadata"`
		Items    []json.RawMessage `json:"items"`
	}
	r := request{path: q.path(namespace), params: q.filters, accept: q.accept("List")}
	if err := u.get(ctx, r, func(body io.Reader) error { return json.NewDecoder(body).Decode(&list) }); err != nil {
		return listing{}, err
	}
	result := listing{version: list.Metadata.ResourceVersion, objects: make([]*object, len(list.Items))}
	for i, raw := range list.Items {
		var err error
		if result.objects[i], err = q.parseObject(raw); err != nil {
			return listing{}, err
		}
	}
	return result, nil
}

// probe checks, cheaply, that a namespace can still be listed.
func (u *upstream) probe(ctx context.Context, q query, namespace string) error {
	r := request{path: q.path(namespace), params: q.params("limit=1"), accept: q.accept("List")}
	return retry(ctx, func() error {
		return u.get(ctx, r, func(body io.Reader) error {
			_, err := io.Copy(io.Discard, body)
			return err
		})
	})
}

func (l listing) byNamespace() map[string][]*object {
	groups := map[string][]*object{}
	for _, o := range l.objects {
		groups[o.Namespace] = append(groups[o.Namespace], o)
	}
	return groups
}
