// Command builder is the builder of a Fission environment. It turns a package
// with a file named "source" into one with a file named "answer", so that a
// function can answer only if its package was built.
//
// Fission runs it as /builder, with the folder that it shares with the fetcher.
package main

import (
	"encoding/json"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"time"
)

func build(w http.ResponseWriter, r *http.Request) {
	var request struct{ SrcPkgFilename string }
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	artifact := request.SrcPkgFilename + "-built"
	if err := convert(filepath.Join(os.Args[1], request.SrcPkgFilename), filepath.Join(os.Args[1], artifact)); err != nil {
		w.WriteHeader(http.StatusInternalServerError)
		_ = json.NewEncoder(w).Encode(map[string]string{"buildLogs": err.Error() + "\n"})
		return
	}
	_ = json.NewEncoder(w).Encode(map[string]string{"artifactFilename": artifact})
}

func convert(from, to string) error {
	if err := os.CopyFS(to, os.DirFS(from)); err != nil {
		return err
	}
	return os.Rename(filepath.Join(to, "source"), filepath.Join(to, "answer"))
}

func main() {
	nothingToDo := func(http.ResponseWriter, *http.Request) {}
	http.HandleFunc("POST /{$}", build)
	http.HandleFunc("DELETE /clean", nothingToDo)
	http.HandleFunc("GET /healthz", nothingToDo)
	log.Fatal((&http.Server{Addr: ":8001", ReadHeaderTimeout: time.Minute}).ListenAndServe())
}
