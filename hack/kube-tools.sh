#!/bin/sh
# Provides the programs that the tests and the demo run. One that is already in
# $KUBEBUILDER_ASSETS, on PATH or in bin/ is used as it is; test/cluster looks in
# the same places. The rest go into bin/: from conda-forge if micromamba is
# installed, else from setup-envtest and `go install`.
set -eu

kubernetes_version=1.34
helm_version=4.2.0
grpcurl_version=1.9.3
setup_envtest_version=0.24.1

bin=$(cd "$(dirname "$0")/.." && pwd)/bin
tools="etcd kube-apiserver kube-controller-manager kubectl helm grpcurl"

say() { echo "kube-tools: $*" >&2; }

have() {
	{ [ -n "${KUBEBUILDER_ASSETS:-}" ] && [ -x "$KUBEBUILDER_ASSETS/$1" ]; } ||
		command -v "$1" >/dev/null || [ -x "$bin/$1" ]
}

# link_missing DIR links each tool that is still missing from DIR into bin/.
link_missing() {
	for tool in $tools; do
		if ! have "$tool" && [ -x "$1/$tool" ]; then ln -sf "$1/$tool" "$bin/$tool"; fi
	done
}

from_conda_forge() {
	set --
	have etcd || set -- "$@" etcd
	{ have kube-apiserver && have kube-controller-manager; } || set -- "$@" "kubernetes-server=$kubernetes_version"
	have kubectl || set -- "$@" "kubernetes-client=$kubernetes_version"
	have helm || set -- "$@" "kubernetes-helm=$helm_version"
	have grpcurl || set -- "$@" "grpcurl=$grpcurl_version"
	[ $# -gt 0 ] || return 0

	say "installing $* from conda-forge"
	verb=create
	[ ! -d "$bin/conda/conda-meta" ] || verb=install
	micromamba "$verb" --quiet --yes --prefix "$bin/conda" --override-channels --channel conda-forge "$@" >&2 || return 1
	link_missing "$bin/conda/bin"
}

from_setup_envtest() {
	say "installing etcd, kube-apiserver and kubectl with setup-envtest"
	GOBIN=$bin go install "sigs.k8s.io/controller-runtime/tools/setup-envtest@v$setup_envtest_version" || return 1
	assets=$("$bin/setup-envtest" use "$kubernetes_version.x" --bin-dir "$bin/envtest" --print path) || return 1
	link_missing "$assets"
}

from_source() {
	say "building $1"
	GOBIN=$bin go install "$1"
}

mkdir -p "$bin"
if command -v micromamba >/dev/null; then
	from_conda_forge || say "conda-forge did not have everything; trying other sources"
fi
{ have etcd && have kube-apiserver && have kubectl; } || from_setup_envtest || say "setup-envtest failed"
have helm || from_source "helm.sh/helm/v4/cmd/helm@v$helm_version" || true
have grpcurl || from_source "github.com/fullstorydev/grpcurl/cmd/grpcurl@v$grpcurl_version" || true

for tool in etcd kube-apiserver kubectl helm grpcurl; do
	if ! have "$tool"; then
		say "cannot find or install $tool: install micromamba, or put $tool on PATH"
		exit 1
	fi
done
if ! have kube-controller-manager; then
	say "there is no kube-controller-manager, so no deleted namespace is emptied and no quota"
	say "is enforced. The demo works; the tests of those two are skipped, or fail if CI is set."
	say "To run them, install micromamba, or put kube-controller-manager on PATH."
fi
