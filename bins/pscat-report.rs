//! pscat-report

fn main() -> std::process::ExitCode {
    eprintln!("pscat-report: not built yet");
    std::process::ExitCode::FAILURE
}
