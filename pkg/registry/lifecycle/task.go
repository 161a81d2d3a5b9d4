package lifecycle

import "github.com/fission-nsregistry/nsregistry/pkg/registry/timers"

// task tracks one kind of work for one name.
type task struct {
	// queued is the priority at which the owner was last asked, until it begins.
	queued  Priority
	running bool
	// failures counts the attempts that failed in a row.
	failures int
	retry    *timers.Timer
}

// request asks the owner for a task if it is due and can start.
func (m *Machine) request(t *tenant, kind TaskKind, due Priority) {
	task := &t.tasks[kind]
	if due <= task.queued || task.running || task.retry.Pending() {
		return
	}
	task.queued = due
	m.effects.Tasks = append(m.effects.Tasks, Task{Kind: kind, Name: t.name, Priority: due})
}

// begin starts a requested task, unless the need for it has passed.
func (m *Machine) begin(name string, kind TaskKind, due func(*tenant) Priority) (*tenant, bool) {
	t := m.tenants[name]
	if t == nil || t.tasks[kind].queued == notDue {
		return nil, false
	}
	task := &t.tasks[kind]
	task.queued, task.running = notDue, due(t) != notDue
	return t, task.running
}

// finish ends a running task. Its tenant cannot have been forgotten meanwhile.
func (m *Machine) finish(t *tenant, kind TaskKind, failed bool) {
	task := &t.tasks[kind]
	if task.running = false; failed {
		task.failures++
		task.retry = m.touchAfter(t, m.timers.Backoff(task.failures))
	} else {
		task.failures = 0
	}
	m.touch(t)
}

// reset makes the next attempt a first try, because it has a new cause.
func (task *task) reset() {
	task.retry.Stop()
	task.failures = 0
}

// priority demotes a task that keeps failing, so that it delays no healthy tenant.
func (task *task) priority(firstTry Priority) Priority {
	if task.failures > 0 {
		return Retry
	}
	return firstTry
}
