#!/usr/bin/env bash
# A one-node Kubernetes cluster with real pods and no route out, as root on Debian.
#
#   hack/node/node.sh start FOLDER           FOLDER must be new; it gets the kubeconfig and log/
#   hack/node/node.sh load FOLDER ARCHIVE    import an image archive
#   hack/node/node.sh run FOLDER COMMAND...  run in the node's network, with KUBECONFIG set
#   hack/node/node.sh restart-api FOLDER     kill the API server, which then starts again
#   hack/node/node.sh stop FOLDER            end all its processes, those of run too, and delete FOLDER
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
programs=$(realpath -m "$here/../../bin/node")
# As in config/ and boot.sh. It exists only in the node's network namespace.
address=10.244.0.1
patience=180

fail() {
	echo "node.sh: $*" >&2
	exit 1
}

# The folder's cgroups/ has a link to the node's cgroup in each hierarchy. The
# one for pids lists every process of the node, and only those.
processes() { find "$folder/cgroups/pids/" -name cgroup.procs -exec cat {} + 2>/dev/null || true; }
is_running() { [[ -s $folder/pid ]] && grep -qsFx -f "$folder/pid" "$folder/cgroups/pids/cgroup.procs"; }
enter() { nsenter --target "$(<"$folder/pid")" "$@"; }
ctr() { enter --mount --pid --net "$programs/debian/usr/bin/ctr" --address /run/containerd/containerd.sock --namespace k8s.io "$@"; }
kubectl() {
	enter --net env -i "$programs/kubernetes/bin/kubectl" \
		--kubeconfig "$folder/kubeconfig" --cache-dir "$folder/cache" --request-timeout 10s "$@"
}

# One certificate serves the API server and the kubelet, and makes its holder an administrator.
write_credentials() {
	local new_key=(-x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -noenc -days 30)
	openssl req "${new_key[@]}" -subj /CN=node -keyout "$folder/ca.key" -out "$folder/ca.crt"
	openssl req "${new_key[@]}" -subj /O=system:masters/CN=admin -keyout "$folder/admin.key" -out "$folder/admin.crt" \
		-CA "$folder/ca.crt" -CAkey "$folder/ca.key" -addext basicConstraints=CA:FALSE \
		-addext "subjectAltName=IP:$address,IP:10.96.0.1,DNS:kubernetes.default.svc"
	openssl ecparam -genkey -name prime256v1 -noout -out "$folder/tokens.key"
	(umask 077 && cat >"$folder/kubeconfig") <<-END
		apiVersion: v1
		kind: Config
		current-context: node
		contexts: [{name: node, context: {cluster: node, user: admin}}]
		clusters: [{name: node, cluster: {server: "https://$address:6443", certificate-authority-data: $(base64 -w0 "$folder/ca.crt")}}]
		users: [{name: admin, user: {client-certificate-data: $(base64 -w0 "$folder/admin.crt"), client-key-data: $(base64 -w0 "$folder/admin.key")}}]
	END
}

# The node's cgroups are children of the caller's, so it cannot exceed the caller's limits.
create_cgroups() {
	local name=nsregistry-node-$$-$RANDOM hierarchy own mountpoint cgroup
	while IFS=: read -r _ hierarchy own; do
		if [[ -z $hierarchy ]] || ! mountpoint=$(findmnt --first-only --noheadings --types cgroup --options "$hierarchy" --output TARGET); then
			continue
		fi
		cgroup=$mountpoint${own%/}/$name
		ln -s "$cgroup" "$folder/cgroups/$hierarchy"
		mkdir "$cgroup"
		# A new cpuset is empty, and takes no process.
		if [[ -f $cgroup/cpuset.cpus ]]; then
			cat "$cgroup/../cpuset.cpus" >"$cgroup/cpuset.cpus"
			cat "$cgroup/../cpuset.mems" >"$cgroup/cpuset.mems"
		fi
		# With the default weight, a busy host makes probes fail.
		if [[ -f $cgroup/cpu.shares ]]; then echo 4096 >"$cgroup/cpu.shares"; fi
	done </proc/self/cgroup
}

launch() {
	local cgroup
	for cgroup in "$folder"/cgroups/*; do echo "$BASHPID" >"$cgroup/cgroup.procs"; done
	cd /
	exec env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin \
		setsid unshare --cgroup --ipc --mount --net --pid --uts --fork --kill-child "$here/boot.sh" "$folder" "$programs"
}

# wait_for WHAT COMMAND... repeats the command until it succeeds.
wait_for() {
	local what=$1 limit=$((SECONDS + patience))
	shift
	until "$@" >"$folder/log/wait.log" 2>&1; do
		if [[ -s $folder/log/exited.log ]] || ! kill -0 "$launched" 2>/dev/null || ((SECONDS > limit)); then
			tail -n 12 "$folder"/log/*.log >&2
			fail "the node did not get as far as $what"
		fi
		sleep 0.5
	done
}

is_schedulable() {
	local state
	state=$(kubectl get node/node --output 'jsonpath={.status.conditions[?(@.type=="Ready")].status} {.spec.taints}')
	[[ $state == "True " ]]
}

reaches_a_service() {
	enter --mount --net timeout 3 bash -c ': </dev/tcp/kubernetes.default.svc.cluster.local./443'
}

start() {
	findmnt --types cgroup --options pids >/dev/null ||
		fail "the node needs cgroup v1. On this host, use a cluster of your own: see docs/images.md"
	[[ ! -e $folder ]] || fail "$folder exists: name a new folder, or stop the node in it"
	[[ ! $here =~ ^/(run|var/lib|var/log)/ ]] || fail "the node has its own ${BASH_REMATCH[0]}: move the checkout out of it"
	"$here/install.sh" "$programs"

	mkdir -m 700 "$folder"
	mkdir "$folder"/{cgroups,log}
	trap stop EXIT
	trap 'exit 1' HUP INT TERM
	cp -R "$here/config" "$folder"
	write_credentials 2>"$folder/log/openssl.log" || fail "$(<"$folder/log/openssl.log")"
	create_cgroups
	launch </dev/null >"$folder/log/boot.log" 2>&1 &
	launched=$!
	disown

	wait_for "its namespaces" is_running
	wait_for "a running containerd" ctr version
	load "$programs/pause.tar"
	wait_for "being Ready" is_schedulable
	wait_for "running its controllers" kubectl get serviceaccount/default configmap/kube-root-ca.crt
	wait_for "DNS and Services" reaches_a_service
	trap - EXIT
}

load() { ctr images import - <"$1" >/dev/null; }

run() {
	echo $$ >"$folder/cgroups/pids/cgroup.procs"
	# shellcheck disable=SC2016 # The inner shell expands these.
	exec nsenter --target "$(<"$folder/pid")" --net unshare --mount \
		sh -c 'mount -n --bind "$0" /etc/resolv.conf && exec "$@"' "$folder/config/resolv.conf" \
		env -u HTTP_PROXY -u HTTPS_PROXY -u http_proxy -u https_proxy \
		"KUBECONFIG=$folder/kubeconfig" "KUBECACHEDIR=$folder/cache" "$@"
}

restart-api() {
	touch "$folder/kube-apiserver.restart"
	# shellcheck disable=SC2016 # The id is one of the node's namespace, so a shell in there uses it.
	enter --pid sh -c 'kill -KILL "$0"' "$(<"$folder/kube-apiserver.pid")"
}

stop() {
	[[ -e $folder ]] || return 0
	[[ -d $folder/cgroups && -d $folder/log ]] || fail "$folder is not a node's folder, so it stays"
	local limit=$((SECONDS + patience)) killed=() left link cgroup pid
	while mapfile -t left < <(processes) && ((${#left[@]})); do
		((SECONDS < limit)) || fail "cannot end the processes ${left[*]}"
		kill -KILL "${left[@]}" 2>/dev/null || true
		killed+=("${left[@]}")
		sleep 0.1
	done
	for link in "$folder"/cgroups/*; do
		cgroup=$(readlink "$link") || continue
		while [[ -d $cgroup ]] && ! find "$cgroup" -depth -type d -delete 2>/dev/null; do
			((SECONDS < limit)) || fail "cannot delete the cgroup $cgroup"
			sleep 0.1
		done
	done
	# They stay as zombies until the host reaps them, and would look like a leak to the caller.
	limit=$((SECONDS + 5))
	for pid in "${killed[@]}"; do
		while [[ -e /proc/$pid ]] && ((SECONDS < limit)); do sleep 0.1; done
	done
	rm -rf --one-file-system "$folder"
}

case ${1:-}/$# in
start/2 | restart-api/2 | stop/2 | load/3) ;;
run/*) (($# > 2)) || fail "run needs a folder and a command" ;;
*)
	sed -n '4,8s/^# *//p' "$0" >&2
	exit 2
	;;
esac
((EUID == 0)) || fail "the node needs root. Without it, use a cluster of your own: see docs/images.md"
command=$1 folder=$(realpath -m "$2")
shift 2
if [[ $command != start && $command != stop ]]; then is_running || fail "no node runs in $folder"; fi
"$command" "$@"
