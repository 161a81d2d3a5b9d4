package apiresource_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fission-nsregistry/nsregistry/internal/apiresource"
)

func TestParseCollection(t *testing.T) {
	pods := schema.GroupVersionResource{Version: "v1", Resource: "pods"}
	jobs := schema.GroupVersionResource{Group: "batch", Version: "v1", Resource: "jobs"}
	for uri, want := range map[string]apiresource.Collection{
		"/api/v1/pods": {Resource: pods},
		"/api/v1//pods/?watch=1&resourceVersion=7":         {Resource: pods, Watch: true, ResourceVersion: "7"},
		"/api/v1/pods?watch=false":                         {Resource: pods},
		"/api/v1/pods?watch&sendInitialEvents=true":        {Resource: pods, Watch: true, StreamsList: true},
		"/apis/batch/v1/namespaces/a/jobs":                 {Resource: jobs, Namespace: "a"},
		"/apis/batch/v1/watch/namespaces/a/jobs":           {Resource: jobs, Namespace: "a", Watch: true},
		"/api/v1/pods?labelSelector=a&fieldSelector=b%3Dc": {Resource: pods, LabelSelector: "a", FieldSelector: "b=c"},
		"/apis/batch/v1":                                   {},
		"/api/v1/namespaces/a":                             {},
		"/api/v1/namespaces/a/status":                      {},
		"/api/v1/namespaces/a/pods/b?watch=1":              {},
		"/api/v1/namespaces/a/pods/b/log?follow=true":      {},
	} {
		got, ok := apiresource.ParseCollection(httptest.NewRequestWithContext(t.Context(), http.MethodGet, uri, nil), "")
		assert.Equal(t, want, got, uri)
		assert.Equal(t, want != apiresource.Collection{}, ok, uri)
	}
}
