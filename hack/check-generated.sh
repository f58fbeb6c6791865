#!/bin/sh
# Fails with a diff when `make generate` would change a file. It generates in a copy, so the
# checkout stays as it is.
set -eu
cd "$(dirname -- "$0")/.."

copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
trap 'exit 130' INT TERM

mkdir "$copy/current"
tar -c -f - --exclude=.git --exclude=bin . | tar -x -f - -C "$copy/current"
cd "$copy"
cp -R current generated
make -C generated --no-print-directory generate
if ! diff -r -u -N current generated; then
	echo "generated files are stale: run make generate" >&2
	exit 1
fi
