package proxy

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
)

// Set is a set of Kubernetes names that survives a restart of the sidecar. Each
// is an empty file, so a change is atomic and costs the same at any size.
type Set struct {
	dir string

	mu    sync.Mutex
	names map[string]bool
}

// OpenSet opens a set in the folder beside the kubeconfig.
func (p *Proxy) OpenSet(name string) (*Set, error) {
	s := &Set{dir: p.statePath(name), names: map[string]bool{}}
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(s.dir)
	for _, entry := range entries {
		s.names[entry.Name()] = true
	}
	return s, err
}

// Names returns the set, sorted.
func (s *Set) Names() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.names))
}

// Has reports whether a name is in the set.
func (s *Set) Has(name string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.names[name]
}

// Add puts a name in the set.
func (s *Set) Add(name string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.names[name] {
		return nil
	}
	if err := os.WriteFile(s.file(name), nil, 0o600); err != nil {
		return fmt.Errorf("the sidecar cannot save its state: %w", err)
	}
	s.names[name] = true
	return nil
}

// Delete takes a name out, if it is there.
func (s *Set) Delete(name string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.names[name] {
		return nil
	}
	delete(s.names, name)
	return os.Remove(s.file(name))
}

func (s *Set) file(name string) string { return filepath.Join(s.dir, filepath.Base(name)) }

// replaceFile never lets a reader see half a file.
func replaceFile(file string, content []byte) error {
	if err := os.WriteFile(file+".new", content, 0o600); err != nil {
		return err
	}
	return os.Rename(file+".new", file)
}
