#!/usr/bin/env bash
# Gradescope runs this once, as root, to build the image.
set -euo pipefail
source=$(cd "$(dirname "$0")" && pwd)
python=${GRADER_HOME:-/opt/grader}/bin/python

umask 022
bash "$source/environment/install.sh"
packages=$("$python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
cp -r --no-preserve=mode "$source/engine/grader" "$packages"
"$python" -m compileall -q "$packages/grader"
GRADER_CACHE=${GRADER_HOME:-/opt/grader}/resources "$python" -P -m grader.resources "$source"
