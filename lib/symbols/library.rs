//! Finds the file that a recording names, and makes sure that it is the same build.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use bstr::ByteSlice;
use foldhash::HashMap;

use super::binary::{Binary, ElfFile, Faults};
use super::build_id::BuildId;
use super::debuginfod::{self, Artifact};
use super::dwarf::SplitFiles;
use super::elf::{Arch, Elf};
use super::file::{self, as_path, under};
use super::jit::Runtime;
use super::kallsyms::Kallsyms;
use super::unpack::Packing;
use crate::io::{Error, Input, Result, describe};

const DEBUG_DIR: &str = "/usr/lib/debug";

/// Where to look, besides the paths that were recorded.
#[derive(Clone, Default)]
pub struct Search {
    /// A copy of the recorded machine's files.
    symfs: Option<PathBuf>,
    /// The text of its `/proc/kallsyms`.
    kallsyms: Option<Arc<[u8]>>,
    /// perf's build-id cache.
    cache: Option<PathBuf>,
    /// Whether debuginfod servers may be asked.
    may_fetch: bool,
}

impl Search {
    /// Fails if a place that the user named is of no use.
    pub fn new(symfs: Option<PathBuf>, kallsyms: Option<&Path>) -> Result<Search> {
        if let Some(Err(err)) = symfs.as_ref().map(|dir| dir.read_dir()) {
            return Err(Error::unreadable(format!("--symfs: {}", describe(&err))));
        }
        let read = |path| {
            let (mut input, mut text) = (Input::open(path)?, Vec::new());
            input.read_to_end(&mut text).map_err(Error::reading)?;
            let message = "no kernel symbol here has an address; copy /proc/kallsyms as root";
            Kallsyms::parse(&text).ok_or_else(|| Error::unreadable(message).at(input.place()))?;
            Ok(text.into())
        };
        let home = || std::env::home_dir().map(|home| home.join(".debug"));
        let cache = std::env::var_os("PERF_BUILDID_DIR").map(PathBuf::from).or_else(home);
        Ok(Search { symfs, kallsyms: kallsyms.map(read).transpose()?, cache, may_fetch: false })
    }

    /// Also asks debuginfod servers for what is not here. Fails if none can be asked.
    pub fn with_debuginfod(self) -> Result<Search> {
        debuginfod::check_setup().map(|()| Search { may_fetch: true, ..self })
    }
}

/// A file as a recording describes it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Wanted {
    pub path: Vec<u8>,
    pub build_id: Option<BuildId>,
    pub arch: Option<Arch>,
    /// Whether this machine's file at `path` may be taken for it when no build id can tell.
    pub is_local: bool,
}

/// Why a file's frames have no names.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Missing {
    NotFound,
    OtherBuild,
    Stripped,
    /// The kernel's symbols, or a module's.
    Kernel,
    JitMap(Runtime),
    /// The jitdump file that the recording names.
    JitDump,
    /// The times to choose by, among the functions that a jitdump file has at one address.
    JitTimes,
}

/// Everything that has been opened so far. It serves any number of recordings.
#[derive(Default)]
pub struct Library {
    search: Search,
    pub(super) given_kallsyms: Option<Kallsyms>,
    pub(super) kallsyms: HashMap<PathBuf, Option<Rc<Kallsyms>>>,
    files: HashMap<PathBuf, Option<Rc<ElfFile>>>,
    binaries: HashMap<Wanted, Result<Rc<Binary>, Missing>>,
    fetched: HashMap<(Artifact, BuildId), Option<PathBuf>>,
    fetch_failures: BTreeSet<String>,
    faults: Faults,
    /// What was wrong with files that were opened ahead, and may never be needed.
    early_faults: HashMap<Wanted, BTreeSet<String>>,
}

impl Library {
    pub fn new(search: Search) -> Library {
        let given_kallsyms = search.kallsyms.as_deref().and_then(Kallsyms::parse);
        Library { search, given_kallsyms, ..Library::default() }
    }

    pub fn has_symfs(&self) -> bool {
        self.search.symfs.is_some()
    }

    /// What was found wrong with files since the last call.
    pub fn take_faults(&self) -> impl Iterator<Item = String> + use<> {
        self.faults.damaged.take().into_iter()
    }

    /// The parts of debug information that were not found, since the last call.
    pub fn take_absent_parts(&self) -> BTreeSet<String> {
        self.faults.absent.take()
    }

    /// Why servers gave no answer, since the last call.
    pub fn take_fetch_failures(&mut self) -> BTreeSet<String> {
        std::mem::take(&mut self.fetch_failures)
    }

    pub fn binary(&mut self, wanted: &Wanted) -> Result<Rc<Binary>, Missing> {
        if let Some(known) = self.binaries.get(wanted) {
            self.faults
                .damaged
                .borrow_mut()
                .extend(self.early_faults.remove(wanted).unwrap_or_default());
            return known.clone();
        }
        let found = self.find(wanted).map(Rc::new);
        self.binaries.insert(wanted.clone(), found.clone());
        found
    }

    /// Opens a file that will probably be needed, unless it is open already. No server is asked
    /// for it, and its faults are reported only if it is needed after all.
    pub fn open_ahead(&mut self, wanted: &Wanted) -> Option<Rc<Binary>> {
        if self.search.may_fetch || self.binaries.contains_key(wanted) {
            return None;
        }
        let earlier = self.faults.damaged.take();
        let found = self.binary(wanted);
        self.early_faults.insert(wanted.clone(), self.faults.damaged.replace(earlier));
        found.ok()
    }

    fn find(&mut self, wanted: &Wanted) -> Result<Binary, Missing> {
        let live_path = wanted.path.strip_suffix(b" (deleted)");
        let path = as_path(live_path.unwrap_or(&wanted.path));
        let is_trusted = wanted.is_local && live_path.is_none() && self.search.symfs.is_none();
        let mut places = if is_trusted || wanted.build_id.is_some() {
            self.in_each_root(path)
        } else {
            Vec::from_iter(self.under_symfs(path))
        };
        places.extend(self.search.symfs.iter().zip(path.file_name()).map(|(a, b)| a.join(b)));
        places
            .extend(["elf", "vdso", ""].iter().filter_map(|it| self.cached(wanted.build_id?, it)));

        places.extend(wanted.build_id.and_then(|id| Artifact::Executable.cached(id)));
        // A debug file that was never split from its program, such as a vmlinux, has the code too.
        places.extend(wanted.build_id.and_then(|id| Artifact::DebugInfo.cached(id)));

        let mut missing = Missing::NotFound;
        let is_own_vdso =
            wanted.path == b"[vdso]" && (wanted.is_local || wanted.build_id.is_some());
        let own_vdso = is_own_vdso.then(|| PathBuf::from(file::OWN_VDSO));
        let code = places.iter().chain(&own_vdso).find_map(|path| {
            let file = self.open(path).filter(|file| file.elf.has_code())?;
            missing = Missing::OtherBuild;
            let is_it = match (wanted.build_id, wanted.arch) {
                (Some(id), _) => file.elf.build_id == Some(id),
                (None, arch) => arch.is_none_or(|arch| arch.family() == file.elf.arch.family()),
            };
            is_it.then_some(file)
        });
        let fetch = |artifact| {
            let id = wanted.build_id?;
            self.fetch(artifact, id).filter(|it| it.elf.has_code() && it.elf.build_id == Some(id))
        };
        let code = code
            .or_else(|| [Artifact::Executable, Artifact::DebugInfo].into_iter().find_map(fetch));
        let code = code.ok_or(missing)?;
        let debug = self.find_debug(&code, path, places);
        let shared = self.find_shared_debug(&debug);
        let programs = vec![debug.path.clone(), code.path.clone(), path.into()];
        let split = SplitFiles::new(self.search.symfs.clone(), programs, self.faults.clone());
        Ok(Binary::new(code, debug, shared, split, self.faults.clone()))
    }

    /// The copy of `code`, or the debug file for it, that says the most.
    fn find_debug(&mut self, code: &Rc<ElfFile>, path: &Path, copies: Vec<PathBuf>) -> Rc<ElfFile> {
        let link = code.elf.link(".gnu_debuglink");
        let mut paths = Vec::new();
        if let (Some((name, _)), Some(dir)) = (link, path.parent()) {
            let dirs = [dir.into(), dir.join(".debug"), under(DEBUG_DIR.as_ref(), dir)];
            paths.extend(dirs.map(|dir| dir.join(as_path(name))));
        }
        paths.extend(code.elf.build_id.map(debug_path));
        paths.push(under(DEBUG_DIR.as_ref(), path));
        let beside = link.map(|(name, _)| code.path.with_file_name(as_path(name)));
        let places: Vec<PathBuf> = (paths.iter().flat_map(|path| self.in_each_root(path)))
            .chain(beside)
            .chain(code.elf.build_id.and_then(|id| self.cached(id, "debug")))
            .chain(code.elf.build_id.and_then(|id| Artifact::DebugInfo.cached(id)))
            .chain(copies)
            .collect();

        let checksum =
            link.and_then(|(_, rest)| rest.last_chunk().copied()).map(u32::from_le_bytes);
        let belongs = |elf: &Elf<'_>| match code.elf.build_id {
            Some(id) => elf.build_id == Some(id),
            None => checksum.is_some_and(|sum| sum == crc32fast::hash(elf.bytes)),
        };
        let worth = |file: &ElfFile| (file.elf.has_symtab(), file.elf.has_dwarf());
        let mut best = Rc::clone(code);
        // A server is asked last.
        for place in places.into_iter().map(Some).chain([None]) {
            if worth(&best) == (true, true) {
                break;
            }
            let file = match place {
                Some(place) => self.open(&place),
                None => code.elf.build_id.and_then(|id| self.fetch(Artifact::DebugInfo, id)),
            };
            best = file.filter(|it| worth(it) > worth(&best) && belongs(&it.elf)).unwrap_or(best);
        }
        best
    }

    fn find_shared_debug(&mut self, debug: &ElfFile) -> Option<Rc<ElfFile>> {
        let (name, id) = debug.elf.shared_debug_link()?;
        let (name, id, real) = (as_path(name), id?, debug.path.canonicalize().ok()?);
        let mut places = [name, &debug_path(id)].map(|path| self.in_each_root(path)).concat();
        places.extend([real.with_file_name(name), real.with_file_name(name.file_name()?)]);
        places.extend(Artifact::DebugInfo.cached(id));
        let is_it = |file: &Rc<ElfFile>| file.elf.is_shared_debug(id);
        let here = places.iter().find_map(|path| self.open(path).filter(is_it));
        here.or_else(|| self.fetch(Artifact::DebugInfo, id).filter(is_it))
    }

    /// Asks the debuginfod servers, if the user allows that.
    fn fetch(&mut self, artifact: Artifact, id: BuildId) -> Option<Rc<ElfFile>> {
        if !self.search.may_fetch {
            return None;
        }
        let ask = || artifact.fetch(id).map_err(|why| self.fetch_failures.insert(why)).ok()?;
        let path = self.fetched.entry((artifact, id)).or_insert_with(ask).clone()?;
        // It was looked for in the cache before it was there.
        if self.files.get(&path).is_some_and(Option::is_none) {
            self.files.remove(&path);
        }
        self.open(&path)
    }

    /// Where the symbol directory may have `path`: by its whole path, then by its base name.
    pub(super) fn in_symfs(&self, path: &Path) -> Vec<PathBuf> {
        let Some(root) = &self.search.symfs else { return Vec::new() };
        [under(root, path)].into_iter().chain(path.file_name().map(|it| root.join(it))).collect()
    }

    /// An absolute `path` under the symbol directory.
    fn under_symfs(&self, path: &Path) -> Option<PathBuf> {
        self.search.symfs.as_ref().map(|root| under(root, path))
    }

    /// An absolute `path` under the symbol directory, and then as it is.
    fn in_each_root(&self, path: &Path) -> Vec<PathBuf> {
        self.under_symfs(path).into_iter().chain(path.is_absolute().then(|| path.into())).collect()
    }

    /// The file `name` in the cache's directory for `id`. Old caches have a file in its place,
    /// which an empty name gives.
    pub(super) fn cached(&self, id: BuildId, name: &str) -> Option<PathBuf> {
        let entry = self.search.cache.as_ref()?.join(id.path());
        Some(if name.is_empty() { entry } else { entry.join(name) })
    }

    fn open(&mut self, path: &Path) -> Option<Rc<ElfFile>> {
        let load = || {
            let is_vdso = path.as_os_str() == file::OWN_VDSO;
            let bytes =
                if is_vdso { file::own_vdso()?.leak() } else { file::map_until_exit(path)? };
            let bytes = unpacked_module(path, bytes).map_or(bytes, |bytes| bytes.leak());
            let elf = self.faults.check(path, Elf::parse(bytes))??;
            Some(Rc::new(ElfFile { path: path.into(), elf }))
        };
        self.files.entry(path.into()).or_insert_with(load).clone()
    }
}

fn debug_path(id: BuildId) -> PathBuf {
    format!("{DEBUG_DIR}/{}.debug", id.path()).into()
}

/// Distributions compress kernel modules, and perf's cache keeps them so, under their paths.
fn unpacked_module(path: &Path, bytes: &[u8]) -> Option<Vec<u8>> {
    let packing = Packing::of_file(bytes)?;
    let is_module = path.canonicalize().ok()?.as_os_str().as_encoded_bytes().contains_str(".ko.");
    is_module.then(|| packing.unpack(bytes, None))?
}
