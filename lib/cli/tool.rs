//! A tool from start to exit: its command line is parsed here and its status chosen.

use std::process::ExitCode;
use std::time::Duration;

use lexopt::Arg;

use super::common::{EVERYWHERE, MEMORY, Request, TAG};
use super::flag::Doc;
use super::help::{Help, tool_meant};
use super::{Common, Flag, Session};
use crate::io::{Diagnostics, Error, Output, Result, quote};
use crate::record::Argument;

/// The description of a tool whose flags fill in the options `O`.
pub struct Tool<O: 'static> {
    pub name: &'static str,
    /// What it does, in a few words.
    pub about: &'static str,
    pub role: Role,
    /// What follows the options in the usage line. If it starts with `REGEX`, the first operand is
    /// no file but the [`Common::subject`]. If it starts with `COMMAND`, the options end at the
    /// first operand, and all from there on is the [`Common::command`].
    pub operands: &'static str,
    pub example: &'static str,
    pub flags: &'static [Flag<O>],
    /// Those of [`common`](super::common) that it takes, besides the ones of its role.
    pub common: &'static [Flag<Common>],
}

/// Decides which of the shared flags a tool takes, and whether it shows progress.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Writes records from another format. Takes `--tag`.
    Reader,
    /// Writes records from records.
    Filter,
    /// Adds records up. Takes `--memory`.
    Summary,
    /// Reads another format and can add it up too. Takes both.
    SummingReader,
}

impl Role {
    pub(super) fn reads(self) -> bool {
        matches!(self, Role::Reader | Role::SummingReader)
    }

    /// How long a silent pipe is waited for after Ctrl-C. perf needs a second to finish, and the
    /// later stages have to outwait the reader, which writes what it holds when it gives up.
    pub(super) fn patience(self) -> Duration {
        Duration::from_secs(if self.reads() { 2 } else { 3 })
    }

    fn sums(self) -> bool {
        matches!(self, Role::Summary | Role::SummingReader)
    }
}

impl<O: Default> Tool<O> {
    /// Parses the command line, calls `body`, and reports how it went.
    pub fn run(&self, body: impl FnOnce(O, &Session) -> Result<()>) -> ExitCode {
        let started = self.parse().and_then(|parsed| Ok((parsed, Output::stdout()?)));
        let ((options, mut common), out) = match started {
            Ok(started) => started,
            Err(err) => {
                return Session::report(self.name, &Diagnostics::stderr(self.name), &err);
            }
        };
        let request = common.request.take();
        let session = Session::new(self.name, self.role, common, out);
        let result = match request {
            Some(request) => session.out().write(self.answer(request).as_bytes()),
            None => body(options, &session),
        };
        session.finish(result)
    }

    fn common_flags(&self) -> impl Iterator<Item = &Flag<Common>> {
        let (tag, memory) =
            (self.role.reads().then_some(&TAG), self.role.sums().then_some(&MEMORY));
        self.common.iter().chain(tag).chain(memory).chain(&EVERYWHERE)
    }

    fn docs(&self) -> Vec<Doc> {
        let own = self.flags.iter().map(|flag| flag.doc);
        own.chain(self.common_flags().map(|flag| flag.doc)).collect()
    }

    fn parse(&self) -> Result<(O, Common)> {
        if let Some(tool) = tool_meant(self.name) {
            return Err(Error::usage(format!("there are no subcommands; the command is {tool}")));
        }
        let (mut options, mut common) = (O::default(), Common::default());
        let mut parser = lexopt::Parser::from_env();
        while let Some(arg) = parser.next().map_err(usage)? {
            let spelling = match arg {
                Arg::Short(letter) => format!("-{letter}"),
                Arg::Long(long) => format!("--{long}"),
                Arg::Value(word)
                    if self.operands.starts_with("REGEX") && common.subject.is_none() =>
                {
                    common.subject = Some(Argument::new(word));
                    continue;
                }
                Arg::Value(program) if self.operands.starts_with("COMMAND") => {
                    common.command.push(program);
                    common.command.extend(parser.raw_args().map_err(usage)?);
                    break;
                }
                Arg::Value(path) => {
                    common.paths.push(path.into());
                    continue;
                }
            };
            let is_it = |doc: &Doc| doc.spellings().any(|known| known == spelling);
            let applied = if let Some(flag) = self.flags.iter().find(|flag| is_it(&flag.doc)) {
                flag.apply(&mut options, &mut parser)
            } else if let Some(flag) = self.common_flags().find(|flag| is_it(&flag.doc)) {
                flag.apply(&mut common, &mut parser)
            } else {
                return Err(Error::usage(format!("unknown option {}", quote(&spelling))));
            };
            applied.map_err(|err| Error::new(err.kind(), format!("{spelling}: {err}")))?;
        }
        Ok((options, common))
    }

    fn answer(&self, request: Request) -> String {
        let Tool { name, about, operands, example, .. } = *self;
        match request {
            Request::Help => Help { name, about, operands, example, flags: &self.docs() }.render(),
            Request::Version => format!("{name} {}\n", env!("CARGO_PKG_VERSION")),
            Request::Completions(shell) => super::completions::script(shell, name, &self.docs()),
        }
    }
}

pub(super) fn usage(err: lexopt::Error) -> Error {
    Error::usage(match err {
        lexopt::Error::MissingValue { .. } => "a value is missing".to_string(),
        lexopt::Error::UnexpectedValue { option, .. } => format!("{option} takes no value"),
        other => other.to_string(),
    })
}
