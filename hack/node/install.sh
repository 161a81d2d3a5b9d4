#!/usr/bin/env bash
# Usage: hack/node/install.sh FOLDER
#
# Puts a node's programs into FOLDER, unless they are there: Kubernetes from
# conda-forge, the container runtime from Debian, and etcd from its source.
set -euo pipefail

kubernetes_version=1.34
etcd_version=v3.6.17
folder=$1
here=$(cd "$(dirname "$0")" && pwd)
PATH=$PATH:/usr/sbin:/sbin

for needed in apt-get micromamba; do
	if ! command -v "$needed" >/dev/null; then
		echo "The node needs $needed. Without it, use a cluster of your own: see docs/images.md." >&2
		exit 1
	fi
done

mkdir -p "$folder"
cd "$folder"
exec 9>install.lock
flock 9

# These load libraries and plugins from fixed paths, so they go onto the host. None has a service.
packages=()
command -v ip >/dev/null || packages+=(iproute2)
command -v iptables >/dev/null || packages+=(iptables)
command -v openssl >/dev/null || packages+=(openssl)
if ((${#packages[@]})) || [[ ! -d debian ]]; then apt-get -qq update; fi
if ((${#packages[@]})); then
	echo "Installing ${packages[*]}" >&2
	DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 install --yes --no-install-recommends "${packages[@]}" >/dev/null
fi

# Installing containerd would start it as a service of the host, so it is only unpacked.
if [[ ! -d debian ]]; then
	echo "Unpacking containerd into $folder" >&2
	rm -rf unpacking
	mkdir unpacking
	(cd unpacking && apt-get -qq -o APT::Sandbox::User=root download containerd runc containernetworking-plugins busybox-static)
	for package in unpacking/*.deb; do dpkg-deb -x "$package" unpacking/root; done
	mv unpacking/root debian
	rm -rf unpacking
fi

if [[ ! -f kubernetes/version-$kubernetes_version ]]; then
	echo "Installing Kubernetes $kubernetes_version into $folder" >&2
	rm -rf kubernetes
	micromamba create --quiet --yes --prefix "$PWD/kubernetes" --override-channels --channel conda-forge \
		"kubernetes-server=$kubernetes_version" "kubernetes-node=$kubernetes_version" "kubernetes-client=$kubernetes_version" coredns
	touch "kubernetes/version-$kubernetes_version"
fi

# conda-forge and Debian have only etcd 3.4. With that, the API server cannot start a watch
# that names no resource version, as Fission's watch triggers do, in a kind that seldom changes.
if [[ ! -f etcd/version-$etcd_version ]]; then
	echo "Building etcd $etcd_version in $folder" >&2
	rm -rf etcd
	mkdir etcd
	# go install refuses etcd, whose go.mod has replace directives, so an empty module requires it.
	(
		cd etcd
		go mod init etcd 2>/dev/null
		go get "go.etcd.io/etcd/server/v3@$etcd_version" 2>go-get.log || { cat go-get.log >&2; exit 1; }
		CGO_ENABLED=0 go build -trimpath -buildvcs=false -o etcd go.etcd.io/etcd/server/v3
	)
	touch "etcd/version-$etcd_version"
fi

# Every pod needs a process that holds its namespaces, and the usual image for that is in a registry.
if [[ ! -f pause.tar ]]; then
	install -D -m 755 "$(find debian -type f -name busybox -path '*/bin/*')" pause/sleep
	"$here/../oci-archive.sh" pause.new pause:node /sleep,2147483647 "$(dpkg --print-architecture)=pause"
	mv pause.new pause.tar
fi
