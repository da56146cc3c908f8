//! What to tell a user whose options do not fit the records.

use crate::record::Column;

/// How to get records that have `column`.
///
/// Any `-F+` makes perf drop the call chains of a tracepoint unless it also names their fields.
pub fn remedy(column: Column) -> &'static str {
    match column {
        Column::Time => {
            "use `perf record -T` and `perf script -F+time,+ip,+sym,+dso`, and do not merge them"
        }
        Column::Cpu => "record with `perf record -a` or `perf record --sample-cpu`",
        Column::Pid => "use `perf script -F+pid,+ip,+sym,+dso`",
        Column::Tid => "use `perf script -F+tid,+ip,+sym,+dso`",
        Column::Value | Column::Count => "use `perf script -F+period,+ip,+sym,+dso`",
        Column::Event => "use `perf script -F+event,+ip,+sym,+dso`",
        Column::Comm => "use `perf script -F+comm,+ip,+sym,+dso`",
        Column::Category => "pipe them through pscat-cat",
        Column::Addrs => "use `perf script -F+ip,+sym,+dso`, and do not merge them",
        Column::Symbol | Column::Stack | Column::Dso | Column::Dsos => {
            "use `perf script -F+ip,+sym,+dso`"
        }
        Column::Sources => "use `perf script -F+srcline,+ip,+sym,+dso`",
        Column::Tags => "add some with `pscat --tag KEY=VALUE`",
    }
}

/// Sorted `numbers` as a list such as `0-3,8` has them, without its commas.
pub fn ranges(numbers: &[i128]) -> impl Iterator<Item = String> {
    numbers.chunk_by(|a, b| a.checked_add(1) == Some(*b)).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    })
}
