//! C++ and Rust names as perf shows them: without parameters, return types or hashes.

use std::borrow::Cow;
use std::fmt::{self, Write};

use bstr::ByteSlice;
use cpp_demangle::DemangleOptions;

use super::plain;
use super::respell::{Parameters, respell};

/// Back references let a short name expand without bound. One that passes this stays mangled.
const LONGEST: usize = 64 << 10;

pub fn demangle(name: &[u8]) -> Cow<'_, [u8]> {
    if !name.starts_with(b"_Z") && !name.starts_with(b"_R") {
        return name.into();
    }
    let (mangled, version) = name.split_at(name.find_byte(b'@').unwrap_or(name.len()));
    match rust(mangled).or_else(|| cpp(mangled)) {
        Some(text) if version == b"@plt" => (text + "@plt").into_bytes().into(),
        Some(text) => text.into_bytes().into(),
        None => name.into(),
    }
}

fn rust(name: &[u8]) -> Option<String> {
    // The older scheme is a C++ name whose last part is `h` and 16 digits.
    let hash_end = name.rfind("17h").map(|at| at + 19);
    let end = match hash_end.filter(|&end| name.get(end) == Some(&b'E')) {
        _ if name.starts_with(b"_R") => name.find_byte(b'.').unwrap_or(name.len()),
        end => end? + 1,
    };
    let parsed = rustc_demangle::try_demangle(name[..end].to_str().ok()?).ok()?;
    let mut text = Bounded::default();
    write!(text, "{parsed:#}").ok().map(|()| text.0)
}

fn cpp(name: &[u8]) -> Option<String> {
    // A clone such as `.cold` or `.isra.0` goes by the name of its original.
    let name = &name[..name.find_byte(b'.').unwrap_or(name.len())];
    plain::demangle(name).or_else(|| any_cpp(name))
}

fn any_cpp(name: &[u8]) -> Option<String> {
    // Thunks and the like keep the parameters of the function that they lead to.
    let has_parameters = name.starts_with(b"_ZT") || name.starts_with(b"_ZG");
    let (options, parameters) = if has_parameters {
        (DemangleOptions::new(), Parameters::Kept)
    } else {
        (DemangleOptions::new().no_params().no_return_type(), Parameters::Dropped)
    };
    let mut text = Bounded::default();
    cpp_demangle::Symbol::with_tail(name).ok()?.0.structured_demangle(&mut text, &options).ok()?;
    Some(respell(&text.0, parameters))
}

#[derive(Default)]
struct Bounded(String);

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() > LONGEST { Err(fmt::Error) } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use super::{any_cpp, plain};

    #[test]
    fn the_short_way_gives_what_the_whole_demangler_gives() {
        const STARTS: [&str; 5] = ["_Z", "_ZL", "_ZN", "_ZNK", "_ZNO"];
        const PARTS: [&str; 12] = [
            "1a",
            "3Box",
            "L2id",
            "4E_C1",
            "12_GLOBAL__N_1",
            "St",
            "IiE",
            "B3abi",
            "cl",
            "C1",
            "D0",
            "E",
        ];
        let (mut rng, mut compared) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..20_000 {
            let mut name = STARTS[rng.usize(..STARTS.len())].to_string();
            name.extend((0..rng.usize(1..5)).map(|_| PARTS[rng.usize(..PARTS.len())]));
            name += ["Ev", "EPKc", "i"][rng.usize(..3)];
            let name = name.as_bytes();
            if let (Some(short), Some(whole)) = (plain::demangle(name), any_cpp(name)) {
                assert_eq!(short, whole, "{}", name.escape_ascii());
                compared += 1;
            }
        }
        assert!(compared > 1000, "{compared}");
    }
}
