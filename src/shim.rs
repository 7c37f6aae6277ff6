fn main() -> std::process::ExitCode {
    let arguments = std::env::args_os()
        .skip(1)
        .map(|argument| argument.to_string_lossy().into_owned());
    shim::run(&arguments.collect::<Vec<_>>())
}
