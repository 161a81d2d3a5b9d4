// Package webhook answers the API server's requests to inject a pod. It needs
// nothing but its settings, so every replica serves it.
package webhook

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"go.uber.org/zap"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/sidecar/inject"
	"github.com/fission-nsregistry/nsregistry/pkg/text"
	"github.com/fission-nsregistry/nsregistry/server/limit"
)

// Anyone can reach the port, so these bound what a caller can make us hold.
const (
	connectionBudget = 8 << 20
	maxHeaderBytes   = 16 << 10
	// A component's pod is about 10 KiB.
	maxReviewBytes = 256 << 10
	// requestTimeout is also how long the chart has the API server wait.
	requestTimeout = 10 * time.Second
)

// Serve answers POST /inject on listener until ctx ends, and then finishes the
// requests that have begun.
func Serve(ctx context.Context, listener net.Listener, certificate *tls.Config, settings inject.Settings, log *zap.Logger) error {
	// Failed handshakes are logged here, and anyone can cause them.
	errorLog, err := zap.NewStdLogAt(log, zap.DebugLevel)
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.Handle("POST /inject", handler{settings: settings, log: log})
	// With HTTP/1 alone, a connection holds one request, so its budget covers that too.
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	server := &http.Server{
		Handler: mux, TLSConfig: certificate, Protocols: &protocols, ErrorLog: errorLog,
		ReadTimeout: requestTimeout, WriteTimeout: requestTimeout, MaxHeaderBytes: maxHeaderBytes,
	}
	// An idle connection that we close can fail the API server's next request on it.
	server.SetKeepAlivesEnabled(false)

	served := make(chan error, 1)
	go func() { served <- server.ServeTLS(limit.NewListener(listener, connectionBudget), "", "") }()
	select {
	case err := <-served:
		return fmt.Errorf("cannot serve the webhook: %w", err)
	case <-ctx.Done():
	}
	finish, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	if server.Shutdown(finish) != nil {
		return server.Close()
	}
	return nil
}

type handler struct {
	settings inject.Settings
	log      *zap.Logger
}

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var review admissionv1.AdmissionReview
	err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxReviewBytes)).Decode(&review)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		http.Error(w, fmt.Sprintf("a pod must be under %d KiB to be injected", maxReviewBytes>>10), http.StatusRequestEntityTooLarge)
		return
	}
	if err != nil || review.Request == nil {
		http.Error(w, "send an AdmissionReview of admission.k8s.io/v1, with a request", http.StatusBadRequest)
		return
	}

	response := &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
	if response.Patch, err = h.patch(review.Request); err != nil {
		message := "nsregistry cannot inject this pod: " + text.Line(err.Error(), 1024)
		h.log.Debug("refused a pod", zap.String("reason", message))
		response.Allowed, response.Result = false, &metav1.Status{Code: http.StatusUnprocessableEntity, Message: message}
	} else if response.Patch != nil {
		response.PatchType = new(admissionv1.PatchTypeJSONPatch)
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(admissionv1.AdmissionReview{TypeMeta: review.TypeMeta, Response: response})
}

// patch returns nil for an object that is to stay as it is.
func (h handler) patch(request *admissionv1.AdmissionRequest) ([]byte, error) {
	if request.Operation != admissionv1.Create || request.Kind != (metav1.GroupVersionKind{Version: "v1", Kind: "Pod"}) ||
		request.Namespace != h.settings.Install.FissionNamespace {
		return nil, nil
	}
	var pod corev1.PodTemplateSpec
	if err := json.Unmarshal(request.Object.Raw, &pod); err != nil {
		return nil, err
	}
	patch, err := h.settings.Patch(&pod)
	if err != nil || len(patch) == 0 {
		return nil, err
	}
	return json.Marshal(patch)
}
