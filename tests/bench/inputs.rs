//! The files that benchmarks read. They are made on first use and removed at the end.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::measure::{quoted, run};

pub struct Inputs {
    dir: TempDir,
    given: Vec<PathBuf>,
}

/// One recording. The paths are quoted for the shell.
pub struct Recording {
    /// Its name and size, for a title.
    pub name: String,
    /// As `perf script` text, uncompressed.
    pub text: String,
    /// As records.
    pub records: String,
    /// The same less one sample, since a run cannot be its own baseline.
    pub base: String,
}

impl Inputs {
    pub fn new(given: Vec<PathBuf>) -> Inputs {
        Inputs { dir: TempDir::new().unwrap(), given }
    }

    /// A path in the scratch directory.
    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    /// The scratch file `name`, quoted. `write` fills it if it is new.
    pub fn generated(
        &self,
        name: &str,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> String {
        let path = self.path(name);
        if !path.exists() {
            let mut out = BufWriter::new(File::create(&path).unwrap());
            write(&mut out).and_then(|()| out.flush()).unwrap();
        }
        quoted(&path)
    }

    /// The scratch file `name`, quoted. If it is new it gets the output of `script`.
    pub fn made_by(&self, name: &str, script: &str) -> String {
        let path = self.path(name);
        if !path.exists() {
            run(&format!("({script}) > {}", quoted(&path)));
        }
        quoted(&path)
    }

    /// Whether no files were given.
    pub fn are_default(&self) -> bool {
        self.given.is_empty()
    }

    /// The recording whose text is the scratch file `STEM.txt`.
    pub fn recording(&self, title: &str, stem: &str) -> Recording {
        let path = self.path(&format!("{stem}.txt"));
        let (text, megabytes) = (quoted(&path), path.metadata().unwrap().len() / 1_000_000);
        let records = self.made_by(&format!("{stem}.rec"), &format!("pscat --quiet {text}"));
        let base = self.made_by(&format!("{stem}.base"), &format!("sed 1d {records}"));
        Recording { name: format!("{title} ({megabytes} MB)"), text, records, base }
    }

    /// The files that were given, or else the demo recording repeated to about 200 MB.
    pub fn recordings(&self) -> Vec<Recording> {
        let demo = [Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/demo/perf.txt.gz")];
        let paths = if self.given.is_empty() { &demo[..] } else { &self.given };
        let recording = |(index, path): (usize, &PathBuf)| {
            let name = format!("{index}.txt");
            self.generated(&name, |out| {
                let mut size = io::copy(&mut pscat::Input::open(path)?, out)?;
                while self.are_default() && size < 200_000_000 {
                    size += io::copy(&mut pscat::Input::open(path)?, out)?;
                }
                Ok(())
            });
            self.recording(&path.file_name().unwrap().to_string_lossy(), &index.to_string())
        };
        paths.iter().enumerate().map(recording).collect()
    }
}
