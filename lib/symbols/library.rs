//! Finds the file that a recording names, and makes sure that it is the same build.

use std::ffi::OsStr;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;

use super::binary::{Binary, ElfFile, Faults};
use super::build_id::BuildId;
use super::elf::{Arch, Elf};
use super::file;
use super::jit::JitMap;
use super::kallsyms::Kallsyms;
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
        Ok(Search { symfs, kallsyms: kallsyms.map(read).transpose()?, cache })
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
}

/// Everything that has been opened so far. It serves any number of recordings.
#[derive(Default)]
pub struct Library {
    search: Search,
    pub(super) given_kallsyms: Option<Kallsyms>,
    pub(super) kallsyms: HashMap<PathBuf, Option<Rc<Kallsyms>>>,
    files: HashMap<PathBuf, Option<Rc<ElfFile>>>,
    binaries: HashMap<Wanted, Result<Rc<Binary>, Missing>>,
    faults: Faults,
}

impl Library {
    pub fn new(search: Search) -> Library {
        let given_kallsyms = search.kallsyms.as_deref().and_then(Kallsyms::parse);
        Library { search, given_kallsyms, ..Library::default() }
    }

    /// What was found wrong with files since the last call.
    pub fn take_faults(&self) -> impl Iterator<Item = String> + use<> {
        self.faults.0.take().into_iter()
    }

    pub fn binary(&mut self, wanted: &Wanted) -> Result<Rc<Binary>, Missing> {
        if let Some(known) = self.binaries.get(wanted) {
            return known.clone();
        }
        let found = self.find(wanted).map(Rc::new);
        self.binaries.insert(wanted.clone(), found.clone());
        found
    }

    /// The map at `path`, in the symbol directory or else, if `is_local`, on this machine.
    pub fn jit_map(&self, path: &[u8], is_local: bool) -> Option<JitMap> {
        self.in_each_root(as_path(path), is_local).iter().find_map(|path| JitMap::open(path))
    }

    fn find(&mut self, wanted: &Wanted) -> Result<Binary, Missing> {
        let live_path = wanted.path.strip_suffix(b" (deleted)");
        let path = as_path(live_path.unwrap_or(&wanted.path));
        let is_trusted = wanted.is_local && live_path.is_none() && self.search.symfs.is_none();
        let mut places = self.in_each_root(path, is_trusted || wanted.build_id.is_some());
        places.extend(self.search.symfs.iter().zip(path.file_name()).map(|(a, b)| a.join(b)));
        places
            .extend(["elf", "vdso", ""].iter().filter_map(|it| self.cached(wanted.build_id?, it)));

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
        let code = code.ok_or(missing)?;
        let debug = self.find_debug(&code, path, places);
        let shared = self.find_shared_debug(&debug);
        Ok(Binary::new(code, debug, shared, self.faults.clone()))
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
        let places: Vec<PathBuf> = (paths.iter().flat_map(|path| self.in_each_root(path, true)))
            .chain(beside)
            .chain(code.elf.build_id.and_then(|id| self.cached(id, "debug")))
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
        for place in places {
            if worth(&best) != (true, true)
                && let Some(file) = self.open(&place)
                && worth(&file) > worth(&best)
                && belongs(&file.elf)
            {
                best = file;
            }
        }
        best
    }

    fn find_shared_debug(&mut self, debug: &ElfFile) -> Option<Rc<ElfFile>> {
        let (name, id) = debug.elf.link(".gnu_debugaltlink")?;
        let id = BuildId::new(id)?;
        let beside = debug.path.canonicalize().ok()?.with_file_name(as_path(name));
        let places = [as_path(name), &debug_path(id)].map(|path| self.in_each_root(path, true));
        (places.iter().flatten().chain([&beside]))
            .find_map(|path| self.open(path).filter(|file| file.elf.build_id == Some(id)))
    }

    /// An absolute `path` under the symbol directory, and `also_here` as it is.
    fn in_each_root(&self, path: &Path, also_here: bool) -> Vec<PathBuf> {
        let copy = self.search.symfs.as_ref().map(|root| under(root, path));
        copy.into_iter().chain((also_here && path.is_absolute()).then(|| path.into())).collect()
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
            // Names and rules point into the file for the rest of the run.
            let bytes: &'static [u8] = if is_vdso {
                file::own_vdso()?.leak()
            } else {
                Box::leak(Box::new(file::map(path)?))
            };
            let elf = self.faults.check(path, Elf::parse(bytes))??;
            Some(Rc::new(ElfFile { path: path.into(), elf }))
        };
        self.files.entry(path.into()).or_insert_with(load).clone()
    }
}

fn debug_path(id: BuildId) -> PathBuf {
    format!("{DEBUG_DIR}/{}.debug", id.path()).into()
}

fn under(root: &Path, path: &Path) -> PathBuf {
    root.join(path.strip_prefix("/").unwrap_or(path))
}

fn as_path(bytes: &[u8]) -> &Path {
    OsStr::from_bytes(bytes).as_ref()
}
