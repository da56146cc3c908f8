//! The directory of `--keep`.
//!
//! ```text
//! versus.json    the commands, and the times of each run
//! old/1.rec.gz   the samples of each run
//! new/1.rec.gz
//! ```

use std::fs::{self, File};
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;
use serde::{Deserialize, Serialize};

use super::{Pair, SIDES, Setting};
use crate::io::{Error, Result, describe, printable};

const INDEX: &str = "versus.json";
const VERSION: u32 = 1;

/// Its files of records are relative to the directory.
#[derive(Serialize, Deserialize)]
struct Index {
    version: u32,
    #[serde(flatten)]
    setting: Setting,
    pairs: Vec<Pair>,
}

pub struct Keeper {
    directory: PathBuf,
    pairs: Vec<Pair>,
}

impl Keeper {
    /// Refuses a directory that has runs already, since two trials must not be mixed.
    pub fn new(directory: &Path) -> Result<Keeper> {
        let mut ours = [INDEX].into_iter().chain(SIDES).map(|name| directory.join(name));
        if let Some(taken) = ours.find(|path| path.symlink_metadata().is_ok()) {
            return Err(fault(&taken, "it exists; remove it, or give --keep another directory"));
        }
        fs::create_dir_all(directory).map_err(|err| fault(directory, describe(&err)))?;
        Ok(Keeper { directory: directory.into(), pairs: Vec::new() })
    }

    pub fn add(&mut self, mut pair: Pair) -> Result<()> {
        for (run, side) in pair.runs.iter_mut().zip(SIDES) {
            let Some(records) = &mut run.records else { continue };
            let name = Path::new(side).join(format!("{}.rec.gz", self.pairs.len() + 1));
            let path = self.directory.join(&name);
            fs::create_dir_all(self.directory.join(side))
                .and_then(|()| compress(records, &path))
                .map_err(|err| fault(&path, describe(&err)))?;
            *records = name;
        }
        self.pairs.push(pair);
        Ok(())
    }

    pub fn finish(self, setting: &Setting) -> Result<()> {
        if self.pairs.is_empty() {
            return Ok(());
        }
        let index = Index { version: VERSION, setting: setting.clone(), pairs: self.pairs };
        let path = self.directory.join(INDEX);
        let written = serde_json::to_string_pretty(&index).map_err(io::Error::from);
        written
            .and_then(|text| fs::write(&path, text + "\n"))
            .map_err(|it| fault(&path, describe(&it)))
    }

    /// What was kept in `directory`.
    pub fn read(directory: &Path) -> Result<(Setting, Vec<Pair>)> {
        let path = directory.join(INDEX);
        let file = File::open(&path).map_err(|err| {
            fault(&path, describe(&err)).and("name a directory that --keep has written")
        })?;
        let Index { version, setting, mut pairs } =
            serde_json::from_reader(BufReader::new(file)).map_err(|err| fault(&path, err))?;
        if version != VERSION {
            return Err(fault(&path, "a later release wrote it; upgrade"));
        }
        for run in pairs.iter_mut().flat_map(|pair| &mut pair.runs) {
            run.records = run.records.take().map(|name| directory.join(name));
        }
        Ok((setting, pairs))
    }
}

fn compress(from: &Path, to: &Path) -> io::Result<()> {
    let mut encoder = GzEncoder::new(File::create_new(to)?, Compression::fast());
    io::copy(&mut File::open(from)?, &mut encoder)?;
    encoder.finish().map(drop)
}

fn fault(path: &Path, what: impl std::fmt::Display) -> Error {
    Error::invalid(format!("{}: {what}", printable(path.as_os_str().as_encoded_bytes())))
}
