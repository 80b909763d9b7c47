#!/bin/bash
# Write xapp.tar and helpers.tar in the current folder, on a Debian base that is made here.
set -euo pipefail
project=$(realpath "$(dirname "$0")/../../..")
certificates=/etc/ssl/certs/ca-certificates.crt
base=localhost/base:bookworm

tool=(podman --root "$PWD/storage" --runroot "$PWD/storage-run" --runtime runc
    --cgroup-manager cgroupfs --events-backend none)
# The mount lets pip trust what this machine trusts, and is not kept in the image.
build=("${tool[@]}" build --format docker --network host --pull-never --layers
    --volume "$certificates:$certificates:ro")

if ! "${tool[@]}" image exists $base; then
    [ -f base.tar ] || mmdebstrap --variant=apt \
        --include=python3,python3-venv,python3-pip,python-is-python3,ca-certificates \
        bookworm base.tar
    "${tool[@]}" import base.tar $base
fi

"${build[@]}" --build-arg BASE_IMAGE=$base --build-arg LIBRMR_URL="${LIBRMR_URL:-}" \
    --tag localhost/rrm-xapp:test "$project"

# One more image serves as Redis and as the pods' sandbox.
mkdir -p empty
"${build[@]}" --tag localhost/helpers:test --file - empty <<END
FROM $base
RUN apt-get update && apt-get install --yes --no-install-recommends redis-server
USER 65535
ENTRYPOINT ["sleep", "infinity"]
END

rm -f xapp.tar helpers.tar
"${tool[@]}" save --quiet --output xapp.tar localhost/rrm-xapp:test
"${tool[@]}" save --quiet --output helpers.tar localhost/helpers:test
"${tool[@]}" image prune --force >/dev/null
