package webhook

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"
	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	appsclient "k8s.io/client-go/kubernetes/typed/apps/v1"
)

const (
	// unreachable is what the API server says when the chart's webhook does not answer.
	unreachable = `failed calling webhook "inject.nsregistry.fission.io"`
	// The Service needs a moment to reach a new pod. If it has not after retryFor, the cause is another.
	retryEvery = time.Second
	retryFor   = 2 * time.Minute
)

// RetryRefused makes the ReplicaSets whose pods were refused while the webhook was down
// try again at once. Their controller would otherwise wait up to as long again as the
// outage lasted. It returns when none is left.
func RetryRefused(ctx context.Context, replicaSets appsclient.ReplicaSetInterface, log *zap.Logger) {
	var problem error
	err := wait.PollUntilContextTimeout(ctx, retryEvery, retryFor, true, func(ctx context.Context) (bool, error) {
		problem = touchRefused(ctx, replicaSets)
		return problem == nil, nil
	})
	if err != nil && ctx.Err() == nil {
		log.Warn("pods of Fission may stay away until their ReplicaSet tries again by itself", zap.Error(problem))
	}
}

// touchRefused returns nil if no ReplicaSet was refused. Any write makes the controller
// look at one again, and a write to the status cannot change its pods.
func touchRefused(ctx context.Context, replicaSets appsclient.ReplicaSetInterface) error {
	list, err := replicaSets.List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	var refused []string
	for _, set := range list.Items {
		if !slices.ContainsFunc(set.Status.Conditions, func(c appsv1.ReplicaSetCondition) bool {
			return c.Type == appsv1.ReplicaSetReplicaFailure && strings.Contains(c.Message, unreachable)
		}) {
			continue
		}
		refused = append(refused, set.Name)
		patch := fmt.Appendf(nil, `{"metadata": {"resourceVersion": %q}, "status": {"conditions": [{"type": %q, "lastTransitionTime": %q}]}}`,
			set.ResourceVersion, appsv1.ReplicaSetReplicaFailure, time.Now().UTC().Format(time.RFC3339))
		_, err := replicaSets.Patch(ctx, set.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{}, "status")
		if err != nil && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
			return err
		}
	}
	if len(refused) > 0 {
		return fmt.Errorf("the API server cannot reach the webhook for the pods of %s", strings.Join(refused, ", "))
	}
	return nil
}
