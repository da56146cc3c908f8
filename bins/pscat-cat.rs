//! pscat-cat

fn main() -> std::process::ExitCode {
    eprintln!("pscat-cat: not built yet");
    std::process::ExitCode::FAILURE
}
