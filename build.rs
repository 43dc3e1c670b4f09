fn main() {
    println!("cargo::rustc-check-cfg=cfg(fuzzing)");
    // These folders are embedded whole, so a new file in one has to cause a rebuild.
    for folder in ["include", "src/parse/tables", "web/src", "examples/kernels"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
