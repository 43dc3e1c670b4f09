fn main() {
    // These folders are embedded whole, so a new file in one has to cause a rebuild.
    for folder in ["include", "web/src", "examples/kernels", "src/toolkit/files"] {
        println!("cargo::rerun-if-changed={folder}");
    }
    link_program_as_library();
}

/// A toolkit's executables load the CPU device from the `waveport` program, which is all that `cargo install` delivers.
/// glibc cannot load an ordinary executable, so this one is a shared library that also has an entry point.
fn link_program_as_library() {
    const EXPORT: &str = "waveport_serve_executable";
    let exports =
        std::path::Path::new(&std::env::var_os("OUT_DIR").expect("cargo sets it")).join("exports.map");
    std::fs::write(&exports, format!("{{ global: {EXPORT}; local: *; }};\n"))
        .expect("cargo has made the folder");
    let linker_flags = format!("-Wl,--entry=_start,--no-undefined,--undefined={EXPORT}");
    let script = format!("--version-script={}", exports.display());
    for flag in ["-shared", "-l:Scrt1.o", &linker_flags, "-Xlinker", &script] {
        println!("cargo::rustc-link-arg-bins={flag}");
    }
}
