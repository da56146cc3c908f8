//! Which of the recorder's events are samples, and which of our events each belongs to.

use super::settings::{RecorderSettings, Sampling};
use crate::record::loss;

/// A type of event that is a sample, or stands for lost ones.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum SampleType {
    CpuTime,
    Execution,
    Native,
    WallClock,
    AllocationSample,
    InNewTlab,
    OutsideTlab,
    MonitorEnter,
    ThreadPark,
    Malloc,
    DataLoss,
    SamplesLost,
}

/// An event of our records. The first that a file has is its main one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Measure {
    Cpu,
    /// What async-profiler was told to count.
    Counter,
    Wall,
    Native,
    Alloc,
    Lock,
    Malloc,
    /// `jdk.ExecutionSample` beside `jdk.CPUTimeSample`. Each covers the same time.
    Execution,
    /// The TLAB events beside `jdk.ObjectAllocationSample`. Each covers the same bytes.
    AllocTlab,
    Lost,
}

impl SampleType {
    pub fn named(name: &[u8]) -> Option<SampleType> {
        Some(match name {
            b"jdk.CPUTimeSample" => SampleType::CpuTime,
            b"jdk.ExecutionSample" => SampleType::Execution,
            b"jdk.NativeMethodSample" => SampleType::Native,
            b"profiler.WallClockSample" => SampleType::WallClock,
            b"jdk.ObjectAllocationSample" => SampleType::AllocationSample,
            b"jdk.ObjectAllocationInNewTLAB" => SampleType::InNewTlab,
            b"jdk.ObjectAllocationOutsideTLAB" => SampleType::OutsideTlab,
            b"jdk.JavaMonitorEnter" => SampleType::MonitorEnter,
            b"jdk.ThreadPark" => SampleType::ThreadPark,
            b"profiler.Malloc" => SampleType::Malloc,
            b"jdk.DataLoss" => SampleType::DataLoss,
            b"jdk.CPUTimeSamplesLost" => SampleType::SamplesLost,
            _ => return None,
        })
    }

    /// What it measures in a file that has samples of the types `present`.
    pub fn measure(self, settings: &RecorderSettings, present: &[SampleType]) -> Measure {
        match self {
            SampleType::CpuTime => Measure::Cpu,
            SampleType::Execution => match settings.sampling() {
                Sampling::Cpu if present.contains(&SampleType::CpuTime) => Measure::Execution,
                Sampling::Cpu => Measure::Cpu,
                Sampling::Wall => Measure::Wall,
                Sampling::Other(_) => Measure::Counter,
            },
            SampleType::Native => Measure::Native,
            SampleType::WallClock => Measure::Wall,
            SampleType::InNewTlab | SampleType::OutsideTlab
                if present.contains(&SampleType::AllocationSample) =>
            {
                Measure::AllocTlab
            }
            SampleType::AllocationSample | SampleType::InNewTlab | SampleType::OutsideTlab => {
                Measure::Alloc
            }
            SampleType::MonitorEnter | SampleType::ThreadPark => Measure::Lock,
            SampleType::Malloc => Measure::Malloc,
            SampleType::DataLoss | SampleType::SamplesLost => Measure::Lost,
        }
    }
}

impl Measure {
    pub fn name(self, settings: &RecorderSettings) -> &[u8] {
        match (self, settings.sampling()) {
            (Measure::Counter, Sampling::Other(name)) => name,
            (Measure::Cpu | Measure::Counter, _) => b"cpu",
            (Measure::Wall, _) => b"wall",
            (Measure::Native, _) => b"native",
            (Measure::Alloc, _) => b"alloc",
            (Measure::Lock, _) => b"lock",
            (Measure::Malloc, _) => b"malloc",
            (Measure::Execution, _) => b"execution",
            (Measure::AllocTlab, _) => b"alloc_tlab",
            (Measure::Lost, _) => loss::EVENT.as_bytes(),
        }
    }

    /// The time or count that a sampler's tick at the time `ticks` stands for.
    pub fn period(self, settings: &RecorderSettings, ticks: i64) -> Option<i64> {
        match self {
            Measure::Wall => settings.wall_period(),
            Measure::Native => settings.native.at(ticks),
            _ => settings.execution.at(ticks),
        }
    }
}
