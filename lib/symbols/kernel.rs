//! Finds the symbols of the kernel that was recorded, and never those of another.
//!
//! A kernel moves at each boot. The recording gives the address of one symbol, the anchor, and a
//! table from another boot is shifted to agree with it.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use bstr::ByteSlice;

use super::binary::Binary;
use super::build_id::BuildId;
use super::file::{self, as_path};
use super::kallsyms::Kallsyms;
use super::library::{Library, Missing, Wanted};
use super::table::SymbolTable;

const PAGE: u64 = 4096;

/// What a recording says about its kernel.
#[derive(Clone, Default)]
pub struct Kernel {
    pub build_id: Option<BuildId>,
    /// As `uname -r` prints it.
    pub release: Option<Vec<u8>>,
    /// The name of the anchor, and its address.
    pub anchor: Option<(Vec<u8>, u64)>,
    /// Where its map ends.
    pub end: u64,
    /// A copy of `/proc/kallsyms` that was saved with the recording.
    pub kallsyms: Option<PathBuf>,
    /// Whether it was recorded on another machine, so that only a build id can make it ours.
    pub is_foreign: bool,
}

/// Symbols, and what to add to a recorded address to get theirs.
pub enum KernelSymbols {
    Listed(Rc<SymbolTable>, u64),
    Linked(Rc<Binary>, u64),
}

impl Kernel {
    /// `None` if the anchor is needed and `table` lacks it.
    fn shift(&self, table: &SymbolTable) -> Option<u64> {
        let Some((name, recorded)) = &self.anchor else { return Some(0) };
        table.address_of(name).map(|address| address.wrapping_sub(*recorded))
    }
}

impl Library {
    pub fn kernel(&mut self, kernel: &Kernel) -> Result<KernelSymbols, Missing> {
        let listed = self.find_in_kallsyms(kernel, |kallsyms| {
            // A list that was cut down by hand may have lost the anchor.
            let shift = kernel.shift(&kallsyms.core).unwrap_or(0);
            Some(KernelSymbols::Listed(Rc::clone(&kallsyms.core), shift))
        });
        listed.or_else(|| self.vmlinux(kernel)).ok_or(Missing::Kernel)
    }

    /// The symbols of the module `file`, which was loaded at `place`.
    pub fn module(
        &mut self,
        kernel: &Kernel,
        file: &Wanted,
        place: &Range<u64>,
    ) -> Result<KernelSymbols, Missing> {
        // `/lib/modules/6.1.0/kernel/snd-pcm.ko.xz` and `[snd_pcm]` are both `snd_pcm`.
        let name = crate::record::dso::base_name(&file.path).trim_with(|c| c == '[' || c == ']');
        let name = name.split_once_str(".ko").map_or(name, |(stem, _)| stem).replace("-", "_");
        let find = |kallsyms: &Kallsyms| {
            let table = kallsyms.modules.get(&name)?;
            let lowest = table.lowest_address()?;
            let is_same_boot = place.contains(&lowest) && kernel.shift(&kallsyms.core) == Some(0);
            let base = if is_same_boot { place.start } else { lowest / PAGE * PAGE };
            Some(KernelSymbols::Listed(Rc::clone(table), base.wrapping_sub(place.start)))
        };
        let linked = |binary| KernelSymbols::Linked(binary, place.start.wrapping_neg());
        // perf saves kallsyms once for each kernel, and a module may have been rebuilt since.
        let has_own_copy = kernel.kallsyms.as_ref().is_some_and(|path| path.is_file());
        if let Some(id) = file.build_id.filter(|_| self.given_kallsyms.is_none() && !has_own_copy) {
            let notes = [b"/sys/module/", &name[..], b"/notes/.note.gnu.build-id"].concat();
            let loaded = std::fs::read(as_path(&notes)).unwrap_or_default();
            if BuildId::from_notes(&loaded) == Some(id)
                && let Some(symbols) = self.find_in_running(kernel, find)
            {
                return Ok(symbols);
            }
            if let Some(binary) = self.binary(file).ok().filter(|binary| !binary.is_stripped()) {
                return Ok(linked(binary));
            }
        }
        let listed = self.find_in_kallsyms(kernel, find);
        listed.map_or_else(|| self.binary(file).map(linked), Ok).map_err(|missing| match missing {
            Missing::NotFound => Missing::Kernel,
            other => other,
        })
    }

    /// Whether `kernel` is the one that this process runs on.
    pub fn is_running(&mut self, kernel: &Kernel) -> bool {
        let read = |path| std::fs::read(path).unwrap_or_default();
        if let Some(id) = kernel.build_id {
            return BuildId::from_notes(&read("/sys/kernel/notes")) == Some(id);
        }
        // Comparing addresses takes all of /proc/kallsyms, which is slow to read.
        if kernel.is_foreign {
            return false;
        }
        let same_release = (kernel.release.as_ref())
            .map(|release| release == read("/proc/sys/kernel/osrelease").trim_ascii());
        if same_release == Some(false) || kernel.anchor.is_none() {
            return same_release == Some(true);
        }
        // A pipe has no build ids, and a file that was cut short has no release either.
        let Some(running) = self.read_kallsyms("/proc/kallsyms".as_ref()) else {
            return same_release == Some(true);
        };
        let ends_alike = |name: &str| running.core.address_of(name.as_bytes()) == Some(kernel.end);
        kernel.shift(&running.core) == Some(0)
            && (same_release.is_some() || ends_alike("_etext") || ends_alike("_edata"))
    }

    fn find_in_kallsyms<T>(
        &mut self,
        kernel: &Kernel,
        find: impl Fn(&Kallsyms) -> Option<T>,
    ) -> Option<T> {
        if let Some(given) = &self.given_kallsyms {
            return find(given);
        }
        // The cached copy is much quicker to read than the kernel's own.
        let cached = kernel.build_id.and_then(|id| self.cached(id, "kallsyms"));
        let mut copies = kernel.kallsyms.iter().chain(&cached);
        let saved = copies.find_map(|path| find(&*self.read_kallsyms(path)?));
        saved.or_else(|| self.find_in_running(kernel, find))
    }

    fn find_in_running<T>(
        &mut self,
        kernel: &Kernel,
        find: impl Fn(&Kallsyms) -> Option<T>,
    ) -> Option<T> {
        self.is_running(kernel).then_some(())?;
        find(&*self.read_kallsyms("/proc/kallsyms".as_ref())?)
    }

    fn vmlinux(&mut self, kernel: &Kernel) -> Option<KernelSymbols> {
        let release = kernel.release.as_deref().unwrap_or_default();
        let dirs = ["/boot/vmlinux-", "/usr/lib/debug/boot/vmlinux-"];
        let mut paths = dirs.map(|dir| [dir.as_bytes(), release].concat()).to_vec();
        paths.push([b"/usr/lib/debug/lib/modules/", release, b"/vmlinux"].concat());
        paths.into_iter().find_map(|path| {
            let wanted = Wanted { path, build_id: kernel.build_id, arch: None, is_local: false };
            let binary = self.binary(&wanted).ok()?;
            kernel.shift(binary.symbols()).map(|shift| KernelSymbols::Linked(binary, shift))
        })
    }

    fn read_kallsyms(&mut self, path: &Path) -> Option<Rc<Kallsyms>> {
        // The kernel's own list has no size, and cannot be mapped.
        let read = || match file::map(path).filter(|text| !text.is_empty()) {
            Some(text) => Kallsyms::parse(&text).map(Rc::new),
            None => Kallsyms::parse(&std::fs::read(path).ok()?).map(Rc::new),
        };
        self.kallsyms.entry(path.into()).or_insert_with(read).clone()
    }
}
