package kube_test

import (
	"errors"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/fission-nsregistry/nsregistry/pkg/kube"
)

var namespaces = corev1.Resource("namespaces")

func TestOnlyTheAPIServersOwnWordMeansThatANamespaceIsGone(t *testing.T) {
	fromProxy := apierrors.NewGenericServerResponse(http.StatusNotFound, "GET", namespaces, "a", "<html>", 0, true)
	assert.True(t, kube.NamespaceNotFound(apierrors.NewNotFound(namespaces, "a"), "a"))
	assert.False(t, kube.NamespaceNotFound(apierrors.NewNotFound(namespaces, "b"), "a"))
	assert.False(t, kube.NamespaceNotFound(fromProxy, "a"))
	assert.False(t, kube.NamespaceNotFound(nil, "a"))
}

func TestOnlyARefusalByRBACSuggestsAGrant(t *testing.T) {
	needed := kube.Permission{Verb: "get", Resource: "namespaces"}
	byRBAC := apierrors.NewForbidden(namespaces, "a", errors.New(`User "u" cannot get resource "namespaces"`))
	byQuota := apierrors.NewForbidden(namespaces, "a", errors.New("exceeded quota"))
	assert.ErrorContains(t, kube.Explain(byRBAC, needed), "grant the registry's account get on namespaces")
	assert.Equal(t, error(byQuota), kube.Explain(byQuota, needed))
}

func TestARefusalToBindIsExplainedWithoutItsListOfRules(t *testing.T) {
	refusal := apierrors.NewForbidden(namespaces, "a", errors.New("user is attempting to grant RBAC permissions not currently held:\n{APIGroups:[]}"))
	explained := kube.Explain(refusal, kube.Permission{Verb: "bind", Resource: "clusterroles"})
	assert.ErrorContains(t, explained, "not currently held; grant the registry's account bind")
	assert.True(t, kube.RefusedToBind(explained))
}
