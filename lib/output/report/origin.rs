//! What the input shows of how it was made, beyond the samples that the page holds.

use crate::filter::category::{Matcher, Preset, Rule, Rules};
use crate::io::Result;
use crate::profile::Totals;
use crate::record::heap::{Blocks, Quantity};
use crate::record::{Loss, Record};

#[derive(Default)]
pub(super) struct Origin {
    /// Whether some record has no time, which `psfilter --time` refuses.
    pub has_untimed: bool,
    /// Whether a heap was followed to its end. Only then is what remains in use a leak.
    is_whole_heap: bool,
    categories: Categories,
}

/// Whether pscat-cat gives the records their categories if it is run without flags.
#[derive(Default)]
enum Categories {
    /// No record has had one yet.
    #[default]
    Absent,
    ByDefaultRules(Box<Matcher>),
    Other,
}

impl Origin {
    /// Takes a record of any event.
    #[inline]
    pub fn add(&mut self, record: &Record<'_>) -> Result<()> {
        if Loss::is_one(record) {
            return Ok(());
        }
        self.has_untimed |= record.time().is_none();
        self.is_whole_heap |= record.event() == Blocks::Peak.event(Quantity::Bytes);
        if matches!(self.categories, Categories::Absent) && !record.category().is_empty() {
            let mut rules = Rules::default();
            rules.read(Preset::DEFAULT.open())?;
            self.categories = Categories::ByDefaultRules(Box::new(Matcher::new(rules)));
        }
        if let Categories::ByDefaultRules(matcher) = &mut self.categories {
            let category = |rule: Option<&Rule>| {
                rule.map(Rule::category).unwrap_or_default() == record.category()
            };
            if !matcher.first_match(record).is_ok_and(category) {
                self.categories = Categories::Other;
            }
        }
        Ok(())
    }

    pub fn has_default_categories(&self) -> bool {
        matches!(self.categories, Categories::ByDefaultRules(_))
    }

    /// What a reader is told that an event is: plain words for those of a heap, else its name.
    pub fn label(&self, totals: &Totals) -> String {
        let in_use = if self.is_whole_heap { "leaked {}" } else { "{} in use" };
        for (blocks, words) in [
            (Blocks::InUse, in_use),
            (Blocks::Peak, "{} at the peak"),
            (Blocks::Allocated, "allocated {}"),
            (Blocks::Temporary, "temporary {}"),
            (Blocks::Growth, "growth in live {}"),
        ] {
            for (quantity, noun) in [(Quantity::Bytes, "bytes"), (Quantity::Objects, "blocks")] {
                if totals.event == blocks.event(quantity).as_bytes() {
                    return words.replace("{}", noun);
                }
            }
        }
        totals.measure()
    }

    /// The heading, unless the user gave one.
    pub fn title(&self, totals: &Totals) -> String {
        format!("Profile of {}", self.label(totals))
    }
}
