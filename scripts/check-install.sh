#!/usr/bin/env bash
# Installs waveport as its users do, and checks that the binary works outside the checkout.
# Usage: scripts/check-install.sh [PROFILE]
# PROFILE is cargo's: `release` by default, or `dev`, which is much quicker. Only committed files take part.
set -euo pipefail

profile=${1:-release}
checkout=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

export LLVM_SYS_221_PREFIX=${LLVM_SYS_221_PREFIX:-/usr/lib/llvm-22}
export LIBCLANG_PATH=${LIBCLANG_PATH:-/usr/lib/llvm-22/lib}
# Both installations share the builds of their dependencies.
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$checkout/target/install}
export WAVEPORT_CACHE_DIR=$work/cache

# The registry's limit.
largest_package=10000000

fail() {
    echo "error: $*" >&2
    exit 1
}

try_out() {
    local waveport=$work/$1/bin/waveport
    mkdir "$work/$1/project"
    cd "$work/$1/project"
    # It needs a name table and a support header, which the binary has to carry.
    cat >sum.cu <<'CUDA'
#include <cstdio>
__global__ void sum(int *totals) {
    int value = threadIdx.x;
    for (int step = warpSize / 2; step > 0; step /= 2) value += __shfl_down_sync(~0u, value, step);
    if (threadIdx.x % warpSize == 0) totals[threadIdx.x / warpSize] = value;
}
int main() {
    int *device, host[2];
    cudaMalloc(&device, sizeof host);
    sum<<<1, 64>>>(device);
    cudaMemcpy(host, device, sizeof host, cudaMemcpyDeviceToHost);
    printf("%d %d\n", host[0], host[1]);
}
CUDA
    "$waveport" setup
    "$waveport" compile sum.cu -o out --no-cache --report sum.html
    grep --quiet 'function reviewView' sum.html || fail "$1: the report lacks its script"
    [[ -s out/sum.gfx942.hsaco && -s out/include/waveport/warp.h ]] || fail "$1: an output is missing"
    [[ $("$waveport" run sum.cu) == "496 1520" ]] || fail "$1: the program printed something else"
    "$waveport" verify sum.cu
    "$waveport" toolkit cuda --device cpu
    cuda/bin/nvcc sum.cu -o sum
    [[ $(./sum) == "496 1520" ]] || fail "$1: the toolkit's executable printed something else"
    echo "$1: compiles, runs, verifies and makes a toolkit"
}

git clone --quiet "$checkout" "$work/clone"

cargo install waveport --git "file://$work/clone" --locked --profile "$profile" --root "$work/from-git"

# The installation below builds each package from its own files, so cargo need not do that here too.
cd "$work/clone"
CARGO_TARGET_DIR=$work/packed cargo package --workspace --locked --no-verify
mkdir "$work/packages"
patches=()
for package in "$work"/packed/package/waveport*.crate; do
    folder=$(basename "$package" .crate)
    size=$(stat --format=%s "$package")
    echo "$folder: $size bytes"
    ((size < largest_package)) || fail "$folder is too large to publish"
    # Old times would let cargo take an earlier check's build for this one's.
    tar --extract --touch --file "$package" --directory "$work/packages"
    for licence in LICENSE-APACHE LICENSE-MIT; do
        [[ -s $work/packages/$folder/$licence ]] || fail "$folder lacks $licence"
    done
    grep --quiet '^description = ' "$work/packages/$folder/Cargo.toml" || fail "$folder has no description"
    name=${folder%%-[0-9]*}
    if [[ $name == waveport ]]; then
        main=$work/packages/$folder
    else
        patches+=(--config "patch.crates-io.$name.path='$work/packages/$folder'")
    fi
done
cd "$main"
rm -rf "$work/clone"
# This keeps the package's locked versions, and notes only that its siblings are folders for now.
cargo metadata --format-version 1 "${patches[@]}" >/dev/null
cargo install --path . --locked --profile "$profile" --root "$work/from-packages" "${patches[@]}"

rm -rf "$work/packages"
try_out from-git
try_out from-packages
