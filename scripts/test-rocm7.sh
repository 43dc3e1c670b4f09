#!/usr/bin/env bash
# Runs some test programs on the CPU device with the headers of ROCm 7, which it unpacks from Debian's packages.
#
#   test-rocm7.sh [NAME.cu...]    programs that have a NAME.expected, in place of the usual few
set -euo pipefail
cd "$(dirname "$0")/.."

target=$(realpath -m "${CARGO_TARGET_DIR:-target}")
waveport=$target/debug/waveport
root=$target/tmp/rocm7
packages=(libamdhip64-dev libhipblas-dev libhipblas-common-dev libhipblaslt-dev libhipfft-dev libhipcub-dev librocprim-dev librocthrust-dev)

# A release enters Debian through `experimental`, and leaves it once it has moved on.
fetch() {
    local work=$root.download mirror suite
    rm -rf "$work" && mkdir -p "$work/lists/partial" && cd "$work"
    # shellcheck disable=SC2016
    mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep '/debian/$' | sed -n 1p)
    local apt=(-qq -oDir::Etc::SourceParts=/dev/null "-oDir::Etc::SourceList=$work/sources.list" "-oDir::State::Lists=$work/lists"
        "-oDir::Cache=$work" -oAcquire::Retries=3)
    for suite in experimental sid; do
        echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg target=Packages] $mirror $suite main" >sources.list
        apt-get "${apt[@]}" update --error-on=any
        if [[ $(apt-cache "${apt[@]}" madison libamdhip64-dev) =~ \|\ +7\. ]]; then
            apt-get "${apt[@]}" download "${packages[@]}"
            for package in *.deb; do dpkg -x "$package" unpacked; done
            mv unpacked/usr "$root" && rm -rf "$work"
            return
        fi
    done
    echo "Debian has no packages of ROCm 7" >&2
    exit 1
}

[[ -d $root ]] || (fetch)
# The device libraries belong to LLVM, and not to a release of the headers.
mkdir -p "$root/amdgcn"
ln -sfn "$("$waveport" setup 2>&1 | sed -n 's/^device libraries: //p')" "$root/amdgcn/bitcode"

(($# > 0)) || set -- tests/programs/libraries/{blas_calls,blas_lt,runtime_errors}.cu
for program in "$@"; do
    ROCM_PATH=$root "$waveport" run --cache-dir "$target/tmp/rocm7-cache" "$program" | diff "${program%.cu}.expected" -
    echo "ROCm 7: $program is right"
done
