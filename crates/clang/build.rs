//! Builds `cpp/` into a shared library, which the crate embeds and loads when it is first used.

use std::env::var_os;
use std::path::PathBuf;

fn main() {
    println!("cargo::rerun-if-changed=cpp");
    let folder = PathBuf::from(var_os("DEP_LLVM_22_LIBDIR").expect("llvm-sys has found LLVM"));
    let resolved = |name: &str| {
        let missing = |error| panic!("{name} is not in {}: {error}; see the README", folder.display());
        folder.join(name).canonicalize().unwrap_or_else(missing)
    };
    let [llvm, libclang, front_end] = ["libLLVM.so", "libclang.so", "libclang-cpp.so"].map(resolved);
    for (name, path) in [("LLVM", &llvm), ("LIBCLANG", &libclang), ("FRONT_END", &front_end)] {
        println!("cargo::rustc-env=WAVEPORT_{name}={}", path.display());
        println!("cargo::metadata={name}={}", path.display());
    }

    let library = PathBuf::from(var_os("OUT_DIR").expect("cargo sets it")).join("front_end.so");
    let mut compiler = cc::Build::new().cpp(true).opt_level(1).debug(false).get_compiler().to_command();
    compiler.args(["-std=c++17", "-fno-exceptions", "-fvisibility=hidden", "-shared", "-s"]);
    compiler.arg("-isystem").arg(folder.join("../include"));
    compiler.arg(format!("-DCLANG_PROGRAM={:?}", resolved("../bin/clang")));
    compiler
        .args(["cpp/front_end.cpp", "cpp/linker.cpp", "cpp/variables.cpp"])
        .args(["liblldELF.a", "liblldCommon.a"].map(resolved));
    // Symbols that are bound here cost the loader nothing.
    compiler.arg("-Wl,--no-undefined,--exclude-libs=ALL,--gc-sections");
    compiler.args(["-lz", "-lzstd", "-Xlinker", "-rpath", "-Xlinker"]);
    compiler.args([&folder, &front_end, &llvm]).arg("-o").arg(library);
    assert!(compiler.status().expect("a C++ compiler is installed").success());
}
