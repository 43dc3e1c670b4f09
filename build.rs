fn main() {
    println!("cargo::rustc-check-cfg=cfg(fuzzing)");
    // These folders are embedded whole, so a new file in one has to cause a rebuild.
    println!("cargo::rerun-if-changed=include");
    println!("cargo::rerun-if-changed=src/parse/tables");
}
