package kube

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
)

const (
	// maxPageBytes bounds the memory of a list, whatever others put in their objects.
	maxPageBytes = 8 << 20
	maxPageItems = 4096
	// pageTimeout ends a request that the API server accepts and never answers.
	pageTimeout = time.Minute
	// maxBusyRetries bounds how often one page is asked for again after a 429.
	maxBusyRetries = 10
)

var errPageTooLarge = errors.New("the page is too large")

// Source says what an Informer caches: Namespaces, or objects of a namespaced kind.
type Source struct {
	// Client is the REST client of the resource's group, or an UnstructuredClient.
	Client rest.Interface
	// Decoder reads a page of a list. It is needed only if Client is neither of those.
	Decoder  runtime.Decoder
	Resource schema.GroupResource
	// Namespace is empty for all namespaces.
	Namespace string
	// Labels and Fields are selectors.
	Labels, Fields string
	// Trim returns what to cache of an object. It sees each object once, a page
	// at a time, so a long list is never whole in memory. Its result is a
	// metav1.Object or a metav1.ObjectMetaAccessor with the name and namespace,
	// or nil to treat the object as absent.
	Trim func(runtime.Object) runtime.Object
	// Listed, if set, is called once a list has been reported. The cache then
	// overrules whatever was learned before the list began, even at a higher
	// resource version, since etcd may have been restored.
	Listed func(began time.Time)
}

type unstructuredClient struct{ rest.Interface }

// UnstructuredClient returns a client whose objects are *unstructured.Unstructured,
// for kinds that have no Go type.
func UnstructuredClient(config *rest.Config, httpClient *http.Client, version schema.GroupVersion) (rest.Interface, error) {
	config = dynamic.ConfigFor(config)
	config.GroupVersion, config.APIPath = &version, "/apis"
	if version.Group == "" {
		config.APIPath = "/api"
	}
	client, err := rest.RESTClientForConfigAndClient(config, httpClient)
	return unstructuredClient{client}, err
}

// request is never retried by client-go, which would hide an outage from the Informer.
func (s Source) request(options metav1.ListOptions) *rest.Request {
	options.LabelSelector, options.FieldSelector = s.Labels, s.Fields
	return s.Client.Get().MaxRetries(0).NamespaceIfScoped(s.Namespace, s.Namespace != "").Resource(s.Resource.Resource).
		SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion)
}

// list returns every object, trimmed. It names no resource version, since "0"
// would let a lagging API server answer with a past in which a tenant is missing.
func (s Source) list(ctx context.Context) (items []runtime.Object, version string, err error) {
	var buffer bytes.Buffer
	for options := (metav1.ListOptions{Limit: maxPageItems}); ; {
		page, position, err := s.pageWithRetries(ctx, options, &buffer)
		if errors.Is(err, errPageTooLarge) {
			options.Limit = max(1, options.Limit/8)
			continue
		} else if err != nil {
			return nil, "", err
		}
		err = meta.EachListItemWithAlloc(page, func(item runtime.Object) error {
			if trimmed := s.Trim(item); trimmed != nil {
				items = append(items, trimmed)
			}
			return nil
		})
		if options.Continue = position.GetContinue(); err != nil || options.Continue == "" {
			return items, position.GetResourceVersion(), err
		}
		if buffer.Len() < maxPageBytes/4 {
			options.Limit = min(options.Limit*2, maxPageItems)
		}
	}
}

// pageWithRetries waits out a 429. Failing would start the whole list again, and so
// add to the load of an API server that is already busy.
func (s Source) pageWithRetries(ctx context.Context, options metav1.ListOptions, buffer *bytes.Buffer) (runtime.Object, metav1.ListInterface, error) {
	for retries := 0; ; retries++ {
		page, position, err := s.page(ctx, options, buffer)
		if !apierrors.IsTooManyRequests(err) || retries == maxBusyRetries {
			return page, position, err
		}
		seconds, _ := apierrors.SuggestsClientDelay(err)
		select {
		case <-ctx.Done():
			return nil, nil, err
		case <-time.After(min(time.Duration(max(seconds, 1))*time.Second, pageTimeout)):
		}
	}
}

func (s Source) page(ctx context.Context, options metav1.ListOptions, buffer *bytes.Buffer) (runtime.Object, metav1.ListInterface, error) {
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	body, err := s.request(options).Stream(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer body.Close()
	// A page of one cannot shrink, and some servers ignore the limit.
	content := io.Reader(body)
	if options.Limit > 1 {
		content = io.LimitReader(body, maxPageBytes)
	}
	buffer.Reset()
	if _, err := buffer.ReadFrom(content); err != nil {
		return nil, nil, err
	}
	if options.Limit > 1 && buffer.Len() == maxPageBytes {
		return nil, nil, errPageTooLarge
	}
	page, err := runtime.Decode(s.decoder(), buffer.Bytes())
	if err != nil {
		return nil, nil, err
	}
	position, err := meta.ListAccessor(page)
	return page, position, err
}

func (s Source) decoder() runtime.Decoder {
	if _, ok := s.Client.(unstructuredClient); ok {
		return unstructured.UnstructuredJSONScheme
	}
	if s.Decoder != nil {
		return s.Decoder
	}
	return scheme.Codecs.UniversalDeserializer()
}

// checkHistory returns errRewound if etcd's revision is below a version that we
// have seen. The API server would accept a watch from that version, and stay silent.
func (s Source) checkHistory(ctx context.Context, seen string) error {
	// Any list carries the revision, and one within a namespace costs next to nothing.
	if s.Resource != corev1.Resource("namespaces") {
		s.Namespace = cmp.Or(s.Namespace, metav1.NamespaceDefault)
	}
	_, position, err := s.pageWithRetries(ctx, metav1.ListOptions{Limit: 1}, new(bytes.Buffer))
	if err != nil {
		return err
	}
	ours, _ := strconv.ParseUint(seen, 10, 64)
	if theirs, err := strconv.ParseUint(position.GetResourceVersion(), 10, 64); err == nil && theirs < ours {
		return errRewound
	}
	return nil
}
