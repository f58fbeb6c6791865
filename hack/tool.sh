#!/bin/sh
# Prints the path of a pinned development tool, and installs it on first use.
set -eu
. "$(dirname -- "$0")/lib.sh"

case ${1:-} in
controller-gen)
	dir=$cache/$1-$(pinned "$1" sigs.k8s.io/controller-tools)
	provide "$dir" "$1" from_module "$1" sigs.k8s.io/controller-tools/cmd/controller-gen "$1"
	;;
golangci-lint)
	version=2.12.2
	dir=$cache/$1-v$version
	# The prebuilt program saves minutes of compiling.
	{ have micromamba && provide "$dir" "$1" from_conda_forge "$1=$version"; } ||
		provide "$dir" "$1" from_go_install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$version"
	;;
kubebuilder)
	version=v4.16.0
	dir=$cache/$1-$version
	provide "$dir" "$1" from_go_install "sigs.k8s.io/kubebuilder/v4@$version"
	;;
*)
	echo "usage: $0 controller-gen|golangci-lint|kubebuilder" >&2
	exit 2
	;;
esac
echo "$dir/$1"
