// Command environment is the runtime of a Fission environment. A function is a
// single file, or a package with a file named "answer". Each call returns that file.
//
// It tells the caller of each call that comes from a timer or a watch trigger. With
// the variable CRASH, it exits at once.
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/fission-nsregistry/nsregistry/test/fission/protocol"
)

type function struct {
	tenant string
	answer []byte
}

type server struct{ loaded atomic.Pointer[function] }

// specialize is called by Fission's fetcher, once it has unpacked the package.
func (s *server) specialize(w http.ResponseWriter, r *http.Request) {
	var request struct {
		FilePath         string
		FunctionMetadata struct{ Namespace string }
	}
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	file := request.FilePath
	if info, err := os.Stat(file); err == nil && info.IsDir() {
		file = filepath.Join(file, "answer")
	}
	answer, err := os.ReadFile(file)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	s.loaded.Store(&function{tenant: request.FunctionMetadata.Namespace, answer: answer})
	log.Printf("loaded a function of %s", request.FunctionMetadata.Namespace)
}

func (s *server) call(w http.ResponseWriter, r *http.Request) {
	f := s.loaded.Load()
	if f == nil {
		http.Error(w, "this pod has no function", http.StatusInternalServerError)
		return
	}
	if err := f.report(r); err != nil {
		log.Print(err)
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	_, _ = w.Write(f.answer)
}

func (f *function) report(r *http.Request) error {
	invocation := protocol.Invocation{Tenant: f.tenant, Timer: r.Header.Get("X-Fission-Timer-Name")}
	if r.Header.Get("X-Kubernetes-Event-Type") == "ADDED" {
		var object struct{ Metadata struct{ Name string } }
		if err := json.NewDecoder(r.Body).Decode(&object); err != nil {
			return err
		}
		invocation.Added = object.Metadata.Name
	}
	if invocation.Timer == "" && invocation.Added == "" {
		return nil
	}
	body, err := json.Marshal(invocation)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(r.Context(), http.MethodPost, protocol.CallerURL+"/invocations", bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the caller answered %s", response.Status)
	}
	return nil
}

func main() {
	if os.Getenv("CRASH") != "" {
		log.Fatal("told to crash")
	}
	s := new(server)
	http.HandleFunc("POST /v2/specialize", s.specialize)
	http.HandleFunc("/", s.call)
	log.Fatal((&http.Server{Addr: ":8888", ReadHeaderTimeout: time.Minute}).ListenAndServe())
}
