//! The flags that set the gate's thresholds. Each tool words the help, which names its defaults.

use super::gate::{Gate, fraction};
use crate::cli::Flag;

/// The options of a tool that has a [`Gate`].
pub trait Gated {
    fn thresholds(&mut self) -> &mut Gate;
}

impl Gate {
    pub const fn sigmas_flag<O: Gated>(help: &'static str) -> Flag<O> {
        Flag::value("sigmas", "N", help, |o, v| v.amount().map(|it| o.thresholds().sigmas = it))
    }

    pub const fn min_share_flag<O: Gated>(help: &'static str) -> Flag<O> {
        Flag::value("min-share", "PERCENT", help, |o, v| {
            fraction(&v).map(|share| o.thresholds().min_share = Some(share))
        })
    }

    pub const fn min_kernel_flag<O: Gated>(help: &'static str) -> Flag<O> {
        Flag::value("min-kernel", "PERCENT", help, |o, v| {
            fraction(&v).map(|share| o.thresholds().min_kernel = share)
        })
    }

    pub const fn min_growth_flag<O: Gated>(help: &'static str) -> Flag<O> {
        Flag::value("min-growth", "PERCENT", help, |o, v| {
            fraction(&v).map(|share| o.thresholds().min_growth = Some(share))
        })
    }

    pub const fn min_runs_flag<O: Gated>(help: &'static str) -> Flag<O> {
        Flag::value("min-runs", "N", help, |o, v| {
            v.integer().map(|runs| o.thresholds().min_runs = runs)
        })
    }

    pub const fn min_samples_flag<O: Gated>(help: &'static str) -> Flag<O> {
        Flag::value("min-samples", "N", help, |o, v| {
            v.integer().map(|samples| o.thresholds().min_samples = samples)
        })
    }

    pub const fn min_size_flag<O: Gated>(help: &'static str) -> Flag<O> {
        Flag::value("min-size", "PERCENT", help, |o, v| {
            fraction(&v).map(|share| o.thresholds().min_size = share)
        })
    }
}
