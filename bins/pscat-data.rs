//! pscat-data

fn main() -> std::process::ExitCode {
    eprintln!("pscat-data: not built yet");
    std::process::ExitCode::FAILURE
}
