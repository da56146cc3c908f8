//! Says why a file that seems to be the one that was recorded is of no use.

use std::fs::File;
use std::path::Path;

use super::build_id::BuildId;
use super::elf::Elf;
use crate::io::{describe, printable};

/// `elf` is what the file at `path` holds, and `wanted` the build id that it should have. `None` if
/// there is no such file, or it is the right one.
pub(super) fn explain(
    path: &Path,
    elf: Option<&Elf<'_>>,
    wanted: Option<BuildId>,
) -> Option<String> {
    let why = match (elf.map(|elf| elf.build_id), wanted) {
        _ if !path.is_file() => return None,
        (None, _) => match File::open(path) {
            Ok(_) => "is not a sound ELF file".into(),
            Err(err) => format!("cannot be read: {}", describe(&err)),
        },
        (Some(Some(own)), Some(wanted)) if own == wanted => return None,
        (Some(Some(own)), Some(wanted)) => format!("has build id {own}, not {wanted}"),
        (Some(None), Some(wanted)) => format!("lacks the build id {wanted}"),
        (Some(_), None) => "cannot be matched without a build id in the recording".into(),
    };
    Some(format!("{} {why}", name(path)))
}

pub(super) fn name(path: &Path) -> String {
    printable(path.as_os_str().as_encoded_bytes())
}
