package rig

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
)

// ProfileAPIServer saves a CPU profile of its next seconds, if a folder is given.
func ProfileAPIServer(t T, c *cluster.Cluster, folder, name string, duration time.Duration) (wait func()) {
	var running sync.WaitGroup
	if folder != "" {
		running.Go(func() {
			request := c.Client.CoreV1().RESTClient().Get().AbsPath("/debug/pprof/profile").Param("seconds", fmt.Sprint(duration.Seconds()))
			profile, err := request.DoRaw(t.Context())
			if err := errors.Join(err, os.WriteFile(filepath.Join(folder, "apiserver-"+name+".prof"), profile, 0o600)); err != nil {
				t.Errorf("profile the API server: %v", err)
			}
		})
	}
	return running.Wait
}
