# shellcheck shell=sh
# Shared by the scripts beside it. Programs are cached outside the checkout. Each one is moved into
# place only when it is complete, so concurrent and interrupted runs are safe.

hack=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/kindred

have() { command -v "$1" >/dev/null 2>&1; }

# pinned FOLDER MODULE prints the version of MODULE that hack/FOLDER/go.mod requires.
pinned() {
	awk -v module="$2" '{ for (i = 1; i < NF; i++) if ($i == module && $(i + 1) ~ /^v/) print $(i + 1) }' "$hack/$1/go.mod"
}

# provide DIR "PROGRAM..." COMMAND... makes sure that DIR holds the programs. If one is missing,
# COMMAND has to create them all in $stage/bin.
provide() (
	dir=$1 programs=$2
	shift 2
	missing=
	for program in $programs; do
		[ -x "$dir/$program" ] || missing=yes
	done
	[ -n "$missing" ] || exit 0

	echo "installing $programs in $dir" >&2
	mkdir -p "$dir" && work=$(mktemp -d "$cache/staging.XXXXXX") || exit
	trap 'rm -rf "$work"' EXIT
	trap 'exit 130' INT TERM
	stage=$work/prefix
	"$@" >&2 || exit
	for program in $programs; do
		mv -f "$stage/bin/$program" "$dir/$program" || exit
	done
)

from_conda_forge() { micromamba create --quiet --yes --prefix "$stage" --override-channels --channel conda-forge "$@"; }

# from_module FOLDER PACKAGE PROGRAM builds a package that hack/FOLDER/go.mod pins.
from_module() { GOWORK=off go build -C "$hack/$1" -o "$stage/bin/$3" "$2"; }

from_go_install() { GOBIN=$stage/bin go install "$1"; }
