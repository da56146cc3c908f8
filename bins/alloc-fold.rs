//! alloc-fold

fn main() -> std::process::ExitCode {
    eprintln!("alloc-fold: not built yet");
    std::process::ExitCode::FAILURE
}
