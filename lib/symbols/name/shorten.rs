//! Shortens names as stackcollapse-perf.pl and inferno do, so that flame graphs look the same.

/// Splits `outer->inner`, which is how JVM symbol maps show inlining. The arrows of
/// `operator->` and of Rust's `fn() -> T` are part of a name.
pub fn split_inlined(symbol: &[u8]) -> impl Iterator<Item = &[u8]> {
    let is_split =
        |&at: &usize| !ends_with_operator(&symbol[..at]) && !symbol[..at].ends_with(b" ");
    let ends = memchr::memmem::find_iter(symbol, b"->").filter(is_split).chain([symbol.len()]);
    ends.scan(0, |start, end| Some(&symbol[std::mem::replace(start, end + 2)..end]))
}

/// `name` up to its argument list: the first parenthesis outside all brackets that is not part
/// of the name. The arguments of the function around a lambda or a local class are part of it.
pub fn without_arguments(name: &[u8]) -> &[u8] {
    let mut depth = 0i64;
    for (at, byte) in name.iter().enumerate() {
        let (before, rest) = name.split_at(at);
        match byte {
            b'(' if depth == 0 && !is_part_of_name(before, rest) && !is_scope(rest) => {
                return before;
            }
            b'>' if before.strip_suffix(b"-").is_some_and(ends_with_operator)
                || before.ends_with(b" -") => {}
            b'(' | b'<' | b'[' | b'{' => depth += 1,
            b')' | b'>' | b']' | b'}' => depth -= 1,
            _ => {}
        }
    }
    name
}

/// Go's `pkg.(*T).M`, C++'s `(anonymous namespace)` and `operator()`, and a name's first byte.
fn is_part_of_name(before: &[u8], rest: &[u8]) -> bool {
    before.is_empty()
        || before.ends_with(b".")
        || rest.starts_with(b"(anonymous namespace)")
        || rest.starts_with(b"()") && ends_with_operator(before)
}

/// Whether the parenthesis that `rest` starts with is closed before a `::`, as in `f(int) const::g`.
fn is_scope(rest: &[u8]) -> bool {
    let mut depth = 0;
    let close = rest.iter().position(|&byte| {
        depth += i32::from(byte == b'(') - i32::from(byte == b')');
        depth == 0
    });
    let mut after = close.map_or(&b""[..], |close| &rest[close + 1..]);
    for qualifier in [" const", " volatile", " &&", " &"] {
        after = after.strip_prefix(qualifier.as_bytes()).unwrap_or(after);
    }
    after.starts_with(b"::")
}

fn ends_with_operator(text: &[u8]) -> bool {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    text.strip_suffix(b"operator").is_some_and(|before| !before.last().is_some_and(is_word))
}

/// Drops the `L` of a JVM class descriptor such as `Ljava/io/File;`.
pub fn without_java_prefix(name: &[u8]) -> &[u8] {
    name.strip_prefix(b"L").filter(|rest| rest.contains(&b'/')).unwrap_or(name)
}
