# shellcheck shell=bash
# Sourced as the first process of new network, mount, PID and UTS namespaces: starts a Kubernetes
# node there, with its files in the current folder and its images from the folder above.

# Run a command until it succeeds, for at most two minutes.
await() {
    local deadline=$((SECONDS + 120))
    until "$@" &>await.log; do
        ((SECONDS < deadline)) || { echo "Timed out: $*" >&2; cat await.log >&2; return 1; }
        sleep 0.5
    done
}

start() {
    "$@" &>"$1.log" &
}

# The kubelet sets these for the whole machine, so give it copies.
for setting in vm/{overcommit_memory,panic_on_oom} kernel/{panic,panic_on_oops,keys/root_max{keys,bytes}}; do
    cat "/proc/sys/$setting" >"${setting//\//.}"
    mount --bind "${setting//\//.}" "/proc/sys/$setting"
done
for folder in /run /var/lib /var/log; do
    mount -t tmpfs tmpfs $folder
done
mount --make-rshared /

node_address=10.77.0.1
hostname node
ip link set lo up
ip link add node0 type bridge
ip address add $node_address/24 dev node0
ip link set node0 up
ip route add 10.96.0.0/24 dev node0

mkdir cni
cat >cni/node.conflist <<END
{"cniVersion": "0.4.0", "name": "node", "plugins": [{
  "type": "bridge", "bridge": "node0", "isDefaultGateway": true, "hairpinMode": true,
  "ipam": {"type": "host-local", "subnet": "10.77.0.0/24"}}]}
END
cat >containerd.toml <<END
version = 2
root = "$PWD/containerd"
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/helpers:test"
restrict_oom_score_adj = true
cni = {bin_dir = "/usr/lib/cni", conf_dir = "$PWD/cni"}
END
cat >kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
address: $node_address
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
readOnlyPort: 0
cgroupsPerQOS: false
enforceNodeAllocatable: []
evictionHard: {memory.available: 1Mi}
failSwapOn: false
oomScoreAdj: 0
makeIPTablesUtilChains: false
resolvConf: ""
clusterDNS: [$node_address]
clusterDomain: cluster.local
imageGCHighThresholdPercent: 100
volumePluginDir: $PWD/plugins
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
END
# The second block ends a pod's search for a short name at once; there is nothing outside to ask.
cat >Corefile <<END
cluster.local {
    bind $node_address
    kubernetes {
        kubeconfig $PWD/kubeconfig test
    }
}
. {
    bind $node_address
    template ANY ANY {
        rcode NXDOMAIN
    }
}
END

export KUBECONFIG=$PWD/kubeconfig KUBECACHEDIR=$PWD/cache
"$(dirname "$0")/control-plane.sh" 6443 2379 2380 &
start containerd --config containerd.toml
await ctr version
ctr --namespace k8s.io images import ../xapp.tar
ctr --namespace k8s.io images import ../helpers.tar
await kubectl get --raw /readyz

alone=(--kubeconfig kubeconfig --secure-port 0 --leader-elect=false)
start kube-controller-manager "${alone[@]}" --root-ca-file certs/apiserver.crt \
    --flex-volume-plugin-dir "$PWD/plugins"
start kube-scheduler "${alone[@]}"
start kubelet --config kubelet.yaml --kubeconfig kubeconfig --node-ip $node_address \
    --root-dir "$PWD/kubelet"
start kube-proxy --kubeconfig kubeconfig --masquerade-all --oom-score-adj 0 \
    --healthz-bind-address 127.0.0.1:10256 --metrics-bind-address 127.0.0.1:10249 \
    --conntrack-max-per-core 0 --conntrack-tcp-timeout-established 0 \
    --conntrack-tcp-timeout-close-wait 0
start coredns -conf Corefile
await kubectl wait --for condition=Ready node/node
