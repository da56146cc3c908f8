//! The C++ names that are no more than identifiers in a row, as most are.
//!
//! ```text
//! _ZN2v84Heap5SweepEPNS_4PageE    v8::Heap::Sweep
//! ```
//!
//! A whole demangler builds a tree of the parameters too, only for them to be left out. That took
//! a tenth of the time for a recording of large programs.

/// `None` if `name` has a template, an operator, a back reference or anything else.
pub(super) fn demangle(name: &[u8]) -> Option<String> {
    let Some(nested) = name.strip_prefix(b"_ZN") else {
        let (identifier, rest) = identifier(name.strip_prefix(b"_Z")?)?;
        // Template arguments or an ABI tag.
        return (!matches!(rest, [b'I' | b'B', ..])).then(|| identifier.into());
    };
    let (mut last, mut rest) = identifier(nested.strip_prefix(b"K").unwrap_or(nested))?;
    let mut text = String::from(last);
    loop {
        match rest {
            [b'E', ..] => return Some(text),
            [b'C', b'1' | b'2', b'E', ..] => return Some(text + "::" + last),
            [b'D', b'0'..=b'2', b'E', ..] => return Some(text + "::~" + last),
            _ => (last, rest) = identifier(rest)?,
        }
        text.extend(["::", last]);
    }
}

/// A length and so many letters, and what follows them. An `L` before it says that it is static.
fn identifier(text: &[u8]) -> Option<(&str, &[u8])> {
    let text = text.strip_prefix(b"L").unwrap_or(text);
    let (digits, rest) = text.split_at(text.iter().position(|byte| !byte.is_ascii_digit())?);
    let len = str::from_utf8(digits).ok().filter(|it| !it.starts_with('0'))?.parse().ok()?;
    match rest.split_at_checked(len)? {
        (b"_GLOBAL__N_1", rest) => Some(("(anonymous namespace)", rest)),
        (name, rest) if name.iter().all(|byte| byte.is_ascii_alphanumeric() || *byte == b'_') => {
            Some((str::from_utf8(name).ok().filter(|it| !it.starts_with("_GLOBAL_"))?, rest))
        }
        _ => None,
    }
}
