//! Gives each sample a category, by the first of a list of rules that matches it.
//!
//! ```text
//! [pthread lock]
//! symbol contains pthread and symbol contains lock
//! [GC]
//! any symbol matches ^gc_(mark|sweep)
//! ```
//!
//! pscat-rules(5) defines the language.

mod condition;
mod matcher;
mod parse;
mod preset;
mod rules;
mod sieve;

pub use self::matcher::Matcher;
pub use self::preset::Preset;
pub use self::rules::{Rule, Rules};
use crate::record::{Column, Record};

/// The tag that says which rule matched.
const RULE_TAG: &[u8] = b"rule=";

/// Appends `record` with the category of `rule`. The other columns are copied as they are.
#[inline]
pub fn write_labelled(record: &Record<'_>, rule: &Rule, out: &mut Vec<u8>) {
    write_up_to_category(record, rule, out);
    out.extend_from_slice(record.columns(Column::Symbol, Column::Tags));
    out.push(b'\n');
}

/// The same, with a tag that names the rule.
pub fn write_explained(record: &Record<'_>, rule: &Rule, out: &mut Vec<u8>) {
    write_up_to_category(record, rule, out);
    out.extend_from_slice(record.columns(Column::Symbol, Column::Sources));
    out.push(b'\t');
    let tags = record.text(Column::Tags).as_encoded().split(|&byte| byte == b';');
    for tag in tags.filter(|tag| !tag.is_empty() && !tag.starts_with(RULE_TAG)) {
        out.extend_from_slice(tag);
        out.push(b';');
    }
    out.extend_from_slice(RULE_TAG);
    out.extend_from_slice(rule.origin.as_text().as_encoded());
    out.push(b'\n');
}

#[inline]
fn write_up_to_category(record: &Record<'_>, rule: &Rule, out: &mut Vec<u8>) {
    out.extend_from_slice(record.columns(Column::Time, Column::Comm));
    out.push(b'\t');
    out.extend_from_slice(rule.category().as_encoded());
    out.push(b'\t');
}
