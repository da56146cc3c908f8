//! A unit's table of source lines.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use gimli::{FileEntry, LineProgramHeader, UnitRef};

use super::Slice;
use crate::symbols::sources::normal_path;

pub struct FileLine {
    /// With the directory that the compiler ran in, and without `.` and `..`.
    pub file: Arc<[u8]>,
    pub number: u64,
}

#[derive(Default)]
pub(super) struct LineTable {
    files: Vec<Option<SourcePath>>,
    /// Runs of code without a gap, sorted by their starts.
    runs: Vec<LineRun>,
}

struct SourcePath {
    spelled: Vec<u8>,
    /// Most files of a unit are never asked for.
    normal: OnceLock<Arc<[u8]>>,
}

struct LineRun {
    addresses: Range<u64>,
    rows: Vec<LineRow>,
}

struct LineRow {
    address: u64,
    file: u32,
    /// 0 for code that belongs to no line.
    line: u32,
}

impl LineTable {
    /// Leaves out the runs that start before `code_start`, which the linker discarded.
    pub fn parse(unit: UnitRef<'_, Slice>, code_start: u64) -> gimli::Result<LineTable> {
        let Some(program) = unit.line_program.clone() else { return Ok(LineTable::default()) };
        let (mut program, mut runs, mut rows) = (program.rows(), Vec::new(), Vec::<LineRow>::new());
        while let Some((_, row)) = program.next_row()? {
            let address = row.address();
            if row.end_sequence() {
                let rows = std::mem::take(&mut rows);
                let addresses = rows.first().map_or(address, |first| first.address)..address;
                if addresses.start >= code_start && !addresses.is_empty() {
                    runs.push(LineRun { addresses, rows });
                }
            } else {
                rows.pop_if(|last| last.address == address);
                let file = row.file_index().try_into().unwrap_or(u32::MAX);
                let line = row.line().and_then(|line| line.get().try_into().ok()).unwrap_or(0);
                rows.push(LineRow { address, file, line });
            }
        }
        runs.sort_by_key(|run| run.addresses.start);
        let header = program.header();
        // Before DWARF 5, files are counted from 1.
        let first = u64::from(header.version() < 5);
        let listed = (first..).map_while(|index| header.file(index));
        let files = (0..first).map(|_| None).chain(listed.map(|file| path(unit, header, file)));
        Ok(LineTable { files: files.collect(), runs })
    }

    pub fn ranges(&self) -> impl Iterator<Item = Range<u64>> {
        self.runs.iter().map(|run| run.addresses.clone())
    }

    pub fn find(&self, address: u64) -> Option<FileLine> {
        let below = self.runs.partition_point(|run| run.addresses.start <= address);
        let run = self.runs[..below].last().filter(|run| run.addresses.contains(&address))?;
        let row = run.rows[..run.rows.partition_point(|row| row.address <= address)].last()?;
        self.line(row.file.into(), row.line.into())
    }

    pub fn line(&self, file: u64, number: u64) -> Option<FileLine> {
        let file = self.files.get(usize::try_from(file).ok()?)?.as_ref()?;
        (number > 0).then(|| FileLine { file: file.normal(), number })
    }
}

impl SourcePath {
    fn normal(&self) -> Arc<[u8]> {
        Arc::clone(self.normal.get_or_init(|| match normal_path(&self.spelled) {
            // `./a.c` is a whole path, which `a.c` need not be.
            name if !name.contains(&b'/') && *name != self.spelled => {
                [b"./", &*name].concat().into()
            }
            path => path.into(),
        }))
    }
}

fn path(
    unit: UnitRef<'_, Slice>,
    header: &LineProgramHeader<Slice>,
    file: &FileEntry<Slice>,
) -> Option<SourcePath> {
    // Directory 0 is the compiler's own.
    let directory = file.directory(header).filter(|_| file.directory_index() != 0);
    let directory = directory.and_then(|directory| unit.attr_string(directory).ok());
    let name = unit.attr_string(file.path_name()).ok()?;
    let mut path = Vec::new();
    for part in [unit.comp_dir, directory, Some(name)].iter().flatten().map(|it| it.slice()) {
        if part.starts_with(b"/") {
            path.clear();
        } else if !path.is_empty() && !path.ends_with(b"/") {
            path.push(b'/');
        }
        path.extend_from_slice(part);
    }
    Some(SourcePath { spelled: path, normal: OnceLock::new() })
}
