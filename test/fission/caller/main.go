// Command caller calls functions in a loop and never retries. It runs in the
// cluster so that it goes on while the API server is down.
//
//	PUT /targets       replaces the URLs to call, and empties the record
//	POST /invocations  is how a function reports a timer or a watch trigger
//	GET /record        returns all that it has seen
package main

import (
	"context"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"sync"
	"time"

	"github.com/fission-nsregistry/nsregistry/test/fission/protocol"
)

const pause = 200 * time.Millisecond

// Each call makes a new connection, so that it fails if no router is ready.
var transport = &http.Transport{DisableKeepAlives: true}

type caller struct {
	mu        sync.Mutex
	record    protocol.Record
	stopLoops context.CancelFunc
}

func get(ctx context.Context, target protocol.Target) (status int, body string, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.URL, nil)
	if err != nil {
		return 0, "", err
	}
	response, err := (&http.Client{Timeout: target.Timeout, Transport: transport}).Do(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	return response.StatusCode, string(content), err
}

func (c *caller) call(ctx context.Context, target protocol.Target) {
	start := time.Now()
	status, body, err := get(ctx, target)

	c.mu.Lock()
	defer c.mu.Unlock()
	if ctx.Err() != nil {
		return
	}
	if err == nil && status == http.StatusOK && body == target.Answer {
		c.record.Answered[target.URL]++
		return
	}
	failure := protocol.Failure{URL: target.URL, Start: start, End: time.Now(), Status: status, Detail: body}
	if err != nil {
		failure.Detail = err.Error()
	}
	c.record.Failures = append(c.record.Failures, failure)
}

func (c *caller) setTargets(w http.ResponseWriter, r *http.Request) {
	var targets []protocol.Target
	if err := json.NewDecoder(r.Body).Decode(&targets); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	ctx, cancel := context.WithCancel(context.Background())

	c.mu.Lock()
	defer c.mu.Unlock()
	c.stopLoops()
	c.stopLoops, c.record = cancel, protocol.Record{Answered: map[string]int{}}
	for _, target := range targets {
		go func() {
			for ; ctx.Err() == nil; time.Sleep(pause) {
				c.call(ctx, target)
			}
		}()
	}
}

func (c *caller) addInvocation(w http.ResponseWriter, r *http.Request) {
	var invocation protocol.Invocation
	if err := json.NewDecoder(r.Body).Decode(&invocation); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	invocation.At = time.Now()
	c.record.Invocations = append(c.record.Invocations, invocation)
}

func (c *caller) getRecord(w http.ResponseWriter, _ *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.record.Now = time.Now()
	_ = json.NewEncoder(w).Encode(c.record)
}

func main() {
	c := &caller{stopLoops: func() {}}
	http.HandleFunc("PUT /targets", c.setTargets)
	http.HandleFunc("POST /invocations", c.addInvocation)
	http.HandleFunc("GET /record", c.getRecord)
	log.Fatal((&http.Server{Addr: ":8888", ReadHeaderTimeout: time.Minute}).ListenAndServe())
}
