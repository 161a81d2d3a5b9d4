package scope

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	apiwatch "k8s.io/apimachinery/pkg/watch"
)

// savedObjects is a folder with a file for each object that a watch has delivered.
//
// After a restart of the sidecar, each informer lists again. If one tenant cannot
// be read then, leaving it out would delete its objects, and waiting for it would
// keep every tenant stale. So that tenant's objects come from here.
//
// The methods do nothing on nil.
type savedObjects struct {
	query query
	dir   string
	log   *slog.Logger
}

// unfinished is the suffix of a file that is being written.
const unfinished = ".new"

func (s *Scope) savedObjects(q query) *savedObjects {
	if !slices.Contains(s.demand.Resources, q.resource) {
		return nil
	}
	return &savedObjects{query: q, dir: filepath.Join(s.options.SaveDir, fileName(q.String())), log: s.options.Logger}
}

// fileName is a digest, since a namespace and a name together can be too long for one.
func fileName(key string) string {
	sum := sha256.Sum256([]byte(key))
	return hex.EncodeToString(sum[:16])
}

func (s *savedObjects) file(o *object) string {
	return filepath.Join(s.dir, fileName(o.Namespace+"/"+o.Name))
}

func (s *savedObjects) exist() bool {
	if s == nil {
		return false
	}
	_, err := os.Stat(s.dir)
	return err == nil
}

// load returns the objects by namespace.
func (s *savedObjects) load() (map[string][]*object, error) {
	entries, err := os.ReadDir(s.dir)
	if err != nil {
		return nil, fmt.Errorf("read the saved objects: %w", err)
	}
	var all listing
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == unfinished {
			continue
		}
		raw, err := os.ReadFile(filepath.Join(s.dir, entry.Name()))
		if err != nil {
			return nil, fmt.Errorf("read the saved objects: %w", err)
		}
		o, err := s.query.parseObject(raw)
		if err != nil {
			return nil, err
		}
		all.objects = append(all.objects, o)
	}
	return all.byNamespace(), nil
}

// reset saves the snapshot that a watch starts from, and returns where that watch
// is to save its events. A cluster-wide list cannot fail in one namespace, so such
// a watch saves nothing.
func (s *savedObjects) reset(snap *snapshot) *savedObjects {
	if s == nil {
		return nil
	}
	if snap.clusterVersion != "" {
		s.discard()
		return nil
	}
	s.check(s.replace(snap.objects()))
	return s
}

// replace deletes last, so that a crash halfway loses no object.
func (s *savedObjects) replace(objects []*object) error {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	wanted := make(map[string]bool, len(objects))
	for _, o := range objects {
		wanted[s.file(o)] = true
		if err := s.write(o); err != nil {
			return err
		}
	}
	entries, err := os.ReadDir(s.dir)
	for _, entry := range entries {
		if file := filepath.Join(s.dir, entry.Name()); !wanted[file] {
			err = errors.Join(err, os.Remove(file))
		}
	}
	return err
}

// apply comes before the event's delivery, so that the informer never has more than was saved.
func (s *savedObjects) apply(e event) {
	switch {
	case s == nil:
	case e.eventType == apiwatch.Deleted:
		s.check(os.Remove(s.file(e.object)))
	default:
		s.check(s.write(e.object))
	}
}

func (s *savedObjects) write(o *object) error {
	if err := os.WriteFile(s.file(o)+unfinished, o.json, 0o600); err != nil {
		return err
	}
	return os.Rename(s.file(o)+unfinished, s.file(o))
}

// check discards the folder after an error, since a part of the objects must not
// pass for all. Later writes then find no folder, which needs no further warning.
func (s *savedObjects) check(err error) {
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.log.Warn("cannot save a watch's objects; after a restart, its list will wait for every tenant",
			"resource", s.query.resource.GroupResource().String(), "error", err.Error())
		s.discard()
	}
}

func (s *savedObjects) discard() {
	if err := os.RemoveAll(s.dir); err != nil {
		s.log.Warn("cannot delete a watch's saved objects", "error", err.Error())
	}
}
