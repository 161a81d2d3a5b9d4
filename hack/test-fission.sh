#!/usr/bin/env bash
# Usage: hack/test-fission.sh [FLAG OF THE TEST BINARY...]
#
# Runs test/fission. hack/node/cluster.sh says on which cluster. Each of these
# replaces a part of Fission's published release:
#   FISSION_CHART   the chart fission-all, as a folder or a package
#   FISSION_CRDS    a folder or a URL for kustomize
#   FISSION_IMAGES  archives of the images that the chart names, separated by spaces
#   FISSION_CLI     the program fission
# FISSION_VERSION=next says that those four are built from Fission's main branch.
# HELM3 names the program helm in version 3, which micromamba provides otherwise.
# NSREGISTRY_CHECKOUT names another source tree whose image, chart and values are tested.
# BUILD_FOLDER keeps what is fetched and built, and a later run then uses it as it is.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH=$PATH:$PWD/bin

if [[ -z ${NODE_KUBECONFIG:-} && -z ${FISSION_IMAGES:-} ]]; then
	echo "Name a cluster that can pull Fission's images, or set FISSION_IMAGES: see docs/testing-fission.md." >&2
	exit 2
fi
if [[ ${FISSION_VERSION:-} == next && (-z ${FISSION_CHART:-} || -z ${FISSION_CRDS:-} || -z ${FISSION_IMAGES:-} || -z ${FISSION_CLI:-}) ]]; then
	echo "Fission's main branch is not published: set FISSION_CHART, FISSION_CRDS, FISSION_IMAGES and FISSION_CLI too." >&2
	exit 2
fi
source hack/node/cluster.sh

fission_version=v1.27.0
version=v0.0.0-test
# The journey "upgrade" starts from this commit.
earlier=d58a5cb
host=$(go env GOHOSTOS) arch=$(go env GOHOSTARCH)
checkout=$(realpath "${NSREGISTRY_CHECKOUT:-.}")
built=$(realpath -m "${BUILD_FOLDER:-$work/built}")
HELM3=${HELM3:-$PWD/bin/helm3/bin/helm}

# Everything is fetched and built out here, since nothing can be downloaded in the node's network.
fetch() {
	kubectl kustomize "${FISSION_CRDS:-github.com/fission/fission/crds/v1?ref=$fission_version}" >"$built/crds.yaml"
	if [[ -z ${FISSION_CHART:-} ]]; then
		helm pull fission-all --repo https://fission.github.io/fission-charts --version "${fission_version#v}" --untar --untardir "$built"
	fi
	if [[ -n ${FISSION_CLI:-} ]]; then
		cp "$FISSION_CLI" "$built/fission" # A developer's shell looks for it by this name.
	else
		curl --fail --silent --show-error --location --output "$built/fission" \
			"https://github.com/fission/fission/releases/download/$fission_version/fission-$fission_version-$host-$arch"
		chmod +x "$built/fission"
	fi
	[[ -x $HELM3 ]] || micromamba create --quiet --yes --prefix "$PWD/bin/helm3" --override-channels --channel conda-forge 'kubernetes-helm=3.19' >&2
}

build() {
	mkdir "$built/earlier" "$built/programs"
	git archive "$earlier" | tar -x -C "$built/earlier"
	ln -s "$PWD/bin" "$built/earlier/bin"
	"$built/earlier/hack/image.sh" v0.0.0-earlier nsregistry:v0.0.0-earlier "$built/earlier.tar" "$arch"
	"$checkout/hack/build.sh" "$version" "$host/$arch" "$built/nsregistry" ./cmd/nsregistry
	"$checkout/hack/image.sh" "$version" "nsregistry:$version" "$built/nsregistry.tar" "$arch"
	hack/build.sh "$version" "linux/$arch" "$built/programs/" ./test/fission/...
	hack/oci-archive.sh "$built/programs.tar" "fission-test:$version" /environment "$arch=$built/programs"
	go test -c -tags fission -o "$built/fission.test" ./test/fission
}

if [[ ! -e $built/fission.test ]]; then
	mkdir -p "$built"
	fetch
	build
fi

read -ra archives <<<"${FISSION_IMAGES:-}"
archives+=("$built/nsregistry.tar" "$built/earlier.tar" "$built/programs.tar")
for archive in "${archives[@]}"; do "${load[@]}" "$archive"; done

flags=(
	-cluster "$kubeconfig" -node "$node" -checkout "$checkout" -version "$version"
	-cli "$built/nsregistry" -earlier "$built/earlier" -helm3 "$(realpath "$HELM3")"
	-fission-version "${FISSION_VERSION:-$fission_version}"
	-fission-crds "$built/crds.yaml" -fission-chart "$(realpath "${FISSION_CHART:-$built/fission-all}")" -fission-cli "$built/fission"
)
(cd test/fission && "${within[@]}" "$built/fission.test" -test.v -test.timeout 60m "${flags[@]}" "$@")
