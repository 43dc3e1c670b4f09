#!/usr/bin/env bash
# Runs the tests of waveport-runtime that a plain `cargo test` ignores.
#
#   test-runtime.sh hip       needs no GPU: the real libamdhip64, and then the CPU device's HIP API in its place
#   test-runtime.sh amd       on an AMD GPU
#   test-runtime.sh nvidia    on an NVIDIA GPU
set -euo pipefail
cd "$(dirname "$0")/.."

kind=${1:?give hip, amd or nvidia}
target=$(realpath -m "${CARGO_TARGET_DIR:-target}")
export WAVEPORT_KERNELS=$target/tmp/runtime-$kind

# With --workspace, this shares its build with `make test`.
cargo build --workspace --locked --quiet --bins --examples
waveport=$target/debug/waveport

compile() {
    rm -rf "$WAVEPORT_KERNELS"
    xargs --arg-file crates/runtime/tests/suite/inputs.txt --delimiter '\n' "$waveport" compile -o "$WAVEPORT_KERNELS" "$@"
}

# hip-sys wants include/ and lib/libamdhip64.so in one folder. Debian has the library by itself.
find_hip() {
    if [[ -z ${HIP_PATH:-} && ! -e ${ROCM_PATH:-/opt/rocm}/lib/libamdhip64.so ]]; then
        export HIP_PATH=$target/tmp/hip
        mkdir -p "$HIP_PATH/lib"
        ln -sfn "$("$waveport" setup 2>&1 | sed -n 's/^ROCm: //p')/include" "$HIP_PATH/include"
        ln -sfn "$(/sbin/ldconfig -p | sed -n 's/.*libamdhip64\.so.* => //p' | tail -1)" "$HIP_PATH/lib/libamdhip64.so"
    fi
    export LD_LIBRARY_PATH=${HIP_PATH:-${ROCM_PATH:-/opt/rocm}}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
}

gpus=(test --package waveport-runtime --test gpus --locked)

case $kind in
hip)
    compile --arch gfx90a,gfx942 --emit object,llvm
    find_hip
    HIP_VISIBLE_DEVICES=-1 cargo "${gpus[@]}" --features rocm -- --ignored real_hip
    preload="target.'cfg(unix)'.runner = ['env', 'LD_PRELOAD=$target/debug/examples/libhip_library.so']"
    cargo --config "$preload" "${gpus[@]}" --features rocm -- --ignored amd::
    ;;
amd)
    compile --arch native,gfx90a,gfx1100
    find_hip
    cargo "${gpus[@]}" --features rocm -- --ignored amd::
    ;;
nvidia)
    compile --arch native,gfx90a,gfx1100
    cargo "${gpus[@]}" -- --ignored nvidia::
    ;;
*)
    echo "give hip, amd or nvidia" >&2
    exit 2
    ;;
esac
