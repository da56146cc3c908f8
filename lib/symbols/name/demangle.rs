//! C++ and Rust names as perf shows them: without parameters, return types or hashes.

use std::borrow::Cow;
use std::fmt::{self, Write};

use bstr::ByteSlice;
use cpp_demangle::DemangleOptions;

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
