//! Looks at the start of an input to tell its format, and says what to do with the wrong one.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::folded;
use super::head::{Fit, Head, MOST};
use super::table::{Format, Handling};
use crate::io::{Error, Input, Result, printable};
use crate::record::Records;

/// How long a live stream is held up after its first line, if that leaves its format open.
pub(crate) const PATIENCE: Duration = Duration::from_millis(200);

/// The format that fits an input best.
#[derive(Clone, Copy)]
struct Guess {
    format: Format,
    fit: Fit,
}

/// Opens a file, standard input for `-`, or the directory that `perf record --threads` or
/// `--kcore` writes.
pub fn open(path: &Path) -> Result<Input> {
    let is_recording = path.as_os_str() != "-" && path.join("data").is_file();
    if is_recording { Input::open_in(path, "data") } else { Input::open(path) }
}

/// Whether `directory` is what `perf record` wrote, rather than a collection of files of which one
/// happens to be called `data`.
pub fn is_one_recording(directory: &Path) -> bool {
    let format = || identify(&mut Input::open(directory.join("data")).ok()?).ok()?;
    (directory.join("data.0").is_file() || directory.join("kcore_dir").is_dir())
        && directory.join("data").is_file()
        && format() == Some(Format::PERF_DATA)
}

/// The path of `input`, unless that is a pipe or the like.
pub(super) fn path_to_reopen(input: &Input) -> Option<PathBuf> {
    let is_file = input.file().is_some_and(|file| file.metadata().is_ok_and(|it| it.is_file()));
    input.path().filter(|_| is_file).map(Path::to_owned)
}

/// Whether pscat-import makes records of `input`, and can open it afresh by its name, which it
/// could not do with a pipe. Nothing is consumed.
pub(super) fn is_named_profile(input: &mut Input) -> Result<bool> {
    let Some(path) = path_to_reopen(input) else { return Ok(false) };
    // Records that another program has edited may look a little like something else.
    let starts_with_a_record = || {
        let records = open(&path).and_then(|again| Records::new(again.on_warning(|_| {})));
        records.is_ok_and(|mut records| matches!(records.read(), Ok(Some(_))))
    };
    Ok(look(input, &[Format::RECORDS], |_| false)?.is_some_and(|Guess { format, fit }| {
        matches!(format.handling, Handling::Command(_))
            && (fit >= Fit::Sure || !starts_with_a_record())
    }))
}

/// Calls `read`, unless `input` is plainly of none of the formats in `wanted`. If it is, or if
/// `read` finds nothing that it knows, the error says what the input is and how to read it.
/// `then` is what to put after the right reader in a pipeline.
pub fn check<T>(
    mut input: Input,
    wanted: &[Format],
    then: Option<&str>,
    read: impl FnOnce(Input) -> Result<T>,
) -> Result<T> {
    if wanted.is_empty() {
        return read(input);
    }
    // The reader of folded stacks would make a record of any line that ends in a number.
    if wanted.contains(&Format::FOLDED) {
        require(&mut input, wanted)?;
        return read(input);
    }
    let guess = look(&mut input, wanted, |head| head.lines().next().is_some())?;
    let other = guess.filter(|guess| !wanted.contains(&guess.format));
    let Some(Guess { format, fit }) = other else { return read(input) };
    // What could be decompressed of a damaged stream may look like anything.
    input.check_peeked()?;
    let wrong_file = Error::unreadable(advice(format, &input, then)).at(input.place());
    if fit >= Fit::Sure {
        return Err(wrong_file);
    }
    read(input).map_err(|err| if err.is_unrecognised() { wrong_file } else { err })
}

/// The format of `input`, which has to show that it is one of `wanted`, or `None` if there is
/// nothing in it. Nothing is consumed.
pub fn require(input: &mut Input, wanted: &[Format]) -> Result<Option<Format>> {
    let format = look_until_known(input, wanted)?;
    if format.is_some_and(|format| wanted.contains(&format)) {
        return Ok(format);
    }
    input.check_peeked()?;
    let head = Head::complete(input.peeked());
    let message = match format {
        Some(format) => advice(format, input, None),
        None if head.is_blank() => return Ok(None),
        // Its reader knows whether one long word is a name, or over the limit.
        None if wanted == [Format::FOLDED] && head.is_inside_one_word() => {
            return Ok(Some(Format::FOLDED));
        }
        None if wanted == [Format::FOLDED] => format!(
            "this does not look like folded stacks; {}, and `pscat-import --from folded` reads any such line",
            folded::SHAPE
        ),
        None => {
            "cannot tell what kind of file this is; name it with --from, and see --list-formats"
                .into()
        }
    };
    Err(Error::unrecognised(message).at(input.place()))
}

/// The format of `input`, if it is one that the table knows. Nothing is consumed.
pub fn identify(input: &mut Input) -> Result<Option<Format>> {
    look_until_known(input, &Format::readable().collect::<Vec<_>>())
}

/// The one of `wanted` that an input is, once [`check`] has looked at it.
pub fn which(input: &Input, wanted: &[Format]) -> Option<Format> {
    let guess = best(&Head::complete(input.peeked()), wanted)?;
    Some(guess.format).filter(|format| wanted.contains(format))
}

/// A tracer may be silent for minutes between its greeting and its stacks.
fn look_until_known(input: &mut Input, wanted: &[Format]) -> Result<Option<Format>> {
    let guess = look(input, wanted, |head| best(head, wanted).is_some())?;
    Ok(guess.map(|guess| guess.format))
}

/// Reads ahead until one of `wanted` is sure or there is no more to see. A live stream is not
/// waited for long, once `is_enough` says so.
fn look(
    input: &mut Input,
    wanted: &[Format],
    is_enough: impl Fn(&Head<'_>) -> bool,
) -> Result<Option<Guess>> {
    let (mut deadline, mut has_more) = (None, true);
    loop {
        let head = Head::partial(input.peeked());
        if wanted.iter().any(|format| (format.fit)(&head) >= Fit::Sure) {
            return Ok(best(&head, wanted));
        }
        if !has_more {
            return Ok(best(&Head::complete(input.peeked()), wanted));
        }
        if !is_enough(&head) {
            deadline = None;
        } else if input.is_silent_until(*deadline.get_or_insert_with(|| Instant::now() + PATIENCE))
        {
            return Ok(best(&head, wanted));
        }
        has_more = input.peek_further(MOST)?;
    }
}

/// Among formats that fit equally well, one that is wanted is taken.
fn best(head: &Head<'_>, wanted: &[Format]) -> Option<Guess> {
    let guesses = Format::ALL.iter().map(|&format| Guess { format, fit: (format.fit)(head) });
    let possible = guesses.filter(|guess| guess.fit != Fit::No);
    possible.rev().max_by_key(|guess| (guess.fit, wanted.contains(&guess.format)))
}

/// What `input` is, and what to type to read it.
pub fn advice(format: Format, input: &Input, then: Option<&str>) -> String {
    let file = input.path().map(|path| shell_word(&printable(path.as_os_str().as_encoded_bytes())));
    let what = format.what;
    match format.handling {
        Handling::Advice(advice) => {
            format!("this is {what}; {}", advice.replace("FILE", file.as_deref().unwrap_or("FILE")))
        }
        Handling::Command(command) => {
            let start = file.map_or(format!("... | {command}"), |file| format!("{command} {file}"));
            match then {
                Some(then) => {
                    format!("this is {what}; pipe it through {command} first: `{start} | {then}`")
                }
                None => format!("this is {what}; read it with `{start}`"),
            }
        }
    }
}

/// `name` as it has to be typed.
fn shell_word(name: &str) -> String {
    if name.chars().all(|c| c.is_alphanumeric() || "/._-+,:=@%".contains(c)) {
        return name.to_string();
    }
    format!("'{}'", name.replace('\'', r"'\''"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn name_of(bytes: &[u8]) -> Option<&'static str> {
        identify(&mut Input::from_bytes("test", bytes)).unwrap().map(|format| format.name)
    }

    #[test]
    fn the_start_of_an_input_tells_its_format() {
        assert_eq!(name_of(b"main;scan 12\nmain;sort 8\n"), Some("folded"));
        assert_eq!(name_of(b"PERFILE2\x68\0\0\0\0\0\0\0"), Some("perf-data"));
        let script = b"app 7 [000] 1.000000: 5 cycles: \n\t4005d0 main+0x10 (/bin/app)\n\n";
        assert_eq!(name_of(script), Some("perf-script"));
        assert_eq!(name_of(b"Nothing to see here.\n"), None);
    }

    #[test]
    fn looking_consumes_nothing() {
        let text = "main;scan 12\n".repeat(MOST);
        let read = |input| Ok(std::io::read_to_string(input).unwrap());
        let found = check(Input::from_bytes("test", &text), &[Format::FOLDED], None, read);
        assert!(found.unwrap() == text);
    }

    #[test]
    fn a_sure_mismatch_is_refused_with_the_command_that_reads_it() {
        let input = Input::from_bytes("test", b"PERFILE2\x68\0\0\0\0\0\0\0");
        let err = check(input, &[Format::RECORDS], Some("pscat-top"), |_| Ok(())).unwrap_err();
        assert!(err.to_string().contains("| pscat-data | pscat-top`"), "{err}");
    }
}
