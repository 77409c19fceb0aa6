#!/usr/bin/env bash
# Install the build's Python and packages in $GRADER_HOME, on Gradescope or in a container image.
# The system's own Python stays as it is, because Gradescope's harness runs on it.
set -euo pipefail
source=$(cd "$(dirname "$0")" && pwd)
home=${GRADER_HOME:-/opt/grader}
version=$(cat "$source/python-version.txt")
tools=$(mktemp -d)
trap 'rm -rf "$tools"' EXIT
umask 022

# Usage: find_python CODE NAME... Prints the first interpreter on PATH that runs CODE.
find_python() {
    local name
    for name in "${@:2}"; do
        "$name" -c "$1" 2>/dev/null && command -v "$name" && return
    done
}

# The installers need Python 3.8. Ubuntu 18.04, Rocky 8 and CentOS 8 come with 3.6.
find_installer_python() {
    find_python 'import ensurepip, sys; assert sys.version_info >= (3, 8)' python3 python3.{8,9}
}

if ! find_installer_python >/dev/null; then
    if command -v apt-get >/dev/null; then
        export DEBIAN_FRONTEND=noninteractive
        apt-get update -qq
        apt-get install -y -qq python3-venv ca-certificates
        find_installer_python >/dev/null || apt-get install -y -qq python3.8-venv
    else
        dnf install -y -q python3
        find_installer_python >/dev/null || dnf install -y -q python39
    fi
fi
"$(find_installer_python)" -m venv "$tools"
pip=("$tools/bin/python" -m pip install --quiet --no-cache-dir --only-binary :all:)
"${pip[@]}" 'pip>=20.3' # an older pip does not recognize today's wheels
"${pip[@]}" 'uv>=0.8,<1'

# Ubuntu 22.04's python3.11 is a release candidate, on which torch fails.
is_suitable='import ctypes, sys
assert sys.version_info.releaselevel == "final"
ctypes.CDLL("libseccomp.so.2")'
if python=$(find_python "$is_suitable" {/usr/local,/usr}"/bin/python$version"); then
    "$tools/bin/uv" venv --quiet --no-cache --python "$python" "$home"
else
    "${pip[@]}" 'py-rattler>=0.25,<0.31'
    RATTLER_CACHE_DIR=$tools/cache "$tools/bin/python" "$source/install_python.py" "$version" "$home"
fi
"$tools/bin/uv" pip install --no-cache --python "$home/bin/python" --compile-bytecode \
    --torch-backend cpu --requirement "$source/../requirements.txt" --constraint "$source/constraints.txt"
