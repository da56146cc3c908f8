//! pscat-unfold

fn main() -> std::process::ExitCode {
    eprintln!("pscat-unfold: not built yet");
    std::process::ExitCode::FAILURE
}
