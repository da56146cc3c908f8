//! Reports the lines that cannot be read.

use crate::io::{Error, Format, Input, plural, quote};

const KIND: &str = "lines that cannot be read";

/// Warnings wait until a sample has been found. If none is, this was the wrong file, and one
/// line says that better than a warning for each of its own.
#[derive(Default)]
pub(super) struct Complaints {
    found_sample: bool,
    held: Vec<String>,
    /// Complaints before the first sample, held or not.
    count: u64,
    /// The first of them: its number, its text quoted, and what kind of file it suggests.
    first: Option<(u64, String, Option<Format>)>,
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
        self.first.get_or_insert_with(|| (number, quote(line.trim_ascii()), Format::of_line(line)));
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
            let (place, more) = (input.place_at(number), plural(more, "more line"));
            input
                .diagnostics()
                .warn(KIND, format_args!("{place}: skipped {more} before this sample"));
        }
    }

    /// Whether there has been other text and no sample. Some line of any long text will look like
    /// a sample with few fields, so from here on the first one has to be beyond doubt.
    #[inline]
    pub fn doubt_the_file(&self) -> bool {
        !self.found_sample && self.count > 0
    }

    /// The error for an input that had text in it, if it had no sample.
    pub fn no_samples(&self, input: &Input) -> Option<Error> {
        const ADVICE: &str = "pscat reads the text that `perf script` prints";
        let error = match &self.first {
            _ if self.found_sample => return None,
            Some((.., Some(format))) if *format != Format::PerfScript => format.unexpected(),
            Some((number, line, _)) => Error::unreadable(format!(
                "no samples, and this line is not part of one: {line}; {ADVICE}"
            ))
            .at(input.place_at(*number)),
            None => Error::unreadable("no samples; check that `perf record` captured some"),
        };
        Some(error.at(input.place()))
    }
}
