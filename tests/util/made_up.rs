//! Made-up input in each text format. The tests of `promises` and the benchmarks share this.

use std::fmt::Write;
use std::hash::{DefaultHasher, Hash, Hasher};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    PerfScript,
    Records,
    /// Records of the entries and exits of system calls.
    Syscalls,
    /// Records of wall time, each in a span of its own.
    Spans,
    Folded,
    Allocations,
    Timers,
    PerfData,
}

impl Syntax {
    pub fn is_records(self) -> bool {
        matches!(self, Syntax::Records | Syntax::Syscalls | Syntax::Spans)
    }

    /// Stacks, root first, with their weights.
    pub fn write<S: AsRef<str>>(self, stacks: impl IntoIterator<Item = (Vec<S>, u64)>) -> String {
        let mut text = String::new();
        for (stack, weight) in stacks {
            let stack: Vec<&str> = stack.iter().map(AsRef::as_ref).collect();
            match self {
                Syntax::PerfScript => {
                    writeln!(text, "app  8729   476.177236: {weight:10} cycles: ").unwrap();
                    for name in stack.iter().rev() {
                        writeln!(text, "\t            11f8 {name}+0x1e (/bin/app)").unwrap();
                    }
                    text.push('\n');
                }
                Syntax::Records => {
                    let (symbols, dsos) = (stack.join(";"), ";".repeat(stack.len() - 1));
                    let leaf = stack[stack.len() - 1];
                    let head =
                        format!("1.5\t0\t-\t7\t{weight}\t1\tcycles\tapp\t-\t{leaf}\t/bin/app");
                    writeln!(text, "{head}\t{symbols}\t/bin/app{dsos}\t-\t-\t-").unwrap();
                }
                Syntax::Syscalls => {
                    // They take no time, so that copies of the text are still in order.
                    let record = Syntax::Records.write([(stack, 1)]).replace("1.5", "1.500000000");
                    for event in ["syscalls:sys_enter_read", "syscalls:sys_exit_read"] {
                        text += &record.replace("cycles", event);
                    }
                }
                Syntax::Spans => {
                    let mut thread = DefaultHasher::new();
                    stack.hash(&mut thread);
                    let thread = format!("\t{}\t", thread.finish() >> 1);
                    let record =
                        Syntax::Records.write([(stack, weight)]).replacen("\t7\t", &thread, 1);
                    for event in ["wall_ns", "duration_ns"] {
                        text += &record.replace("cycles", event);
                    }
                }
                Syntax::Folded => writeln!(text, "{} {weight}", stack.join(";")).unwrap(),
                Syntax::Allocations => {
                    writeln!(text, "count {weight} requested {weight} actual {weight}").unwrap();
                    for (index, name) in stack.iter().rev().enumerate() {
                        writeln!(text, "{index:4}# {name} at app.cc:1 ").unwrap();
                    }
                }
                Syntax::Timers => {
                    let mut path = DefaultHasher::new();
                    let nodes = stack.iter().map(|name| {
                        // A node is its path.
                        name.hash(&mut path);
                        let id = path.finish() >> 1;
                        format!(
                            r#"{{"Id": {id}, "Key": {name:?}, "hTime": 1, "rTime": 9, "kTime": 0, "uTime": 1, "nCalls": 1, "nSwitches": 0}}"#
                        )
                    });
                    writeln!(text, "[{}]", nodes.collect::<Vec<_>>().join(", ")).unwrap();
                }
                Syntax::PerfData => unreachable!(),
            }
        }
        text
    }
}
