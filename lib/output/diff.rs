//! The table of changes, and the gate's report.

use super::verdict;
use crate::compare::{Change, Comparison, Gate, Noise, Runs, Scale, Speed, Verdict, gaps};
use crate::io::{Result, percent, plural};
use crate::table::{Cell, Heading, Printer, Screen, Table, TableFormat};

/// The base, the new cost, the change, that as a fraction of the base, and its noise, in the unit
/// that the runs call for.
pub fn cells<'a>(change: &Change, runs: &'a Runs) -> [Cell<'a>; 5] {
    let Change { base, new, noise, sums: [base_sum, new_sum], .. } = *change;
    let (amount, unit) = (change.amount(runs), runs.unit());
    // A real number would round what is above 2^53.
    let whole_mean = |sum: i128, count: usize| {
        (runs.scale == Scale::Absolute && sum % count as i128 == 0).then(|| sum / count as i128)
    };
    let [bases, news] = change.counts(runs);
    let wholes = [whole_mean(base_sum, bases), whole_mean(new_sum, news)];
    let [base, new, amount, noise] = match (&runs.scale, wholes) {
        (Scale::Shares, _) => {
            [Cell::Share(base), Cell::Share(new), Cell::ShareChange(amount), Cell::Share(noise)]
        }
        (_, [Some(base), Some(new)]) => [
            Cell::Amount(base, unit),
            Cell::Amount(new, unit),
            Cell::Difference(new - base, unit),
            Cell::Real(noise, unit),
        ],
        (_, [_, whole]) => [
            Cell::Real(base, unit),
            whole.map_or(Cell::Real(new, unit), |new| Cell::Amount(new, unit)),
            Cell::Change(amount, unit),
            Cell::Real(noise, unit),
        ],
    };
    [base, new, amount, Cell::ShareChange(change.growth(runs)), noise]
}

/// The net change and the ends of its confidence interval, as fractions of the base.
pub fn net_cells(Change { net, .. }: &Change) -> [Cell<'static>; 3] {
    let growth = |amount: f64| Cell::ShareChange(amount / net.base.abs());
    if net.base == 0.0 {
        return [growth(net.amount), Cell::Absent, Cell::Absent];
    }
    // A cost cannot fall by more than all of it.
    let (low, floor) = (net.amount - net.margin, (-net.base.abs()).min(net.amount));
    [net.amount, if low < floor { floor } else { low }, net.amount + net.margin].map(growth)
}

/// What was compared, how the total changed, and what is missing from it.
pub fn footer(runs: &Runs) -> Vec<String> {
    let base = match &runs.bases[..] {
        [only] => only.name.clone(),
        all => format!("the mean of {}", plural(all.len(), "run")),
    };
    let mut lines = vec![format!("{}: {} against {base}", runs.measure(), new_name(runs))];
    if runs.scale != Scale::Shares {
        let total = Change::overall(runs);
        let [base, new, _, growth, noise] = cells(&total, runs).map(|cell| cell.readable());
        let [_, low, high] = net_cells(&total).map(|cell| cell.readable());
        let uncertainty = if has_intervals(runs) {
            format!("from {low} to {high} with 95% confidence")
        } else {
            format!("with a noise of {noise}")
        };
        lines.push(format!("total: {base} to {new} ({growth}), {uncertainty}"));
    }
    lines.extend(gaps(runs.all(), &runs.left_out));
    lines
}

/// The verdict, in words that suit what was measured.
fn words(verdict: Verdict, runs: &Runs) -> String {
    match verdict {
        Verdict::Slower if !runs.depend_on_speed() => "more".into(),
        Verdict::Faster if !runs.depend_on_speed() => "less".into(),
        _ => verdict::words(verdict),
    }
}

/// `total cpu-clock +4.1% (+2.9% to +5.3%)`, and the share of the `marked` rows if they decided.
fn grounds(runs: &Runs, marked: Option<f64>) -> String {
    let change = verdict::change(&Change::overall(runs).estimate(runs));
    let more = match marked.map(|share| Cell::ShareChange(share).readable()) {
        Some(share) => format!(", of which {share} is sure, in the marked rows"),
        None if runs.show_noise() => String::new(),
        None => ", from too few runs to see the noise".into(),
    };
    format!("total {} {change}{more}", runs.measure())
}

fn noise_line(Noise { groups, amount }: Noise, runs: &Runs) -> String {
    let amount = match runs.scale {
        Scale::Shares => Cell::ShareChange(amount),
        _ => Cell::Change(amount, runs.unit()),
    };
    let (rows, amount) = (plural(groups, "row"), amount.readable());
    format!("noise: {rows} of tiny or chance changes, {amount} together; -n 0 shows all")
}

/// What to say below rows of which some have [`Change::outliers`].
pub const OUTLIERS_NOTE: &str =
    "a rise is measured without the baselines in which that cost is an outlier";

/// Whether people are shown confidence intervals, in place of the noise.
pub fn has_intervals(runs: &Runs) -> bool {
    runs.new_count() > 1 && runs.show_noise()
}

/// What it means that a change stands out.
pub fn meaning_of_mark(runs: &Runs) -> &'static str {
    if runs.show_noise() {
        "stands out from the noise; the other changes may be chance"
    } else {
        "a large cost that doubled or halved; it takes 4 runs to tell less from noise"
    }
}

fn new_name(runs: &Runs) -> String {
    match runs.new_count() {
        1 => runs.new.name.clone(),
        count => format!("the mean of {count} new runs"),
    }
}

/// A line on how the machine's speed compared, if there is anything to say.
pub fn speed_line(speed: Speed, runs: &Runs) -> Option<String> {
    let pace = |extra: f64| {
        format!("{} {}", percent(extra.abs()), if extra < 0.0 { "faster" } else { "slower" })
    };
    Some(match speed {
        Speed::Irrelevant => return None,
        Speed::Unknown if !runs.show_noise() => return None,
        Speed::Unknown => "machine: too few functions or baselines to tell its speed".into(),
        Speed::Discounted(extra) => {
            format!("machine: {} than in the baselines; net% discounts that", pace(extra))
        }
        Speed::SeenInOne(extra) => format!(
            "machine, or one large function: {} than in the baselines; net% discounts that from \
            the others",
            pace(extra)
        ),
        Speed::PartlyDiscounted { seen, discounted } => format!(
            "machine, or most of the code: {} than in the baselines; net% discounts only {}",
            pace(seen),
            percent(discounted.abs())
        ),
        Speed::SlowerAllOver(extra) => format!(
            "machine, or all of the code: {} than in the baselines; nothing is discounted",
            pace(extra)
        ),
    })
}

/// Which figures a table has. Programs get them all, and people those that say something.
#[derive(Clone, Copy)]
struct Columns {
    noise: bool,
    net: bool,
    interval: bool,
    mark: bool,
}

impl Columns {
    fn new(format: TableFormat, runs: &Runs, speed: Speed) -> Columns {
        if !format.is_for_people() {
            return Columns { noise: true, net: true, interval: true, mark: true };
        }
        let (net, interval) = (speed.is_discounted(), has_intervals(runs));
        Columns { noise: !interval, net, interval, mark: true }
    }

    fn choose<T>(self, all: impl IntoIterator<Item = T>) -> impl Iterator<Item = T> {
        let Columns { noise, net, interval, mark } = self;
        let shown = [true, true, true, true, noise, net, interval, interval, mark];
        all.into_iter().zip(shown).filter_map(|(column, shown)| shown.then_some(column))
    }

    fn headings(self) -> impl Iterator<Item = Heading> {
        let gross = ["base", "new", "change", "change_percent", "noise"];
        let net = ["net_percent", "low_percent", "high_percent"];
        let figures = gross.into_iter().chain(net).map(Heading::number);
        self.choose(figures.chain([Heading::mark("significant")]))
    }

    fn cells<'a>(
        self,
        change: &Change,
        runs: &'a Runs,
    ) -> impl Iterator<Item = Cell<'a>> + use<'a> {
        let figures = cells(change, runs).into_iter().chain(net_cells(change));
        self.choose(figures.chain([Cell::Mark(change.stands_out)]))
    }
}

impl Printer<'_> {
    pub fn changes(&self, mut comparison: Comparison<'_>, runs: &Runs) -> Result<()> {
        let speed = comparison.speed;
        if self.format.is_for_people() && runs.scale != Scale::Shares {
            let (verdict, marked) = comparison.verdict()?;
            verdict::print(self.out, self.format, &words(verdict, runs), &grounds(runs, marked))?;
        }
        let columns = Columns::new(self.format, runs, speed);
        let mut rows = self.rows(Screen::stdout(), columns.headings())?;
        let (mut has_rows, mut has_outliers) = (false, false);
        let gate = Gate::default();
        let (can_judge, is_regression) = (gate.check(runs).is_ok(), gate.judge(runs));
        let print = |name: &[u8], mut change: Change| {
            change.stands_out |= can_judge && is_regression(&change);
            has_rows = true;
            has_outliers |= change.outliers > 0;
            rows.row(name, columns.cells(&change, runs))
        };
        let (left_out, noise) = match self.format.is_for_people() && self.limit > 0 {
            true => comparison.rank_above_noise(self.limit, print)?,
            false => (comparison.rank(None, self.limit, print)?, Noise::default()),
        };
        let mut footer = Vec::from_iter((noise.groups > 0).then(|| noise_line(noise, runs)));
        footer.extend(self::footer(runs));
        footer.extend(speed_line(speed, runs));
        footer.extend(has_outliers.then(|| OUTLIERS_NOTE.into()));
        footer.extend(has_rows.then(|| format!("* {}", meaning_of_mark(runs))));
        rows.finish(footer, left_out)
    }

    /// Prints the regressions, and returns whether there were any.
    pub fn regressions(
        &self,
        comparison: Comparison<'_>,
        runs: &Runs,
        gate: &Gate,
    ) -> Result<bool> {
        let Comparison { speed, total, .. } = comparison;
        let mut columns = Columns::new(self.format, runs, speed);
        columns.mark = !self.format.is_for_people();
        let start = || self.alarm(&format!("regression in {}", new_name(runs)), columns.headings());
        let is_regression = gate.judge(runs);
        let (mut rows, mut has_outliers) = (None, false);
        let left_out = comparison.rank(Some(&is_regression), self.limit, |name, change| {
            has_outliers |= change.outliers > 0;
            let rows = match &mut rows {
                Some(rows) => rows,
                None => rows.insert(start()?),
            };
            rows.row(name, columns.cells(&change, runs))
        })?;
        // A cost that is spread over many groups can hide in each and still show in the total.
        if rows.is_none() && gate.trips_on_total(runs, &total) {
            rows.insert(start()?).total(columns.cells(&total, runs))?;
        }
        let Some(rows) = rows else { return self.pass(runs, gate, &total).map(|()| false) };
        let mut footer = footer(runs);
        footer.extend(speed_line(speed, runs));
        footer.extend(has_outliers.then(|| OUTLIERS_NOTE.into()));
        rows.finish(footer, left_out).map(|()| true)
    }

    /// Says that the gate passed, in the formats for a pull request. The others stay silent for cron.
    fn pass(&self, runs: &Runs, gate: &Gate, total: &Change) -> Result<()> {
        let sensitivity = gate.sensitivity(runs, total);
        match self.format {
            TableFormat::Markdown => {
                let seen = match runs.scale {
                    Scale::Shares => format!(
                        "a rise of {} of the total in one steady function",
                        percent(sensitivity)
                    ),
                    _ => format!("a rise of {} in the total", percent(sensitivity)),
                };
                let grounds = format!("no regression; {seen} would have tripped the gate");
                verdict::print(self.out, self.format, "passed", &grounds)?;
                Table::new(self.out, self.format, Vec::new())?.finish(&footer(runs))
            }
            TableFormat::Json => {
                let columns = Columns::new(self.format, runs, Speed::Irrelevant);
                let more = [Heading::text("verdict"), Heading::number("detectable_percent")];
                let mut rows = self.rows(Screen::default(), columns.headings().chain(more))?;
                let more = [Cell::text("passed"), Cell::Share(sensitivity)];
                rows.total(columns.cells(total, runs).chain(more))?;
                rows.finish(Vec::new(), 0)
            }
            _ => Ok(()),
        }
    }
}
