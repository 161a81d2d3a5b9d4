package fission

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The types in this file hold only the fields of Fission's objects that the commands read.

// Reference names an object in the same namespace.
type Reference struct {
	Name string `json:"name"`
}

// Function is one of [Functions].
type Function struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		Environment Reference `json:"environment"`
		Package     struct {
			Reference Reference `json:"packageref"`
		} `json:"package"`
		Secrets        []Reference `json:"secrets"`
		ConfigMaps     []Reference `json:"configmaps"`
		InvokeStrategy struct {
			ExecutionStrategy struct{ ExecutorType string }
		}
	} `json:"spec"`
}

// ContainerExecutor is the executor type of a function that is an image, and has no Environment or Package.
const ContainerExecutor = "container"

// ExecutorType returns what runs the function's pods, such as [PoolManager].
func (f Function) ExecutorType() string {
	return cmp.Or(f.Spec.InvokeStrategy.ExecutionStrategy.ExecutorType, PoolManager)
}

// Environment is one of [Environments].
type Environment struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		Builder struct {
			Image string `json:"image"`
		} `json:"builder"`
	} `json:"spec"`
}

// BuildStatus says how far the build of a Package has come.
type BuildStatus string

// The values of BuildStatus with which a Package cannot run.
const (
	BuildPending BuildStatus = "pending"
	BuildRunning BuildStatus = "running"
	BuildFailed  BuildStatus = "failed"
)

// Package is one of [Packages].
type Package struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		Environment Reference `json:"environment"`
	} `json:"spec"`
	Status struct {
		BuildStatus BuildStatus `json:"buildstatus"`
		BuildLog    string      `json:"buildlog"`
	} `json:"status"`
}

// LastLogLine returns the last line that the build itself wrote. Fission adds lines of its
// own after it, which say only that the build failed; they count if there is nothing else.
func (p Package) LastLogLine() string {
	// Fission keeps some line breaks as two characters.
	lines := strings.Split(strings.TrimSpace(strings.ReplaceAll(p.Status.BuildLog, `\n`, "\n")), "\n")
	for _, line := range slices.Backward(lines) {
		if line != "" && !strings.HasPrefix(line, "error building source package") && !strings.HasPrefix(line, "Error building deployment package") {
			return line
		}
	}
	return lines[0]
}

// PoolLabels are on the Deployments of an Environment's pool, and on those of its pods that no function has taken.
func PoolLabels(environment string) map[string]string {
	return map[string]string{LabelExecutorType: PoolManager, "environmentName": environment, LabelManaged: "true"}
}

// BuilderLabels are on the Deployment and the pod of an Environment's builder.
func BuilderLabels(environment string) map[string]string {
	return map[string]string{LabelOwner: BuilderOwner, "envName": environment}
}
