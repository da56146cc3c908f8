//! Finds the file that a recording names, and makes sure that it is the same build.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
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
use super::misfit;
use super::symfs::SymfsIndex;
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

    /// Completes "looked ...".
    pub fn places(&self) -> String {
        let within = |dir: &Option<PathBuf>| {
            dir.as_deref().map(|dir| format!("in {}, ", misfit::name(dir))).unwrap_or_default()
        };
        let (symfs, cache) = (within(&self.symfs), within(&self.cache));
        format!("{symfs}at the recorded paths, {cache}in {DEBUG_DIR} and in debuginfod's cache")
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
    /// The map was last written before its process started.
    OldJitMap,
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
    symfs_index: OnceCell<SymfsIndex>,
    /// Why the files that were there did not fit, by the path that was recorded.
    misfits: BTreeMap<Vec<u8>, BTreeSet<String>>,
    /// What was wrong with files that were opened ahead, and may never be needed.
    early_faults: HashMap<Wanted, BTreeSet<String>>,
    has_twin: bool,
}

impl Library {
    pub fn new(search: Search) -> Library {
        let given_kallsyms = search.kallsyms.as_deref().and_then(Kallsyms::parse);
        Library { search, given_kallsyms, ..Library::default() }
    }

    /// The search for a second library, which is to find the same files on another thread. There is
    /// only one, since its files stay mapped too, and none where it would ask the servers again.
    pub fn search_for_twin(&mut self) -> Option<Search> {
        let is_first = !std::mem::replace(&mut self.has_twin, true);
        (is_first && !self.search.may_fetch)
            .then(|| Search { kallsyms: None, ..self.search.clone() })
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

    /// Why files did not fit, by the path that was recorded, since the last call.
    pub fn take_misfits(&mut self) -> BTreeMap<Vec<u8>, BTreeSet<String>> {
        std::mem::take(&mut self.misfits)
    }

    /// Notes that the file at `path` is not the one that was mapped from there.
    pub fn note_replaced(&mut self, path: &[u8]) {
        let why = format!("{} has changed since it was mapped", misfit::name(as_path(path)));
        self.misfits.insert(path.to_vec(), [why].into());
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
        let is_trusted = wanted.is_local && live_path.is_none() || wanted.build_id.is_some();
        let mut places = self.in_symfs(path);
        if is_trusted && path.is_absolute() {
            places.push(path.into());
        }
        if let Some(id) = wanted.build_id {
            places.extend(["elf", "vdso", ""].iter().filter_map(|name| self.cached(id, name)));
            places.extend(self.under_symfs(id.path().as_ref()));
            places.extend(self.under_symfs(&Path::new(&id.path()).join("elf")));
            places.extend(Artifact::Executable.cached(id));
            // A debug file that was never split from its program, such as a vmlinux, has the code too.
            places.extend(Artifact::DebugInfo.cached(id));
        }
        if wanted.path == b"[vdso]" && is_trusted {
            places.push(file::OWN_VDSO.into());
        }

        let Some(code) = self.find_code(wanted, &places) else {
            let is_other =
                places.iter().any(|it| self.open(it).is_some_and(|it| it.elf.has_code()));
            places.extend(path.is_absolute().then(|| path.into()));
            self.note_misfits(wanted, wanted.build_id, path, places);
            return Err(if is_other { Missing::OtherBuild } else { Missing::NotFound });
        };
        places.extend(self.debug_places(&code, path));
        let debug = self.find_debug(&code, &places);
        if !debug.elf.has_symtab() {
            places.retain(|place| *place != code.path);
            self.note_misfits(wanted, code.elf.build_id, path, places);
        }
        let shared = self.find_shared_debug(&debug);
        let programs = vec![debug.path.clone(), code.path.clone(), path.into()];
        let split = SplitFiles::new(self.search.symfs.clone(), programs, self.faults.clone());
        Ok(Binary::new(code, debug, shared, split, self.faults.clone()))
    }

    /// The program or library. Failing that, its debug file, which has the names but not the code.
    fn find_code(&mut self, wanted: &Wanted, places: &[PathBuf]) -> Option<Rc<ElfFile>> {
        let Some(id) = wanted.build_id else {
            let runs =
                |elf: &Elf<'_>| wanted.arch.is_none_or(|it| it.family() == elf.arch.family());
            return self.first(places, |elf| elf.has_code() && runs(elf));
        };
        let is_it = |elf: &Elf<'_>| elf.has_code() && elf.build_id == Some(id);
        let artifacts = [Artifact::Executable, Artifact::DebugInfo];
        self.first(places, is_it)
            .or_else(|| self.first(&self.indexed(id), is_it))
            .or_else(|| {
                artifacts.iter().find_map(|&it| self.fetch(it, id).filter(|it| is_it(&it.elf)))
            })
            .or_else(|| {
                let places = [places, &self.debug_places_of(id), &self.indexed(id)].concat();
                self.first(&places, |elf| elf.build_id == Some(id))
            })
    }

    fn first(
        &mut self,
        places: &[PathBuf],
        fits: impl Fn(&Elf<'_>) -> bool,
    ) -> Option<Rc<ElfFile>> {
        places.iter().find_map(|path| self.open(path).filter(|file| fits(&file.elf)))
    }

    /// `id` is the build id that the files at `places`, and those named after `path`, failed to have.
    fn note_misfits(
        &mut self,
        wanted: &Wanted,
        id: Option<BuildId>,
        path: &Path,
        mut places: Vec<PathBuf>,
    ) {
        places.extend(self.symfs_index().named_after(path));
        let explain = |place: &PathBuf| {
            let file = self.open(place);
            misfit::explain(place, file.as_ref().map(|file| &file.elf), id)
        };
        let misfits = places.iter().filter_map(explain).collect();
        self.misfits.insert(wanted.path.clone(), misfits);
    }

    /// Where the debug file for `code`, which was recorded as `path`, is usually kept.
    fn debug_places(&self, code: &ElfFile, path: &Path) -> Vec<PathBuf> {
        let mut places = Vec::new();
        if let (Some((name, _)), Some(dir)) = (code.elf.link(".gnu_debuglink"), path.parent()) {
            let dirs = [dir.into(), dir.join(".debug"), under(DEBUG_DIR.as_ref(), dir)];
            places.extend(dirs.iter().flat_map(|dir| self.in_each_root(&dir.join(as_path(name)))));
            places.push(code.path.with_file_name(as_path(name)));
        }
        places.extend(code.elf.build_id.iter().flat_map(|&id| self.debug_places_of(id)));
        places.extend(self.in_each_root(&under(DEBUG_DIR.as_ref(), path)));
        places
    }

    /// Where a debug file is filed under its build id.
    fn debug_places_of(&self, id: BuildId) -> Vec<PathBuf> {
        let in_tree = [".debug", "/debug"].map(|end| PathBuf::from(id.path() + end));
        let mut places = Vec::from_iter(in_tree.iter().filter_map(|it| self.under_symfs(it)));
        places.extend(self.in_each_root(&debug_path(id)));
        places.extend(self.cached(id, "debug"));
        places.extend(Artifact::DebugInfo.cached(id));
        places
    }

    /// The files in the symbol directory that have the build id, under any name.
    fn indexed(&self, id: BuildId) -> Vec<PathBuf> {
        self.symfs_index().with_build_id(id).collect()
    }

    fn symfs_index(&self) -> &SymfsIndex {
        let root = self.search.symfs.as_deref();
        self.symfs_index.get_or_init(|| root.map(SymfsIndex::new).unwrap_or_default())
    }

    /// The copy of `code`, or the debug file for it, that says the most.
    fn find_debug(&mut self, code: &Rc<ElfFile>, places: &[PathBuf]) -> Rc<ElfFile> {
        let link = code.elf.link(".gnu_debuglink");
        let checksum =
            link.and_then(|(_, rest)| rest.last_chunk().copied()).map(u32::from_le_bytes);
        let belongs = |elf: &Elf<'_>| match code.elf.build_id {
            Some(id) => elf.build_id == Some(id),
            None => checksum.is_some_and(|sum| sum == crc32fast::hash(elf.bytes)),
        };
        let worth = |file: &ElfFile| (file.elf.has_symtab(), file.elf.has_dwarf());
        let is_whole = |file: &ElfFile| worth(file) == (true, true);
        let better = |best: Rc<ElfFile>, file: Option<Rc<ElfFile>>| {
            file.filter(|it| worth(it) > worth(&best) && belongs(&it.elf)).unwrap_or(best)
        };
        let best_of = |library: &mut Library, best: Rc<ElfFile>, places: &[PathBuf]| {
            places.iter().fold(best, |best, place| match is_whole(&best) {
                true => best,
                false => better(best, library.open(place)),
            })
        };
        let best = best_of(self, Rc::clone(code), places);
        let Some(id) = code.elf.build_id.filter(|_| !is_whole(&best)) else { return best };
        let indexed = self.indexed(id);
        let best = best_of(self, best, &indexed);
        if is_whole(&best) { best } else { better(best, self.fetch(Artifact::DebugInfo, id)) }
    }

    fn find_shared_debug(&mut self, debug: &ElfFile) -> Option<Rc<ElfFile>> {
        let (name, id) = debug.elf.shared_debug_link()?;
        let (name, id, real) = (as_path(name), id?, debug.path.canonicalize().ok()?);
        let mut places = [name, &debug_path(id)].map(|path| self.in_each_root(path)).concat();
        places.extend([real.with_file_name(name), real.with_file_name(name.file_name()?)]);
        places.extend(Artifact::DebugInfo.cached(id));
        let is_it = |elf: &Elf<'_>| elf.is_shared_debug(id);
        self.first(&places, is_it)
            .or_else(|| self.first(&self.indexed(id), is_it))
            .or_else(|| self.fetch(Artifact::DebugInfo, id).filter(|file| is_it(&file.elf)))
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
            let bytes = unpacked_module(path, bytes).unwrap_or(bytes);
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
fn unpacked_module(path: &Path, bytes: &[u8]) -> Option<&'static [u8]> {
    let packing = Packing::of_file(bytes)?;
    let is_module = path.canonicalize().ok()?.as_os_str().as_encoded_bytes().contains_str(".ko.");
    is_module.then(|| packing.unpack(bytes, None))?
}
