package main

import (
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-nsregistry/nsregistry/test/rig"
)

const rotatedSecret = "pull-secret"

// rotation times a changed source Secret on its way to every copy. The floor
// sends the same patches under the same account, with the registry stopped.
func (b bench) rotation() {
	b.onStage(true, func(stage *stage) {
		stage.Upgrade("profiles: [{name: all, copies: [{kind: Secret, name: " + rotatedSecret + "}]}]")
		source := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: rotatedSecret}, StringData: map[string]string{"token": "first"}}
		_, err := stage.Cluster.Client.CoreV1().Secrets(stage.Namespace).Create(stage.t.Context(), source, metav1.CreateOptions{})
		rig.Must(stage.t, err)
		bare, err := clientFor(stage.Kubeconfig)
		rig.Must(stage.t, err)
		s := stage.serve()
		tenants := s.namespaces(b.tenants)
		s.burst(tenants)

		// A run is short, and its range wider than the target's margin.
		b.pairs *= 3
		var ours, floor time.Duration
		b.interleave(
			func() {
				ours = s.rotate(len(tenants), func([]byte) {})
				s.awaitIdle()
			},
			func() {
				s.registry.Kill()
				floor = s.rotate(len(tenants), func(patch []byte) {
					s.each(tenants, func(tenant string) error {
						_, err := bare.CoreV1().Secrets(tenant).Patch(s.t.Context(), rotatedSecret, types.JSONPatchType, patch, metav1.PatchOptions{FieldManager: s.Name})
						return err
					})
				})
				s.restart()
				s.awaitAnswered(len(rig.Required()))
				s.awaitIdle()
			},
			func() {
				b.report.ratio(measure{fmt.Sprintf("A rotated source reaches %d tenants", b.tenants), "s", 1.25}, ours.Seconds(), floor.Seconds())
			})
	})
}

// rotate changes the source, calls spread with the patch that did it, and
// returns the time until a watch has seen so many copies change.
func (s *served) rotate(copies int, spread func(patch []byte)) time.Duration {
	secrets := s.Cluster.Client.CoreV1().Secrets
	named := metav1.ListOptions{FieldSelector: "metadata.name=" + rotatedSecret}
	list, err := secrets("").List(s.t.Context(), named)
	rig.Must(s.t, err)
	named.ResourceVersion = list.ResourceVersion
	watch, err := secrets("").Watch(s.t.Context(), named)
	rig.Must(s.t, err)
	defer watch.Stop()
	var spreading sync.WaitGroup
	defer spreading.Wait()

	// Sixteen digits are valid base64.
	patch := fmt.Appendf(nil, `[{"op": "add", "path": "/data", "value": {"token": "%016s"}}]`, list.ResourceVersion)
	return timed(func() {
		_, err := secrets(s.Namespace).Patch(s.t.Context(), rotatedSecret, types.JSONPatchType, patch, metav1.PatchOptions{})
		rig.Must(s.t, err)
		spreading.Go(func() { spread(patch) })
		for range 1 + copies {
			if _, open := <-watch.ResultChan(); !open {
				s.t.Fatalf("the watch of the copies ended early")
			}
		}
	})
}
