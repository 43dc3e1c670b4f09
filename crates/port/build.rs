fn main() {
    // The folder is embedded whole, so a new file in it has to cause a rebuild.
    println!("cargo::rerun-if-changed=src/tables");
}
