package proxy

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Set is a set of Kubernetes names that survives a restart of the sidecar. Each
// is an empty file, so a change is atomic and costs the same at any size.
type Set struct {
	// Restored is what the set held when it was opened.
	Restored []string

	dir string
}

// OpenSet opens a set in the folder beside the kubeconfig.
func (p *Proxy) OpenSet(name string) (*Set, error) {
	s := &Set{dir: p.statePath(name)}
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(s.dir)
	for _, entry := range entries {
		s.Restored = append(s.Restored, entry.Name())
	}
	return s, err
}

// Add puts a name in the set.
func (s *Set) Add(name string) error { return os.WriteFile(s.file(name), nil, 0o600) }

// Delete takes a name out, if it is there.
func (s *Set) Delete(name string) error {
	if err := os.Remove(s.file(name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (s *Set) file(name string) string { return filepath.Join(s.dir, filepath.Base(name)) }

// replaceFile never lets a reader see half a file.
func replaceFile(file string, content []byte) error {
	if err := os.WriteFile(file+".new", content, 0o600); err != nil {
		return err
	}
	return os.Rename(file+".new", file)
}
