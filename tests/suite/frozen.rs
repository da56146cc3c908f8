//! The two promises. The files in `tests/data/frozen` were stored by a release, and the programs
//! below follow its documentation, so neither changes. A transcript changes only together with an
//! upgrade step in CHANGELOG.md.
//!
//! In a transcript, `$ ` starts a command, the lines after it are its standard output, and
//! `? ` gives its status. Messages, and tables meant for people, may be reworded.

use crate::util::{data, files, read, sh};

#[test]
fn old_command_lines_give_the_same_output_and_status() {
    for transcript in files(data("frozen"), ".transcript") {
        for entry in format!("\n{}", read(&transcript)).split("\n$ ").skip(1) {
            let (command, rest) = entry.split_once('\n').unwrap();
            let (output, status) = rest.rsplit_once("? ").unwrap();
            let outcome = sh(format!("cd \"$DATA\"/frozen; {command}")).run();
            let wanted = (status.trim().parse().unwrap(), output);
            assert_eq!((outcome.status, &*outcome.text()), wanted, "{command}\n{}", outcome.stderr);
        }
    }
}

/// Names every documented item, so that a change to one fails to compile.
#[test]
fn a_program_written_against_the_library_still_works() -> pscat::Result<()> {
    use pscat::{Error, ErrorKind, Frame, Frames, Input, PerfScript, Record, Records};
    use pscat::{Sample, Stack, Tags, Text, TextBuf, Time};

    let mut records = Records::new(Input::open(data("frozen/day.rec"))?.on_warning(|_: &str| {}))?;
    let record: Record<'_> = records.read()?.unwrap();
    let time: Option<u64> = record.time().map(Time::nanos);
    let ids: (Option<u32>, Option<i64>, Option<i64>) = (record.cpu(), record.pid(), record.tid());
    assert_eq!((time, ids), (Some(10_000_001_000), (Some(0), Some(7), Some(8))));
    assert_eq!((record.value(), record.count()), (100i64, Some(1u64)));
    let names: [Text<'_>; 3] = [record.event(), record.comm(), record.category()];
    assert_eq!(names.map(Text::as_encoded), [&b"cycles:u"[..], b"db%3B1", b""]);
    assert!(record.category().is_empty() && record.symbols().count() == 3);
    assert_eq!(record.tag("host"), record.tags().next().map(|(_, value)| value));
    let frames: Frames<'_> = record.frames()?;
    let Frame { symbol, dso, address, offset, inlined, source } = frames.last().unwrap();
    let parts = [symbol, dso, address, offset, source].map(|text| text.decode().into_owned());
    assert_eq!((parts.join(&b' '), inlined), (b"step /bin/db 2f 4 db.c:3".to_vec(), true));

    let mut copy = Sample::default();
    copy.load(&record)?;
    let (mut line, mut name) = (Vec::new(), TextBuf::from(symbol));
    copy.write_to(&mut line)?;
    assert_eq!(Record::parse(line.trim_ascii_end())?.as_bytes(), record.as_bytes());

    name.set("a;b");
    let (mut stack, mut tags) = (Stack::default(), Tags::default());
    stack.push(Frame { symbol: name.as_text(), ..Frame::default() });
    stack.extend(copy.stack.frames().take(1));
    tags.push("k", "v");
    tags.append(&copy.tags);
    assert!(stack.len() == 2 && !stack.is_empty() && tags.get("host").is_some());
    let (time, event) = (Time::parse(b"1.50").or(Some(Time::new(0, 0))), TextBuf::new("e"));
    line.clear();
    Sample { time, event, stack, tags, ..Sample::default() }.write_to(&mut line)?;
    assert!(
        line.starts_with(b"1.50\t-\t-\t-\t1\t1\te\t-\t-\tmain\t/bin/db\ta%3Bb;main\t-;/bin/db\t")
    );

    let mut reader = PerfScript::new(Input::new("junk", &b"junk\n"[..]))?;
    let error: Error = reader.read(&mut copy).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unreadable);
    Ok(())
}

/// The same for the items that came with pscat-import.
#[test]
fn a_program_that_imports_still_works() -> pscat::Result<()> {
    use pscat::{Input, Records, Sample, TextBuf, Time};

    let (mut written, mut last) = (std::io::Cursor::new(Vec::new()), Sample::default());
    pscat::import(Input::open(data("frozen/phone.pb"))?.on_warning(|_| {}), |sample: &Sample| {
        last = sample.clone();
        sample.write_into(&mut written)
    })?;
    let written = written.into_inner();
    assert_eq!(written, sh(r#"pscat-import --quiet "$DATA"/frozen/phone.pb"#).bytes());

    let mut records = Records::new(Input::from_bytes("borrowed", &written[..]))?;
    assert!(records.read()?.unwrap().time() <= last.time);
    assert!(Time::parse(b"1.5") == Time::parse(b"1.500") && Time::new(9, 9) < Time::new(10, 9));

    let name = TextBuf::new(b"a;\xff");
    assert_eq!(format!("{name} {:>7}", name.as_text()), "a;%FF   a;%FF");
    last.comm.set("a;b");
    assert!(last.comm == "a;b" && "a;b" == last.comm.as_text() && last.comm.as_text() != *"a%3Bb");

    last.tags.clear();
    assert!(last.tags.is_empty() && last.tags.iter().next().is_none());
    last.tags.push("k", "v;w");
    let tags: Vec<String> =
        (&last.tags).into_iter().map(|(key, it)| format!("{key}:{it}")).collect();
    assert_eq!(tags, ["k:v;w"]);

    let error = Records::new(Input::from_bytes("junk", "\nx\n"))?.read().err().unwrap();
    assert_eq!((error.file(), error.line()), (Some("junk"), Some(2u64)));
    Ok(())
}
