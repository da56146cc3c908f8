//! Tells a pasted name from a regular expression.
//!
//! Names are full of the characters that mean something in one. As regular expressions `c++`,
//! `f(int)`, `Map$Entry` and `[unknown]` are all valid, and none finds what it spells. Each has a
//! part that is of no use in a regular expression, and that shows it to be a name.

use std::sync::LazyLock;

use regex::Regex;

use super::Purpose;
use crate::io::{printable, quote};

/// What word processors make of `"` and `'`.
pub const CURLY_QUOTES: [char; 8] = ['“', '”', '„', '‘', '’', '‚', '«', '»'];

/// What only a regular expression has: an escape, `.*`, flags, a range, a choice within a group,
/// or a group or class that is repeated.
static REGEX_PART: LazyLock<Regex> = LazyLock::new(|| {
    compile(r"\\.|\.[*+?]|\(\?|\[\^|a-[zf]|A-[ZF]|0-9|[\])][*+?]|\{[0-9]+(,[0-9]*)?\}|\([^()]*\|")
});

/// `c++`, `char**`, `vector<T*>`, `operator+`, `JS:*parse`, `JS:^parse`, `Map$Entry`, and
/// Ruby's `Integer#+`, `User#valid?` or `File.exist?`.
static NAME_PART: LazyLock<Regex> = LazyLock::new(|| {
    let ruby = r"#(\+|\*\*)|(#|(?-u:[A-Z]\w*)\.)(?-u:\w+)\?$";
    compile(
        &[r"(?-u:\w)(\+\+|\*[*,>&])|(operator|JS:)[*+|]|[^(|\x00]\^|\$[^$|)\x00]", ruby].join("|"),
    )
});

/// `f(int)`, `f (app.py:2)` or `(anonymous namespace)`. Parentheses around plain text do nothing.
static ARGUMENTS: LazyLock<Regex> =
    LazyLock::new(|| compile(r"((?-u:\w)|[> ])\([^|?+\[{^$\x00]*\)|\(anonymous namespace\)"));

/// Within brackets, `$`, `^` and `*` are plain characters. The start may be hidden as a regex part.
static CLASS: LazyLock<Regex> = LazyLock::new(|| compile(r"[\[\x00][^\[\]]*\]|\[[^\[\]]*\x00"));

/// In Rust's old mangling, `$GT$` is a `>`. Its last `$` is no anchor.
static MANGLED_END: LazyLock<Regex> =
    LazyLock::new(|| compile(r"\$(SP|BP|RF|LT|GT|LP|RP|C|u[0-9a-f]{2})\$$"));

fn compile(regex: &str) -> Regex {
    Regex::new(regex).expect("the tests use each of these")
}

/// The regular expression that `typed` stands for, or why that is ambiguous. Each alternative is
/// judged by itself, and may have `^` and `$` around it.
pub(super) fn to_regex(typed: &str, purpose: Purpose) -> Result<String, String> {
    let unquoted = typed.trim_matches(CURLY_QUOTES);
    if typed.starts_with(CURLY_QUOTES) && typed.ends_with(CURLY_QUOTES) && !unquoted.is_empty() {
        return Err(format!("{} is in curly quotes; write '{}'", quote(typed), shown(unquoted)));
    }
    let alternatives = alternatives(typed);
    if purpose == Purpose::Search && alternatives.len() > 1 && alternatives.contains(&"") {
        return Err(format!("{} has nothing on one side of a |, so all would match", quote(typed)));
    }
    let regexes = alternatives.iter().map(|alternative| {
        let (start, rest) = alternative.split_at(usize::from(alternative.starts_with('^')));
        let is_anchored = rest.ends_with('$') && !MANGLED_END.is_match(rest);
        let (text, end) = rest.split_at(rest.len() - usize::from(is_anchored));
        Ok([start, &unanchored_to_regex(text, purpose)?, end].concat())
    });
    Ok(regexes.collect::<Result<Vec<_>, String>>()?.join("|"))
}

fn unanchored_to_regex(text: &str, purpose: Purpose) -> Result<String, String> {
    if !text.contains(|c| "()[]{}*+?|^$".contains(c)) {
        return Ok(text.into());
    }
    if is_wildcard(text, purpose) {
        let wildcard = text.split('*').map(escaped).collect::<Vec<_>>().join(".*");
        let (wildcard, name) = (shown(&wildcard), shown(&escaped(text)));
        let text = quote(text);
        return Err(format!(
            "{text} is ambiguous; for a wildcard write '{wildcard}', and for a name '{name}'"
        ));
    }
    let rest = REGEX_PART.replace_all(text, "\0");
    let has_regex_part = rest != text;
    let has_name_part = NAME_PART.is_match(&CLASS.replace_all(&rest, "\0"))
        || ["_[k]", "_[j]", "_[i]"].iter().any(|mark| rest.contains(mark))
        || purpose != Purpose::ReplaceWithGroups && ARGUMENTS.is_match(&rest)
        || has_bracketed_name(&rest, purpose);
    match (has_name_part, has_regex_part) {
        (true, true) => Err(format!(
            "{} is partly a name and partly a regular expression; in the name, put a backslash \
            before each of ()[]{{}}*+?|^$",
            quote(text)
        )),
        (true, false) => Ok(regex::escape(text)),
        // `operator[]` or `pkg.(*T).M`, but not a bracket that was forgotten.
        (false, false) if is_balanced(text) && Regex::new(text).is_err() => Ok(regex::escape(text)),
        (false, _) => Ok(text.into()),
    }
}

/// Splits at each `|` that is neither in brackets nor in the name of an operator.
fn alternatives(typed: &str) -> Vec<&str> {
    let (mut parts, mut start, mut depth, mut is_escaped) = (Vec::new(), 0, 0, false);
    for (at, c) in typed.char_indices() {
        let is_operator = || {
            let is_after_word = typed[..at].trim_end_matches('|').ends_with("operator");
            is_after_word && !typed[at + 1..].starts_with(char::is_alphanumeric)
        };
        match c {
            _ if is_escaped => {}
            '(' | '[' => depth += 1,
            ')' | ']' => depth -= 1,
            '|' if depth == 0 && !is_operator() => {
                parts.push(&typed[start..at]);
                start = at + 1;
            }
            _ => {}
        }
        is_escaped = c == '\\' && !is_escaped;
    }
    parts.push(&typed[start..]);
    parts
}

/// `*alloc*` is invalid, a search for `mem*` would be one for `me`, and `tcp_*_rcv` would miss
/// `tcp_v4_rcv`.
fn is_wildcard(text: &str, purpose: Purpose) -> bool {
    let is_plain = text.chars().all(|c| c.is_alphanumeric() || "_:.#/*".contains(c));
    let stem = text.strip_suffix('*').filter(|stem| stem.len() >= 2);
    let ends_as_one =
        stem.is_some_and(|stem| !stem.ends_with(['.', '*']) && !stem.ends_with("operator"));
    let has_inner = ["_*_", "::*::", "/*/"].iter().any(|it| text.contains(it));
    let is_regex = text.contains(".*");
    is_plain
        && (text.starts_with('*')
            || purpose == Purpose::Search && !is_regex && (ends_as_one || has_inner))
}

/// `[unknown]` repeats a letter, which no class needs to. `[ext4]` alone would match most names.
fn has_bracketed_name(text: &str, purpose: Purpose) -> bool {
    let mut insides = text.split('[').skip(1).filter_map(|rest| Some(rest.split_once(']')?.0));
    insides.any(|inside| {
        let repeats = inside.char_indices().any(|(at, c)| c != '|' && inside[..at].contains(c));
        let is_word = inside.len() >= 3 && !inside.contains(['|', '-']);
        let is_all = is_word && inside.len() + 2 == text.len();
        !inside.contains(['\0', '['])
            && !inside.starts_with(':')
            && (repeats
                || ["vdso", "heap", "stack", "JIT"].contains(&inside)
                || is_all && purpose == Purpose::Search)
    })
}

fn is_balanced(text: &str) -> bool {
    let count = |bracket| text.matches(bracket).count();
    [('(', ')'), ('[', ']'), ('{', '}')].iter().all(|&(open, close)| count(open) == count(close))
}

/// `name` as a pattern that finds it. A dot finds itself as it is.
fn escaped(name: &str) -> String {
    let escape = |c: char| "()[]{}*+?|^$".contains(c).then_some('\\').into_iter().chain([c]);
    name.chars().flat_map(escape).collect()
}

fn shown(text: &str) -> String {
    printable(text.as_bytes())
}
