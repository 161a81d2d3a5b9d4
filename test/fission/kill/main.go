// Command kill sends SIGKILL to the containers whose ids it is given, and leaves
// the rest of their pods running. Kubernetes has no request for that.
//
// It runs as root, in a pod with hostPID on the containers' node.
package main

import (
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// A part of an id could also match the processes of another container.
var wholeID = regexp.MustCompile(`^[0-9a-f]{64}$`)

// processesOf relies on the runtime, which names a container's cgroup after its id.
func processesOf(id string) []int {
	var pids []int
	files, _ := filepath.Glob("/proc/[0-9]*/cgroup")
	for _, file := range files {
		// A process that has ended meanwhile has no file.
		if cgroups, err := os.ReadFile(file); err == nil && strings.Contains(string(cgroups), id) {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
			pids = append(pids, pid)
		}
	}
	return pids
}

func main() {
	for _, id := range os.Args[1:] {
		if !wholeID.MatchString(id) {
			log.Fatalf("%q is not a container's id", id)
		}
		pids := processesOf(id)
		if len(pids) == 0 {
			log.Fatalf("the container %s has no process on this node", id)
		}
		for _, pid := range pids {
			// The others end with the container's first process, so an error here means little.
			if process, err := os.FindProcess(pid); err == nil {
				log.Printf("killing process %d of %s: error %v", pid, id, process.Kill())
			}
		}
	}
}
