//! pscat-edit

fn main() -> std::process::ExitCode {
    eprintln!("pscat-edit: not built yet");
    std::process::ExitCode::FAILURE
}
