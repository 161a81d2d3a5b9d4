# shellcheck shell=bash disable=SC2034 # The scripts that source this use its variables.
#
# Sourced, in the checkout's root, by the scripts that test with real pods. It gives them:
#   work        a folder that is deleted at the end
#   kubeconfig  the administrator's, of a disposable cluster
#   load        a command, as an array, that gives the cluster an image archive
#   within      a prefix, as an array, for a command that must reach the cluster
#   node        the folder of the node, unless the cluster is the caller's
#
# The cluster is a new node that ends with the script, unless the caller sets either
#   NODE_FOLDER      where to keep the node afterwards, or to find it if it runs already
# or both of
#   NODE_KUBECONFIG  a cluster's kubeconfig file; KUBECONFIG is never read
#   NODE_LOAD        a command that gives it an image archive, such as "kind load image-archive"

if [[ ${NODE_KUBECONFIG:+set} != "${NODE_LOAD:+set}" ]]; then
	echo "Set both NODE_KUBECONFIG and NODE_LOAD, or neither: see docs/images.md." >&2
	exit 2
fi
if [[ -n ${NODE_KUBECONFIG:-} && ! -f $NODE_KUBECONFIG ]]; then
	echo "NODE_KUBECONFIG is $NODE_KUBECONFIG, which is no file." >&2
	exit 2
fi

work=$(mktemp -d)
clean_up() {
	if [[ -s $work/node/log/exited.log ]]; then tail -n 12 "$work"/node/log/*.log >&2; fi
	if [[ -d $work/node ]]; then hack/node/node.sh stop "$work/node"; fi
	rm -rf "$work"
}
trap clean_up EXIT
trap 'exit 1' HUP INT TERM

if [[ -n ${NODE_KUBECONFIG:-} ]]; then
	node=
	kubeconfig=$(realpath "$NODE_KUBECONFIG")
	read -ra load <<<"$NODE_LOAD"
	within=(env)
else
	node=$(realpath -m "${NODE_FOLDER:-$work/node}")
	if [[ ! -e $node ]]; then hack/node/node.sh start "$node"; fi
	kubeconfig=$node/kubeconfig
	load=("$PWD/hack/node/node.sh" load "$node")
	within=("$PWD/hack/node/node.sh" run "$node")
fi
