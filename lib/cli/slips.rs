//! Finds the parts of a pattern that were meant as plain text, and spells them as such.
//!
//! Only what is of no use in a regular expression counts, so that one written on purpose draws no
//! warning.

use std::ops::Range;

use regex_syntax::ast::{self, AssertionKind, Ast, ClassSet, ClassSetItem, RepetitionKind};

use crate::io::{printable, quote};

/// What word processors make of `"` and `'`.
pub const CURLY_QUOTES: [char; 8] = ['“', '”', '„', '‘', '’', '‚', '«', '»'];

/// Names that perf puts in brackets, and that repeat no letter to give them away.
const BRACKETED: [&str; 4] = ["vdso", "heap", "stack", "JIT"];

/// What a match is used for. The more is used, the more of a pattern can be meant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// Only whether there is one.
    Search,
    /// It is replaced, so where it ends counts.
    Replace,
    /// It is replaced by text that names its groups.
    ReplaceWithGroups,
}

/// What there is to say about a valid pattern.
pub(super) struct Review<'a> {
    text: &'a str,
    purpose: Purpose,
    /// In the order of their places.
    slips: Vec<Slip>,
    pub has_slash: bool,
}

struct Slip {
    place: Range<usize>,
    /// What that part does as it stands.
    meaning: &'static str,
    /// What to write there.
    spelling: String,
}

impl<'a> Review<'a> {
    pub fn of(text: &'a str, purpose: Purpose) -> Review<'a> {
        let mut review = Review { text, purpose, slips: Vec::new(), has_slash: false };
        if let Ok(tree) = ast::parse::Parser::new().parse(text) {
            review.whole(&tree);
        }
        review.slips.sort_by_key(|slip| slip.place.start);
        review
    }

    fn whole(&mut self, tree: &Ast) {
        let unquoted = self.text.trim_matches(CURLY_QUOTES);
        if self.text.starts_with(CURLY_QUOTES) && self.text.ends_with(CURLY_QUOTES) {
            let (place, spelling) = (0..self.text.len(), unquoted.into());
            if !unquoted.is_empty() {
                self.slips.push(Slip { place, meaning: "is in curly quotes", spelling });
            }
        }
        let branches = match tree {
            Ast::Alternation(alternation) => &alternation.asts[..],
            only => std::slice::from_ref(only),
        };
        for branch in branches {
            self.branch(branch);
            self.visit(branch);
        }
    }

    /// Looks at an alternative of the whole pattern.
    fn branch(&mut self, branch: &Ast) {
        let Range { start, end } = place(branch.span());
        let branch = &self.text[start..end];
        let bare = &branch[without_anchors(branch.as_bytes())];
        // `operator|` and `operator||`.
        if bare.is_empty() && self.text[..start].trim_end_matches('|').ends_with("operator") {
            self.escape(start - 1..start, "separates alternatives");
        }
        if self.purpose != Purpose::Search {
            return;
        }
        if start == end && !self.text.is_empty() && self.slips.is_empty() {
            let bar = start.saturating_sub(1);
            let meaning = "has nothing on one side, so every name matches";
            self.slips.push(Slip { place: bar..bar + 1, meaning, spelling: String::new() });
        }
        // A search for `mem*` is one for `me`.
        if let Some(stem) = self.text[start..end].strip_suffix('*')
            && stem.len() >= 3
            && stem.trim_start_matches('^').bytes().all(|byte| is_word(byte) || byte == b':')
            && !stem.ends_with("operator")
        {
            let meaning = "repeats the character before it, and is no wildcard";
            self.slips.push(Slip { place: end - 1..end, meaning, spelling: ".*".into() });
        }
    }

    fn visit(&mut self, tree: &Ast) {
        match tree {
            Ast::Literal(literal) => self.has_slash |= literal.c == '/',
            Ast::Alternation(alternation) => alternation.asts.iter().for_each(|it| self.visit(it)),
            Ast::Concat(concat) => {
                self.anchors(&concat.asts);
                concat.asts.iter().for_each(|it| self.visit(it));
            }
            Ast::Group(group) => {
                self.group(group);
                self.visit(&group.ast);
            }
            Ast::ClassBracketed(class) => self.class(class),
            Ast::Repetition(repetition) => {
                self.repetition(repetition);
                // Brackets that are repeated are meant.
                match &*repetition.ast {
                    Ast::Group(group) => self.visit(&group.ast),
                    Ast::ClassBracketed(_) => {}
                    other => self.visit(other),
                }
            }
            _ => {}
        }
    }

    /// `Map$Entry` and `JS:^parse`.
    fn anchors(&mut self, parts: &[Ast]) {
        let is_text = |part: &Ast| matches!(part, Ast::Literal(it) if it.c != '\n');
        for (index, part) in parts.iter().enumerate() {
            let Ast::Assertion(assertion) = part else { continue };
            match assertion.kind {
                AssertionKind::EndLine if parts[index..].iter().any(is_text) => {
                    self.escape(place(&assertion.span), "is the end of a name, so it never matches")
                }
                AssertionKind::StartLine if parts[..index].iter().any(is_text) => self
                    .escape(place(&assertion.span), "is the start of a name, so it never matches"),
                _ => {}
            }
        }
    }

    /// `c++`, `char**`, `operator+` and `JS:*parse`.
    fn repetition(&mut self, repetition: &ast::Repetition) {
        let sign = place(&repetition.op.span);
        let before = &self.text[..sign.start];
        let is_doubled = matches!(&*repetition.ast, Ast::Repetition(inner)
            if inner.op.kind == repetition.op.kind && matches!(*inner.ast, Ast::Literal(_)));
        let meaning = "repeats the character before it";
        match repetition.op.kind {
            RepetitionKind::OneOrMore | RepetitionKind::ZeroOrMore if is_doubled => {
                self.escape(sign.start - 1..sign.end, meaning)
            }
            RepetitionKind::OneOrMore | RepetitionKind::ZeroOrMore
                if before.ends_with("operator") || before.ends_with("JS:") =>
            {
                self.escape(sign, meaning)
            }
            _ => {}
        }
    }

    /// `f(int)`, `operator()`, `f (app.py:2)` and `(anonymous namespace)::f`. Around plain text
    /// that is neither repeated nor used, parentheses do nothing.
    fn group(&mut self, group: &ast::Group) {
        let whole = place(&group.span);
        let (before, after) = (&self.text[..whole.start], &self.text[whole.end..]);
        let inside = &self.text[whole.start + 1..whole.end - 1];
        let is_plain = !inside.contains(['\\', '|', '?', '+', '[', '{', '^', '$'])
            && !inside.contains(".*")
            && (inside.is_empty() || inside.bytes().any(is_word));
        let follows_name =
            before.bytes().last().is_some_and(|it| is_word(it) || it == b' ' || it == b'>')
                && !before.trim_end_matches(|c: char| c.is_ascii_alphabetic()).ends_with('\\');
        let is_namespace =
            inside == "anonymous namespace" && !(before.is_empty() && after.is_empty());
        if is_plain && (follows_name || is_namespace) && self.purpose != Purpose::ReplaceWithGroups
        {
            self.escape(whole, "is a group, which matches no parenthesis");
        }
    }

    /// `[unknown]`, `[ext4]` and `read_[k]`.
    fn class(&mut self, class: &ast::ClassBracketed) {
        let items = match &class.kind {
            ClassSet::Item(ClassSetItem::Union(union)) => &union.items[..],
            ClassSet::Item(item) => std::slice::from_ref(item),
            ClassSet::BinaryOp(_) => return,
        };
        let whole = place(&class.span);
        let (before, after) = (&self.text[..whole.start], &self.text[whole.end..]);
        let inside = &self.text[whole.start + 1..whole.end - 1];
        let characters = items.iter().filter_map(|item| match item {
            ClassSetItem::Literal(literal) if literal.c != '|' => Some(literal.c),
            _ => None,
        });
        let mut distinct: Vec<char> = characters.collect();
        let count = distinct.len();
        distinct.sort_unstable();
        distinct.dedup();

        let is_alone = matches!(before.trim_end_matches('^').as_bytes(), [] | [.., b'|'])
            && matches!(after.trim_start_matches('$').as_bytes(), [] | [b'|', ..]);
        let is_word_alone = is_alone && count >= 3 && inside.bytes().all(is_word);
        let is_name = distinct.len() < count
            || BRACKETED.contains(&inside)
            || before.ends_with('_') && ["k", "j", "i"].contains(&inside)
            || is_word_alone && self.purpose == Purpose::Search;
        if is_name && !class.negated && !inside.contains('\\') {
            self.escape(whole, "matches any one of those characters");
        }
    }

    fn escape(&mut self, place: Range<usize>, meaning: &'static str) {
        self.slips.push(Slip { spelling: escaped(&self.text[place.clone()]), place, meaning });
    }

    /// Explains the first slip, and mends them all.
    pub fn doubt(&self) -> Option<String> {
        let first = self.slips.first()?;
        let (mut mended, mut done) = (String::new(), 0);
        for slip in &self.slips {
            if let Some(kept) = self.text.get(done..slip.place.start) {
                mended.extend([kept, &slip.spelling]);
                done = slip.place.end;
            }
        }
        mended += &self.text[done..];
        let part = match &self.text[first.place.clone()] {
            all if all == self.text => quote(all),
            part => format!("{} in {}", quote(part), quote(self.text)),
        };
        Some(format!("{part} {}; write '{}'", first.meaning, printable(mended.as_bytes())))
    }
}

/// What to type for `*alloc*`, `operator[]` or `pkg.(*T).M`. Whoever wrote a backslash knew that
/// it was a regular expression, and gets no advice.
pub(super) fn remedy_for_invalid(text: &str) -> String {
    let name = without_anchors(text.as_bytes());
    let (purpose, spelling) = match &text[name.clone()] {
        _ if text.contains('\\') => return String::new(),
        glob if glob.starts_with('*') => {
            ("a wildcard", glob.split('*').map(escaped).collect::<Vec<_>>().join(".*"))
        }
        name => ("a name", escaped(name)),
    };
    let spelling = [&text[..name.start], &spelling, &text[name.end..]].concat();
    format!("; for {purpose}, write '{}'", printable(spelling.as_bytes()))
}

/// `name` as a pattern that finds it. A dot finds itself as it is.
fn escaped(name: &str) -> String {
    let escape = |c: char| "()[]{}*+?|^$".contains(c).then_some('\\').into_iter().chain([c]);
    name.chars().flat_map(escape).collect()
}

/// The part of `text` between a leading `^` and a final `$`.
pub(super) fn without_anchors(text: &[u8]) -> Range<usize> {
    usize::from(text.starts_with(b"^"))..text.len() - usize::from(text.ends_with(b"$"))
}

fn place(span: &ast::Span) -> Range<usize> {
    span.start.offset..span.end.offset
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}
