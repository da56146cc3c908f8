//! Has objdump disassemble part of a file.

use std::ops::Range;
use std::path::Path;
use std::process::{Command, Stdio};

use bstr::ByteSlice;

use crate::io::{Error, Result, describe, quote};
use crate::record::number;
use crate::symbols::sources::show;

pub struct Instruction {
    pub addresses: Range<u64>,
    pub text: Vec<u8>,
}

/// The instructions of `file` in `range`, which must start with one.
pub fn disassemble(objdump: &Path, file: &Path, range: Range<u64>) -> Result<Vec<Instruction>> {
    let output = Command::new(objdump)
        .args(["--disassemble", "--disassemble-zeroes", "--demangle", "--no-show-raw-insn"])
        .arg(format!("--start-address={:#x}", range.start))
        .arg(format!("--stop-address={:#x}", range.end))
        // So that it is not taken for an option; llvm-objdump has no `--`.
        .arg(Path::new(".").join(file))
        .env("LC_ALL", "C")
        .stdin(Stdio::null())
        .output();
    let objdump = show(objdump);
    let output = output.map_err(|err| {
        let reason = describe(&err);
        Error::invalid(format!("{objdump}: {reason}; install binutils, or use --objdump"))
    })?;
    if !output.status.success() {
        let said = output.stderr.trim_ascii().lines().next().unwrap_or_default();
        return Err(Error::invalid(format!(
            "{objdump} failed on {}: {}; name one for that processor with --objdump",
            show(file),
            quote(said.split_once_str(": ").map_or(said, |(_, reason)| reason.trim_ascii())),
        )));
    }
    let mut instructions: Vec<Instruction> = Vec::new();
    for (address, text) in output.stdout.lines().filter_map(parse_line) {
        let start = instructions.last().map_or(range.start, |last| last.addresses.start + 1);
        if (start..range.end).contains(&address) {
            instructions.last_mut().into_iter().for_each(|last| last.addresses.end = address);
            instructions.push(Instruction { addresses: address..range.end, text: text.to_vec() });
        }
    }
    Ok(instructions)
}

/// `    114a:<tab>mov    %ecx,%edx`
fn parse_line(line: &[u8]) -> Option<(u64, &[u8])> {
    let (address, text) = line.split_once_str(":")?;
    let address = number::parse_hex(address.trim_ascii())?;
    text.contains(&b'\t').then_some((address, text.trim_ascii()))
}
