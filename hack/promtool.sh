#!/usr/bin/env bash
# Prints the path of promtool, unpacking the distribution's into bin/ if there is
# none. It needs no root and changes nothing outside the checkout.
set -euo pipefail

bin=$(cd "$(dirname "$0")/.." && pwd)/bin
if PATH=$PATH:$bin command -v promtool; then
	exit
fi

if ! command -v apt-get >/dev/null; then
	echo "promtool is missing. It comes with Prometheus: install that (on macOS, brew install prometheus) and put promtool on PATH." >&2
	exit 1
fi

echo "Unpacking promtool into $bin" >&2
mkdir -p "$bin"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir -p lists/partial cache
apt=(-o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work/cache" -o "APT::Sandbox::User=$(id -un)")
apt-get "${apt[@]}" -qq update >&2

# Older releases ship it inside the prometheus package.
package=prometheus
if apt-cache "${apt[@]}" show promtool 2>/dev/null | grep '^Package:' >/dev/null; then
	package=promtool
fi
apt-get "${apt[@]}" -qq download "$package" >&2
dpkg-deb --fsys-tarfile "$package"_*.deb | tar -x ./usr/bin/promtool
install usr/bin/promtool "$bin/promtool.$$"
mv "$bin/promtool.$$" "$bin/promtool"
echo "$bin/promtool"
