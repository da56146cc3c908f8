//! The flags of the tools that compare runs.

use std::path::PathBuf;

use super::{Common, Flag};
use crate::compare::{Gate, Method, Scale};
use crate::io::{Result, refuse};
use crate::profile::Names;
use crate::record::Argument;

/// What those flags say.
#[derive(Default)]
pub struct Comparing {
    pub bases: Vec<PathBuf>,
    pub news: Vec<PathBuf>,
    pub scale: Scale,
    pub total: bool,
    pub gate: bool,
    keeps_names: bool,
    has_two_scales: bool,
    sigmas: Option<f64>,
    min_share: Option<f64>,
    min_kernel: Option<f64>,
    min_growth: Option<f64>,
    min_runs: Option<usize>,
    min_samples: Option<u64>,
    min_size: Option<f64>,
}

pub const BASE: Flag<Common> =
    Flag::path("base", "FILE", "an earlier run or a directory of them; repeatable", |o, path| {
        o.comparing.bases.push(path)
    });

pub const NEW: Flag<Common> =
    Flag::path("new", "FILE", "the same for new runs, in place of the operands", |o, path| {
        o.comparing.news.push(path)
    });

pub const TOTAL: Flag<Common> =
    Flag::switch("total", "include what each function calls", |o| o.comparing.total = true);

pub const SHARES: Flag<Common> = Flag::switch("shares", "divide each run by its total", |o| {
    o.comparing.divide_by(Scale::Shares)
});

pub const PER_TAG: Flag<Common> =
    Flag::value("per-tag", "NAME", "divide each run by the number in this tag", |o, name| {
        o.comparing.divide_by(Scale::PerTag(name.into_bytes()));
        Ok(())
    });

pub const NO_NORMALIZE: Flag<Common> =
    Flag::switch("no-normalize", "keep names as they are", |o| o.comparing.keeps_names = true);

// Each tool words the help of the rest, since its defaults are its own.

pub const GATE: Flag<Common> = Flag::switch("gate", "", |o| o.comparing.gate = true);

pub const SIGMAS: Flag<Common> =
    Flag::value("sigmas", "N", "", |o, v| v.amount().map(|it| o.comparing.sigmas = Some(it)));

pub const MIN_SHARE: Flag<Common> =
    Flag::value("min-share", "PERCENT", "", |o, v| set_percent(&mut o.comparing.min_share, v));

pub const MIN_KERNEL: Flag<Common> =
    Flag::value("min-kernel", "PERCENT", "or this much if it is in the kernel (10),", |o, v| {
        set_percent(&mut o.comparing.min_kernel, v)
    });

pub const MIN_GROWTH: Flag<Common> =
    Flag::value("min-growth", "PERCENT", "", |o, v| set_percent(&mut o.comparing.min_growth, v));

pub const MIN_RUNS: Flag<Common> =
    Flag::value("min-runs", "N", "", |o, v| v.integer().map(|it| o.comparing.min_runs = Some(it)));

pub const MIN_SAMPLES: Flag<Common> =
    Flag::value("min-samples", "N", "N samples in each run (100),", |o, v| {
        v.integer().map(|it| o.comparing.min_samples = Some(it))
    });

pub const MIN_SIZE: Flag<Common> =
    Flag::value("min-size", "PERCENT", "and this much of the usual total (20)", |o, v| {
        set_percent(&mut o.comparing.min_size, v)
    });

/// From `10` or `10%`.
fn set_percent(fraction: &mut Option<f64>, percent: Argument) -> Result<()> {
    percent.without_suffix("%").amount().map(|percent| *fraction = Some(percent / 100.0))
}

impl Comparing {
    fn divide_by(&mut self, scale: Scale) {
        let is_shares = |scale: &Scale| *scale == Scale::Shares;
        self.has_two_scales |=
            self.scale != Scale::Absolute && is_shares(&self.scale) != is_shares(&scale);
        self.scale = scale;
    }

    /// The thresholds that were given, and the rest from `defaults`.
    pub fn thresholds(&self, defaults: Gate) -> Gate {
        Gate {
            sigmas: self.sigmas.unwrap_or(defaults.sigmas),
            min_share: self.min_share.or(defaults.min_share),
            min_kernel: self.min_kernel.unwrap_or(defaults.min_kernel),
            min_growth: self.min_growth.or(defaults.min_growth),
            min_runs: self.min_runs.unwrap_or(defaults.min_runs),
            min_samples: self.min_samples.unwrap_or(defaults.min_samples),
            min_size: self.min_size.unwrap_or(defaults.min_size),
        }
    }
}

impl Common {
    pub fn method(&self) -> Result<Method> {
        let Comparing { total, keeps_names, ref scale, has_two_scales, .. } = self.comparing;
        refuse([(has_two_scales, "choose --shares or --per-tag")])?;
        let (keys, weighing) = (self.keys.clone(), self.weighing.clone());
        let names = if keeps_names { Names::AS_RECORDED } else { Names::LASTING };
        Ok(Method { keys, total, names, scale: scale.clone(), weighing })
    }
}
