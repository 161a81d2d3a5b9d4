package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/fission-nsregistry/nsregistry/pkg/cli/remote"
	"github.com/fission-nsregistry/nsregistry/pkg/fission"
	"github.com/fission-nsregistry/nsregistry/pkg/text"
)

// workload is the Deployments and pods of one function, pool or builder.
type workload struct {
	// title starts a sentence.
	title       string
	deployments []appsv1.Deployment
	pods        []corev1.Pod
	// setImage is the command that gives it another image.
	setImage string
}

func (t *tenant) workload(title, setImage string, set labels.Set) workload {
	w, selector := workload{title: title, setImage: setImage}, labels.SelectorFromValidatedSet(set)
	for _, deployment := range t.deployments {
		if selector.Matches(labels.Set(deployment.Labels)) && deployment.DeletionTimestamp == nil {
			w.deployments = append(w.deployments, deployment)
		}
	}
	for _, pod := range t.pods {
		if selector.Matches(labels.Set(pod.Labels)) && pod.DeletionTimestamp == nil {
			w.pods = append(w.pods, pod)
		}
	}
	return w
}

func (t *tenant) builder(environment string) workload {
	return t.workload(fmt.Sprintf("The builder of the Environment %q", environment),
		t.fission("env update --name %s --builder IMAGE", environment), fission.BuilderLabels(environment))
}

func (w workload) ready() bool { return slices.ContainsFunc(w.pods, remote.PodReady) }

// lacksPod returns why a function has no pod that could take a call.
func (t *tenant) lacksPod(f fission.Function) []Problem {
	environment := f.Spec.Environment.Name
	setImage := t.fission("env update --name %s --image IMAGE", environment)
	if f.ExecutorType() == fission.ContainerExecutor {
		setImage = t.fission("fn update-container --name %s --image IMAGE", f.Name)
	}
	own := t.workload("The function", setImage, labels.Set{fission.LabelFunctionUID: string(f.UID)})
	if problems := t.trouble(own); len(problems) > 0 || own.ready() {
		return problems
	}

	pool := t.workload(fmt.Sprintf("The pool of the Environment %q", environment), setImage, fission.PoolLabels(environment))
	pooled, problems := f.ExecutorType() == fission.PoolManager, t.trouble(pool)
	switch {
	case pooled && pool.ready():
		return nil
	case pooled && len(problems) > 0:
		return problems
	case pooled && len(pool.deployments) > 0 && !slices.ContainsFunc(pool.deployments, wantsPods):
		return []Problem{{
			Cause: PoolEmpty, Message: pool.title + " has the size 0, and the function takes its pods from there.",
			NextStep: "Give the pool some pods:", Command: t.fission("env update --name %s --poolsize 1", environment),
		}}
	case len(own.pods) > 0 || pooled && len(pool.pods) > 0:
		return nil // A pod is starting.
	case len(problems) > 0 && problems[0].Cause == ImageMissing:
		return problems // The function's own pods would have the same image.
	}
	// The function is idle, and its next call needs a new pod.
	if at := slices.IndexFunc(t.quota, func(u remote.Usage) bool { return u.LimitsPods() && u.Share() >= 1 }); at >= 0 {
		full := t.quota[at]
		return t.exhausted(fmt.Sprintf("The function needs a new pod, but the quota on %s is used up: %s of %s.", full.Resource, &full.Used, &full.Allowed))
	}
	return nil
}

func wantsPods(d appsv1.Deployment) bool { return d.Spec.Replicas == nil || *d.Spec.Replicas > 0 }

func (t *tenant) exhausted(message string) []Problem {
	return []Problem{{
		Cause: QuotaExhausted, Message: message,
		NextStep: "Delete what you do not need, make the pools smaller, or ask the platform team for more. To see what runs:",
		Command:  kubectl(t.name, "get pods"),
	}}
}

// trouble returns what keeps a workload from having a ready pod. It is empty if one is ready, or merely slow.
func (t *tenant) trouble(w workload) []Problem {
	if w.ready() {
		return nil
	}
	for _, pod := range w.pods {
		if problem, found := w.podTrouble(pod); found {
			return []Problem{problem}
		}
	}
	for _, deployment := range w.deployments {
		for _, condition := range deployment.Status.Conditions {
			if condition.Type != appsv1.DeploymentReplicaFailure || condition.Status != corev1.ConditionTrue {
				continue
			}
			// The pod's random name, before these words, would only make equal causes look different.
			_, refusal, _ := strings.Cut(condition.Message, " is forbidden: ")
			message := w.title + " cannot get a pod: " + text.Cut(cmp.Or(refusal, condition.Message), maxQuoteBytes)
			if strings.HasPrefix(refusal, "exceeded quota") {
				return t.exhausted(message)
			}
			return []Problem{{
				Cause: PodRefused, Message: message,
				NextStep: "Correct the Environment or the Function. To see the pod that was refused:",
				Command:  kubectl(deployment.Namespace, "describe deployment %s", deployment.Name),
			}}
		}
	}
	return nil
}

func (w workload) podTrouble(pod corev1.Pod) (Problem, bool) {
	notStarting := func(why string) Problem {
		return Problem{
			Cause: PodNotStarting, Message: w.title + " has a pod that cannot start: " + text.Cut(why, maxQuoteBytes),
			NextStep: "Read its events:", Command: kubectl(pod.Namespace, "describe pod %s", pod.Name),
		}
	}
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		waiting := cmp.Or(container.State.Waiting, &corev1.ContainerStateWaiting{})
		switch waiting.Reason {
		case "ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName":
			return Problem{
				Cause: ImageMissing, Message: fmt.Sprintf("%s cannot pull the image %q: %s", w.title, container.Image, text.Cut(waiting.Message, maxQuoteBytes)),
				NextStep: "Check that the image exists and that the pod has its pull secret, or name another:", Command: w.setImage,
			}, true
		case "CreateContainerConfigError", "CreateContainerError":
			return notStarting(waiting.Message), true
		}
		// An init container that has done its work is ready.
		if ended := cmp.Or(container.State.Terminated, container.LastTerminationState.Terminated); ended != nil && !container.Ready {
			return w.crashing(pod, container, ended), true
		}
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Reason == corev1.PodReasonUnschedulable {
			return notStarting(condition.Message), true
		}
	}
	return Problem{}, false
}

func (w workload) crashing(pod corev1.Pod, container corev1.ContainerStatus, ended *corev1.ContainerStateTerminated) Problem {
	problem := Problem{
		Cause:    PodCrashing,
		Message:  fmt.Sprintf("%s has a pod that crashes: its container %q ended with the code %d (%s).", w.title, container.Name, ended.ExitCode, ended.Reason),
		NextStep: "Read its log:", Command: kubectl(pod.Namespace, "logs %s --container %s", pod.Name, container.Name),
	}
	if container.State.Running != nil {
		problem.Command += " --previous"
	}
	if ended.Reason == "OOMKilled" {
		problem.NextStep = "It ran out of memory, so raise --maxmemory of the Environment or the Function. To read its log:"
	}
	return problem
}
