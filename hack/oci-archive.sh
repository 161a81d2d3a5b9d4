#!/usr/bin/env bash
# Usage: hack/oci-archive.sh OUTPUT REPOSITORY:TAG ENTRYPOINT[,ARG...] ARCH=FOLDER...
#
# Writes an OCI archive with one Linux image for each ARCH, whose only layer is
# FOLDER. It needs no container engine and no base image. Equal folders give
# equal digests.
set -euo pipefail
hack=$(cd "$(dirname "$0")" && pwd)

output=$1 image=$2 entrypoint=$3
shift 3
if [[ ! $image =~ ^[A-Za-z0-9._:/-]+:[A-Za-z0-9_][A-Za-z0-9_.-]*$ ]]; then
	echo "$image is not REPOSITORY:TAG; a tag has only letters, digits, dots, dashes and underscores" >&2
	exit 2
fi
tag=${image##*:}
tar=$(command -v gtar || echo tar)
if ! "$tar" --version | grep -q GNU; then
	echo "GNU tar is needed, to set the owner and time of files (on macOS: brew install gnu-tar)" >&2
	exit 1
fi

"$hack/go-tool.sh" github.com/google/go-containerregistry/cmd/crane@v0.22.1
PATH=$hack/../bin:$PATH
work=$(mktemp -d)
# The user's credentials and their helpers have no part in this.
export DOCKER_CONFIG=$work

# crane edits an image only in a registry, so it gets one of its own, in memory.
touch "$work/registry.log"
crane registry serve --address 127.0.0.1:0 >>"$work/registry.log" 2>&1 &
registry=$!
trap 'kill "$registry"; rm -rf "$work"' EXIT
until [[ $(<"$work/registry.log") =~ serving\ on\ port\ ([0-9]+) ]]; do
	kill -0 "$registry" 2>/dev/null || { cat "$work/registry.log" >&2; exit 1; }
	sleep 0.1
done
staged=127.0.0.1:${BASH_REMATCH[1]}/image

quietly() { "$@" >"$work/crane.log" 2>&1 || { cat "$work/crane.log" >&2; return 1; }; }

manifests=()
for pair in "$@"; do
	arch=${pair%%=*}
	"$tar" -C "${pair#*=}" --sort=name --owner=0 --group=0 --numeric-owner --mtime=@0 --mode=a+rX -cf "$work/layer.tar" .
	quietly crane append --oci-empty-base --new_layer "$work/layer.tar" --new_tag "$staged:$arch"
	# The user is numeric, so that the kubelet can verify runAsNonRoot.
	quietly crane mutate "$staged:$arch" --set-platform "linux/$arch" --entrypoint "$entrypoint" \
		--user 65532:65532 --env PATH=/usr/local/bin:/usr/bin:/bin \
		--label "org.opencontainers.image.version=$tag" \
		--label org.opencontainers.image.source=https://github.com/fission-nsregistry/nsregistry \
		--label org.opencontainers.image.licenses=Apache-2.0
	manifests+=(--manifest "$staged:$arch")
done
quietly crane index append --tag "$staged:all" "${manifests[@]}"
quietly crane pull --format oci --annotate-ref "$staged:all" "$work/layout"

# containerd finds an image only by its full name, which a short one has at Docker Hub.
if [[ $image != */* ]]; then
	image=docker.io/library/$image
elif [[ ! ${image%%/*} =~ [.:]|^localhost$ ]]; then
	image=docker.io/$image
fi
index=$(<"$work/layout/index.json")
echo "${index/"\"$staged:all\""/\"$tag\", \"io.containerd.image.name\": \"$image\"}" >"$work/layout/index.json"

mkdir -p "$(dirname "$output")"
"$tar" -C "$work/layout" --sort=name --owner=0 --group=0 --numeric-owner --mtime=@0 --mode=u=rwX,go=rX \
	-cf "$output" oci-layout index.json blobs
