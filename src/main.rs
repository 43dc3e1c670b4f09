//! The `waveport` program. These modules are no part of the library, and see only what it makes public.

mod cli;
mod review;
mod serve;
mod web;

fn main() -> std::process::ExitCode {
    cli::main()
}
