// Command caller calls the registry over and over, and never retries. Every
// other call makes a new connection, and the rest share one.
//
// It finds the registry through the NSREGISTRY_* variables. GET :8888/tally
// gives its results as JSON.
package main

import (
	"context"
	"encoding/json"
	"log"
	"net/http"
	"os"
	"sync"
	"time"

	"google.golang.org/grpc"

	"github.com/fission-nsregistry/nsregistry/internal/dial"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

type tally struct {
	mu       sync.Mutex
	Answered int
	Failures []string
}

func (t *tally) call(connection *grpc.ClientConn, which string) {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	_, err := nsregistryv1.NewAdminServiceClient(connection).GetSummary(ctx, &nsregistryv1.GetSummaryRequest{})

	t.mu.Lock()
	defer t.mu.Unlock()
	if err != nil {
		t.Failures = append(t.Failures, time.Now().Format(time.StampMilli)+" "+which+": "+err.Error())
	} else {
		t.Answered++
	}
}

func (t *tally) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	t.mu.Lock()
	defer t.mu.Unlock()
	_ = json.NewEncoder(w).Encode(t)
}

func connect() *grpc.ClientConn {
	options, err := dial.Options{}.WithEnv(os.Getenv)
	if err != nil {
		log.Fatal(err)
	}
	connection, err := dial.New(options)
	if err != nil {
		log.Fatal(err)
	}
	return connection
}

func main() {
	results := new(tally)
	go func() {
		shared := connect()
		for range time.Tick(50 * time.Millisecond) {
			results.call(shared, "shared connection")
			fresh := connect()
			results.call(fresh, "new connection")
			_ = fresh.Close()
		}
	}()
	http.Handle("GET /tally", results)
	log.Fatal((&http.Server{Addr: ":8888", ReadHeaderTimeout: time.Minute}).ListenAndServe())
}
