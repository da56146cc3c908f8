//! Turns `cpp_demangle`'s spelling of a name into that of GNU's demangler, which perf uses.
//!
//! | From | To |
//! |---|---|
//! | `array<int, (unsigned long)8>` | `array<int, 8ul>` |
//! | `function<int(char)>` | `function<int (char)>` |
//! | `call<&A::f(int)>` | `call<&A::f>` |
//! | `run<A(int)::f::{lambda()#1}>` | `run<A::f(int)::{lambda()#1}>` |
//! | `tuple<int, >` | `tuple<int>` |
//! | `A::get const` | `A::get` |

const SUFFIXES: [(&str, &str); 5] = [
    ("(unsigned int)", "u"),
    ("(long)", "l"),
    ("(unsigned long)", "ul"),
    ("(long long)", "ll"),
    ("(unsigned long long)", "ull"),
];

const QUALIFIERS: [&str; 4] = [" &&", " &", " volatile", " const"];

/// Whether a function was demangled with its parameters.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Parameters {
    Kept,
    Dropped,
}

pub(super) fn respell(name: &str, parameters: Parameters) -> String {
    let mut name = name.replace(", >", ">").replace(", )", ")");
    name = name.replace("std::nullptr_t", "decltype(nullptr)");
    if name.contains("stream") || name.contains("string::") {
        name = ["string", "istream", "ostream", "iostream"].into_iter().fold(name, abbreviate);
    }
    let mut rest = name.as_str();
    if parameters == Parameters::Dropped {
        rest = QUALIFIERS.iter().fold(rest, |rest, it| rest.strip_suffix(it).unwrap_or(rest));
    }
    // For each open bracket: where it is in `out`, and where the argument that holds it starts.
    let (mut out, mut open, mut argument) = (String::new(), Vec::new(), 0);
    while let Some(at) = rest.find(['<', '>', '(', ')', ',']) {
        out += &rest[..at];
        rest = &rest[at..];
        if let Some((digits, suffix, after)) = literal(rest) {
            out.extend([digits, suffix]);
            rest = after;
            continue;
        }
        let is_operator = out.trim_end_matches(['<', '>', '-', '=']).ends_with("operator");
        let (mark, after) = rest.split_at(1);
        out += mark;
        rest = after;
        match mark {
            "<" | ">" | "," if is_operator => {}
            "," => argument = out.len(),
            "<" | "(" => open.push((out.len() - 1, std::mem::replace(&mut argument, out.len()))),
            _ => {
                let Some((start, outer)) = open.pop() else { continue };
                argument = outer;
                if mark == ")" {
                    rest = place_parameters(&mut out, argument, start, rest, !open.is_empty());
                }
            }
        }
    }
    out + rest
}

/// Four classes go by short names, except in their constructors and destructors.
fn abbreviate(name: String, class: &str) -> String {
    let allocator = if class == "string" { ", std::allocator<char>" } else { "" };
    let short = format!("std::{class}");
    let long = format!("std::basic_{class}<char, std::char_traits<char>{allocator} >");
    let name = name.replace(&format!("{long} >"), &format!("{short}>")).replace(&long, &short);
    ["", "~"].iter().fold(name, |name, tilde| {
        let whole = format!("{long}::{tilde}basic_{class}");
        let name = name.replace(&format!("{short}::{tilde}{class}"), &whole);
        name.replace(&format!("{short}::{tilde}basic_{class}"), &whole)
    })
}

/// The digits and suffix of a literal at the start of `text`, and what follows it.
fn literal(text: &str) -> Option<(&str, &'static str, &str)> {
    let (number, suffix) =
        SUFFIXES.iter().find_map(|(cast, suffix)| Some((text.strip_prefix(cast)?, *suffix)))?;
    let len = number.find(|c: char| !c.is_ascii_digit() && c != '-').filter(|len| *len > 0)?;
    Some((&number[..len], suffix, &number[len..]))
}

/// Mends the list of parameters that runs from `start` to the end of `out`. It belongs to what
/// begins at `argument`. Returns what is left of `rest`.
fn place_parameters<'a>(
    out: &mut String,
    argument: usize,
    start: usize,
    rest: &'a str,
    is_nested: bool,
) -> &'a str {
    let Some(owner) = out.get(argument..start).map(str::trim_start) else { return rest };
    if owner.is_empty() || [" ", ")", "{lambda", "operator"].iter().any(|it| owner.ends_with(it)) {
        return rest;
    }
    if let Some(scope) = rest.strip_prefix(" const").unwrap_or(rest).strip_prefix("::") {
        // A lambda is inside a function, so a bare name before one is the owner of the list.
        let len = scope.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(0);
        if len > 0 && scope[len..].starts_with("::{lambda") {
            out.insert_str(start, &format!("::{}", &scope[..len]));
            out.push_str(&rest[..rest.len() - scope.len() - 2]);
            return &scope[len..];
        }
    } else if owner.starts_with('&') && owner.contains("::") && !rest.starts_with(" const") {
        out.truncate(start);
    } else if owner.starts_with('&') {
        let after = rest.strip_prefix(" const").unwrap_or(rest);
        out.insert(start - owner.len() + 1, '(');
        out.extend([&rest[..rest.len() - after.len()], ")"]);
        return after;
    } else if is_nested && owner != "*" && !rest.starts_with(['(', ' ']) {
        out.insert(start, ' ');
    }
    rest
}

#[cfg(test)]
mod tests {
    use super::{Parameters, respell};

    #[test]
    fn names_are_spelled_as_gnu_does() {
        for (theirs, gnu) in [
            ("array<int, (unsigned long)8>", "array<int, 8ul>"),
            ("function<int(char)>", "function<int (char)>"),
            ("call<&A::f(int)>", "call<&A::f>"),
            ("run<A(int)::f::{lambda()#1}>", "run<A::f(int)::{lambda()#1}>"),
            ("tuple<int, >", "tuple<int>"),
            ("A::get const", "A::get"),
        ] {
            assert_eq!(respell(theirs, Parameters::Dropped), gnu);
        }
    }

    #[test]
    fn operators_and_unmatched_brackets_stay() {
        for name in ["A::operator<<(int)", "A::operator->() const", "operator,(A, B)", "a>b)<("] {
            assert_eq!(respell(name, Parameters::Kept), name);
        }
    }
}
