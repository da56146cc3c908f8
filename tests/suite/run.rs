//! pscat-run. All tests but the first few need real recorders, and `make test-interop` runs them.

use crate::util::{Outcome, assert_contains, cut, read, sh};

/// Runs `script` beside the programs of `tests/data/callers`. Nothing may stay in `TMPDIR`.
#[track_caller]
fn run(script: &str) -> Outcome {
    let outcome = sh(format!(
        r#"cp "$DATA"/callers/* .; mkdir -m 1777 'tmp dir'; export TMPDIR="$PWD/tmp dir"
        await() {{ timeout 120 sh -c "until $1; do sleep 0.05; done"; }}
        {script}"#
    ))
    .run();
    assert_eq!(outcome.status, 0, "{script}\n{}", outcome.stderr);
    let left: Vec<_> = std::fs::read_dir(outcome.dir.path().join("tmp dir")).unwrap().collect();
    assert!(left.is_empty(), "{script}: {left:?}");
    outcome
}

fn file(outcome: &Outcome, name: &str) -> String {
    read(outcome.dir.path().join(name))
}

/// The weight of the records in which `caller` calls `callee`, however their language prefixes them.
fn weight(records: &str, caller: &str, callee: &str) -> f64 {
    let weigh = |line: &str| {
        let columns: Vec<_> = line.split('\t').collect();
        let names: Vec<_> =
            columns[11].split(';').map(|it| it.rsplit(['.', ':']).next().unwrap()).collect();
        let is_called = names.windows(2).any(|pair| pair == [caller, callee]);
        is_called.then(|| columns[4].parse::<f64>().unwrap())
    };
    records.lines().filter_map(weigh).sum()
}

#[track_caller]
fn assert_three_to_one(records: &str, context: &str) {
    let (heavy, light) = (weight(records, "heavy", "score"), weight(records, "light", "score"));
    let share = heavy / (heavy + light);
    println!("{context}: {share:.3} of {:.2} s", (heavy + light) / 1e9);
    assert!((0.69..0.81).contains(&share), "{context}: {heavy} and {light}");
    let all: f64 = cut(records, &[5]).iter().map(|value| value.parse::<f64>().unwrap()).sum();
    assert!(heavy + light > 0.85 * all, "{context}: {heavy} and {light} of {all}");
    assert!(!cut(records, &[7]).contains(&"lost".into()), "{context}");
}

#[track_caller]
fn assert_both_callers(records: &str, context: &str) {
    let (heavy, light) = (weight(records, "heavy", "score"), weight(records, "light", "score"));
    assert!(heavy > light && light > 0.0, "{context}: {heavy} and {light}");
}

const BUILD: &str = "cc -O2 -g callers.c -o app; javac Callers.java";
/// One for each recorder. Each takes the number of rounds, and prints `warm` after 15.
const COMMANDS: [&str; 4] = ["./app", "./callers.js", "java Callers", "./callers.py"];

#[test]
fn bad_usage_and_missing_commands_are_refused() {
    for flags in ["", "-p 1 true", "-p 0", "-p -3", "--duration 0 true", "--rate 0 true"] {
        sh(format!("pscat-run {flags}")).fails(2);
    }
    for (script, message) in [
        ("pscat-run no-such-app", "\"no-such-app\": there is no such program"),
        (": > app; pscat-run ./app", "it is not an executable file"),
        (": > my-app; chmod +x my-app; pscat-run my-app", "put ./ before it"),
        ("pscat-run -p 2147483647", "there is no process 2147483647"),
        ("pscat-run --recorder jfr -p $$; true", "is not a JVM"),
    ] {
        assert_contains(&sh(script).fails(1), message);
    }
}

#[test]
fn the_language_is_seen_through_links_and_scripts_and_a_missing_recorder_is_named() {
    let setup = r#"mkdir bin; : > bin/python3.12; chmod +x bin/* app
        ln -s python3.12 bin/snake; ln -s "$(command -v env)" bin; tool=$(command -v pscat-run)"#;
    for (command, app, missing) in [
        ("python3.12 job.py", "", "install py-spy"),
        ("snake job.py", "", "install py-spy"),
        ("env -u HOME A=b python3.12", "", "install py-spy"),
        ("./app", "#!/usr/bin/python3 -u\n", "install py-spy"),
        ("./app", "#!/usr/bin/env -S A=b python -u\n", "install py-spy"),
        ("./app", "#!/bin/sh\nset -e\npython3 job.py \\\n  \"$@\"\n", "install py-spy"),
        ("./app", "#!/bin/sh\nif a; then b; fi\nexec \"${PYTHON:-python3}\" x\n", "install py-spy"),
        ("./app", "#!/bin/sh\npython3 prepare.py\nexec ./server\n", "perf is not installed"),
        ("./app", "#!/bin/sh\nexec ./app\n", "perf is not installed"),
        ("./app", "#!/usr/bin/python3-config\n", "perf is not installed"),
        ("--recorder perf python3.12", "", "perf is not installed; type `sudo "),
    ] {
        let script = sh(format!("{setup}; PATH=$PWD/bin \"$tool\" {command}")).file("app", app);
        assert_contains(&script.fails(1), missing);
    }
}

#[test]
fn options_end_at_the_command_and_what_perf_writes_becomes_records() {
    let perf = r#"#!/bin/sh
        while [ "$1" != -- ]; do shift; done; shift
        cat "$DATA"/recordings/pipe.data; exec "$@" >&2"#;
    let script = r#"chmod +x perf; PATH=$PWD:$PATH
        pscat-data --quiet --tag a=b "$DATA"/recordings/pipe.data | cut -f 1-8,16 > wanted
        pscat-run --quiet --tag a=b sh -c 'cat; echo "$@"; exit 7' sh --wall -h > records"#;
    let outcome = sh(script).file("perf", perf).stdin("typed\n").run();
    assert_eq!(outcome.stderr, "typed\n--wall -h\npscat-run: \"sh\" exited with status 7\n");
    assert_eq!(outcome.status, 1);
    let wanted = file(&outcome, "wanted").replace('\t', " ");
    assert!(!wanted.is_empty());
    let found = cut(&file(&outcome, "records"), &[1, 2, 3, 4, 5, 6, 7, 8, 16]);
    assert_eq!(found, wanted.lines().collect::<Vec<_>>());
}

#[test]
#[ignore = "needs perf, cc, c++, rustc, go, node, java and py-spy"]
fn callers_come_out_three_to_one_in_every_language() {
    for (build, command, source) in [
        ("cc -O2 -g callers.c -o app", "./app", "callers.c:"),
        ("c++ -O2 -x c++ callers.c -o app", "./app", ""),
        ("rustc -O callers.rs -o app", "./app", ""),
        ("go build -o app callers.go", "./app", "callers.go:"),
        ("", "node callers.js", "callers.js:"),
        ("javac Callers.java", "java Callers", "Callers"),
        ("", "python3 callers.py", "callers.py:"),
    ] {
        let outcome = run(&format!(
            "{build}
            ls -A > before; pscat-run {command} 50 > records; ls -A | grep -vx records | diff before -"
        ));
        let records = file(&outcome, "records");
        assert_three_to_one(&records, &format!("{build} {command}"));
        assert_contains(&cut(&records, &[15]).concat(), source);
    }
}

#[test]
#[ignore = "needs py-spy"]
fn the_hot_line_of_a_python_function_is_shown() {
    let listing = run("pscat-run python3 callers.py 15 | pscat-lines score").text();
    let hot = listing.lines().find(|line| line.contains("x >> 13")).unwrap();
    assert_contains(hot, "%");
}

#[test]
#[ignore = "needs perf, cc, node, java and py-spy"]
fn the_command_keeps_its_input_and_its_failure_and_its_secrets() {
    let build = run(BUILD);
    for (recorder, command) in ["perf", "v8", "jfr", "py-spy"].iter().zip(COMMANDS) {
        let outcome = run(&format!(
            r#"cp {}/{{app,*.class}} .
            echo typed | KEY=s3cret pscat-run --recorder {recorder} \
                sh -c 'cat; echo "$TMPDIR"; {command} 20; exit 7' s3cret > records || echo "status $?""#,
            build.dir.path().display()
        ));
        assert_eq!(outcome.text(), "status 1\n");
        for text in ["typed\n", "/tmp dir\n", "warm\n", "pscat-run: \"sh\" exited with status 7\n"]
        {
            assert_contains(&outcome.stderr, text);
        }
        let records = file(&outcome, "records");
        assert_both_callers(&records, command);
        assert!(!records.contains("s3cret") && !records.contains("pscat-run"), "{command}");
    }
}

#[test]
#[ignore = "needs perf, cc, node, java and py-spy"]
fn ctrl_c_ends_the_command_and_the_pipeline_keeps_the_recording() {
    let build = run(BUILD);
    for command in COMMANDS {
        let outcome = run(&format!(
            r#"cp {}/{{app,*.class}} .; set -m
            env --default-signal=INT bash -c 'pscat-run {command} 9999 | psfilter > records' 2> log &
            await 'grep -q warm log'; kill -INT -- -$!
            await "! pgrep -r R,S,D,t -g $! > /dev/null""#,
            build.dir.path().display()
        ));
        assert_both_callers(&file(&outcome, "records"), command);
        assert_contains(&file(&outcome, "log"), "pscat-run: interrupted");
    }
}

#[test]
#[ignore = "needs perf, cc, java and py-spy"]
fn a_process_is_attached_to_for_a_while_and_goes_on() {
    let build = run(BUILD);
    for command in ["./app", "java Callers", "./callers.py"] {
        let outcome = run(&format!(
            r#"cp {}/{{app,*.class}} .
            {command} 9999 > log & trap 'kill $!' EXIT; await 'grep -q warm log'
            pscat-run -p $! --duration 1.5 > records; kill -0 $!"#,
            build.dir.path().display()
        ));
        assert_both_callers(&file(&outcome, "records"), command);
    }
}

#[test]
#[ignore = "needs perf, cc and node"]
fn the_command_ends_when_the_time_is_up_or_nobody_reads() {
    let outcome = run(r#"cc -O2 callers.c -o app; set -m
        pscat-run --duration 1 sh -c './app 9999; true' > records & wait $!
        if pgrep -r R,S,D -g $!; then exit 1; fi
        bash -c 'pscat-run ./app 9999 | head -n 1' > first & wait $!
        if pgrep -r R,S,D -g $!; then exit 1; fi"#);
    assert_both_callers(&file(&outcome, "records"), "--duration");
    assert_eq!(file(&outcome, "first").lines().count(), 1);
}

#[test]
#[ignore = "needs node"]
fn scratch_files_are_private_and_do_not_outlive_a_kill() {
    let outcome = run(r#"set -m; pscat-run ./callers.js 9999 2> log &
        await 'grep -q warm log'; stat -c %a "$TMPDIR"/*; kill -KILL -- -$!
        await '[ -z "$(ls "$TMPDIR")" ]'"#);
    assert_eq!(outcome.text(), "700\n");
}

#[test]
#[ignore = "needs node"]
fn the_workers_and_children_of_node_are_recorded_and_a_killed_one_is_a_loss() {
    let outcome = run(r#"cat > main.js <<'END'
        const { Worker, isMainThread, parentPort } = require("worker_threads");
        function spin() { let x = 1; for (let i = 0; i < 2e8; i++) x = (x * 31 + i) | 0; return x; }
        function work() { parentPort.on("message", () => {}).postMessage(spin()); }
        if (isMainThread) {
            const worker = new Worker(__filename).on("message", () => worker.terminate());
            require("child_process").execSync("./callers.js 10");
        } else work();
END
        pscat-run --strict node main.js > records
        pscat-run node -e 'process.kill(process.pid, "SIGKILL")' > killed || true"#);
    let records = file(&outcome, "records");
    assert!(weight(&records, "work", "spin") > 0.0);
    assert_both_callers(&records, "the child");
    assert!(!records.contains("spawnSync;spawnSync"));
    assert_eq!(cut(&file(&outcome, "killed"), &[7]), ["lost"]);
    assert_contains(&outcome.stderr, "\"node\" was killed by SIGKILL");
}

const NAP: &str = r#"echo '#include <unistd.h>
    __attribute__((noinline)) int nap(void) { return usleep(500000) == 0; }
    int main(void) { return !nap(); }' | cc -O2 -x c - -o nap"#;

#[test]
#[ignore = "needs perf as root, cc, node and py-spy"]
fn wall_time_goes_to_the_stack_that_waited() {
    let python = "def nap(): __import__('time').sleep(1)\ndef main(): nap()\nmain()";
    let node =
        "function nap() { Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 500) }
        function main() { nap() }; main()";
    for command in ["./nap".into(), format!("python3 -c \"{python}\""), format!("node -e '{node}'")]
    {
        let records = run(&format!("{NAP}; pscat-run --wall {command}")).text();
        assert!(cut(&records, &[7]).iter().all(|event| event == "wall_ns"), "{command}");
        assert!(weight(&records, "main", "nap") > 0.45e9, "{command}");
    }
}

#[test]
#[ignore = "needs perf, cc and setpriv"]
fn an_ordinary_user_gets_true_callers_and_hears_once_what_is_missing() {
    let outcome = run(&format!(
        r#"cc -O2 callers.c -o app; {NAP}; chmod 755 .
        cp "$(dirname "$(command -v pscat-run)")"/pscat-{{run,data,wait}} .
        [ "$(id -u)" != 0 ] || user='setpriv --reuid 65534 --regid 65534 --clear-groups'
        $user ./pscat-run ./app 50 > records 2> log
        $user ./pscat-run --wall ./nap > wall 2> wall.log
        cat /proc/sys/kernel/perf_event_paranoid"#
    ));
    assert_three_to_one(&file(&outcome, "records"), "an ordinary user");
    let advice =
        file(&outcome, "log").matches("`sudo sysctl kernel.perf_event_paranoid=1`").count();
    assert_eq!(advice, usize::from(outcome.text() == "2\n"));
    let sleeps = cut(&file(&outcome, "wall"), &[9, 5]);
    let mut sleeps = sleeps.iter().filter_map(|it| it.strip_prefix("sleeping ")?.parse().ok());
    assert!(sleeps.any(|nanos: u64| nanos > 450_000_000));
    assert_eq!(file(&outcome, "wall.log").matches("waits have no stacks").count(), 1);
}

#[test]
#[ignore = "needs perf, cc and script(1)"]
fn a_terminal_gets_the_hottest_functions_and_the_command_for_the_page() {
    let script = r#"cc -O2 callers.c -o app; script -qec "pscat-run ./app 'a b' 10" /dev/null"#;
    let shown = run(script).text();
    let mut rows = shown.lines().skip_while(|line| !line.contains("self%"));
    assert_contains(rows.nth(1).unwrap(), "score");
    assert_contains(&shown, "  pscat-run ./app 'a b' 10 | pscat-report > profile.html");
    assert!(!shown.contains('\t'));
}

#[test]
#[ignore = "needs perf and node"]
fn a_runtime_that_was_not_foreseen_gets_advice() {
    let outcome = run("pscat-run sh -c 'true; node callers.js 10' > records");
    assert_contains(&outcome.stderr, "add --recorder v8");
}
