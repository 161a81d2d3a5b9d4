#!/usr/bin/env bash
# Usage: hack/build.sh VERSION OS/ARCH OUTPUT PACKAGE
#
# Builds a static program for a release or an image. All of those use these
# flags, so that they share Go's build cache.
set -euo pipefail
cd "$(dirname "$0")/.."

version=$1 platform=$2 output=$3 package=$4
CGO_ENABLED=0 GOOS=${platform%/*} GOARCH=${platform#*/} \
	go build -tags grpcnotrace -trimpath -ldflags "-s -w -X main.version=$version" -o "$output" "$package"
