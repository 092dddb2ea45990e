fn main() -> std::process::ExitCode {
    lockyard::command_line()
}
