//! pscat-wait: turn context switches and pairs of events into durations.

use pscat::Result;
use pscat::cli::{self, Argument, Flag, Role, Session, Tool};
use pscat::filter::wait::{Arch, Calls, OnCpu, Pairing, Pairs, Stopwatch, Syscalls, Wall};
use pscat::format::Need;

#[derive(Default)]
struct Options {
    off_cpu: bool,
    elapsed: bool,
    span: Option<Vec<u8>>,
    syscalls: bool,
    arch: Option<Arch>,
    from: Option<Vec<u8>>,
    to: Option<Vec<u8>>,
    fields: Vec<Vec<u8>>,
}

const WAIT: Tool<Options> = Tool {
    name: "pscat-wait",
    about: "turn context switches and pairs of events into durations",
    role: Role::Filter,
    operands: "[FILE]...",
    example: "pscat-data --switches | pscat-wait | pscat-report > wall.html",
    flags: &[
        Flag::switch("off-cpu", "leave out the time that threads were running", |o| {
            o.off_cpu = true
        }),
        Flag::switch("elapsed", "share each instant among the threads that can run", |o| {
            o.elapsed = true
        }),
        Flag::value("span", "FUNCTION", "", |o, name| {
            o.span = Some(name.into_bytes());
            Ok(())
        }),
        Flag::switch("syscalls", "time system calls instead", |o| o.syscalls = true),
        Flag::value("arch", "NAME", "name them as on x86_64 or aarch64", set_arch)
            .choices(&["x86_64", "aarch64"]),
        Flag::value("from", "EVENT", "time from each of this event instead", |o, v| {
            set_event(&mut o.from, v)
        }),
        Flag::value("to", "EVENT", "to the next of this one in its thread", |o, v| {
            set_event(&mut o.to, v)
        }),
        Flag::value("key", "FIELD[,FIELD]", "or to the next with the same fields", |o, v| {
            o.fields.extend(v.split(b',').map(Argument::into_bytes));
            Ok(())
        }),
    ],
    common: &[],
};

fn set_arch(options: &mut Options, name: Argument) -> Result<()> {
    let arch = name.one_of(&[("x86_64", Arch::X86_64), ("aarch64", Arch::Aarch64)]);
    arch.map(|arch| options.arch = Some(arch))
}

fn set_event(event: &mut Option<Vec<u8>>, name: Argument) -> Result<()> {
    cli::refuse([(event.replace(name.into_bytes()).is_some(), "only one pair can be timed")])
}

fn main() -> std::process::ExitCode {
    WAIT.run(|o, session| {
        let is_pair = o.from.is_some();
        cli::refuse([
            (is_pair != o.to.is_some(), "--from and --to need each other"),
            (is_pair && o.from == o.to, "--from and --to name the same event"),
            (is_pair && o.syscalls, "choose --syscalls or --from"),
            (o.off_cpu && (is_pair || o.syscalls), "--off-cpu is not for --syscalls or --from"),
            (o.elapsed && (is_pair || o.syscalls), "--elapsed is not for --syscalls or --from"),
            (o.elapsed && o.off_cpu, "choose --elapsed or --off-cpu"),
            (
                o.span.is_some() && (is_pair || o.syscalls || o.elapsed),
                "--span is only for wall time",
            ),
            (!is_pair && !o.fields.is_empty(), "--key needs --from and --to"),
            (o.arch.is_some() && !o.syscalls, "--arch needs --syscalls"),
        ])?;
        session.ask_for(Need::Switches);
        let (out, on_cpu) =
            (session.out(), if o.off_cpu { OnCpu::LeftOut } else { OnCpu::Included });
        let wall = Wall::new(on_cpu).with_calls(o.span.map(Calls::new));
        match o.from.zip(o.to) {
            Some((from, to)) => time(Stopwatch::new(Pairs::new(from, to, o.fields), out), session),
            None if o.syscalls => time(Stopwatch::new(Syscalls::new(o.arch), out), session),
            None if o.elapsed => time(Stopwatch::new(wall, out).sharing_time(), session),
            None => time(Stopwatch::new(wall, out), session),
        }
    })
}

fn time(mut stopwatch: Stopwatch<impl Pairing>, session: &Session) -> Result<()> {
    session.inputs.each_record(|record| stopwatch.add(record))?;
    stopwatch.finish(session.diagnostics())
}
