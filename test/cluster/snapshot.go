package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
)

// Snapshot is a backup of etcd. It can be restored more than once.
type Snapshot struct{ dir string }

// Snapshot backs etcd up. Clients notice only a short delay.
func (c *Cluster) Snapshot() (Snapshot, error) {
	pid, err := c.etcd.PID()
	if err != nil {
		return Snapshot{}, err
	}
	// The files of a frozen etcd are those of a crashed one, from which it recovers.
	if err := syscall.Kill(pid, syscall.SIGSTOP); err != nil {
		return Snapshot{}, err
	}
	snapshot := Snapshot{dir: c.Group.Path("etcd-snapshot")}
	err = os.CopyFS(snapshot.dir, os.DirFS(c.plane.Etcd.DataDir))
	return snapshot, errors.Join(err, syscall.Kill(pid, syscall.SIGCONT))
}

// Restore takes the cluster back to a snapshot, resource versions included. It
// restarts etcd and the API server, and waits until they are ready. The cluster
// must be the caller's own.
func (c *Cluster) Restore(ctx context.Context, snapshot Snapshot) error {
	if err := c.KillAPIServer(); err != nil {
		return err
	}
	etcd := c.plane.Etcd
	if err := etcd.Stop(); err != nil {
		return fmt.Errorf("stop etcd: %w", err)
	}
	c.etcd.Exited()
	if err := os.RemoveAll(etcd.DataDir); err != nil {
		return err
	}
	if err := os.CopyFS(etcd.DataDir, os.DirFS(snapshot.dir)); err != nil {
		return err
	}
	if err := etcd.Start(); err != nil {
		return fmt.Errorf("start etcd from the snapshot: %w", err)
	}
	return c.StartAPIServer(ctx)
}
