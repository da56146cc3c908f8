//! The answer to "did this change make it slower?"

/// The default of the widest interval that still counts as no change, once no more runs will come.
pub const SAME_WITHIN: f64 = 0.03;

/// A change and the ends of its 95% interval, as fractions of what was before.
#[derive(Clone, Copy)]
pub struct Estimate {
    pub change: f64,
    pub low: f64,
    pub high: f64,
}

impl Estimate {
    /// The largest change, up or down, that the interval allows.
    pub fn reach(&self) -> f64 {
        self.high.max(-self.low)
    }

    /// The smallest.
    pub fn least(&self) -> f64 {
        self.low.max(-self.high).max(0.0)
    }

    pub fn has_interval(&self) -> bool {
        self.high.is_finite()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    Slower,
    Faster,
    Same { within: f64 },
    Undecided,
}

impl Verdict {
    /// For a change that is known to be real.
    pub fn of_change(change: f64) -> Verdict {
        if change > 0.0 { Verdict::Slower } else { Verdict::Faster }
    }

    /// For a change that is not known to be real, and is no larger than `reach`.
    pub fn of_reach(reach: f64, tolerance: f64) -> Verdict {
        if reach <= tolerance { Verdict::Same { within: reach } } else { Verdict::Undecided }
    }

    pub fn is_change(self) -> bool {
        matches!(self, Verdict::Slower | Verdict::Faster)
    }

    /// For programs.
    pub fn word(self) -> &'static str {
        match self {
            Verdict::Slower => "slower",
            Verdict::Faster => "faster",
            Verdict::Same { .. } => "same",
            Verdict::Undecided => "undecided",
        }
    }
}
