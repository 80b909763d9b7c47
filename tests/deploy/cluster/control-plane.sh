#!/bin/bash
# Run etcd and a Kubernetes API server on loopback, with their files and a kubeconfig in the
# current folder, until this script is stopped.
# Usage: control-plane.sh API_PORT ETCD_PORT ETCD_PEER_PORT
set -euo pipefail
trap 'kill -KILL $(jobs -p)' EXIT

etcd_url=http://127.0.0.1:$2
token=$(openssl rand -hex 16)
echo "$token,admin,1,system:masters" >tokens.csv
openssl genrsa -out accounts.key 2048 2>/dev/null

cat >kubeconfig <<END
apiVersion: v1
kind: Config
clusters:
  - name: test
    cluster: {server: "https://127.0.0.1:$1", certificate-authority: $PWD/certs/apiserver.crt}
users: [{name: admin, user: {token: "$token"}}]
contexts: [{name: test, context: {cluster: test, user: admin, namespace: ricxapp}}]
current-context: test
END

etcd --data-dir etcd --unsafe-no-fsync --listen-client-urls "$etcd_url" \
    --advertise-client-urls "$etcd_url" --listen-peer-urls "http://127.0.0.1:$3" &>etcd.log &
kube-apiserver --etcd-servers "$etcd_url" --secure-port "$1" --bind-address 127.0.0.1 \
    --advertise-address 127.0.0.1 --endpoint-reconciler-type none --cert-dir certs \
    --token-auth-file tokens.csv --authorization-mode RBAC \
    --kubelet-preferred-address-types InternalIP \
    --service-cluster-ip-range 10.96.0.0/24 --service-account-issuer https://localhost \
    --service-account-key-file accounts.key --service-account-signing-key-file accounts.key \
    &>kube-apiserver.log &
wait -n
