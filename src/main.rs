fn main() -> std::process::ExitCode {
    waveport::cli_main()
}
