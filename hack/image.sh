#!/usr/bin/env bash
# Usage: hack/image.sh VERSION REPOSITORY:TAG OUTPUT ARCH...
#
# Writes the registry's image as an OCI archive. It holds the binary and the licence.
set -euo pipefail
cd "$(dirname "$0")/.."

version=$1 image=$2 output=$3
shift 3
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
umask 022

folders=()
for arch in "$@"; do
	mkdir "$stage/$arch"
	hack/build.sh "$version" "linux/$arch" "$stage/$arch/usr/local/bin/nsregistry" ./cmd/nsregistry
	install -m 644 LICENSE "$stage/$arch"
	folders+=("$arch=$stage/$arch")
done
hack/oci-archive.sh "$output" "$image" /usr/local/bin/nsregistry "${folders[@]}"
echo "$output holds $image for $*" >&2
