package provision

import (
	"hash/maphash"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
)

// A digest stands for the meaning of some fields, within this process. The
// seed is secret, so nobody can craft a change that goes unnoticed.
type digest uint64

var seed = maphash.MakeSeed()

func digestStrings[S ~string](fields ...S) digest {
	var hash maphash.Hash
	hash.SetSeed(seed)
	for _, field := range fields {
		maphash.WriteComparable(&hash, len(field))
		_, _ = hash.WriteString(string(field))
	}
	return digest(hash.Sum64())
}

func digestSubjects(subjects []rbacv1.Subject) digest {
	fields := make([]string, 0, 3)
	for _, subject := range subjects {
		fields = append(fields, subject.Kind, subject.Namespace, subject.Name)
	}
	return digestStrings(fields...)
}

func digestQuota(spec corev1.ResourceQuotaSpec) digest {
	return digestStrings(appendAmounts([]string{spec.ScopeSelector.String()}, spec.Hard)...)
}

func digestLimits(spec corev1.LimitRangeSpec) digest {
	var fields []string
	for _, item := range spec.Limits {
		fields = append(fields, string(item.Type))
		for _, list := range []corev1.ResourceList{item.Min, item.Max, item.Default, item.DefaultRequest, item.MaxLimitRequestRatio} {
			fields = appendAmounts(fields, list)
		}
	}
	return digestStrings(fields...)
}

// digestPolicy uses protobuf, in which maps are sorted and an empty list is no list.
func digestPolicy(spec networkingv1.NetworkPolicySpec) digest {
	encoded, _ := spec.Marshal() // No field of it can fail to encode.
	return digestStrings(string(encoded))
}

// appendAmounts spells equal quantities alike: 1Gi, 1024Mi and 1073741824.
func appendAmounts(fields []string, list corev1.ResourceList) []string {
	fields = append(fields, strconv.Itoa(len(list)))
	for _, name := range slices.Sorted(maps.Keys(list)) {
		amount, spelled := list[name], "0"
		if !amount.IsZero() {
			mantissa, exponent := amount.AsCanonicalBytes(nil)
			spelled = string(mantissa) + "e" + strconv.Itoa(int(exponent))
		}
		fields = append(fields, string(name), spelled)
	}
	return fields
}
