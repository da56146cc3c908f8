//! pscat-unfold: turn folded stacks into records.

use pscat::cli::{Flag, Role, Tool};
use pscat::read::folded::Folded;
use pscat::record::Decimal;

const UNFOLD: Tool<Folded> = Tool {
    name: "pscat-unfold",
    about: "turn the folded stacks of any profiler into records",
    role: Role::Reader,
    operands: "[FILE]...",
    example: "pscat-unfold --comm-first --event-name off_cpu_ns --scale 1000 bcc.folded |\n  \
        pscat-top",
    flags: &[
        Flag::value("event-name", "NAME", "what the weights measure (default samples)", |o, v| {
            o.event.set(v.as_bytes());
            Ok(())
        }),
        Flag::switch("comm-first", "the first frame is the thread name", |o| o.comm_first = true),
        Flag::value("scale", "N", "multiply the weights before they are rounded", |o, v| {
            let scale = Decimal::parse(v.as_bytes()).filter(|scale| scale.is_positive());
            o.scale = Some(scale.ok_or_else(|| v.is_not("a number above 0, such as 1000 or 1e9"))?);
            Ok(())
        }),
        Flag::switch("srcline", "move file:line out of names (the default)", |_| {}),
    ],
    common: &[],
};

fn main() -> std::process::ExitCode {
    UNFOLD.run(|mut reader, session| session.convert(&mut reader))
}
