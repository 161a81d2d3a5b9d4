package cluster

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// Root returns the checkout that holds the working directory.
func Root() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "hack", "kube-tools.sh")); err == nil {
			return dir, nil
		}
	}
	return "", errors.New("the working directory is outside the nsregistry checkout")
}

// Tool finds a program that hack/kube-tools.sh provides, such as "helm".
func Tool(name string) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	candidates := []string{name, filepath.Join(root, "bin", name)}
	if assets := os.Getenv("KUBEBUILDER_ASSETS"); assets != "" {
		candidates = append([]string{filepath.Join(assets, name)}, candidates...)
	}
	for _, candidate := range candidates {
		if path, err := exec.LookPath(candidate); err == nil {
			return filepath.Abs(path)
		}
	}
	return "", fmt.Errorf("%s is not in $KUBEBUILDER_ASSETS, on PATH or in bin/: run hack/kube-tools.sh", name)
}
