#!/usr/bin/env bash
# Installs what a fresh Debian 12 machine lacks for building waveport and, with the argument `test`, for testing it.
set -euo pipefail

packages=(clang-22 clang-tools-22 llvm-22-dev libclang-22-dev libclang-cpp22-dev lld-22 liblld-22-dev g++ libzstd-dev zlib1g-dev perl make ca-certificates curl)
if [[ ${1:-} == test ]]; then
    packages+=(cmake ninja-build libamdhip64-5 python3-pip shellcheck clang-format-22 clang-tidy-22 git chromium chromium-driver)
    # Node.js from its makers brings its own.
    command -v npm >/dev/null || packages+=(npm)
fi

missing=()
for package in "${packages[@]}"; do
    if [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null) != installed ]]; then
        missing+=("$package")
    fi
done

if ((${#missing[@]} > 0)); then
    as_root=(env DEBIAN_FRONTEND=noninteractive)
    if ((EUID != 0)); then
        as_root=(sudo "${as_root[@]}")
    fi
    # One unreachable third-party source must not stop the installation.
    "${as_root[@]}" apt-get update || true
    "${as_root[@]}" apt-get install --yes --no-install-recommends "${missing[@]}"
fi

# Debian 12's own Rust is too old.
if ! command -v cargo >/dev/null; then
    curl --proto '=https' --tlsv1.2 --silent --show-error --fail https://sh.rustup.rs | sh -s -- -y
fi
