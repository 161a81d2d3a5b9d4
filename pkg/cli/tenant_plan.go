package cli

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/relabel"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

var (
	errAbsent      = errors.New("there is no such namespace")
	errTerminating = errors.New("it is being deleted; wait until it is gone")
)

// planner decides what each tenant command does to a Namespace, and does no I/O.
type planner struct {
	settings *nsregistryv1.GetSettingsResponse
	selector labels.Selector
	// given is the value of --label.
	given relabel.Change
	// sweeps is true if a connected instance deletes the workloads that Fission leaves.
	sweeps     bool
	invocation Invocation
}

// planFunc fills in an edit of which the name and the Namespace are set, or says why it cannot.
type planFunc func(planner, *edit) error

func (p planner) onboard(e *edit) (err error) {
	current := e.labels()
	switch {
	case p.isProtected(e.name):
		return errors.New("it is protected, so no label makes it a tenant; add it to the chart's staticNamespaces instead")
	case e.namespace != nil && e.namespace.DeletionTimestamp != nil:
		return errTerminating
	case p.isStatic(e.name):
		e.change = p.given.Without(current)
	case suspends(p.given.Apply(current)):
		return fmt.Errorf("it is suspended; first run: %s", p.invocation.adapt("nsregistry resume "+e.name))
	default:
		if e.change, err = relabel.Select(p.selector, current, p.given); err != nil {
			return err
		}
	}
	e.create = e.namespace == nil
	switch {
	case e.create || !p.isTenant(e):
		e.effect = "Fission gets access to the namespace, Secrets included, and starts pods for the Environments and Functions in it."
	case !e.change.Empty():
		e.effect = "Its workloads keep running. If the labels select another profile, its quota and policies change."
	}
	return nil
}

func (p planner) offboard(e *edit) (err error) {
	switch {
	case p.isStatic(e.name):
		return errors.New("it is a tenant whatever its labels; take it out of the chart's staticNamespaces instead")
	case e.namespace == nil:
		return errAbsent
	case !p.isTenant(e):
		e.change = p.given.Without(e.labels())
		return nil
	}
	if e.change, err = relabel.Unselect(p.selector, e.labels(), p.given); err != nil {
		return err
	}
	when := fmt.Sprintf("After a grace of %s", p.settings.GetRemovalGrace().AsDuration())
	if p.settings.GetRemovalsNeedApproval() {
		when += " and an approval"
	}
	e.effect = when + ", " + p.workloadsEnd() + " Then all that the registry made in it is deleted: access, quota, policies and copies. " +
		"The namespace stays, with its Functions, Packages and own workloads."
	return nil
}

func (p planner) suspend(e *edit) error {
	switch {
	case p.isStatic(e.name):
		return errors.New("it is in the chart's staticNamespaces, and only a labelled tenant can be suspended")
	case e.namespace == nil:
		return errAbsent
	case e.namespace.DeletionTimestamp != nil:
		return errTerminating
	case !p.isTenant(e):
		return errors.New("it is no tenant, so there is nothing to suspend")
	}
	if e.change = (relabel.Change{Set: labels.Set{config.LabelSuspended: "true"}}).Without(e.labels()); !e.change.Empty() {
		e.effect = "With no grace, " + p.workloadsEnd() + " Its Functions, Packages, own workloads, access and quota stay."
	}
	return nil
}

func (p planner) resume(e *edit) error {
	switch {
	case e.namespace == nil:
		return errAbsent
	case e.namespace.DeletionTimestamp != nil:
		return errTerminating
	}
	e.change = relabel.Change{Remove: []string{config.LabelSuspended}}.Without(e.labels())
	switch {
	case !p.isTenant(e):
		e.noTenant = true
		e.effect = "It is no tenant, so nothing starts. To have it served: " + p.invocation.adapt("nsregistry onboard "+e.name)
	case suspends(e.labels()) && !p.isStatic(e.name):
		e.effect = "Fission starts its pods again, and its functions and triggers work as before, after a cold start."
	}
	return nil
}

func (p planner) workloadsEnd() string {
	const stop = "its functions and triggers stop, and "
	if p.sweeps {
		return stop + "the Deployments, Services and pods that Fission made in it are deleted."
	}
	return stop + "Fission deletes the Deployments that it made in it. No connected component sweeps, so some function pods may keep running."
}

func (p planner) isStatic(name string) bool {
	return slices.Contains(p.settings.GetStaticNamespaces(), name)
}

func (p planner) isProtected(name string) bool {
	return slices.Contains(p.settings.GetProtectedNamespaces(), name)
}

// isTenant judges by the labels before the edit.
func (p planner) isTenant(e *edit) bool {
	return p.isStatic(e.name) || !p.isProtected(e.name) && p.selector.Matches(e.labels())
}

func suspends(set labels.Set) bool { return set[config.LabelSuspended] == "true" }
