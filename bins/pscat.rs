//! pscat: turn the text of `perf script` into records.

use pscat::cli::{Flag, Role, Session, Tool};
use pscat::read::perf_script::Weight;
use pscat::{PerfScript, Result, Sample};

#[derive(Default)]
struct Options {
    lone_id_is_pid: bool,
    weight: Option<Weight>,
}

const PSCAT: Tool<Options> = Tool {
    name: "pscat",
    about: "turn the text of perf script into records",
    role: Role::Reader,
    operands: "[FILE]...",
    example: "perf script | pscat | psfilter --cpu 3 | pscat-fold | flamegraph.pl > cpu3.svg",
    flags: &[
        Flag::value("id", "pid|tid", "what a lone id is (default tid)", |o: &mut Options, v| {
            v.one_of(&[("pid", true), ("tid", false)]).map(|is_pid| o.lone_id_is_pid = is_pid)
        })
        .choices(&["pid", "tid"]),
        Flag::value("weight", "FIELD", "take the value from a tracepoint's payload", |o, v| {
            o.weight = Some(Weight::new(v.into_bytes()));
            Ok(())
        }),
    ],
};

fn main() -> std::process::ExitCode {
    PSCAT.run(convert)
}

fn convert(mut options: Options, session: &Session) -> Result<()> {
    let mut sample = Sample::default();
    session.each_input(|input| {
        let mut reader = PerfScript::new(input)?;
        while reader.read(&mut sample)? {
            if options.lone_id_is_pid && sample.pid.is_none() {
                sample.pid = sample.tid.take();
            }
            if let Some(weight) = &mut options.weight {
                weight.apply(&mut sample).map_err(|err| err.at(reader.place()))?;
            }
            sample.tags.append(session.tags());
            sample.write(session.out()).map_err(|err| err.at(reader.place()))?;
        }
        Ok(())
    })?;
    options.weight.map_or(Ok(()), |weight| weight.finish(session.diagnostics()))
}
