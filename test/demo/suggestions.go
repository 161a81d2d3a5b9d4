package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"

	"github.com/fission-nsregistry/nsregistry/test/proc"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// printSuggestions prints commands that name the demo's cluster in full, so that
// none can reach another by mistake.
func printSuggestions(t rig.T, in *rig.Install, binary string) {
	kubectl := command(rig.Tool(t, "kubectl")) + " --kubeconfig " + word(in.Cluster.Kubeconfig)
	grpcurl := command(rig.Tool(t, "grpcurl")) + " -plaintext"
	nsregistry := func(args string) string {
		return fmt.Sprintf("%s %s --insecure --address %s", command(binary), args, in.Address)
	}
	fmt.Println("\nTry these in another terminal, from this directory:")
	for _, suggestion := range []string{
		fmt.Sprintf("%s label namespace team-b %s=true", kubectl, in.LabelKey),
		fmt.Sprintf("%s wait namespace team-b --for=condition=%s", kubectl, in.ConditionType),
		kubectl + " get serviceaccounts,rolebindings --namespace team-b",
		nsregistry("status"),
		nsregistry("describe team-a"),
		fmt.Sprintf("%s %s list", grpcurl, in.Address),
		fmt.Sprintf("%s %s nsregistry.v1.AdminService/GetSummary", grpcurl, in.Address),
		fmt.Sprintf(`%s -d '{"name": "team-a"}' %s nsregistry.v1.AdminService/GetNamespace`, grpcurl, in.Address),
		fmt.Sprintf("%s label namespace team-a %s-", kubectl, in.LabelKey),
	} {
		fmt.Println("    " + suggestion)
	}
}

// command returns the shortest way to run a program from the working directory.
func command(path string) string {
	if onPath, err := exec.LookPath(filepath.Base(path)); err == nil && onPath == path {
		return filepath.Base(path)
	}
	if dir, err := os.Getwd(); err == nil {
		if relative, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(relative) {
			return word(relative)
		}
	}
	return word(path)
}

var plainWord = regexp.MustCompile(`^[\w./-]+$`)

func word(s string) string {
	if plainWord.MatchString(s) {
		return s
	}
	return proc.Quote(s)
}
