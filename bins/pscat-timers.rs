//! pscat-timers

fn main() -> std::process::ExitCode {
    eprintln!("pscat-timers: not built yet");
    std::process::ExitCode::FAILURE
}
