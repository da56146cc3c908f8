//! pscat-edit: rewrite the stacks of records.

use pscat::Result;
use pscat::cli::{Flag, Role, Session, Tool};
use pscat::filter::edit::{Cut, Edited, Editor, Step};

const EDIT: Tool<Vec<Step>> = Tool {
    name: "pscat-edit",
    about: "rewrite stacks, applying the options in the order given",
    role: Role::Filter,
    operands: "[FILE]...",
    example: "pscat-edit --show-from '^main$' --hide '^std::' day.rec | pscat-fold",
    flags: &[
        Flag::value(
            "hide",
            "REGEX",
            "remove frames whose function, file or source matches",
            |s, v| Step::cut(Cut::Hide, &v).map(|step| s.push(step)),
        ),
        Flag::value("show", "REGEX", "remove the frames that do not match", |s, v| {
            Step::cut(Cut::Show, &v).map(|step| s.push(step))
        }),
        Flag::value(
            "show-from",
            "REGEX",
            "start at the first match; drop samples with none",
            |s, v| Step::cut(Cut::ShowFrom, &v).map(|step| s.push(step)),
        ),
        Flag::value("prune-from", "REGEX", "end at the last function that matches", |s, v| {
            Step::cut(Cut::PruneFrom, &v).map(|step| s.push(step))
        }),
        Flag::switch("drop-kernel-top", "remove the kernel frames at the leaf's end", |s| {
            s.push(Step::DropKernelTop)
        }),
        Flag::switch("user-only", "remove all kernel frames", |s| s.push(Step::UserOnly)),
        Flag::switch("kernel-only", "remove all other frames", |s| s.push(Step::KernelOnly)),
        Flag::switch("no-inlines", "remove inlined frames", |s: &mut Vec<Step>| {
            s.push(Step::NoInlines)
        })
        .alias("no-inline"),
        Flag::switch("collapse-recursion", "show a function that calls itself once", |s| {
            s.push(Step::CollapseRecursion)
        }),
        Flag::value("max-depth", "N", "keep the N frames nearest the root", |s, v| {
            v.integer().map(|depth| s.push(Step::MaxDepth(depth)))
        }),
        Flag::pair(
            "rename",
            "REGEX NEW",
            "replace in function names; $1 is a group",
            |s, v, new| Step::rename(&v, new).map(|step| s.push(step)),
        ),
        Flag::switch("normalize", "make names the same from run to run", |s| {
            s.push(Step::Normalize)
        }),
        Flag::switch("pools", "give one name to threads that differ only in numbers", |s| {
            s.push(Step::Pools)
        }),
    ],
    common: &[],
};

fn main() -> std::process::ExitCode {
    EDIT.run(edit)
}

fn edit(steps: Vec<Step>, session: &Session) -> Result<()> {
    let mut editor = Editor::new(steps);
    session.inputs.each_record(|record| match editor.edit(record)? {
        Edited::Dropped => Ok(()),
        Edited::Same => session.out().write_line(record.as_bytes()),
        Edited::Changed(sample) => sample.write(session.out()),
    })?;
    editor.finish(session.diagnostics());
    Ok(())
}
