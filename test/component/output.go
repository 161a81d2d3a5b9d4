package main

import (
	"context"
	"encoding/json"
	"io"
	"sync"
	"time"

	"github.com/fission-nsregistry/nsregistry/client"
)

// line is one line of output.
type line struct {
	Time      time.Time `json:"time"`
	Component string    `json:"component"`
	// Event is add, resync or remove for a handler call; object-added,
	// object-updated or object-deleted for an informer event; synced; or listening.
	Event     string `json:"event"`
	Part      string `json:"part,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	UID       string `json:"uid,omitempty"`
	Resource  string `json:"resource,omitempty"`
	Name      string `json:"name,omitempty"`
	Address   string `json:"address,omitempty"`
	Error     string `json:"error,omitempty"`
}

type printer struct {
	component string
	mu        sync.Mutex
	encoder   *json.Encoder
}

func newPrinter(w io.Writer, component string) *printer {
	return &printer{component: component, encoder: json.NewEncoder(w)}
}

func (p *printer) print(l line) {
	p.mu.Lock()
	defer p.mu.Unlock()
	l.Time, l.Component = time.Now().UTC(), p.component
	_ = p.encoder.Encode(l) // Nowhere is left to report a broken stdout.
}

type handlerFunc = func(context.Context, client.Namespace) error

// printing prints each call's outcome, before the registry hears of it.
func (p *printer) printing(event, part string, fn handlerFunc) handlerFunc {
	return func(ctx context.Context, tenant client.Namespace) error {
		err := fn(ctx, tenant)
		l := line{Event: event, Part: part, Namespace: tenant.Name, UID: tenant.UID}
		if err != nil {
			l.Error = err.Error()
		}
		p.print(l)
		return err
	}
}
