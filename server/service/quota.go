package service

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"go.uber.org/zap"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/kube"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

// quotaTimeout keeps GetNamespace quick while the API server is not.
const quotaTimeout = 2 * time.Second

// The caller may be a tenant, so the API server's own words go only to the log.
var (
	errQuotaRefused    = errors.New("the registry's account lacks get on resourcequotas")
	errQuotaUnanswered = errors.New("the API server did not answer the registry")
)

// quota reads the profile's ResourceQuota afresh, since caching its status would
// cost an event for every pod of every tenant.
func (a *Admin) quota(ctx context.Context, tenant string) ([]*nsregistryv1.QuotaUsage, error) {
	ctx, cancel := context.WithTimeout(ctx, quotaTimeout)
	defer cancel()
	if a.quotaReads.Acquire(ctx, 1) != nil {
		return nil, errQuotaUnanswered
	}
	defer a.quotaReads.Release(1)

	quota, err := a.options.Client.ResourceQuotas(tenant).Get(ctx, a.options.Install.Name, metav1.GetOptions{ResourceVersion: "0"})
	if _, missing := kube.Missing(err, "resourcequotas"); missing {
		return nil, nil
	} else if kube.RefusedByRBAC(err) {
		return nil, errQuotaRefused
	} else if err != nil {
		a.options.Log.Debug("cannot read a quota", zap.String("namespace", tenant), zap.Error(err))
		return nil, errQuotaUnanswered
	}
	var usages []*nsregistryv1.QuotaUsage
	for _, resource := range slices.Sorted(maps.Keys(quota.Spec.Hard)) {
		usage := &nsregistryv1.QuotaUsage{Resource: string(resource), Allowed: new(quota.Spec.Hard[resource]).String()}
		if used, counted := quota.Status.Used[resource]; counted {
			usage.Used = used.String()
		}
		usages = append(usages, usage)
	}
	return usages, nil
}
