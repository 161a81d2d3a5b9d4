package config

import (
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"
)

// completePolicy adds the API server's defaults to spec, and refuses the
// mistakes for which the server would fail every tenant of the profile.
func completePolicy(at place, spec *networkingv1.NetworkPolicySpec) error {
	if at.absent() {
		return at.errorf("is missing; give a NetworkPolicy's spec, or {} to deny all incoming traffic")
	}
	if err := checkLabelSelector(at.key("podSelector"), &spec.PodSelector); err != nil {
		return err
	}
	for i, rule := range spec.Ingress {
		if err := completeRule(at.key("ingress").index(i), rule.Ports, "from", rule.From); err != nil {
			return err
		}
	}
	for i, rule := range spec.Egress {
		if err := completeRule(at.key("egress").index(i), rule.Ports, "to", rule.To); err != nil {
			return err
		}
	}
	for i, policyType := range spec.PolicyTypes {
		if policyType != networkingv1.PolicyTypeIngress && policyType != networkingv1.PolicyTypeEgress {
			return at.key("policyTypes").index(i).mismatch(`"Ingress" or "Egress"`)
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

func completeRule(at place, ports []networkingv1.NetworkPolicyPort, peersKey string, peers []networkingv1.NetworkPolicyPeer) error {
	for i := range ports {
		if err := completePort(at.key("ports").index(i), &ports[i]); err != nil {
			return err
		}
	}
	for i, peer := range peers {
		if err := checkPeer(at.key(peersKey).index(i), peer); err != nil {
			return err
		}
	}
	return nil
}

func completePort(at place, port *networkingv1.NetworkPolicyPort) error {
	if port.Protocol == nil {
		port.Protocol = ptr.To(corev1.ProtocolTCP)
	}
	if p := *port.Protocol; p != corev1.ProtocolTCP && p != corev1.ProtocolUDP && p != corev1.ProtocolSCTP {
		return at.key("protocol").mismatch(`"TCP", "UDP" or "SCTP"`)
	}
	numbered := port.Port != nil && port.Port.Type == intstr.Int
	named := port.Port != nil && !numbered
	if numbered && len(validation.IsValidPortNum(port.Port.IntValue())) > 0 ||
		named && len(validation.IsValidPortName(port.Port.StrVal)) > 0 {
		return at.key("port").mismatch("a port's name, or a number from 1 to 65535")
	}
	if end := port.EndPort; end != nil && (!numbered || *end < port.Port.IntVal || len(validation.IsValidPortNum(int(*end))) > 0) {
		return at.key("endPort").mismatch("a number from that of port up to 65535")
	}
	return nil
}

func checkPeer(at place, peer networkingv1.NetworkPolicyPeer) error {
	if hasSelector := peer.PodSelector != nil || peer.NamespaceSelector != nil; hasSelector == (peer.IPBlock != nil) {
		return at.errorf("give either ipBlock, or podSelector and/or namespaceSelector")
	}
	if peer.IPBlock == nil {
		if err := checkLabelSelector(at.key("podSelector"), peer.PodSelector); err != nil {
			return err
		}
		return checkLabelSelector(at.key("namespaceSelector"), peer.NamespaceSelector)
	}
	block, err := netip.ParsePrefix(peer.IPBlock.CIDR)
	if err != nil {
		return at.key("ipBlock").key("cidr").mismatch("an address range such as 10.0.0.0/8")
	}
	for i, text := range peer.IPBlock.Except {
		if except, err := netip.ParsePrefix(text); err != nil || !block.Contains(except.Addr()) || except.Bits() <= block.Bits() {
			return at.key("ipBlock").key("except").index(i).mismatch("an address range inside " + block.String())
		}
	}
	return nil
}

func checkLabelSelector(at place, selector *metav1.LabelSelector) error {
	if _, err := metav1.LabelSelectorAsSelector(selector); err != nil {
		return at.errorf("%w", err)
	}
	return nil
}
