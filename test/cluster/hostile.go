package cluster

import (
	"context"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
)

// HostileManager is the field manager of a HostileController's writes.
const HostileManager = "hostile-controller"

// HostileOptions names one object, and what to do to it.
type HostileOptions struct {
	Resource schema.GroupVersionResource
	// Namespace is empty for a cluster-scoped object.
	Namespace, Name string
	// Edit changes the object, and returns false if it is already as the
	// controller wants it. Without Edit, the object is deleted.
	Edit func(*unstructured.Unstructured) bool
	// Status writes the edit to the status subresource.
	Status bool
}

// HostileController changes or deletes an object whenever someone puts it right.
type HostileController struct {
	options HostileOptions
	client  dynamic.ResourceInterface
	writes  atomic.Int64
	cancel  context.CancelFunc
	done    chan struct{}
}

// StartHostileController runs one until Stop or the end of ctx. It outlasts
// restarts of the API server.
func (c *Cluster) StartHostileController(ctx context.Context, options HostileOptions) *HostileController {
	client := dynamic.NewForConfigOrDie(c.Config).Resource(options.Resource).Namespace(options.Namespace)
	h := &HostileController{options: options, client: client, done: make(chan struct{})}
	ctx, h.cancel = context.WithCancel(ctx)
	go func() {
		defer close(h.done)
		wait.UntilWithContext(ctx, h.watch, 100*time.Millisecond)
	}()
	return h
}

func (h *HostileController) watch(ctx context.Context) {
	stream, err := h.client.Watch(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + h.options.Name, ResourceVersion: "0"})
	if err != nil {
		return
	}
	defer stream.Stop()
	for event := range stream.ResultChan() {
		object, ok := event.Object.(*unstructured.Unstructured)
		if !ok || (event.Type != watch.Added && event.Type != watch.Modified) {
			continue
		}
		// A write that loses a race is followed by another event.
		switch update := (metav1.UpdateOptions{FieldManager: HostileManager}); {
		case h.options.Edit == nil:
			err = h.client.Delete(ctx, h.options.Name, metav1.DeleteOptions{})
		case !h.options.Edit(object):
			continue
		case h.options.Status:
			_, err = h.client.UpdateStatus(ctx, object, update)
		default:
			_, err = h.client.Update(ctx, object, update)
		}
		if err == nil {
			h.writes.Add(1)
		}
	}
}

// Writes returns how often the controller has changed or deleted the object.
func (h *HostileController) Writes() int { return int(h.writes.Load()) }

// Stop returns once the controller has stopped.
func (h *HostileController) Stop() {
	h.cancel()
	<-h.done
}

// AddSubject is an Edit for a RoleBinding, which keeps one more group in it.
func AddSubject(binding *unstructured.Unstructured) bool {
	subjects, _, _ := unstructured.NestedSlice(binding.Object, "subjects")
	for _, subject := range subjects {
		if fields, ok := subject.(map[string]any); ok && fields["name"] == HostileManager {
			return false
		}
	}
	binding.Object["subjects"] = append(subjects, map[string]any{"kind": "Group", "name": HostileManager})
	return true
}

// DropConditions is an Edit for a Namespace's status.
func DropConditions(namespace *unstructured.Unstructured) bool {
	conditions, _, _ := unstructured.NestedSlice(namespace.Object, "status", "conditions")
	unstructured.RemoveNestedField(namespace.Object, "status", "conditions")
	return len(conditions) > 0
}
