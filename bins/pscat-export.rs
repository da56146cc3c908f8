//! pscat-export

fn main() -> std::process::ExitCode {
    eprintln!("pscat-export: not built yet");
    std::process::ExitCode::FAILURE
}
