package rig

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fission-nsregistry/nsregistry/test/proc"
)

// Required returns the components that the chart requires, in stage order.
func Required() []string { return []string{"buildermgr", "executor", "router"} }

// Component is the example component as a process, under the account of the
// component that it plays. Its fields apply from the next Start.
type Component struct {
	Server
	// Address is the registry that it dials.
	Address string
	Flags   []string
	// Binary defaults to a build of this checkout.
	Binary string
}

// Event is one line that the example component printed.
type Event struct {
	Time                                  time.Time
	Component, Event, Part                string
	Namespace, UID, Resource, Name, Error string
}

// StartComponent starts a component and does not wait for it to be ready.
func (in *Install) StartComponent(component string, flags ...string) *Component {
	in.t.Helper()
	c := in.NewComponent(component, flags...)
	c.Start()
	return c
}

// NewComponent returns a component that has yet to be started.
func (in *Install) NewComponent(component string, flags ...string) *Component {
	in.t.Helper()
	account := in.ComponentAccount(component)
	kubeconfig, err := in.Cluster.KubeconfigFor(in.t.Context(), account)
	Must(in.t, err)
	tokenFile := in.TokenFile(account)
	c := &Component{Address: in.Address, Flags: flags}
	c.init(in, func() proc.Command {
		if c.Binary == "" {
			c.Binary = Binary(in.t, ComponentProgram)
		}
		return proc.Command{
			Name: component,
			Path: c.Binary,
			Args: append([]string{"--component=" + component, "--kubeconfig=" + kubeconfig, "--http-listen=" + c.HTTPAddress}, c.Flags...),
			Env:  in.ClientEnv(c.Address, tokenFile),
		}
	})
	return c
}

// Events returns what a run of the example component has printed.
func Events(run *proc.Process) []Event {
	var events []Event
	for line := range strings.Lines(run.Log()) {
		// Its log shares the file, and is not JSON.
		var event Event
		if json.Unmarshal([]byte(line), &event) == nil {
			events = append(events, event)
		}
	}
	return events
}

// AwaitEvent waits until the latest run has printed a successful event, such as
// "add", for a namespace. The resync that makes up for a failed add counts as one.
func (c *Component) AwaitEvent(event, namespace string) {
	c.in.t.Helper()
	matches := func(e Event) bool {
		return e.Namespace == namespace && e.Error == "" && (e.Event == event || (event == "add" && e.Event == "resync"))
	}
	c.await(fmt.Sprintf("to print %s of %s", event, namespace), func() error {
		if !slices.ContainsFunc(Events(c.Process), matches) {
			return errors.New("it has not")
		}
		return nil
	})
}

// Namespaces returns the UIDs of the namespaces that it has, by name.
func (c *Component) Namespaces() (map[string]string, error) {
	body, err := c.Get("/namespaces")
	if err != nil {
		return nil, err
	}
	var uids map[string]string
	err = json.Unmarshal([]byte(body), &uids)
	return uids, err
}
