#!/bin/sh
# Prints the folder that holds kube-apiserver, etcd and kubectl, and fetches them on first use.
set -eu
. "$(dirname -- "$0")/lib.sh"

kubernetes=1.34.3
setup_envtest=sigs.k8s.io/controller-runtime/tools/setup-envtest@v0.25.3

if [ -n "${KUBEBUILDER_ASSETS:-}" ]; then
	for program in kube-apiserver etcd; do
		if [ ! -x "$KUBEBUILDER_ASSETS/$program" ]; then
			echo "KUBEBUILDER_ASSETS is $KUBEBUILDER_ASSETS, which holds no $program: correct it or unset it" >&2
			exit 1
		fi
	done
	CDPATH='' cd -- "$KUBEBUILDER_ASSETS"
	pwd
	exit
fi

if have micromamba; then
	# conda-forge's etcd is too old for streaming lists, so client-go would silently take a path
	# that it does not take on real clusters.
	etcd=go.etcd.io/etcd/server/v3
	assets=$cache/kubernetes-$kubernetes-etcd-$(pinned etcd $etcd)
	if provide "$assets" "kube-apiserver kube-controller-manager kubectl" \
		from_conda_forge "kubernetes-server=$kubernetes" "kubernetes-client=$kubernetes" &&
		provide "$assets" etcd from_module etcd $etcd etcd; then
		echo "$assets"
		exit
	fi
	echo "trying setup-envtest instead" >&2
fi

if ! have setup-envtest; then
	dir=$cache/setup-envtest-${setup_envtest#*@}
	provide "$dir" setup-envtest from_go_install $setup_envtest && PATH=$dir:$PATH
fi
if have setup-envtest && setup-envtest use "${kubernetes%.*}.x" --print path; then
	echo
	exit
fi

cat >&2 <<MESSAGE
Could not get a Kubernetes control plane. Do one of these:
  - install setup-envtest (go install $setup_envtest) and let it download;
  - install micromamba, which fetches it from conda-forge;
  - set KUBEBUILDER_ASSETS to a folder that holds kube-apiserver, etcd and kubectl.
MESSAGE
exit 1
