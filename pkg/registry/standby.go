package registry

import "sync/atomic"

// StandbyReady returns a check that fails until Warm has filled the caches once,
// so that a rollout ends the old leader only when a standby can take over quickly.
func (r *Registry) StandbyReady() func() error {
	var warm atomic.Bool
	return func() error {
		if warm.Load() || (r.parts.Watcher.HasSynced() && r.parts.Provisioner.HasSynced()) {
			warm.Store(true)
			return nil
		}
		return r.Ready()
	}
}
