//! Names for the code that a process compiled as it ran.

mod dump;
mod map;
mod runtime;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use bstr::ByteSlice;

pub use self::dump::JitDump;
pub use self::map::JitMap;
pub use self::runtime::Runtime;
use super::file::{as_path, open_plain_file, under};
use super::library::{Library, Missing};
use super::table::Symbol;
use crate::record::number::parse_address;

/// Nanoseconds of a recording after which a dump that has been played is checked for more.
const RECHECK: u64 = 1_000_000;

/// What a recording says about a process that may have compiled code.
#[derive(Clone, Default)]
pub struct JitProcess {
    pub pid: i32,
    pub runtime: Runtime,
    /// The path of its jitdump file. A compiler maps that, so that it is in the recording.
    pub dump: Option<Vec<u8>>,
    /// An address that it has mapped, which tells it from a later process with its pid.
    pub mapped: u64,
}

/// The code of one process.
pub struct JitCode {
    map: Option<(Growing, JitMap)>,
    dump: Option<(Growing, JitDump)>,
    /// The time of the sample for which the dump was last checked.
    checked: Option<u64>,
    /// Whether an address had no name in the dump, since that last changed.
    has_missed: bool,
    has_met_reuse: bool,
}

/// A file that may still be written to. It is not kept open, since there may be more processes
/// than descriptors.
#[derive(Clone)]
struct Growing {
    path: PathBuf,
    /// How long it was at the last look.
    len: u64,
}

/// A process that is still running, in a container or not.
struct LiveProcess {
    root: PathBuf,
    /// The pid that it knows itself by.
    own_pid: i32,
}

impl JitProcess {
    /// The pid in the name of a jitdump file, if `path` is one.
    pub fn pid_of_dump(path: &[u8]) -> Option<i32> {
        let name = crate::record::dso::base_name(path).strip_prefix(b"jit-")?;
        let digits = name.strip_suffix(b".dump")?.split_str("-").next()?;
        digits.to_str().ok()?.parse().ok()
    }

    fn live(&self) -> Option<LiveProcess> {
        let dir = PathBuf::from(format!("/proc/{}", self.pid));
        let covers = |line: &[u8]| {
            let (start, end) = line.split_once_str(" ")?.0.split_once_str("-")?;
            (parse_address(start)?..parse_address(end)?).contains(&self.mapped).then_some(())
        };
        std::fs::read(dir.join("maps")).ok()?.lines().find_map(covers)?;
        let status = std::fs::read(dir.join("status")).ok()?;
        let pids = status.lines().find_map(|line| line.strip_prefix(b"NSpid:"))?;
        let own_pid = pids.rsplit_str("\t").next()?.to_str().ok()?.parse().ok()?;
        Some(LiveProcess { root: dir.join("root"), own_pid })
    }
}

impl Library {
    /// Finds the map and the dump of `process`, and will read the latter into `dump`. `root` is
    /// this machine's, if the process may have run here. A map there that was last written before
    /// `started` is that of an earlier process with the same pid.
    pub fn jit_code(
        &self,
        process: &JitProcess,
        root: Option<&Path>,
        started: Option<SystemTime>,
        dump: JitDump,
    ) -> Result<JitCode, Missing> {
        let live = root.and_then(|_| process.live());
        let is_stale = |path: &PathBuf| {
            let written = path.metadata().and_then(|it| it.modified()).ok();
            written.zip(started).is_some_and(|(written, started)| written < started)
        };
        let find = |path: &Path, root: Option<&Path>| {
            let inside = live.as_ref().map(|live| live.root.as_path());
            let roots = inside.into_iter().chain(root).map(|root| under(root, path));
            let fresh = roots.filter(|path| !is_stale(path));
            let path = self.in_symfs(path).into_iter().chain(fresh).find(|it| it.is_file())?;
            Some(Growing { path, len: 0 })
        };
        let map_of = |pid: i32| PathBuf::from(format!("/tmp/perf-{pid}.map"));
        let dump_path = process.dump.as_deref();
        let own_pid = (live.as_ref().map(|live| live.own_pid))
            .or_else(|| JitProcess::pid_of_dump(dump_path?));
        // Out here, the pid that a process has in its container is that of another.
        let map = (own_pid.filter(|pid| *pid != process.pid))
            .and_then(|pid| find(&map_of(pid), None))
            .or_else(|| find(&map_of(process.pid), root));
        let dump_file = dump_path.and_then(|path| find(as_path(path), root));
        match (map, dump_file) {
            (None, None) if dump_path.is_some() => Err(Missing::JitDump),
            (None, None)
                if root.is_some_and(|root| is_stale(&under(root, &map_of(process.pid)))) =>
            {
                Err(Missing::OldJitMap)
            }
            (None, None) => Err(Missing::JitMap(process.runtime)),
            (map, dump_file) => Ok(JitCode {
                map: map.map(|file| (file, JitMap::default())),
                dump: dump_file.map(|file| (file, dump)),
                checked: None,
                has_missed: false,
                has_met_reuse: false,
            }),
        }
    }
}

impl JitCode {
    /// Moves on to `time`. Returns whether an earlier answer of [`JitCode::find`] may have changed.
    #[inline]
    pub fn advance(&mut self, time: u64) -> bool {
        let Some((file, dump)) = &mut self.dump else { return false };
        if dump.is_played() && self.checked.is_none_or(|checked| time.abs_diff(checked) >= RECHECK)
        {
            self.checked = Some(time);
            file.if_grown().and_then(|opened| dump.read(opened, file.len));
        }
        dump.is_due(time) && (dump.advance(time) | std::mem::take(&mut self.has_missed))
    }

    /// A copy of what the dump has put in place so far, which is not to be advanced.
    pub fn frozen(&self) -> Option<JitCode> {
        let dump = self.dump.as_ref().map(|(file, dump)| (file.clone(), dump.frozen()))?;
        Some(JitCode { map: None, dump: Some(dump), ..*self })
    }

    pub fn find(&mut self, address: u64) -> Option<Symbol<'_>> {
        if let Some((_, dump)) = &self.dump {
            self.has_met_reuse |= dump.is_ambiguous(address);
            match dump.find(address) {
                None if dump.is_ambiguous(address) => return None,
                None => self.has_missed = true,
                found => return found,
            }
        }
        let (file, map) = self.map.as_mut()?;
        file.if_grown().and_then(|opened| map.read(opened));
        map.find(address)
    }

    /// Why an address had no name, if the user could do something about it.
    pub fn missing(&self) -> Option<Missing> {
        self.has_met_reuse.then_some(Missing::JitTimes)
    }
}

impl Growing {
    fn if_grown(&mut self) -> Option<File> {
        self.len = self.path.metadata().ok().map(|it| it.len()).filter(|len| *len > self.len)?;
        open_plain_file(&self.path)
    }
}
