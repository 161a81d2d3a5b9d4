#!/usr/bin/env bash
# Usage: hack/dist.sh VERSION FOLDER OS/ARCH...
#
# Fills a new FOLDER with an archive for each platform, the image for the Linux ones,
# the chart, and SHA256SUMS. The chart's default image is that image.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH=$PATH:$PWD/bin

version=$1 out=$2
shift 2
# A chart's version must be semantic, so that of an untagged commit is a pre-release of 0.0.0.
if [[ $version =~ ^v?[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?$ ]]; then
	chart_version=${version#v}
elif [[ $version =~ ^[0-9A-Za-z][0-9A-Za-z-]*$ ]]; then
	chart_version=0.0.0-g$version
else
	echo "VERSION is $version: use a version such as v1.2.3 or v1.2.3-rc.1, or a commit" >&2
	exit 2
fi

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir "$out"

arches=()
for platform in "$@"; do
	name=nsregistry_${version}_${platform/\//_}
	echo "Building $name" >&2
	hack/build.sh "$version" "$platform" "$stage/$name/nsregistry" ./cmd/nsregistry
	# kubectl finds a plugin and its completion by these names.
	ln -s nsregistry "$stage/$name/kubectl-nsregistry"
	ln -s nsregistry "$stage/$name/kubectl_complete-nsregistry"
	cp -R LICENSE README.md docs "$stage/$name"
	mkdir "$stage/$name/deploy"
	cp -R deploy/fission "$stage/$name/deploy"
	tar -C "$stage" -czf "$out/$name.tar.gz" "$name"
	if [[ $platform == linux/* ]]; then arches+=("${platform#*/}"); fi
done
if ((${#arches[@]})); then
	hack/image.sh "$version" "nsregistry:$version" "$out/nsregistry_${version}_image.tar" "${arches[@]}"
fi
helm package deploy/helm/nsregistry --destination "$out" --version "$chart_version" --app-version "$version" >/dev/null

sum=(sha256sum)
command -v sha256sum >/dev/null || sum=(shasum -a 256)
(cd "$out" && "${sum[@]}" -- nsregistry* | tee SHA256SUMS)
