package scope

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	strictjson "k8s.io/apimachinery/pkg/util/json"
)

// object is an API object as JSON, which is all that we pass on, and takes less
// memory than any decoded form.
type object struct {
	identity
	json []byte
	// speaksFor is the namespace of the function that an EndpointSlice is labelled for.
	speaksFor string
}

type identity struct {
	Namespace       string `json:"namespace"`
	Name            string `json:"name"`
	UID             string `json:"uid"`
	ResourceVersion string `json:"resourceVersion"`
}

// listing is the result of one upstream list, or one namespace's share of it.
type listing struct {
	version string // empty if the namespace has yet to be listed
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
	case q.identityOnly: // Even an annotation may repeat the content, as kubectl's does.
		metadata, err := json.Marshal(head.Metadata)
		if err != nil {
			return nil, err
		}
		raw = slices.Concat(q.opening(""), []byte(`"metadata":`), metadata, []byte("}"))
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
	o := &object{identity: head.Metadata, json: raw}
	if q.resource.GroupResource() == endpointSlices {
		var slice struct {
			Metadata struct {
				Labels functionLabels `json:"labels"`
			} `json:"metadata"`
		}
		if err := strictjson.Unmarshal(raw, &slice); err != nil {
			return nil, fmt.Errorf("decode an object from the API server: %w", err)
		}
		o.speaksFor = slice.Metadata.Labels.Namespace
	}
	return o, nil
}

// opening is the start of a JSON object of q's kind; suffix is "List" or empty.
func (q query) opening(suffix string) []byte {
	return fmt.Appendf(nil, `{"kind":%q,"apiVersion":%q,`, q.kind+suffix, q.apiVersion)
}

// list makes one attempt at a consistent list of one namespace, or of all if that
// is empty. A cached one could lack an object made just before the tenant was added.
// If keep is set, it picks the namespaces whose objects are returned.
func (u *upstream) list(ctx context.Context, q query, namespace string, keep func(namespace string) bool) (l listing, err error) {
	r := request{path: q.path(namespace), params: q.filters, accept: q.accept("List")}
	err = u.get(ctx, r, func(body io.Reader) error {
		l.version, err = decodeList(json.NewDecoder(body), func(raw []byte) error {
			o, err := q.parseObject(raw)
			if err == nil && !u.forged(o) && (keep == nil || keep(o.Namespace)) {
				l.objects = append(l.objects, o)
			}
			return err
		})
		return err
	})
	return l, err
}

// listNamespace also repeats a 403 for about a second: a new RoleBinding takes a
// moment to reach the authorizer, and a deleted namespace loses its bindings just
// before its tenant is removed.
func (u *upstream) listNamespace(ctx context.Context, q query, namespace string) (l listing, err error) {
	err = retry(ctx, func(err error) bool { return transient(err) || apierrors.IsForbidden(err) }, func() error {
		l, err = u.list(ctx, q, namespace, nil)
		return err
	})
	return l, err
}

var errNoList = errors.New("the API server's answer is not a list")

// decodeList reads one item at a time, so that what is not kept is never all in memory.
func decodeList(decoder *json.Decoder, item func(raw []byte) error) (version string, err error) {
	if start, err := decoder.Token(); err != nil || start != json.Delim('{') {
		return "", cmp.Or(err, errNoList)
	}
	var metadata metav1.ListMeta
	hasItems := false
	for decoder.More() {
		key, err := decoder.Token()
		switch {
		case err != nil:
		case key == "metadata":
			err = decoder.Decode(&metadata)
		case key == "items":
			hasItems, err = true, decodeItems(decoder, item)
		default:
			err = decoder.Decode(new(json.RawMessage))
		}
		if err != nil {
			return "", err
		}
	}
	// Taking anything else for an empty list would delete the namespace's objects.
	if _, err := decoder.Token(); err != nil || !hasItems {
		return "", cmp.Or(err, errNoList)
	}
	return metadata.ResourceVersion, nil
}

func decodeItems(decoder *json.Decoder, item func(raw []byte) error) error {
	switch start, err := decoder.Token(); {
	case err != nil || start == nil:
		return err
	case start != json.Delim('['):
		return errNoList
	}
	for decoder.More() {
		var raw json.RawMessage
		if err := decoder.Decode(&raw); err != nil {
			return err
		}
		if err := item(raw); err != nil {
			return err
		}
	}
	_, err := decoder.Token()
	return err
}

// probe checks, cheaply, that a namespace can still be listed.
func (u *upstream) probe(ctx context.Context, q query, namespace string) error {
	r := request{path: q.path(namespace), params: q.params("limit=1"), accept: q.accept("List")}
	return retry(ctx, transient, func() error {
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
