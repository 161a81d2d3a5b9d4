package rig

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/fission-nsregistry/nsregistry/test/proc"
)

// noExitSleep keeps the race detector from sleeping for a second at exit.
const noExitSleep = "GORACE=atexit_sleep_ms=0"

// Server is a process with an HTTP port that can be started again and again.
type Server struct {
	// Process is the latest run.
	*proc.Process
	HTTPAddress string

	in      *Install
	command func() proc.Command
	runs    []*proc.Process
}

func (s *Server) init(in *Install, command func() proc.Command) {
	in.t.Helper()
	s.in, s.command = in, command
	var err error
	s.HTTPAddress, err = proc.FreeAddress()
	Must(in.t, err)
	in.t.Cleanup(s.finish)
}

// Start starts a run and does not wait for it to be ready.
func (s *Server) Start() {
	s.in.t.Helper()
	command := s.command()
	command.Env = append(command.Env, noExitSleep)
	process, err := s.in.Cluster.Group.Start(command)
	Must(s.in.t, err)
	s.Process, s.runs = process, append(s.runs, process)
}

// Restart kills the latest run if need be, starts another and awaits it.
func (s *Server) Restart() {
	s.in.t.Helper()
	s.Kill()
	s.Start()
	s.AwaitReady()
}

// Runs returns every run so far, oldest first.
func (s *Server) Runs() []*proc.Process { return s.runs }

func (s *Server) finish() {
	t := s.in.t
	for _, run := range s.runs {
		run.Kill()
		if _, race, found := strings.Cut(run.Log(), "WARNING: DATA RACE"); found {
			t.Errorf("data race in %s:%.6000s", run.Name, race)
		}
	}
	if t.Failed() {
		for _, run := range s.runs[max(0, len(s.runs)-2):] {
			t.Logf("end of the log of %s (pid %d):\n%s", run.Name, run.PID(), proc.Tail(run.Log(), 30))
		}
	}
}

// Get fetches a path from the HTTP port. Any status but 200 is an error that
// holds the body.
func (s *Server) Get(path string) (string, error) {
	ctx, cancel := context.WithTimeout(s.in.t.Context(), 20*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+s.HTTPAddress+path, nil)
	if err != nil {
		return "", err
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s is %s: %s", path, response.Status, body)
	}
	return string(body), err
}

// AwaitReady waits for /readyz.
func (s *Server) AwaitReady() {
	s.in.t.Helper()
	s.await("to be ready", func() error {
		_, err := s.Get("/readyz")
		return err
	})
}

// AwaitLog waits until the latest run has written a text.
func (s *Server) AwaitLog(text string) {
	s.in.t.Helper()
	s.await(fmt.Sprintf("to log %q", text), func() error {
		if !strings.Contains(s.Log(), text) {
			return errors.New("it has not")
		}
		return nil
	})
}

// await gives up as soon as the process exits.
func (s *Server) await(what string, check func() error) {
	s.in.t.Helper()
	Await(s.in.t, s.Name+" "+what, func() error {
		running := s.Running()
		err := check()
		if err != nil && !running {
			s.in.t.Fatalf("%s exited while we waited for it %s: %v", s.Name, what, err)
		}
		return err
	})
}

// RSS returns the resident memory of the latest run, in bytes.
func (s *Server) RSS() int64 {
	s.in.t.Helper()
	rss, err := proc.RSS(s.PID())
	Must(s.in.t, err)
	return rss
}

// LiveHeap returns the bytes in use after a garbage collection. A registry
// needs --pprof for this and for Goroutines.
func (s *Server) LiveHeap() int64 {
	s.in.t.Helper()
	// The first collection only ages what sync.Pools hold.
	s.profileFigure("heap?gc=1&debug=1", "# HeapAlloc = ")
	return s.profileFigure("heap?gc=1&debug=1", "# HeapAlloc = ")
}

// Goroutines returns how many goroutines the latest run has.
func (s *Server) Goroutines() int64 {
	s.in.t.Helper()
	return s.profileFigure("goroutine?debug=1", "goroutine profile: total ")
}

func (s *Server) profileFigure(profile, prefix string) (figure int64) {
	s.in.t.Helper()
	page, err := s.Get("/debug/pprof/" + profile)
	Must(s.in.t, err)
	_, rest, _ := strings.Cut(page, prefix)
	_, err = fmt.Sscan(rest, &figure)
	Must(s.in.t, err)
	return figure
}
