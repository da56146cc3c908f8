//! Reports the lines of a text format that cannot be read.

use crate::io::{Error, Input, plural, quote};

const KIND: &str = "lines that cannot be read";

/// Warnings wait until a sample has been found. If none is, this was the wrong file, and one
/// line says that better than a warning for each of its own.
#[derive(Default)]
pub struct Complaints {
    found_sample: bool,
    held: Vec<String>,
    /// Complaints before the first sample, held or not.
    count: u64,
    /// The first of them: its number, and its text quoted.
    first: Option<(u64, String)>,
}

impl Complaints {
    pub fn unreadable(&mut self, input: &Input, number: u64, line: &[u8]) {
        self.add(input, number, "skipping a line that is not part of a sample", line);
    }

    pub fn cut_short(&mut self, input: &Input, number: u64, line: &[u8]) {
        self.add(input, number, "skipping the last line, which is cut short", line);
    }

    #[cold]
    pub fn add(&mut self, input: &Input, number: u64, what: &str, line: &[u8]) {
        let message =
            || format!("{}: {what}: {}", input.place_at(number), quote(line.trim_ascii()));
        if self.found_sample {
            return input.diagnostics().warn(KIND, message());
        }
        self.first.get_or_insert_with(|| (number, quote(line.trim_ascii())));
        self.count += 1;
        if self.held.len() < 4 {
            self.held.push(message());
        }
    }

    #[inline]
    pub fn found_sample(&mut self, input: &Input, number: u64) {
        if std::mem::replace(&mut self.found_sample, true) {
            return;
        }
        let more = self.count - self.held.len() as u64;
        self.held.drain(..).for_each(|message| input.diagnostics().warn(KIND, message));
        if more > 0 {
            let more = plural(more, "more line");
            input.warn_at(number, KIND, format_args!("skipped {more} before this sample"));
        }
    }

    /// Whether there has been other text and no sample. Some line of any long text will look like
    /// a sample with few fields, so from here on the first one has to be beyond doubt.
    #[inline]
    pub fn has_only_other_text(&self) -> bool {
        !self.found_sample && self.count > 0
    }

    /// The error for an input that had lines which cannot be read, and no sample.
    pub fn wrong_file(&self, input: &Input, advice: &str) -> Option<Error> {
        let (number, line) = self.first.as_ref().filter(|_| !self.found_sample)?;
        let message = format!("no samples, and this line is not part of one: {line}; {advice}");
        Some(Error::unrecognised(message).at(input.place_at(*number)))
    }

    pub fn has_found_sample(&self) -> bool {
        self.found_sample
    }
}
