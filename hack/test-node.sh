#!/usr/bin/env bash
# Usage: hack/test-node.sh [FLAG OF THE TEST BINARY...]
#
# Builds a release for this host's architecture, and runs test/node against it.
# hack/node/cluster.sh says on which cluster.
set -euo pipefail
cd "$(dirname "$0")/.."

source hack/node/cluster.sh

version=v0.0.0-test
host=$(go env GOHOSTOS) arch=$(go env GOHOSTARCH)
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
