# LLVM's Rust bindings find their libraries through these.
export LLVM_SYS_221_PREFIX ?= /usr/lib/llvm-22
export LIBCLANG_PATH ?= /usr/lib/llvm-22/lib
# Where rustup puts cargo, for a shell that was started before it was installed.
export PATH := $(PATH):$(HOME)/.cargo/bin

.PHONY: demo test lint packages test-packages

demo: packages
	cargo build --release --locked
	cargo run --release --locked --quiet -- setup
	cargo run --release --locked --quiet -- compile examples/kernels -o out

test: test-packages
	cargo run --locked --quiet -- setup --nvrtc
	cargo test --workspace --locked
	scripts/test-runtime.sh hip
	scripts/test-rocm7.sh

lint: test-packages
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --locked -- -D warnings
	@# DOCS_RS lets hip-sys be checked where there is no HIP.
	DOCS_RS=1 cargo clippy --package waveport-runtime --features rocm --all-targets --locked -- -D warnings
	cargo fmt --manifest-path fuzz/Cargo.toml --check
	cargo check --manifest-path fuzz/Cargo.toml
	cd web && npm ci && npm run lint
	clang-format-22 --dry-run --Werror crates/clang/cpp/*
	clang-tidy-22 --quiet crates/clang/cpp/*.cpp -- -std=c++17 -isystem $(LLVM_SYS_221_PREFIX)/include -DCLANG_PROGRAM='"clang"'
	shellcheck .ci/run scripts/*.sh

packages:
	@scripts/install-packages.sh

test-packages:
	@scripts/install-packages.sh test
