//! Tells folded stacks from other text whose lines end in numbers: logs, tables and counters.

use bstr::ByteSlice;

use super::folded_line::FoldedLine;
use super::head::{Fit, Head};
use super::{json, text, tracers};
use crate::record::{Decimal, number};

pub const SHAPE: &str = "a line of folded stacks is like `main;work 12`";

/// So many stacks, with nothing else among them, leave no doubt.
const ENOUGH: usize = 8;

/// How many lines of each kind there are.
#[derive(Default)]
struct Evidence {
    /// Frames that are joined by `;`.
    stacks: usize,
    /// Names of functions that are joined by `; `, as the clauses of a sentence are too.
    spaced_stacks: usize,
    /// One name of a function, and how many of those weigh nothing.
    names: usize,
    zeros: usize,
    /// Other words before a number. Beside stacks, they are the names of threads.
    phrases: usize,
    strays: usize,
    /// Lines that end in two numbers.
    pairs: usize,
}

pub(super) fn stacks(head: &Head<'_>) -> Fit {
    // The weight of a very deep stack is out of sight.
    if head.is_inside_one_line() {
        return Fit::likely_if(head.text.contains(&b';') && !json::is_json(head));
    }
    let evidence = Evidence::of(head);
    if evidence.is_differential() { Fit::No } else { evidence.fit(head) }
}

pub(super) fn differential(head: &Head<'_>) -> Fit {
    let evidence = Evidence::of(head);
    if evidence.is_differential() { evidence.fit(head) } else { Fit::No }
}

impl Evidence {
    fn of(head: &Head<'_>) -> Evidence {
        let mut evidence = Evidence::default();
        if !json::is_json(head) {
            let lines = head.lines().filter(|line| !tracers::is_remark(line));
            lines.for_each(|line| evidence.add(line));
        }
        evidence
    }

    fn add(&mut self, text: &[u8]) {
        let Some(line) = FoldedLine::of_stack(text.trim_ascii_end()) else {
            return self.strays += 1;
        };
        let first_weight = FoldedLine::parse(line.stack);
        self.pairs += usize::from(first_weight.is_some());
        let stack = first_weight.as_ref().map_or(line.stack, |line| line.stack);
        let is_indented = !stack.is_empty() && text[0].is_ascii_whitespace();
        let is_padded = is_indented && (!stack.contains(&b';') || stack.contains_str("  "));
        let bare = without_brackets(stack);
        let frames = || bare.split_str(";");
        let is_joined_by_spaces = || frames().skip(1).all(|it| matches!(it, [] | [b' ', ..]));
        let count = match bare.contains(&b';') {
            _ if is_padded || text::has_columns(line.stack) || is_row_or_log(&bare) => {
                &mut self.strays
            }
            true if !is_joined_by_spaces() => &mut self.stacks,
            true if frames().all(is_name) => &mut self.spaced_stacks,
            // Without a stack, two numbers are a row of a table.
            false if is_name(&bare) && first_weight.is_none() => {
                self.zeros += usize::from(Decimal::parse(b"0") == Some(line.weight));
                &mut self.names
            }
            _ => &mut self.phrases,
        };
        *count += 1;
    }

    fn weighed_lines(&self) -> usize {
        self.stacks + self.spaced_stacks + self.names + self.phrases
    }

    fn is_differential(&self) -> bool {
        // One leaf may well be called `worker 2`.
        self.pairs > 1 && self.pairs >= self.weighed_lines()
    }

    fn fit(&self, head: &Head<'_>) -> Fit {
        let names = self.names + self.spaced_stacks;
        if self.stacks > 0 {
            let has_most = 2 * self.stacks + names > self.strays && 20 * self.stacks > self.phrases;
            let is_clean = self.strays == 0 && (head.is_complete || self.stacks >= ENOUGH);
            Fit::likely_if(has_most).max(Fit::sure_if(has_most && is_clean))
        } else if self.spaced_stacks > 0 {
            Fit::likely_if(names > self.phrases + self.strays)
        } else {
            // Names alone have to be beyond doubt. A list of counters has those that are zero too.
            Fit::likely_if(self.strays == 0 && names > self.phrases && self.zeros < 3)
        }
    }
}

/// `text` with nothing inside its parentheses, square brackets and quotes, as in `f();g[]`.
fn without_brackets(text: &[u8]) -> Vec<u8> {
    let (mut bare, mut open) = (Vec::new(), Vec::new());
    for &byte in text {
        match (byte, open.last()) {
            (b')', Some(&(b'(', at))) | (b']', Some(&(b'[', at))) | (b'"', Some(&(b'"', at))) => {
                bare.truncate(at + 1);
                open.pop();
            }
            (b'(' | b'[' | b'"', _) => open.push((byte, bare.len())),
            _ => {}
        }
        bare.push(byte);
    }
    bare
}

fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split_str(" ").filter(|word| !word.is_empty())
}

/// A date, a time of day or a number with a fraction.
fn is_figure(text: &[u8]) -> bool {
    let is_part = |byte: &u8| byte.is_ascii_digit() || b".,:-/TZ+ ".contains(byte);
    text.first().is_some_and(u8::is_ascii_digit)
        && text.iter().all(is_part)
        && !number::is_decimal(text)
}

/// A log starts its lines with the time or a level, and a row between semicolons has figures.
fn is_row_or_log(bare: &[u8]) -> bool {
    let mut frames = bare.split_str(";");
    let root = frames.next().unwrap_or_default();
    let is_time = |word: &[u8]| is_figure(word) && word.trim_end_with(|c| c == ':').contains(&b':');
    let is_level = |word: &[u8]| matches!(word, b"DEBUG" | b"INFO" | b"WARN" | b"ERROR");
    root.contains(&b' ') && words(root).any(|word| is_time(word) || is_level(word))
        || frames.any(is_figure)
}

/// Whether `bare`, which has nothing inside its brackets, may well be the name of a function.
fn is_name(bare: &[u8]) -> bool {
    let bare = bare.trim_ascii();
    let is_of_code = ["::", "()", ".rb"].iter().any(|mark| bare.contains_str(mark));
    let most_words = match is_of_code {
        // The arguments of a template, or Ruby's `block in f - a.rb:2`.
        true if bare.contains(&b'<') || bare.contains_str(".rb") => usize::MAX,
        true => 3,
        false => 2,
    };
    let is_label = |word: &[u8]| word.ends_with(b":") || word.ends_with(b"=") && word.len() <= 2;
    let is_table = bare.contains_str("  ") || bare.contains(&b'\t') || words(bare).any(is_figure);
    let is_list = bare.contains(&b',') && !is_of_code;
    let is_statement = bare.starts_with(b"[] ") || bare.contains(&b'=') && !is_of_code;
    let is_word = !words(bare).any(is_label) && !number::is_decimal(bare);
    is_word && !is_table && !is_list && !is_statement && words(bare).count() <= most_words
}
