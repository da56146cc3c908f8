//! Ctrl-C, Ctrl-D, and descriptors that do not block.

use std::fs::File;
use std::io::{PipeWriter, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Output, Stdio};
use std::time::Duration;

use rustix::fs::{OFlags, fcntl_setfl};
use rustix::process::{Pid, Signal, kill_process};
use rustix::pty::{OpenptFlags, openpt, ptsname, unlockpt};

use super::tools::{TOOLS, Tool, text_tools};
use crate::made_up::Syntax;
use crate::util::{assert_contains, bin_dir};

const SIGINT: i32 = 2;

/// The tool, reading `stdin`. Its directory lives as long as the second result.
fn start(tool: &Tool, stdin: impl Into<Stdio>) -> (Child, tempfile::TempDir) {
    let dir = tool.sh("true").run().dir;
    // Tests that run as a background job start with the signal ignored.
    let mut command = Command::new("env");
    command.arg("--default-signal=INT").arg(bin_dir().join(tool.name()));
    command.args(tool.command.split(' ').skip(1)).args(["--quiet", "-"]).current_dir(&dir);
    (command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap(), dir)
}

/// Writes `bytes`, and waits until they have been read.
fn feed(pipe: &mut PipeWriter, bytes: &[u8]) {
    pipe.write_all(bytes).unwrap();
    while rustix::io::ioctl_fionread(&*pipe).unwrap() > 0 {
        std::thread::sleep(Duration::from_millis(2));
    }
}

fn interrupt(child: &Child) {
    kill_process(Pid::from_child(child), Signal::INT).unwrap();
}

fn piped_answer(tool: &Tool) -> Vec<u8> {
    tool.sh("cat in | TOOL --quiet -").bytes()
}

#[track_caller]
fn assert_interrupted(tool: &Tool, output: &Output) {
    assert_eq!(output.status.signal(), Some(SIGINT), "{tool:?}");
    assert_contains(&String::from_utf8_lossy(&output.stderr), "interrupted");
}

#[test]
fn after_ctrl_c_a_pipe_is_read_to_its_end_and_the_result_is_written() {
    for tool in TOOLS {
        let (good, (reader, mut writer)) = (tool.format.good(), std::io::pipe().unwrap());
        let (child, _dir) = start(tool, reader);
        feed(&mut writer, &good[..10]);
        interrupt(&child);
        writer.write_all(&good[10..]).unwrap();
        drop(writer);
        let output = child.wait_with_output().unwrap();
        assert_interrupted(tool, &output);
        if tool.name() == "pscat-report" {
            assert_contains(&String::from_utf8_lossy(&output.stdout), "interrupted");
        } else {
            assert!(output.stdout == piped_answer(tool), "{tool:?}");
        }
    }
}

#[test]
fn a_silent_pipe_is_given_up_and_its_cut_line_is_not_misread() {
    let tool = TOOLS.iter().find(|tool| tool.command == "pscat-unfold").unwrap();
    let (reader, mut writer) = std::io::pipe().unwrap();
    let (child, _dir) = start(tool, reader);
    feed(&mut writer, &[&Syntax::Folded.good()[..], b"main;cut 12"].concat());
    interrupt(&child);
    let output = child.wait_with_output().unwrap();
    assert_interrupted(tool, &output);
    assert!(output.stdout == piped_answer(tool));
}

#[test]
fn a_second_ctrl_c_ends_a_tool_at_once() {
    let tool = TOOLS.iter().find(|tool| tool.command == "pscat-fold").unwrap();
    let (reader, mut writer) = std::io::pipe().unwrap();
    let (child, _dir) = start(tool, reader);
    for _ in 0..2 {
        // The second read comes after the first signal has been handled.
        feed(&mut writer, &tool.format.good());
        feed(&mut writer, &tool.format.good());
        interrupt(&child);
    }
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.signal(), output.stdout.len()), (Some(SIGINT), 0));
}

#[test]
fn input_that_does_not_block_is_waited_for() {
    for tool in TOOLS {
        let (good, (reader, mut writer)) = (tool.format.good(), std::io::pipe().unwrap());
        fcntl_setfl(&reader, OFlags::NONBLOCK).unwrap();
        let (child, _dir) = start(tool, reader);
        feed(&mut writer, &good[..10]);
        std::thread::sleep(Duration::from_millis(20));
        writer.write_all(&good[10..]).unwrap();
        drop(writer);
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success() && output.stdout == piped_answer(tool), "{tool:?}");
    }
}

#[test]
fn one_ctrl_d_ends_the_input_from_a_terminal() {
    for tool in text_tools() {
        let keyboard = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
        unlockpt(&keyboard).unwrap();
        let name = ptsname(&keyboard, Vec::new()).unwrap();
        let terminal = rustix::fs::open(name, OFlags::RDWR | OFlags::NOCTTY, 0.into()).unwrap();
        let (mut child, _dir) = start(tool, terminal);
        let mut keyboard = File::from(keyboard);
        keyboard.write_all(&[&tool.format.good()[..], b"\x04"].concat()).unwrap();
        let mut stdout = Vec::new();
        child.stdout.take().unwrap().read_to_end(&mut stdout).unwrap();
        assert!(child.wait().unwrap().success() && stdout == piped_answer(tool), "{tool:?}");
    }
}
