#!/usr/bin/env bash
# Usage: hack/test-node.sh [FLAG OF THE TEST BINARY...]
#
# Builds a release for this host's architecture, and runs test/node against it on
# a node of its own. To use another, disposable cluster, set both of:
#   NODE_KUBECONFIG  its kubeconfig file; KUBECONFIG is never read
#   NODE_LOAD        a command that gives it an image archive, such as "kind load image-archive"
set -euo pipefail
cd "$(dirname "$0")/.."

if [[ ${NODE_KUBECONFIG:+set} != "${NODE_LOAD:+set}" ]]; then
	echo "Set both NODE_KUBECONFIG and NODE_LOAD, or neither: see docs/images.md." >&2
	exit 2
fi
if [[ -n ${NODE_KUBECONFIG:-} && ! -f $NODE_KUBECONFIG ]]; then
	echo "NODE_KUBECONFIG is $NODE_KUBECONFIG, which is no file." >&2
	exit 2
fi

version=v0.0.0-test
host=$(go env GOHOSTOS) arch=$(go env GOHOSTARCH)
work=$(mktemp -d)
clean_up() {
	if [[ -s $work/node/log/exited.log ]]; then tail -n 12 "$work"/node/log/*.log >&2; fi
	if [[ -d $work/node ]]; then hack/node/node.sh stop "$work/node"; fi
	rm -rf "$work"
}
trap clean_up EXIT
trap 'exit 1' HUP INT TERM

if [[ -n ${NODE_KUBECONFIG:-} ]]; then
	kubeconfig=$(realpath "$NODE_KUBECONFIG")
	read -ra load <<<"$NODE_LOAD"
	within=(env)
else
	hack/node/node.sh start "$work/node"
	kubeconfig=$work/node/kubeconfig
	load=("$PWD/hack/node/node.sh" load "$work/node")
	within=("$PWD/hack/node/node.sh" run "$work/node")
fi

platforms=("linux/$arch")
if [[ $host != linux ]]; then platforms+=("$host/$arch"); fi
hack/dist.sh "$version" "$work/dist" "${platforms[@]}" >/dev/null
for program in test/node/standin test/node/caller test/component; do
	hack/build.sh "$version" "linux/$arch" "$work/programs/${program##*/}" "./$program"
done
hack/oci-archive.sh "$work/programs.tar" "test-programs:$version" /standin "$arch=$work/programs"
"${load[@]}" "$work/dist/nsregistry_${version}_image.tar"
"${load[@]}" "$work/programs.tar"

# Built out here, since nothing can be downloaded in the node's network.
go test -c -tags node -o "$work/node.test" ./test/node

(cd test/node && "${within[@]}" "$work/node.test" -test.v -test.timeout 20m \
	-cluster "$kubeconfig" -dist "$work/dist" -version "$version" "$@")
