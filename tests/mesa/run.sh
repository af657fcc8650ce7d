#!/usr/bin/env bash
# Runs a command with Mesa's rusticl on llvmpipe as its only OpenCL driver. The device has no
# doubles, unless RUSTICL_FEATURES is fp64. `make mesa` installs the versions.
#
# Usage: run.sh 25|26 gpu|cpu COMMAND...
set -euo pipefail

run=$(realpath "$(dirname "$0")/../..")/.debian/mesa-$1/run
if [ ! -f "$run/rusticl.icd" ]; then
    echo "Mesa $1 is not installed. 'make mesa' installs 25 and 26." >&2
    exit 1
fi

unset OPENCL_DYLIB_PATH CLKEEP_TEST_REAL_DRIVER CLKEEP_DEVICE PYOPENCL_CTX
export OCL_ICD_VENDORS=$run RUSTICL_ENABLE=llvmpipe RUSTICL_DEVICE_TYPE=$2
export LD_LIBRARY_PATH=$run${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
export LD_PRELOAD=$run/shim.so${LD_PRELOAD:+:$LD_PRELOAD}
exec "${@:3}"
