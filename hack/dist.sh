#!/usr/bin/env bash
# Usage: hack/dist.sh VERSION OS/ARCH...
#
# Fills dist/ with an archive for each platform, the chart, and SHA256SUMS.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH=$PATH:$PWD/bin

version=$1
shift
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
rm -rf dist
mkdir dist

for platform in "$@"; do
	name=nsregistry_${version}_${platform/\//_}
	echo "Building $name" >&2
	mkdir "$stage/$name"
	CGO_ENABLED=0 GOOS=${platform%/*} GOARCH=${platform#*/} \
		go build -tags grpcnotrace -trimpath -ldflags "-s -w -X main.version=$version" -o "$stage/$name/nsregistry" ./cmd/nsregistry
	cp -R LICENSE README.md docs "$stage/$name"
	tar -C "$stage" -czf "dist/$name.tar.gz" "$name"
done

# A chart's version must be semantic, and an untagged commit has none.
chart=(--app-version "$version")
if [[ $version =~ ^v[0-9]+\.[0-9]+\.[0-9]+ ]]; then
	chart+=(--version "${version#v}")
fi
helm package deploy/helm/nsregistry --destination dist "${chart[@]}" >/dev/null

cd dist
sum=(sha256sum)
command -v sha256sum >/dev/null || sum=(shasum -a 256)
"${sum[@]}" -- *.tar.gz *.tgz | tee SHA256SUMS
