fn main() -> std::process::ExitCode {
    repo_knowledge::run(std::env::args_os())
}
