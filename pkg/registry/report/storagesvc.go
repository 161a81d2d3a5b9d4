package report

import (
	"context"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"github.com/fission-nsregistry/nsregistry/pkg/kube"
)

// repeatEvery is below the hour for which Kubernetes keeps an Event.
const repeatEvery = 30 * time.Minute

// StorageService warns of each pod of Fission's storagesvc that would delete the tenants' archives.
type StorageService struct {
	Client             kubernetes.Interface
	Namespace, Account string
	DeletesArchives    func(*corev1.Pod) bool
	Log                *zap.Logger
	Metrics            prometheus.Registerer
}

// Watch runs once, until ctx ends.
func (s StorageService) Watch(ctx context.Context, events Events) {
	gauge := promauto.With(s.Metrics).NewGauge(prometheus.GaugeOpts{
		Name: "nsregistry_unsafe_storagesvc_pods", Help: "Pods of storagesvc whose pruner does not see the tenants' Packages.",
	})
	warnings := map[types.UID]context.CancelFunc{}
	var warning sync.WaitGroup
	defer warning.Wait()
	kube.NewInformer(s.Log, kube.Source{
		Client: s.Client.CoreV1().RESTClient(), Resource: corev1.Resource("pods"), Namespace: s.Namespace,
		Fields: fields.OneTermEqualSelector("spec.serviceAccountName", s.Account).String(),
		Trim: func(item runtime.Object) runtime.Object {
			if pod, ok := item.(*corev1.Pod); ok && s.DeletesArchives(pod) {
				return pod
			}
			return nil
		},
	}).Run(ctx, func(before, after runtime.Object) {
		was, _ := before.(*corev1.Pod)
		pod, _ := after.(*corev1.Pod)
		if was != nil && (pod == nil || pod.UID != was.UID) {
			warnings[was.UID]()
			delete(warnings, was.UID)
		}
		if pod != nil && warnings[pod.UID] == nil {
			unsafe, cancel := context.WithCancel(ctx)
			warnings[pod.UID] = cancel
			warning.Go(func() { wait.Until(func() { s.warn(events, pod) }, repeatEvery, unsafe.Done()) })
		}
		gauge.Set(float64(len(warnings)))
	})
}

func (s StorageService) warn(events Events, pod *corev1.Pod) {
	const message = "This pod lacks the sidecar, so its pruner will delete the tenants' archives; run: nsregistry doctor"
	s.Log.Error("storagesvc will delete the tenants' archives; run nsregistry doctor", zap.String("pod", pod.Name))
	events.recorder.Event(pod, corev1.EventTypeWarning, "ArchivesAtRisk", message)
}
