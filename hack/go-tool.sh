#!/usr/bin/env bash
# Usage: hack/go-tool.sh PACKAGE@VERSION
#
# Makes bin/ hold that version of a Go tool: it keeps the one that is there,
# links to one on PATH, or else builds it. Tools stay out of go.mod, whose
# requirements every importer of the client inherits.
set -euo pipefail

package=${1%@*}
version=${1##*@}
bin=$(cd "$(dirname "$0")/.." && pwd)/bin
name=${package##*/}

is_pinned() {
	go version -m "$1" 2>/dev/null |
		awk -v package="$package" -v version="$version" '
			$1 == "path" { p = $2 }
			$1 == "mod" { v = $3 }
			END { exit !(p == package && v == version) }'
}

if is_pinned "$bin/$name"; then
	exit
fi
mkdir -p "$bin"
rm -f "$bin/$name"
if found=$(command -v "$name") && is_pinned "$found"; then
	ln -s "$found" "$bin/$name"
	exit
fi
echo "Building $name $version" >&2
GOBIN=$bin go install "$package@$version"
