//! Rules as they are held once read.

use std::ops::Range;

use super::condition::Condition;
use super::parse::{self, RuleLine};
use crate::io::{Error, Input, Lines, Result};
use crate::record::{Text, TextBuf};

/// The rules of any number of files, in order.
#[derive(Default)]
pub struct Rules {
    pub(super) rules: Vec<Rule>,
    /// The conditions of all rules, in order.
    pub(super) conditions: Vec<Condition>,
    text: Vec<u8>,
}

pub struct Rule {
    category: TextBuf,
    /// `file:line: the rule`.
    pub(super) origin: TextBuf,
    /// Its part of [`Rules::conditions`], never empty.
    pub(super) conditions: Range<usize>,
}

impl Rules {
    /// Adds the rules of one file after those read so far.
    pub fn read(&mut self, input: Input) -> Result<()> {
        let mut lines = Lines::new(input)?;
        let (mut section, known) = (None, self.rules.len());
        while lines.advance()? {
            let (line, place) = (lines.line(), lines.place());
            let locate =
                |fault: parse::Fault| format!("{place}:{}: {}", fault.column, fault.message);
            let fail = |fault| Error::invalid(locate(fault));
            match parse::line(line, section.as_ref()).map_err(fail)? {
                RuleLine::Blank => {}
                RuleLine::Section(name) => section = Some(TextBuf::new(name)),
                RuleLine::Rule { text, conditions, doubts } => {
                    for doubt in doubts {
                        lines.input().diagnostics().warn("rules", locate(doubt));
                    }
                    let start = self.conditions.len();
                    self.conditions.extend(conditions);
                    self.rules.push(Rule {
                        category: section.clone().unwrap_or_default(),
                        origin: TextBuf::new([format!("{place}: ").as_bytes(), text].concat()),
                        conditions: start..self.conditions.len(),
                    });
                }
            }
            self.text.extend_from_slice(line);
            self.text.push(b'\n');
        }
        if self.rules.len() == known {
            let place = lines.input().place();
            let message = format_args!("{place}: there are no rules here; see pscat-rules(5)");
            lines.input().diagnostics().warn("empty rule files", message);
        }
        Ok(())
    }

    /// Everything that was read, comments included. It is itself a file of rules.
    pub fn text(&self) -> &[u8] {
        &self.text
    }
}

impl Rule {
    #[inline]
    pub fn category(&self) -> Text<'_> {
        self.category.as_text()
    }
}
