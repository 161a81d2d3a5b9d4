package registry

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
)

func (r *Registry) startWorkers(ctx context.Context, running *sync.WaitGroup) {
	running.Go(func() { r.parts.Metrics.DropGoneParts(ctx, r.Summary) })
	r.queues.start(ctx, running, func(attempt context.Context, task lifecycle.Task, ended func()) {
		// What fails because we are stopping says nothing about the tenant.
		if finish := r.perform(attempt, task); finish != nil && ctx.Err() == nil {
			ended()
			r.update(finish)
		}
	})
}

func interrupted(ctx context.Context) bool { return errors.Is(context.Cause(ctx), errInterrupted) }

// outcome tells the machine how a task ended.
type outcome func(m *lifecycle.Machine, now time.Time)

// perform returns nil if the task is no longer needed.
func (r *Registry) perform(ctx context.Context, task lifecycle.Task) outcome {
	switch task.Kind {
	case lifecycle.TaskObjects:
		return r.syncObjects(ctx, task.Name)
	case lifecycle.TaskLookup:
		return r.lookUp(ctx, task.Name)
	case lifecycle.TaskCondition:
		return r.writeCondition(ctx, task.Name)
	}
	return nil
}

func (r *Registry) syncObjects(ctx context.Context, name string) outcome {
	var job lifecycle.ObjectsJob
	var due bool
	r.update(func(m *lifecycle.Machine, _ time.Time) { job, due = m.BeginObjects(name) })
	switch {
	case !due:
		return nil
	case job.Revoke:
		kept, err := r.parts.Provisioner.Revoke(ctx, name)
		if err != nil && interrupted(ctx) {
			err = errInterrupted
		}
		return func(m *lifecycle.Machine, now time.Time) { m.FinishRevoke(now, job, kept, err) }
	default:
		result := r.parts.Provisioner.Provision(ctx, job.Provisioning)
		result.Interrupted = interrupted(ctx)
		return func(m *lifecycle.Machine, now time.Time) { m.FinishProvision(now, job, result) }
	}
}

func (r *Registry) lookUp(ctx context.Context, name string) outcome {
	var lookup lifecycle.Lookup
	var due bool
	r.update(func(m *lifecycle.Machine, _ time.Time) { lookup, due = m.BeginLookup(name) })
	if !due {
		return nil
	}
	live, err := r.parts.Watcher.Lookup(ctx, name)
	r.warn(ctx, "cannot confirm a removal; retrying", name, err)
	return func(m *lifecycle.Machine, now time.Time) { m.FinishLookup(now, lookup, live, err) }
}

func (r *Registry) writeCondition(ctx context.Context, name string) outcome {
	var write lifecycle.ConditionWrite
	var due bool
	r.update(func(m *lifecycle.Machine, now time.Time) { write, due = m.BeginCondition(now, name) })
	if !due {
		return nil
	}
	err := r.parts.Conditions.Write(ctx, name, write.UID, write.Condition)
	r.warn(ctx, "cannot write the condition; retrying", name, err)
	return func(m *lifecycle.Machine, now time.Time) { m.FinishCondition(now, write, err) }
}

func (r *Registry) warn(ctx context.Context, message, name string, err error) {
	if err != nil && !errors.Is(ctx.Err(), context.Canceled) {
		r.parts.Log.Warn(message, zap.String("namespace", name), zap.Error(err))
	}
}
