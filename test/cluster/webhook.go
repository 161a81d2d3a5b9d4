package cluster

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
)

// WebhookOptions says which writes a SlowWebhook delays.
type WebhookOptions struct {
	// Resources are plural names in any group, such as "rolebindings".
	Resources []string
	// NamespaceLabels selects the namespaces. Without it, all are selected.
	NamespaceLabels map[string]string
	// Delay is how long each create, update and delete waits to be admitted.
	Delay time.Duration
	// Timeout is when the API server gives up and fails the write: 30 seconds,
	// its most, unless set.
	Timeout time.Duration
}

// SlowWebhook is a validating admission webhook that admits everything, late.
type SlowWebhook struct {
	cluster *Cluster
	name    string
	delay   time.Duration
	server  *httptest.Server
	stopped chan struct{}
	inForce atomic.Bool
	calls   atomic.Int64
}

// StartSlowWebhook returns once the webhook is in force. The caller must stop it.
func (c *Cluster) StartSlowWebhook(ctx context.Context, options WebhookOptions) (*SlowWebhook, error) {
	w := &SlowWebhook{cluster: c, name: "slow-" + rand.String(10), delay: options.Delay, stopped: make(chan struct{})}
	w.server = httptest.NewUnstartedServer(http.HandlerFunc(w.admit))
	w.server.EnableHTTP2, w.server.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	w.server.StartTLS()

	slow := w.webhook("slow", options.Resources...)
	slow.NamespaceSelector = &metav1.LabelSelector{MatchLabels: options.NamespaceLabels}
	if options.Timeout > 0 {
		slow.TimeoutSeconds = new(int32(options.Timeout.Seconds()))
	}
	// Both webhooks take effect together, so a call of this one shows that the other has.
	marker := metav1.ObjectMeta{Name: w.name, Labels: map[string]string{w.name: "true"}}
	probe := w.webhook("probe", "configmaps")
	probe.ObjectSelector = &metav1.LabelSelector{MatchLabels: marker.Labels}

	_, err := c.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Create(ctx, &registrationv1.ValidatingWebhookConfiguration{
		ObjectMeta: marker, Webhooks: []registrationv1.ValidatingWebhook{slow, probe},
	}, metav1.CreateOptions{})
	if err == nil {
		err = Poll(ctx, "the webhook to be in force", func(ctx context.Context) error {
			dryRun := metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}
			_, err := c.Client.CoreV1().ConfigMaps(metav1.NamespacePublic).Create(ctx, &corev1.ConfigMap{ObjectMeta: marker}, dryRun)
			if err == nil && !w.inForce.Load() {
				return errors.New("it has not been called")
			}
			return err
		})
	}
	if err != nil {
		return nil, errors.Join(err, w.Stop())
	}
	return w, nil
}

func (w *SlowWebhook) webhook(path string, resources ...string) registrationv1.ValidatingWebhook {
	return registrationv1.ValidatingWebhook{
		Name: path + ".example.com",
		ClientConfig: registrationv1.WebhookClientConfig{
			URL:      new(w.server.URL + "/" + path),
			CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: w.server.Certificate().Raw}),
		},
		Rules: []registrationv1.RuleWithOperations{{
			Operations: []registrationv1.OperationType{registrationv1.Create, registrationv1.Update, registrationv1.Delete},
			Rule:       registrationv1.Rule{APIGroups: []string{"*"}, APIVersions: []string{"*"}, Resources: resources},
		}},
		TimeoutSeconds:          new(int32(30)),
		SideEffects:             new(registrationv1.SideEffectClassNone),
		AdmissionReviewVersions: []string{"v1"},
	}
}

func (w *SlowWebhook) admit(response http.ResponseWriter, request *http.Request) {
	var review admissionv1.AdmissionReview
	if err := json.NewDecoder(request.Body).Decode(&review); err != nil || review.Request == nil {
		http.Error(response, "not an AdmissionReview", http.StatusBadRequest)
		return
	}
	if request.URL.Path == "/probe" {
		w.inForce.Store(true)
	} else {
		w.calls.Add(1)
		select {
		case <-time.After(w.delay):
		case <-w.stopped:
		case <-request.Context().Done():
		}
	}
	review.Request, review.Response = nil, &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
	response.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(response).Encode(review)
}

// Calls returns how many writes have reached the webhook.
func (w *SlowWebhook) Calls() int { return int(w.calls.Load()) }

// Stop admits the waiting writes and removes the webhook. Call it once.
func (w *SlowWebhook) Stop() error {
	close(w.stopped)
	// The API server goes on calling a deleted webhook for a moment.
	defer time.AfterFunc(10*time.Second, w.server.Close)
	return Poll(context.Background(), "the webhook to be deleted", func(ctx context.Context) error {
		err := w.cluster.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Delete(ctx, w.name, metav1.DeleteOptions{})
		if apierrors.IsNotFound(err) {
			return nil
		}
		return err
	})
}
