package lifecycle

// task tracks one kind of work for one name.
type task struct {
	// queued is the priority at which the owner was last asked, until it begins.
	queued  Priority
	running bool
	// failures counts the attempts that failed in a row.
	failures int
	retry    *timer
}

// request asks the owner for a task if it is due and can start.
func (m *Machine) request(t *tenant, kind TaskKind, due Priority) {
	task := &t.tasks[kind]
	if due <= task.queued || task.running || task.retry.pending() {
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
func (m *Machine) finish(name string, kind TaskKind, failed bool) *tenant {
	t := m.tenants[name]
	task := &t.tasks[kind]
	task.running = false
	if failed {
		task.failures++
		task.retry = m.after(m.backoff(task.failures), func() { m.touch(t) })
	} else {
		task.failures = 0
	}
	m.touch(t)
	return t
}

// hurry ends a task's backoff, because something has changed.
func (m *Machine) hurry(t *tenant, kind TaskKind) {
	m.stop(t.tasks[kind].retry)
	m.touch(t)
}

// priority demotes a task that keeps failing, so that it delays no healthy tenant.
func (task *task) priority() Priority {
	if task.failures > 0 {
		return Background
	}
	return Urgent
}
