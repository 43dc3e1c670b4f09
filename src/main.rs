//! The `waveport` program. These modules are no part of the library, and see only what it makes public.

mod cli;
mod launches;
mod loader;
mod review;
mod serve;
mod smi;
mod web;

/// The program is linked as a shared library (see `build.rs`), and so has to name its own loader.
#[allow(unsafe_code, reason = "the linker takes the loader's path from this section")]
#[used]
#[unsafe(link_section = ".interp")]
static LOADER: [u8; 28] = *b"/lib64/ld-linux-x86-64.so.2\0";

fn main() -> std::process::ExitCode {
    cli::main()
}
