//! pscat-diff

fn main() -> std::process::ExitCode {
    eprintln!("pscat-diff: not built yet");
    std::process::ExitCode::FAILURE
}
