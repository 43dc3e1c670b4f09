use std::path::PathBuf;
use std::process::Command;

fn main() {
    // These folders are embedded whole, so a new file in one has to cause a rebuild.
    for folder in ["include", "web/src", "examples/kernels", "src/toolkit/files"] {
        println!("cargo::rerun-if-changed={folder}");
    }
    link_program_as_library();
    let libraries = [("LLVM", "LLVM"), ("LIBCLANG", "clang_")];
    let stand_ins = libraries.map(|(library, prefix)| stand_ins(library, prefix)).concat();
    std::fs::write(output("stand_ins.s"), stand_ins).expect("cargo has made the folder");
}

fn output(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("OUT_DIR").expect("cargo sets it")).join(name)
}

/// The assembly with which `src/loader.rs` defines each of a library's functions that start with `prefix`.
fn stand_ins(library: &str, prefix: &str) -> String {
    let path = std::env::var(format!("DEP_WAVEPORT_CLANG_{library}")).expect("waveport-clang has found it");
    let listing = Command::new("nm").args(["--dynamic", "--defined-only", &path]).output();
    let listing =
        String::from_utf8(listing.expect("binutils are installed").stdout).expect("symbols are ASCII");
    let functions = listing.lines().filter_map(|line| line.split_once(" T ")?.1.split('@').next());
    let functions: Vec<_> = functions.filter(|name| name.starts_with(prefix)).collect();
    let count = functions.len();
    let mut text = format!(
        ".section .rodata\n2: .asciz {path:?}\n.data\n.balign 8\n.L{library}: .quad 2b, . + 16, {count}\n"
    );
    for name in functions {
        text += &format!(
            ".section .rodata\n2: .asciz \"{name}\"\n.data\n3: .quad waveport_bind, 2b, .L{library}\n\
             .text\n.globl {name}\n.hidden {name}\n{name}: lea r11, [rip + 3b]\njmp [r11]\n"
        );
    }
    text
}

/// A toolkit's executables load the CPU device from the `waveport` program, which is all that `cargo install` delivers.
/// glibc cannot load an ordinary executable, so this one is a shared library that also has an entry point.
fn link_program_as_library() {
    const EXPORT: &str = "waveport_serve_executable";
    let exports = output("exports.map");
    std::fs::write(&exports, format!("{{ global: {EXPORT}; local: *; }};\n"))
        .expect("cargo has made the folder");
    let linker_flags = format!("-Wl,--entry=_start,--no-undefined,--undefined={EXPORT}");
    let script = format!("--version-script={}", exports.display());
    for flag in ["-shared", "-l:Scrt1.o", &linker_flags, "-Xlinker", &script] {
        println!("cargo::rustc-link-arg-bins={flag}");
    }
}
