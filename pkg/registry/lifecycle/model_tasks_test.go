package lifecycle_test

import (
	"errors"
	"slices"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
)

var errInjected = errors.New("injected fault")

// fault is how a task's request to the API server goes.
type fault int

const (
	noFault fault = iota
	// refused changes nothing.
	refused
	// unanswered takes effect, wholly or in part, and returns an error.
	unanswered
	// interrupted is cut short by the workers, whatever it has done by then.
	interrupted
)

// modelTask is a task that has begun. Anything may happen before it reaches the
// cluster, and again before the machine hears how it went.
type modelTask struct {
	lifecycle.Task
	execute func(fault) (report func())
	report  func()
}

// beginTask begins the i-th requested task, unless the machine declines.
func (w *world) beginTask(i int) {
	task := w.requested[i]
	w.requested = slices.Delete(w.requested, i, i+1)
	var execute func(fault) func()
	switch task.Kind {
	case lifecycle.TaskObjects:
		execute = w.beginObjects(task.Name)
	case lifecycle.TaskLookup:
		execute = w.beginLookup(task.Name)
	case lifecycle.TaskCondition:
		execute = w.beginCondition(task.Name)
	}
	if execute == nil {
		return
	}
	if slices.ContainsFunc(w.running, func(other *modelTask) bool { return other.Kind == task.Kind && other.Name == task.Name }) {
		w.broken("access outlives use", "two tasks of one kind overlap for %s", task.Name)
	}
	w.running = append(w.running, &modelTask{Task: task, execute: execute})
}

// stepTask takes the i-th running task one step further.
func (w *world) stepTask(i int, f fault) {
	task := w.running[i]
	if task.report == nil {
		task.report = task.execute(f)
	} else {
		w.running = slices.Delete(w.running, i, i+1)
		task.report()
	}
	w.react()
}

func (w *world) beginObjects(name string) func(fault) func() {
	job, ok := w.machine.BeginObjects(name)
	switch {
	case !ok:
		return nil
	case job.Revoke:
		w.note("revoking %s", name)
		w.checkRevocation(name)
		return func(f fault) func() { return w.revoke(job, f) }
	default:
		w.checkProvisioning(job)
		return func(f fault) func() { return w.provision(job, f) }
	}
}

func (w *world) provision(job lifecycle.ObjectsJob, f fault) func() {
	name, live := job.Name, w.cluster.get(job.Name)
	complete := len(w.cluster.objects[name]) == len(w.config.Components)
	result := lifecycle.Provisioned{Profile: job.Labels["profile"], Warnings: w.warnings[name]}
	if job.Profile && (result.Profile != "" || w.cluster.owners[name] != live.Labels[teamLabel]) && (f != noFault || name == w.brokenProfile) {
		result.ProfileErr, f = errInjected, noFault
	}
	switch {
	case !job.Access || complete:
	case live.UID == "" || live.Terminating:
		result.Terminating = true
	case f == refused || name == w.brokenAccess:
		result.AccessErr = errInjected
	case f == unanswered:
		result.AccessErr = errInjected
		w.cluster.bind(name, "router")
	default:
		w.writes++
		result.Written = []string{"RoleBinding " + name}
		for _, c := range w.config.Components {
			w.cluster.bind(name, c.Name)
		}
	}
	if f == noFault && (len(job.Prune) > 0 || slices.ContainsFunc(w.cluster.surplus[name], job.Prunes)) {
		w.note("deleting %v of %s", job.Prune, name)
		w.writes++
		w.cluster.surplus[name] = slices.DeleteFunc(slices.Clone(w.cluster.surplus[name]), job.Prunes)
	}
	if f == noFault && job.Profile && result.ProfileErr == nil && live.UID == job.UID {
		w.bindOwners(job)
	}
	result.Bound, result.Surplus = w.cluster.objects[name], w.cluster.surplus[name]
	result.Interrupted = f == interrupted
	result.Deferred = w.defers && job.BeforeFission && name == staticName
	return func() {
		for _, surplus := range result.Surplus {
			if _, known := w.surplusSince[name+surplus.Object]; !known {
				w.surplusSince[name+surplus.Object] = w.now
			}
		}
		if !result.Terminating && result.AccessErr == nil && job.Access {
			w.provisioned[job.UID] = true
		}
		if result.AccessErr != nil || result.ProfileErr != nil {
			w.note("provisioning %s fails", name)
			w.failureReported[name] = true
		}
		w.machine.FinishProvision(w.now, job, result)
	}
}

func (w *world) bindOwners(job lifecycle.ObjectsJob) {
	team := job.Labels[teamLabel]
	if job.Unselected {
		team = job.CurrentLabels[teamLabel]
	}
	if owners := w.cluster.owners[job.Name]; owners != team && (owners != "" || job.Labels != nil) {
		w.writes++
		w.cluster.bind(job.Name)
		w.cluster.owners[job.Name] = team
	}
}

func (w *world) revoke(job lifecycle.ObjectsJob, f fault) func() {
	w.writes++
	if job.Name == w.lingering {
		lingers := &lifecycle.Failure{Code: lifecycle.CodeAccessLingers, Err: errors.New("a finalizer holds its binding"), Fix: "remove the finalizer"}
		return func() { w.machine.FinishRevoke(w.now, job, nil, lingers) }
	}
	if f != refused {
		w.cluster.deleteObjects(job.Name)
	}
	return func() { w.machine.FinishRevoke(w.now, job, nil, errorOf(f)) }
}

func (w *world) beginLookup(name string) func(fault) func() {
	lookup, ok := w.machine.BeginLookup(name)
	if !ok {
		return nil
	}
	return func(f fault) func() {
		live := lifecycle.Namespace{Name: name}
		if f == noFault {
			live = w.cluster.get(name)
		}
		return func() { w.machine.FinishLookup(w.now, lookup, live, errorOf(f)) }
	}
}

func (w *world) beginCondition(name string) func(fault) func() {
	write, ok := w.machine.BeginCondition(w.now, name)
	if !ok {
		return nil
	}
	w.checkConditionWrite(write)
	return func(f fault) func() {
		w.writes++
		err := errorOf(f)
		switch live := w.cluster.get(name); {
		case live.UID != write.UID && live.UID != "":
			err = errInjected
		case live.UID != "" && f != refused:
			w.note("condition of %s: %s %q", name, write.Condition.Reason, write.Condition.Message)
			live.Condition = write.Condition
			w.cluster.put(live)
		}
		w.writeFailed[name] = w.writeFailed[name] || err != nil
		return func() { w.machine.FinishCondition(w.now, write, err) }
	}
}

func errorOf(f fault) error {
	if f == noFault {
		return nil
	}
	return errInjected
}
