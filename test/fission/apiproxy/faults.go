package main

import (
	"encoding/json"
	"errors"
	"log"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fission-nsregistry/nsregistry/test/fission/protocol"
)

// collectionPath captures the group, the namespace and the resource.
var collectionPath = regexp.MustCompile(`^/(?:api|apis/([^/]+))/[^/]+/namespaces/([^/]+)/([^/]+)$`)

type fault struct {
	protocol.Fault
	requests atomic.Int64
	ended    chan struct{}
}

type faults struct{ current atomic.Pointer[fault] }

func newFaults() *faults {
	f := new(faults)
	f.current.Store(&fault{ended: make(chan struct{})})
	return f
}

func (f *faults) replace(w http.ResponseWriter, r *http.Request) {
	next := &fault{ended: make(chan struct{})}
	if err := json.NewDecoder(r.Body).Decode(&next.Fault); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	log.Printf("the fault is now %+v", next.Fault)
	close(f.current.Swap(next).ended)
}

func (f *faults) count(w http.ResponseWriter, _ *http.Request) {
	_ = json.NewEncoder(w).Encode(f.current.Load().requests.Load())
}

// appliesTo picks lists and watches. Writes always pass, since a refused delete
// would hide that Fission tried to delete something.
func (f *fault) appliesTo(r *http.Request) (schema.GroupResource, bool) {
	path := collectionPath.FindStringSubmatch(r.URL.Path)
	if r.Method != http.MethodGet || path == nil {
		return schema.GroupResource{}, false
	}
	resource, namespace := schema.GroupResource{Group: path[1], Resource: path[3]}, path[2]
	return resource, namespace == f.Namespace && (f.Group == "" || f.Group == resource.Group) && strings.HasPrefix(r.UserAgent(), f.Client)
}

func (f *faults) before(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		current := f.current.Load()
		resource, applies := current.appliesTo(r)
		if !applies {
			next.ServeHTTP(w, r)
			return
		}
		current.requests.Add(1)
		select {
		case <-time.After(current.Delay):
		case <-current.ended:
		case <-r.Context().Done():
			return
		}
		if current.Refuse {
			refuse(w, resource)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func refuse(w http.ResponseWriter, resource schema.GroupResource) {
	status := apierrors.NewForbidden(resource, "", errors.New("the test refuses it")).Status()
	status.APIVersion, status.Kind = "v1", "Status"
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusForbidden)
	_ = json.NewEncoder(w).Encode(status)
}
