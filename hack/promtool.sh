#!/bin/sh
# Prints the path of promtool: the one on PATH, or else Debian's. conda-forge's prometheus has none.
set -eu
. "$(dirname -- "$0")/lib.sh"

command -v promtool && exit

# Unpacked and not installed, since the package would start a server.
from_debian() (
	cd "$work" && { apt-get download prometheus || { apt-get update && apt-get download prometheus; }; } &&
		dpkg-deb --extract prometheus_*.deb . && mv usr "$stage"
)

if ! { have apt-get && provide "$cache/promtool" promtool from_debian; }; then
	echo "Could not get promtool: install Prometheus, and put its promtool on PATH." >&2
	exit 1
fi
echo "$cache/promtool/promtool"
