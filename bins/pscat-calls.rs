//! pscat-calls

fn main() -> std::process::ExitCode {
    eprintln!("pscat-calls: not built yet");
    std::process::ExitCode::FAILURE
}
