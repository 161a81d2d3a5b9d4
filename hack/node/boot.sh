#!/usr/bin/env bash
# Process 1 of the node, which node.sh starts in new namespaces. When it ends,
# the kernel ends every pod and drops every mount.
set -euo pipefail

if (($$ != 1)); then
	echo "boot.sh would change this host's mounts and network: use node.sh" >&2
	exit 1
fi
folder=$1 programs=$2
address=10.244.0.1 services=10.96.0.0/16
umask 022
# The host's /proc is still mounted, so this is the id by which the host knows us.
read -r pid_on_host _ </proc/self/stat

# Without -n, mount would leave notes in the host's /run.
mount -n -t proc proc /proc
mount -n -t sysfs -o ro sysfs /sys
mount -n -t tmpfs -o mode=755 tmpfs /sys/fs/cgroup
for link in "$folder"/cgroups/*; do
	hierarchy=${link##*/}
	mkdir "/sys/fs/cgroup/${hierarchy#name=}"
	options=$hierarchy
	if [[ $hierarchy == name=* ]]; then options=none,$hierarchy; fi
	mount -n -t cgroup -o "$options" cgroup "/sys/fs/cgroup/${hierarchy#name=}"
done

# The files in config/ expect these paths, which are also short enough for sockets.
cd "$folder"
mkdir run lib sysctl
mount -n -t tmpfs -o mode=755 tmpfs run
mkdir run/node run/cni-plugins
mount -n --bind . run/node
mount -n --bind "$programs/debian/usr/lib/cni" run/cni-plugins
mount -n --bind config/resolv.conf /etc/resolv.conf
mount -n --move run /run
cd /run/node
mount -n --bind lib /var/lib
mount -n --bind log /var/log

# The kubelet sets these, and no namespace confines them. It gets files that already hold its values.
while read -r name value; do
	echo "$value" >"sysctl/$name"
	mount -n --bind "sysctl/$name" "/proc/sys/${name//.//}"
done <<-END
	kernel.keys.root_maxbytes 25000000
	kernel.keys.root_maxkeys 1000000
	kernel.panic 10
	kernel.panic_on_oops 1
	vm.overcommit_memory 1
	vm.panic_on_oom 0
END
# unshare has made every mount private, so this reaches pods and not the host.
mount -n --make-rshared /

hostname node
ip link set lo up
# A bridge with no MAC address of its own borrows a pod's, and loses it with the pod.
ip link add pods address 02:00:00:00:00:01 up type bridge
ip address add "$address/24" dev pods
# kube-proxy rewrites only packets that have a route, and there is no default one.
ip route add "$services" dev pods
echo 1 | tee /proc/sys/net/ipv4/ip_forward /proc/sys/net/bridge/bridge-nf-call-iptables >/dev/null
echo "$pid_on_host" >pid

export HOME=/run/node PATH=$programs/etcd:$programs/kubernetes/bin:$programs/debian/usr/bin:$programs/debian/usr/sbin:$PATH
# A daemon starts again if the file NAME.restart asks for that. Any other exit is a failure of the node.
daemon() {
	(
		while :; do
			"$@" >>"log/$1.log" 2>&1 &
			echo $! >"$1.pid"
			wait $! || true
			rm "$1.restart" 2>/dev/null || break
		done
		echo "$1 exited" >>log/exited.log
	) &
}

daemon containerd --config=config/containerd.toml
daemon etcd --data-dir=/var/lib/etcd --unsafe-no-fsync
daemon kube-apiserver --advertise-address="$address" --service-cluster-ip-range="$services" \
	--etcd-servers=http://127.0.0.1:2379 --authorization-mode=RBAC \
	--tls-cert-file=admin.crt --tls-private-key-file=admin.key --client-ca-file=ca.crt \
	--kubelet-client-certificate=admin.crt --kubelet-client-key=admin.key --kubelet-certificate-authority=ca.crt \
	--kubelet-preferred-address-types=InternalIP --service-account-issuer=https://kubernetes.default.svc \
	--service-account-key-file=tokens.key --service-account-signing-key-file=tokens.key
until kubectl --kubeconfig=kubeconfig --request-timeout=10s get --raw /readyz >/dev/null 2>&1; do sleep 0.5; done

daemon kube-controller-manager --kubeconfig=kubeconfig --leader-elect=false --secure-port=0 --kube-api-qps=200 --kube-api-burst=400 \
	--root-ca-file=ca.crt --service-account-private-key-file=tokens.key --flex-volume-plugin-dir=/var/lib/volume-plugins
daemon kube-scheduler --kubeconfig=kubeconfig --leader-elect=false --secure-port=0
# Root may lack CAP_SYS_RESOURCE, so nothing here raises a limit or lowers an OOM score.
daemon kubelet --kubeconfig=kubeconfig --config=config/kubelet.yaml --node-ip="$address" --max-open-files="$(ulimit -Hn)"
# The connection table is the host's, and with zero kube-proxy does not resize it.
daemon kube-proxy --kubeconfig=kubeconfig --bind-address="$address" --cluster-cidr="$address/24" \
	--conntrack-max-per-core=0 --oom-score-adj=0 --iptables-min-sync-period=0s
daemon coredns -conf config/Corefile
wait
