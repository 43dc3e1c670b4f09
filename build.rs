fn main() {
    // These folders are embedded whole, so a new file in one has to cause a rebuild.
    for folder in ["include", "web/src", "examples/kernels"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
