//! pscat-top

fn main() -> std::process::ExitCode {
    eprintln!("pscat-top: not built yet");
    std::process::ExitCode::FAILURE
}
