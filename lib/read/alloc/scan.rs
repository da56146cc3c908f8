//! One pass over one input, which may turn out to be a report file or a log.

use bstr::ByteSlice;

use super::{Kind, Reports, Trace, line};
use crate::io::{Error, Input, Lines, Result, plural, quote};

pub struct Scan<'a, F> {
    reports: &'a mut Reports,
    visit: F,
    form: Form,
    /// Whether the lines that come now belong to a report that was chosen.
    is_chosen: bool,
    trace: Trace,
    /// The line at which `trace` starts, while it is open to more frames.
    open: Option<u64>,
    /// Whether frames that have no record are being passed over, and have been warned of.
    in_orphans: bool,
    /// Whether the last frame ended in a space, as the profilers end each.
    pads_frames: bool,
    /// The line before this one, if it was text. It may yet prove to start a record.
    held: Option<Stray>,
    /// The first text before anything known, and the number of such lines. A log starts with
    /// whatever the job printed, so they are stray only if a report follows instead.
    preamble: Option<(Stray, u64)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Unknown,
    File,
    /// In a log, outside any report.
    Log,
    /// In a log, under a report's heading.
    Section,
}

struct Stray {
    line: u64,
    text: Vec<u8>,
}

impl<'a, F: FnMut(&Trace) -> Result<()>> Scan<'a, F> {
    pub fn new(reports: &'a mut Reports, visit: F) -> Self {
        Scan {
            reports,
            visit,
            form: Form::Unknown,
            is_chosen: false,
            trace: Trace::default(),
            open: None,
            in_orphans: false,
            pads_frames: false,
            held: None,
            preamble: None,
        }
    }

    #[inline]
    pub fn line(&mut self, lines: &Lines) -> Result<()> {
        let frame = line::frame(lines.line());
        let read = match frame {
            Some((index, entry)) => self.frame(index, entry, lines),
            None => self.other(lines),
        };
        if !lines.is_terminated() {
            self.warn_if_cut(lines);
        }
        if frame.is_some() {
            self.pads_frames = lines.line().ends_with(b" ");
        }
        read.map_err(|err| err.at(lines.place()))
    }

    /// A last line without an ending may be whole, unless it is a frame that lacks the space of
    /// the one before, or quantities that no frame follows.
    #[cold]
    fn warn_if_cut(&self, lines: &Lines) {
        let is_cut = match line::frame(lines.line()) {
            Some(_) => self.pads_frames && !lines.line().ends_with(b" "),
            None => self.pads_frames && self.open == Some(lines.number()),
        };
        if is_cut && self.form == Form::File && self.open.is_some() {
            let text = quote(lines.line().trim_ascii());
            lines.warn("cut reports", format_args!("the report ends in {text}; was it cut short?"));
        }
    }

    pub fn finish(mut self, input: &Input) -> Result<()> {
        self.release(input);
        self.close(input)?;
        if self.form == Form::Section && self.is_chosen {
            input.warn("cut reports", "the log ends inside the report; was it cut short?");
        }
        let ended = match (self.form, &self.preamble) {
            (Form::File, _) => Ok(()),
            (Form::Log | Form::Section, _) => self.reports.chooser.end_log(),
            (Form::Unknown, None) => self.start_file(input),
            (Form::Unknown, Some((first, _))) => Err(Error::unrecognised(format!(
                "no line is a record such as \"count 1 actual 24\"; the text starts with {}",
                quote(&first.text)
            ))),
        };
        ended.map_err(|err| err.at(input.place()))
    }

    #[inline]
    fn frame(&mut self, index: &[u8], entry: &[u8], lines: &Lines) -> Result<()> {
        let is_innermost = index == b"0";
        if is_innermost && (self.open.is_none() || self.trace.has_frames()) {
            self.start_unannounced(lines.input())?;
        }
        if self.held.is_some() {
            self.release(lines.input());
        }
        if self.open.is_some() {
            return self.trace.push(entry);
        }
        if self.form == Form::Unknown {
            self.stray(Stray::of(lines), lines.input());
        } else if self.is_chosen && !std::mem::replace(&mut self.in_orphans, true) {
            lines.warn("stray lines", "skipping frames that have no record");
        }
        Ok(())
    }

    /// A stack starts, and no line of known quantities came before it. The line that did may have
    /// other quantities. Either way the stack is no part of the record before.
    #[cold]
    fn start_unannounced(&mut self, input: &Input) -> Result<()> {
        match self.held.take_if(|held| line::quantities(&held.text).next().is_some()) {
            Some(Stray { line, text }) => self.start_record(&text, line, input),
            None => self.close(input),
        }
    }

    fn other(&mut self, lines: &Lines) -> Result<()> {
        let (text, input) = (lines.line().trim_ascii(), lines.input());
        if let [] | [b'#', ..] = text {
            self.comment(text, lines);
            return Ok(());
        }
        self.release(input);
        let first = &self.reports.first_quantity;
        let is_known = |name: &[u8]| matches!(name, b"count" | b"requested" | b"actual");
        if line::leading_quantity(text).is_some_and(|name| is_known(name) || name == first) {
            self.start_record(text, lines.number(), input)
        } else if let Some((kind, saved_in)) = Kind::of_heading(text) {
            self.enter_log(input)?;
            self.trace.report.kind = Some(kind);
            self.is_chosen = self.reports.chooser.takes_from_log(&self.trace.report, saved_in)?;
            self.form = Form::Section;
            Ok(())
        } else if self.form == Form::File {
            self.held = Some(Stray::of(lines));
            Ok(())
        } else {
            self.message_text(text, lines)
        }
    }

    /// Text in a log, or in what may be one.
    fn message_text(&mut self, text: &[u8], lines: &Lines) -> Result<()> {
        let is_boundary = text.starts_with(b"%MSG");
        let name = if is_boundary { line::profiler_label(text) } else { line::measurement(text) };
        if is_boundary || name.is_some() || text == b"Statistics:" {
            self.enter_log(lines.input())?;
        } else if self.form != Form::Log {
            self.held = Some(Stray::of(lines));
        }
        if let Some(name) = name {
            name.clone_into(&mut self.trace.report.measurement);
        }
        Ok(())
    }

    fn comment(&mut self, text: &[u8], lines: &Lines) {
        if let (1, [_, name @ ..]) = (lines.number(), text) {
            name.trim_ascii().clone_into(&mut self.trace.report.measurement);
        } else if self.form == Form::File && text.starts_with_str("# Reported stack traces") {
            lines.warn("joined reports", "another report starts; is it of the same kind?");
        }
    }

    /// Ends any report, and goes on in a log.
    fn enter_log(&mut self, input: &Input) -> Result<()> {
        self.close(input)?;
        if self.form == Form::File {
            return Err(Error::invalid("a log starts after a report; read each by itself"));
        }
        (self.form, self.is_chosen) = (Form::Log, false);
        Ok(())
    }

    fn start_file(&mut self, input: &Input) -> Result<()> {
        self.form = Form::File;
        self.trace.report.kind = Kind::of_path(&input.place().name);
        self.is_chosen = self.reports.chooser.takes_file(&self.trace.report)?;
        if let Some((Stray { line, text }, count)) = self.preamble.take() {
            let (count, text) = (plural(count, "line"), quote(text));
            let message = format_args!("skipping {count} before the first record: {text}");
            input.warn_at(line, "stray lines", message);
        }
        Ok(())
    }

    fn start_record(&mut self, quantities: &[u8], line: u64, input: &Input) -> Result<()> {
        self.close(input)?;
        if self.form == Form::Unknown {
            self.start_file(input).map_err(|err| err.at(input.place()))?;
        }
        if self.is_chosen {
            self.trace.start(quantities);
            if self.reports.first_quantity.is_empty() {
                self.reports.first_quantity = self.trace.first_name().to_vec();
            }
            (self.open, self.in_orphans) = (Some(line), false);
        } else if self.form == Form::Log && quantities.contains_str(" actual ") {
            input.warn_at(line, "stray lines", "skipping a record that is under no heading");
        }
        Ok(())
    }

    /// Hands over the open record, if there is one.
    fn close(&mut self, input: &Input) -> Result<()> {
        let Some(line) = self.open.take() else { return Ok(()) };
        let visited = self.reports.weigh(&self.trace).and_then(|value| {
            self.trace.value = value;
            (self.visit)(&self.trace)
        });
        visited.map_err(|err| err.at(input.place_at(line)))
    }

    /// The line that was held did not start a record.
    fn release(&mut self, input: &Input) {
        if let Some(held) = self.held.take() {
            self.stray(held, input);
        }
    }

    #[cold]
    fn stray(&mut self, stray: Stray, input: &Input) {
        if self.form == Form::Unknown {
            self.preamble.get_or_insert((stray, 0)).1 += 1;
        } else if self.is_chosen {
            let text = quote(stray.text);
            let message = format_args!("skipping a line that is no record or frame: {text}");
            input.warn_at(stray.line, "stray lines", message);
        }
    }
}

impl Stray {
    fn of(lines: &Lines) -> Stray {
        Stray { line: lines.number(), text: lines.line().to_vec() }
    }
}
