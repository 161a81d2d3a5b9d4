package config

import (
	"net/netip"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

// completePolicy adds the API server's defaults, and refuses the
// mistakes for which the server would fail every tenant of the profile.
func (d *document) completePolicy(at *field.Path, policy NetworkPolicy) (NetworkPolicy, error) {
	if at = at.Child("spec"); d.typedAt(at) == nil {
		return policy, invalid(at, "is missing; give a NetworkPolicy's spec, or {} to deny all incoming traffic")
	}
	err := completeSpec(at, &policy.Spec)
	return policy, err
}

func completeSpec(at *field.Path, spec *networkingv1.NetworkPolicySpec) error {
	if err := checkLabelSelector(at.Child("podSelector"), &spec.PodSelector); err != nil {
		return err
	}
	for i, rule := range spec.Ingress {
		if err := completeRule(at.Child("ingress").Index(i), rule.Ports, "from", rule.From); err != nil {
			return err
		}
	}
	for i, rule := range spec.Egress {
		if err := completeRule(at.Child("egress").Index(i), rule.Ports, "to", rule.To); err != nil {
			return err
		}
	}
	for i, policyType := range spec.PolicyTypes {
		if policyType != networkingv1.PolicyTypeIngress && policyType != networkingv1.PolicyTypeEgress {
			return mismatch(at.Child("policyTypes").Index(i), `"Ingress" or "Egress"`, string(policyType))
		}
	}
	if len(spec.PolicyTypes) == 0 {
		spec.PolicyTypes = []networkingv1.PolicyType{networkingv1.PolicyTypeIngress}
		if len(spec.Egress) > 0 {
			spec.PolicyTypes = append(spec.PolicyTypes, networkingv1.PolicyTypeEgress)
		}
	}
	return nil
}

func completeRule(at *field.Path, ports []networkingv1.NetworkPolicyPort, peersKey string, peers []networkingv1.NetworkPolicyPeer) error {
	for i := range ports {
		if err := completePort(at.Child("ports").Index(i), &ports[i]); err != nil {
			return err
		}
	}
	for i, peer := range peers {
		if err := checkPeer(at.Child(peersKey).Index(i), peer); err != nil {
			return err
		}
	}
	return nil
}

func completePort(at *field.Path, port *networkingv1.NetworkPolicyPort) error {
	if port.Protocol == nil {
		port.Protocol = ptr.To(corev1.ProtocolTCP)
	}
	if p := *port.Protocol; p != corev1.ProtocolTCP && p != corev1.ProtocolUDP && p != corev1.ProtocolSCTP {
		return mismatch(at.Child("protocol"), `"TCP", "UDP" or "SCTP"`, string(p))
	}
	numbered := port.Port != nil && port.Port.Type == intstr.Int
	named := port.Port != nil && !numbered
	if numbered && len(validation.IsValidPortNum(port.Port.IntValue())) > 0 ||
		named && len(validation.IsValidPortName(port.Port.StrVal)) > 0 {
		return mismatch(at.Child("port"), "a port's name, or a number from 1 to 65535", port.Port.String())
	}
	if end := port.EndPort; end != nil && (!numbered || *end < port.Port.IntVal || len(validation.IsValidPortNum(int(*end))) > 0) {
		return mismatch(at.Child("endPort"), "a number from that of port up to 65535", strconv.Itoa(int(*end)))
	}
	return nil
}

func checkPeer(at *field.Path, peer networkingv1.NetworkPolicyPeer) error {
	if hasSelector := peer.PodSelector != nil || peer.NamespaceSelector != nil; hasSelector == (peer.IPBlock != nil) {
		return invalid(at, "give either ipBlock, or podSelector and/or namespaceSelector")
	}
	if peer.IPBlock == nil {
		if err := checkLabelSelector(at.Child("podSelector"), peer.PodSelector); err != nil {
			return err
		}
		return checkLabelSelector(at.Child("namespaceSelector"), peer.NamespaceSelector)
	}
	block, err := netip.ParsePrefix(peer.IPBlock.CIDR)
	if err != nil {
		return mismatch(at.Child("ipBlock").Child("cidr"), "an address range such as 10.0.0.0/8", peer.IPBlock.CIDR)
	}
	for i, text := range peer.IPBlock.Except {
		if except, err := netip.ParsePrefix(text); err != nil || !block.Contains(except.Addr()) || except.Bits() <= block.Bits() {
			return mismatch(at.Child("ipBlock").Child("except").Index(i), "an address range inside "+block.String(), text)
		}
	}
	return nil
}

func checkLabelSelector(at *field.Path, selector *metav1.LabelSelector) error {
	if _, err := metav1.LabelSelectorAsSelector(selector); err != nil {
		return invalid(at, "%v", err)
	}
	return nil
}
