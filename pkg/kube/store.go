package kube

import (
	"fmt"
	"maps"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"
)

// store is what a reflector writes to. It reports each change after making it.
type store struct {
	changed func(before, after runtime.Object)
	synced  atomic.Bool

	// mu is for readers; only the reflector's goroutine writes.
	mu      sync.RWMutex
	objects map[cache.ObjectName]runtime.Object
}

func (s *store) get(name cache.ObjectName) runtime.Object {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.objects[name]
}

func identify(item any) (cache.ObjectName, runtime.Object, error) {
	object, ok := item.(runtime.Object)
	if !ok {
		return cache.ObjectName{}, nil, fmt.Errorf("%T is not an API object", item)
	}
	name, err := cache.ObjectToName(object)
	return name, object, err
}

func (s *store) set(name cache.ObjectName, after runtime.Object) {
	s.mu.Lock()
	before := s.objects[name]
	if after == nil {
		delete(s.objects, name)
	} else {
		s.objects[name] = after
	}
	s.mu.Unlock()
	if before != nil || after != nil {
		s.changed(before, after)
	}
}

func (s *store) Add(item any) error { return s.Update(item) }

func (s *store) Update(item any) error {
	name, object, err := identify(item)
	if err == nil {
		s.set(name, object)
	}
	return err
}

func (s *store) Delete(item any) error {
	name, _, err := identify(item)
	if err == nil {
		s.set(name, nil)
	}
	return err
}

func (s *store) Replace(items []any, _ string) error {
	unlisted := maps.Clone(s.objects)
	for _, item := range items {
		name, object, err := identify(item)
		if err != nil {
			return err
		}
		delete(unlisted, name)
		s.set(name, object)
	}
	for name := range unlisted {
		s.set(name, nil)
	}
	s.synced.Store(true)
	return nil
}

func (*store) Resync() error { return nil }
