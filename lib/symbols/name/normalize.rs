//! Takes out of a name what differs between two runs or two builds of the same code.
//!
//! ```text
//! JS:*parse app.js:9:14                       JS:parse app.js
//! Work$$Lambda$4/0x00007f960c000c28.apply     Work$$Lambda.apply
//! Cart$$EnhancerBySpringCGLIB$$1a2b3c4d.sum   Cart$$EnhancerBySpringCGLIB.sum
//! core::fmt::write::h0123456789abcdef         core::fmt::write
//! unlink_chunk.constprop.0                    unlink_chunk
//! /tmp/perf-12782.map                         /tmp/perf-PID.map
//! ```
//!
//! Names are encoded, as in a record.

use std::borrow::Cow;
use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::bytes::Regex;

use super::rust;
use crate::record::{Text, TextBuf, dso, number};

/// What V8 puts before a function's tier mark.
const V8_KINDS: &[&str] = &["JS:", "LazyCompile:", "Function:", "Script:", "Eval:"];

/// The numbered suffixes that GCC and LLVM give to copies and pieces of a function.
const CLONES: &[&str] = &[
    "isra",
    "constprop",
    "part",
    "cold",
    "lto_priv",
    "localalias",
    "llvm",
    "__uniq",
    "specialized",
];

/// Numbers in the middle of a name. The groups are what is kept.
static SERIALS: LazyLock<Regex> = LazyLock::new(|| {
    // What follows the name of a class that the JVM made: HotSpot's address, or its hash before
    // JDK 15, or OpenJ9's bare address. Profilers write the `/` as `.`, `+` or `_`.
    let id = r"(?: [/.+_]0x[[:xdigit:]]+ | [/.+]-?[0-9]+\b | [/.][0-9][[:xdigit:]]{7,}\b )";
    let pattern = format!(
        r"(?x-u)
        # A lambda with a count, or with GraalVM's digest.
        (\$\$Lambda | LambdaForm\$[A-Z]+)
            (?: \$[[:xdigit:]]{{32,}} | \$[0-9]+ (?: {id} | \b ) | {id} )+
        # One that is named after its method, such as lambda$run$2, and then a hash.
        | (\$\$Lambda\$ [^0-9/.+:%(\s] [^/.+:%(\s]*?) (?: \$-?[0-9]{{5,}} (?: {id}+ | \b ) | {id}+ )
        | (MethodAccessor | ConstructorAccessor | \$Proxy) [0-9]+\b
        | [/.+]0x[0-9a-f]{{16}} (?: \.[0-9]+ )? (\.) # any other hidden class
        | /0x[0-9a-f]{{8,}}
        | \[[0-9a-f]{{12,16}}\] (::)                 # a crate in Rust's v0 mangling
        # Proxies: CGLIB's in Spring and Guice, Byte Buddy's in Hibernate and Mockito, Javassist's.
        | (\$\$ [A-Za-z]+ By (?: [A-Za-z]*CGLIB | Guice ) | \$\$SpringCGLIB (?: \$\$FastClass )? )
            \$\$ [[:xdigit:]]+ (?: _[0-9]+ )? \b
        | (\$ (?: HibernateProxy | MockitoMock | ByteBuddy )) \$ (?: [0-9]+ | [[:alnum:]]{{8}} ) \b
        | (\$ (?: auxiliary | accessor | original )) \$ [[:alnum:]]{{8}} \b
        | (_\$\$_ (?: jvst | javassist )) [[:xdigit:]]* _[[:xdigit:]]+ \b
        "
    );
    Regex::new(&pattern).expect("the pattern is valid")
});

/// The lasting name of the function `name` in `file`, which is empty if absent.
pub fn symbol<'a>(name: &'a [u8], file: &[u8]) -> Cow<'a, [u8]> {
    // Folded stacks name an unknown function after its file.
    if let [b'[', inner @ .., b']'] = name
        && let Cow::Owned(inner) = dso(inner)
    {
        return [b"[", &inner[..], b"]"].concat().into();
    }
    let mut name = name;
    while let Some(shorter) = without_suffix(name).filter(|shorter| !shorter.is_empty()) {
        name = shorter;
    }
    let name = match rust::before_hash(name) {
        // The hash is all that shows the escapes before it to be Rust's, so both go together.
        Some([_, .., b':', b':']) => {
            let plain = TextBuf::new(rust::unmangle(&Text::from_encoded(name).decode()));
            plain.as_text().as_encoded().to_vec().into()
        }
        _ => without_position(without_tier(name, file)),
    };
    if !SERIALS.is_match(&name) {
        return name;
    }
    SERIALS.replace_all(&name, b"$1$2$3$4$5$6$7$8$9").into_owned().into()
}

/// Whether [`symbol`] needs to know the file of `name`.
pub fn depends_on_file(name: &[u8]) -> bool {
    name.starts_with(b"~")
}

/// The lasting name of a file. That of JIT-compiled code is still recognised as such.
pub fn dso(file: &[u8]) -> Cow<'_, [u8]> {
    if file.strip_prefix(b"[JIT] tid ").is_some_and(number::is_decimal) {
        return b"[JIT]".into();
    }
    let name = dso::base_name(file);
    let is_numbered = |prefix: &[u8], suffix: &[u8]| {
        let numbers = name.strip_prefix(prefix).and_then(|rest| rest.strip_suffix(suffix));
        numbers.is_some_and(|numbers| numbers.split_str("-").all(number::is_decimal))
    };
    if is_numbered(b"perf-", b".map") {
        let directory = &file[..file.rfind_byte(b'/').map_or(0, |slash| slash + 1)];
        [directory, b"perf-PID.map"].concat().into()
    } else if is_numbered(b"jitted-", b".so") {
        // `perf inject` makes a file for each function, in a directory with a random name.
        b"jitted-PID.so".to_vec().into()
    } else {
        file.into()
    }
}

/// The name of the pool that the thread `name` would be in: `N` stands for each number.
pub fn thread(name: &[u8]) -> Cow<'_, [u8]> {
    /// Linux cuts a name here, so a longer number can push the next one out.
    const LONGEST: usize = 15;
    if !name.iter().any(u8::is_ascii_digit) {
        return name.into();
    }
    let (raw, mut pool) = (Text::from_encoded(name).decode(), Vec::new());
    for run in raw.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
        pool.extend_from_slice(if run[0].is_ascii_digit() { b"N" } else { run });
    }
    if raw.len() == LONGEST && raw.last().is_some_and(|last| b"-_#".contains(last)) {
        pool.push(b'N');
    }
    TextBuf::new(pool).as_text().as_encoded().to_vec().into()
}

/// Drops the mark that says which of V8's compilers made the code.
fn without_tier<'a>(name: &'a [u8], file: &[u8]) -> Cow<'a, [u8]> {
    let kind = V8_KINDS.iter().find(|kind| name.starts_with(kind.as_bytes()));
    let (kind, marked) = name.split_at(kind.map_or(0, |kind| kind.len()));
    match (kind, marked) {
        ([], [b'~', rest @ ..]) if is_destructor(rest, file) => name.into(),
        ([], [b'*' | b'^' | b'~', rest @ ..]) if !rest.is_empty() => rest.into(),
        ([_, ..], [b'*' | b'+', b'\'', rest @ ..] | [b'*' | b'^' | b'~' | b'+', rest @ ..]) => {
            [kind, rest].concat().into()
        }
        _ => name.into(),
    }
}

/// Drops the line and column from `f app.js:3:19` or `f (app.js:3:19)`, since any edit above the
/// function moves them. Older versions of V8 give only a line.
fn without_position(name: Cow<'_, [u8]>) -> Cow<'_, [u8]> {
    let (mut place, close) = match name.strip_suffix(b")") {
        Some(inside) => (inside, &b")"[..]),
        None => (&name[..], &b""[..]),
    };
    let mut numbers = 0;
    while let Some((before, _)) =
        place.rsplit_once_str(":").filter(|(_, last)| number::is_decimal(last))
    {
        (place, numbers) = (before, numbers + 1);
    }
    let is_v8 = V8_KINDS.iter().any(|kind| place.starts_with(kind.as_bytes()));
    let is_position = numbers >= if is_v8 { 1 } else { 2 };
    if is_position && place.contains(&b' ') && !place.starts_with(b"RegExp:") {
        [place, close].concat().into()
    } else {
        name
    }
}

/// perf prints an inlined C++ destructor without its class, as `~vector`.
fn is_destructor(class: &[u8], file: &[u8]) -> bool {
    let is_native = !file.is_empty() && !dso::is_jit(file);
    let has_position = class.contains(&b' ') && class.last().is_some_and(u8::is_ascii_digit);
    !has_position && (is_native || class.ends_with(b")") || class.ends_with(b">"))
}

/// `name` without its last hash or clone suffix, if it ends in one.
fn without_suffix(name: &[u8]) -> Option<&[u8]> {
    // The demanglers print a suffix as `f() [clone .cold]` or as `f() (.cold)`.
    let (open, inside): (&[u8], _) = match name {
        [inside @ .., b']'] => (b" [clone ", inside),
        [inside @ .., b')'] => (b" (", inside),
        _ => return without_clone(name).or_else(|| without_mangled_hash(name)),
    };
    std::iter::successors(without_clone(inside), |rest| without_clone(rest))
        .last()?
        .strip_suffix(open)
}

fn without_clone(name: &[u8]) -> Option<&[u8]> {
    let digits = name.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    let (stem, kinds) = match digits {
        0 => (name, &["cold", "localalias"][..]),
        _ => (name[..name.len() - digits].strip_suffix(b".")?, CLONES),
    };
    kinds.iter().find_map(|kind| stem.strip_suffix(kind.as_bytes())?.strip_suffix(b"."))
}

/// Drops `17h0123456789abcdefE` from a Rust name that was never demangled.
fn without_mangled_hash(name: &[u8]) -> Option<&[u8]> {
    rust::before_hash(name.strip_suffix(b"E")?)?.strip_suffix(b"17")
}

#[cfg(test)]
mod tests {
    use bstr::ByteSlice;

    use super::{dso, symbol};

    #[test]
    fn suffixes_go_in_any_number_and_order() {
        let suffixes = ["", ".isra.0", ".constprop.12", ".part.3", ".cold", ".llvm.77"];
        for first in suffixes {
            for second in suffixes {
                let name = format!("scan{first}{second}");
                assert_eq!(symbol(name.as_bytes(), b"app").as_bstr(), "scan", "{name}");
            }
        }
        assert_eq!(symbol(b".cold", b"app").as_bstr(), ".cold");
    }

    #[test]
    fn a_tilde_is_a_tier_only_in_compiled_scripts() {
        assert_eq!(symbol(b"~parse", b"[JIT]").as_bstr(), "parse");
        assert_eq!(symbol(b"~parse", b"app").as_bstr(), "~parse");
    }

    #[test]
    fn files_lose_their_process_ids_once() {
        for (file, lasting) in [
            ("/tmp/perf-812.map", "/tmp/perf-PID.map"),
            ("/tmp/jit.x1/jitted-812-7.so", "jitted-PID.so"),
            ("[JIT] tid 812", "[JIT]"),
            ("/tmp/perf-old.map", "/tmp/perf-old.map"),
        ] {
            assert_eq!(dso(file.as_bytes()).as_bstr(), lasting);
            assert_eq!(dso(lasting.as_bytes()).as_bstr(), lasting);
        }
    }
}
