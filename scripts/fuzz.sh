#!/usr/bin/env bash
# Runs a fuzz target, seeded with the test programs. Needs `cargo install cargo-fuzz`.
# Usage: scripts/fuzz.sh lexer|ptx [SECONDS]
set -euo pipefail
cd "$(dirname "$0")/.."

target=${1:?name a target: lexer or ptx}
corpus=fuzz/corpus/$target

if [[ ! -d $corpus ]]; then
    mkdir -p "$corpus"
    if [[ $target == ptx ]]; then
        # One instruction for each opcode and set of modifiers.
        grep -rhoP '"\K[a-z][a-z0-9]*\.[a-z][^";]*' tests/recordings/ptx*.cu crates/port/src/asm/tests.rs |
            sed -E '/ /!s/$/ %0, %5, %5/; s/$/;/' | sort -u -k1,1 | split --lines=1 --suffix-length=4 - "$corpus/"
    else
        cat tests/programs/port/*.cu tests/findings/*.cu | split --line-bytes=500 --suffix-length=4 - "$corpus/"
    fi
fi

# The code under test has no `unsafe`, so no sanitizer and no nightly compiler is needed.
cargo fuzz run --sanitizer none --codegen-units 16 "$target" -- \
    -max_total_time="${2:-600}" -max_len=600 -timeout=10 -print_final_stats=1
