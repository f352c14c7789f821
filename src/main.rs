fn main() -> std::process::ExitCode {
    xegen::cli::main()
}
