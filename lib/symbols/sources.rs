//! Where the source files that a profile names are on this machine.

use std::borrow::Cow;
use std::io::{BufRead, BufReader};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use foldhash::HashMap;

use super::as_path;
use crate::io::printable;
use crate::record::{SourceLine, Text};

/// Directories that hold other people's code, or a part of the name of one.
const DEPENDENCIES: &[&str] = &[
    "@v",
    "/node_modules/",
    "/site-packages/",
    "/dist-packages/",
    "/lib/python",
    "/vendor/",
    "/third_party/",
    "/registry/src/",
    "/git/checkouts/",
    "/rustc/",
    "/usr/include/",
    "/usr/lib/",
    "/usr/local/go/",
];

/// Where a project keeps the packages of its classes.
const CLASS_ROOTS: &[&str] = &["", "src", "src/main/java", "src/main/kotlin", "src/main/scala"];
const CLASS_EXTENSIONS: &[&str] = &["java", "kt", "scala"];

/// `path` without `.` and `..`. Where `..` follows a symbolic link, as in clang's
/// `/bin/../lib/gcc`, only the file system knows what is left.
pub fn normal_path(path: &[u8]) -> Cow<'_, [u8]> {
    let plain = SourceLine::without_dots(path);
    if path.contains_str("/../")
        && let Ok(real) = as_path(path).canonicalize()
        && !as_path(&plain).canonicalize().is_ok_and(|it| it == real)
    {
        return real.into_os_string().into_vec().into();
    }
    plain
}

/// Directories that stand for those in which a program was built.
///
/// A file with the same end as a recorded path may be another: a project has a `cache.go`, and so
/// has a library that it uses. So each tree stands for just one recorded directory, its origin.
pub struct SourceTrees<'a> {
    trees: &'a [PathBuf],
    /// For each tree, the files that are there if it stands for one origin or another.
    origins: HashMap<&'a Path, HashMap<PathBuf, Vec<Candidate<'a>>>>,
}

/// A file in a tree whose path ends like a recorded one.
struct Candidate<'a> {
    tree: &'a Path,
    /// The recorded path is `origin/end`, and the file is `tree/end`.
    origin: PathBuf,
    end: PathBuf,
    /// Whether the tree has the name of the origin.
    is_namesake: bool,
}

impl<'a> SourceTrees<'a> {
    /// `names` are the paths in the profile, from [`normal_path`].
    pub fn new<'n>(trees: &'a [PathBuf], names: impl Iterator<Item = &'n [u8]>) -> SourceTrees<'a> {
        let mut origins = HashMap::<_, HashMap<_, Vec<_>>>::default();
        for file in names.filter_map(|name| Candidate::longest(&recorded_path(name), trees)) {
            let of_tree = origins.entry(file.tree).or_default();
            of_tree.entry(file.origin.clone()).or_default().push(file);
        }
        SourceTrees { trees, origins }
    }

    /// The plain file that `name` stands for; opening a pipe or a device may block or do harm.
    /// An error says why there is none.
    pub fn find(&self, name: &[u8]) -> Result<PathBuf, String> {
        let (recorded, shown) = (recorded_path(name), printable(name));
        if let Some(path) = self.find_class(&recorded) {
            return Ok(path);
        }
        let reason = match Candidate::longest(&recorded, self.trees) {
            Some(file) => match self.objection(&file, &shown) {
                Some(objection) => objection,
                None => return Ok(file.tree.join(file.end)),
            },
            None => format!("{shown} was not found"),
        };
        if recorded.is_file() {
            return Ok(recorded);
        }
        Err(format!("{reason}; name its tree with --source-path"))
    }

    /// Why `file` may not be the one that was recorded. Of the origins that a tree could stand
    /// for, one with its name is the likeliest, then the one with most files, then the outer one.
    fn objection(&self, file: &Candidate<'_>, shown: &str) -> Option<String> {
        let is_whole_path = file.origin == Path::new("") || file.origin == Path::new("/");
        if is_whole_path {
            return None;
        }
        let origins = self.origins.get(file.tree)?;
        let evidence =
            |origin: &PathBuf| origins.get(origin).map(|files| (files[0].is_namesake, files.len()));
        let own = evidence(&file.origin);
        let is_rival = |origin: &&PathBuf| {
            evidence(origin) > own || evidence(origin) == own && !origin.starts_with(&file.origin)
        };
        // A long end is in doubt only if another recorded path has it too.
        let contests = |origin: &&PathBuf| {
            !is_telling(&file.end) || origins[*origin].iter().any(|other| other.end == file.end)
        };
        let rivals = origins.keys().filter(is_rival).filter(contests);
        let rival = rivals.max_by_key(|origin| (evidence(origin), *origin))?;
        let (path, other) = (file.tree.join(&file.end), rival.join(&file.end));
        Some(format!("{} may be {} rather than {shown}", show(&path), show(&other)))
    }

    /// The source of a class of the JVM, which is recorded as `shop/Cart` or `shop/Cart.java`.
    fn find_class(&self, class: &Path) -> Option<PathBuf> {
        let (package, name) = (class.parent()?, class.file_name()?.to_str()?);
        let names: Vec<String> = match name.rsplit_once('.') {
            _ if class.is_absolute() => return None,
            Some((_, extension)) if CLASS_EXTENSIONS.contains(&extension) => vec![name.into()],
            Some(_) => return None,
            None => {
                // Kotlin puts the functions of Cart.kt that are in no class into CartKt.
                let facade = name.strip_suffix("Kt").map(|stem| format!("{stem}.kt"));
                CLASS_EXTENSIONS.iter().map(|it| format!("{name}.{it}")).chain(facade).collect()
            }
        };
        let trees = self.trees.iter().map(PathBuf::as_path).chain([Path::new("")]);
        for root in trees.flat_map(|tree| CLASS_ROOTS.iter().map(|root| tree.join(root))) {
            // A tree may start inside the package, and Kotlin's mostly do.
            for (origin, end) in splits(package).chain([(package.into(), PathBuf::new())]) {
                let is_whole = origin.as_os_str().is_empty();
                let fits = |path: &PathBuf| path.is_file() && (is_whole || declares(path, package));
                if let Some(path) = names.iter().map(|it| root.join(&end).join(it)).find(fits) {
                    return Some(path);
                }
            }
        }
        None
    }
}

impl<'a> Candidate<'a> {
    /// The longest end of `recorded` that is in one of `trees`, unless that is mere chance.
    fn longest(recorded: &Path, trees: &'a [PathBuf]) -> Option<Candidate<'a>> {
        let is_class = recorded.is_relative()
            && recorded.extension().is_some_and(|it| CLASS_EXTENSIONS.iter().any(|of| it == *of));
        for (origin, end) in splits(recorded) {
            let directory = [b"/", origin.as_os_str().as_bytes(), b"/"].concat();
            let is_foreign = is_class || DEPENDENCIES.iter().any(|it| directory.contains_str(it));
            for tree in trees.iter().filter(|tree| tree.join(&end).is_file()) {
                let name = tree.canonicalize().ok().and_then(|tree| unversioned_name(&tree));
                let is_namesake = name.is_some() && name == unversioned_name(&origin);
                if !is_foreign || is_namesake || is_telling(&end) {
                    return Some(Candidate { tree, origin, end, is_namesake });
                }
            }
        }
        None
    }
}

pub fn show(path: &Path) -> String {
    printable(path.as_os_str().as_bytes())
}

/// V8 names a module by its URL, which is percent-encoded as our text is.
fn recorded_path(name: &[u8]) -> PathBuf {
    match name.strip_prefix(b"file://") {
        Some(path) => as_path(&Text::from_encoded(path).decode()).into(),
        None => as_path(name).into(),
    }
}

/// Each way to cut `path` into a start and an end that stays within a tree, the longest end first.
fn splits(path: &Path) -> impl Iterator<Item = (PathBuf, PathBuf)> {
    let parts: Vec<_> = path.iter().collect();
    let first = parts.iter().rposition(|part| *part == "/" || *part == "..").map_or(0, |at| at + 1);
    (first..parts.len()).map(move |at| (parts[..at].iter().collect(), parts[at..].iter().collect()))
}

/// Whether two paths would hardly share this end by chance, as they do `src/lib.rs`.
fn is_telling(end: &Path) -> bool {
    end.iter().count() >= 3
}

/// `lru` for a directory `lru`, `lru@v1.2.0` or `lru-1.2.0`.
fn unversioned_name(directory: &Path) -> Option<Vec<u8>> {
    let name = directory.file_name()?.as_bytes();
    let starts_version = |pair: &[u8]| matches!(pair, [b'@', b'v'] | [b'-', b'0'..=b'9']);
    Some(name[..name.windows(2).position(starts_version).unwrap_or(name.len())].into())
}

/// Whether the source at `path` says that it is in `package`.
fn declares(path: &Path, package: &Path) -> bool {
    let Ok(file) = std::fs::File::open(path) else { return false };
    let lines = BufReader::new(file).lines().map_while(Result::ok);
    let declared = |line: String| Some(line.strip_prefix("package ")?.replace([';', ' '], ""));
    lines.filter_map(declared).next().is_some_and(|it| Path::new(&it.replace('.', "/")) == package)
}
