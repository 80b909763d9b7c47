#!/bin/bash
# Build the image, then run the chart on a one-node Kubernetes that lives in namespaces of its own
# and ends with this script. Needs root, but neither Docker nor an image registry.
#
# WORK        a folder to keep the images and logs in, so that the next run is quicker
# LIBRMR_URL  the librmr package to build with; by default none
set -euo pipefail
here=$(dirname "$(realpath "$0")")

for tool in mmdebstrap podman runc containerd ip iptables openssl curl jq helm kubectl etcd \
    kube-{apiserver,controller-manager,scheduler,proxy} kubelet coredns /usr/lib/cni/bridge; do
    command -v "$tool" >/dev/null || { echo "$tool is missing; see docs/deployment.md" >&2; exit 1; }
done
[ "$EUID" = 0 ] || { echo "A kubelet needs root" >&2; exit 1; }

if [ -z "${WORK:-}" ]; then
    WORK=$(mktemp -d)
    trap 'rm -rf "$WORK"' EXIT
fi
mkdir -p "$WORK"
cd "$WORK"

unshare --mount "$here/build-images.sh"
rm -rf node
mkdir node
cd node
unshare --net --mount --pid --uts --fork --mount-proc --kill-child "$here/check-chart.sh"
