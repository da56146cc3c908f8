//! pscat-versus, on made-up pairs that it replays, and on real commands.

use serde_json::{Value, json};

use crate::nights::Nights;
use crate::util::{Outcome, Script, assert_contains, records, root, sh};

/// Each function's milliseconds.
type Program = &'static [(&'static str, f64)];

const USUAL: Program = &[("solve", 500.0), ("parse", 250.0), ("hash", 210.0), ("small", 40.0)];
const SLOWER: Program = &[("solve", 500.0), ("parse", 290.0), ("hash", 210.0), ("small", 40.0)];
const INLINED: Program = &[("solve", 540.0), ("parse", 250.0), ("hash", 210.0)];

/// Forty pairs of two seconds, on a machine whose speed varies by 3% from run to run.
struct Made {
    programs: [Program; 2],
    /// The milliseconds that each sleeps.
    sleeps: [f64; 2],
    threads: [f64; 2],
    seed: u64,
}

impl Made {
    fn new(old: Program, new: Program) -> Made {
        Made { programs: [old, new], sleeps: [0.0; 2], threads: [1.0; 2], seed: 1 }
    }

    fn replay(&self, flags: &str) -> Script {
        let mut script = sh(format!("pscat-versus --replay kept {flags}"));
        let (mut random, mut pairs) = (Nights::new(self.seed), Vec::new());
        for pair in 0..40 {
            let mut runs = Vec::new();
            for side in 0..2 {
                let (speed, name) = (1.0 + 0.03 * random.normal(), format!("{pair}-{side}"));
                let mut cpu = 0.0;
                let text = records(self.programs[side].iter().map(|(function, usual)| {
                    let time = usual * speed * (1.0 + 0.015 * random.normal());
                    cpu += time;
                    let (value, count) = ((time * 1e6) as u64, (3.0 * time) as u64);
                    // The two programs have different names, and spend their time in the C library.
                    format!(
                        "event=cpu-clock value={value} count={count} stack=main;{function};memcpy \
                        dsos=/bin/app{side};;/usr/lib/libc.so.6"
                    )
                }));
                script = script.file(&format!("kept/{name}"), text);
                let wall = cpu / self.threads[side] + self.sleeps[side] + random.normal().abs();
                let [cpu, wall] = [cpu, wall].map(|time| (time * 1e6) as u64);
                let peak = (side + 1) << 20;
                runs.push(json!({"cpu": cpu, "wall": wall, "queued": 0, "peak_bytes": peak, "records": name}));
            }
            pairs.push(json!({"runs": runs, "seconds": 2}));
        }
        let commands = ["./a | b", "<b>@c</b> `d`"];
        let index = json!({"version": 1, "commands": commands, "together": false, "pairs": pairs});
        script.file("kept/versus.json", index.to_string())
    }

    fn json(&self, flags: &str) -> Value {
        parse(&self.replay(&format!("--quiet --format json {flags}")).run())
    }
}

/// The result, after checking that the status agrees with it.
fn parse(outcome: &Outcome) -> Value {
    let result: Value = serde_json::from_slice(&outcome.stdout).expect(&outcome.stderr);
    assert_eq!(outcome.status, if result["verdict"] == "slower" { 3 } else { 0 }, "{result}");
    result
}

/// The verdict and the functions.
fn gist(result: &Value) -> String {
    let functions = result["functions"].as_array().unwrap().iter().map(|it| &it["symbol"]);
    let words = [&result["verdict"]].into_iter().chain(functions);
    words.map(|word| word.as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

fn holds(result: &Value, percent: f64) -> bool {
    let end = |name: &str| result[name].as_f64().unwrap();
    (end("low_percent")..end("high_percent")).contains(&percent)
}

#[test]
fn one_slower_function_is_named_before_the_pairs_run_out() {
    let result = Made::new(USUAL, SLOWER).json("");
    assert_eq!(gist(&result), "slower parse");
    assert!(holds(&result, 4.0), "{result}");
    let share = |name: &str| result["functions"][0][format!("of_total_{name}")].as_f64().unwrap();
    assert!((share("low_percent")..share("high_percent")).contains(&4.0), "{result}");
    assert!(result["pairs"].as_u64().unwrap() < 20, "{result}");
    assert_eq!(gist(&Made::new(SLOWER, USUAL).json("")), "faster parse");
}

#[test]
fn the_table_leads_with_the_verdict_and_ends_with_the_totals() {
    let text = Made::new(USUAL, SLOWER).replay("--pairs 40").run().text();
    let starts: Vec<&str> = text.lines().map(|line| line.split(':').next().unwrap()).collect();
    assert!(text.starts_with("slower: CPU time +") && starts[3].ends_with("%  parse"), "{text}");
    assert_eq!(starts[5..8], ["CPU time", "wall time", "peak memory"]);
    assert_contains(
        &text,
        "peak memory: 1.00MiB to 2.00MiB, +100.0%\n40 pairs of runs in turn, in 80 s",
    );
}

#[test]
fn commands_stay_text_in_markdown() {
    let text = Made::new(USUAL, SLOWER).replay("--format markdown").run().text();
    assert!(text.starts_with("**slower**: CPU time +"), "{text}");
    assert_contains(&text, "| `parse` |\n");
    assert!(text.ends_with("\n\nold: `./a | b`\n\nnew: `` <b>@c</b> `d` ``\n"), "{text}");
}

#[test]
fn identical_programs_are_not_called_different() {
    for seed in 0..12 {
        let result = Made { seed, ..Made::new(USUAL, USUAL) }.json("");
        assert!(["same", "undecided"].contains(&&*gist(&result)), "{result}");
    }
    let text = Made::new(USUAL, USUAL).replay("").stdout();
    assert!(text.starts_with("the same within 2."), "{text}");
}

#[test]
fn work_that_moved_is_no_regression() {
    for seed in 0..4 {
        for (old, new) in [(USUAL, INLINED), (INLINED, USUAL)] {
            let result = Made { seed, ..Made::new(old, new) }.json("");
            assert!(
                ["same", "undecided"].contains(&result["verdict"].as_str().unwrap()),
                "{result}"
            );
            assert!(
                gist(&result).contains(" small") && gist(&result).contains(" solve"),
                "{result}"
            );
        }
    }
}

#[test]
fn work_that_moved_does_not_hide_the_cause() {
    const BOTH: Program = &[("step", 500.0), ("parse", 290.0), ("hash", 210.0), ("small", 40.0)];
    let result = Made::new(USUAL, BOTH).json("");
    assert_eq!(gist(&result), "slower parse");
    assert_eq!(result["moved"], json!([{"from": "solve", "to": "step"}]));
}

#[test]
fn wall_time_decides_if_the_change_adds_waiting_or_threads() {
    let sleepy = Made { sleeps: [0.0, 50.0], ..Made::new(USUAL, USUAL) }.json("");
    assert_eq!((&*gist(&sleepy), &sleepy["judged"]), ("slower [waiting]", &json!("wall_ns")));
    assert!(holds(&sleepy, 5.0), "{sleepy}");
    let parallel = Made { threads: [1.0, 2.0], ..Made::new(USUAL, SLOWER) }.json("");
    assert_eq!((&parallel["verdict"], &parallel["judged"]), (&json!("faster"), &json!("wall_ns")));
}

#[test]
fn a_change_below_the_limit_is_of_no_interest() {
    assert_eq!(Made::new(USUAL, SLOWER).json("--min-change 10%")["verdict"], "same");
    assert_eq!(gist(&Made::new(USUAL, SLOWER).json("--min-change 1")), "slower parse");
}

#[test]
fn undecided_is_a_warning_that_suggests_running_together() {
    let (text, warning) = Made::new(USUAL, USUAL).replay("--time 9").warns();
    assert!(text.starts_with("undecided: CPU time ") && text.contains("\n4 pairs "), "{text}");
    assert_contains(&warning, "--together");
}

/// Runs the script with only the shell's tools and ours, so that there is no recorder.
fn unrecorded(script: &str) -> Script {
    sh(format!(
        r#"mkdir bin tmp; ln -s $(which sleep cat ls setsid env) bin
        export TMPDIR=$PWD/tmp PATH=$PWD/bin:$(dirname "$(command -v pscat)"); {script}"#
    ))
}

#[test]
fn without_a_recorder_the_totals_are_judged() {
    let outcome = unrecorded("pscat-versus --format json 'sleep 0.05' 'sleep 0.4'").run();
    assert_contains(
        &outcome.stderr,
        "judging only the totals, with no functions: perf is not installed",
    );
    assert_eq!(gist(&parse(&outcome)), "slower [waiting]");
    assert_eq!(outcome.dir.path().join("tmp").read_dir().unwrap().count(), 0);
}

#[test]
fn waiting_for_a_cpu_is_not_waiting_even_in_a_child() {
    // All three share one CPU, so the command takes twice its CPU time or more.
    let script = r#"cpu=$(sed -n 's/^Cpus_allowed_list:.\([0-9]*\).*/\1/p' /proc/self/status)
        taskset -c $cpu sh -c 'while :; do :; done' & busy=$!; trap 'kill $busy' EXIT
        work='sh -c "i=0; while [ \$i -lt 60000 ]; do i=\$((i + 1)); done"'
        mkdir bin; ln -s $(which sh cat) bin
        taskset -c $cpu env PATH=$PWD/bin $(command -v pscat-versus) --quiet --pairs 4 --format json \
            "exec $work" "$work | cat""#;
    let result = parse(&sh(script).run());
    let [wall, cpu] = ["wall_ns", "cpu_ns"].map(|it| result[it]["new"].as_f64().unwrap());
    assert!(wall < 1.3 * cpu, "{result}");
}

#[test]
fn both_orders_come_up_and_the_output_is_hidden() {
    let script = "pscat-versus --quiet --pairs 24 'echo a; printf o >> log' 'printf n >> log; cat' > result || :
        cat log; cat result >&2";
    let (log, result) = unrecorded(script).stdin("not for the commands").warns();
    let pairs: Vec<&[u8]> = log.as_bytes().chunks(2).collect();
    assert!(
        pairs.len() == 25 && pairs.contains(&&b"on"[..]) && pairs.contains(&&b"no"[..]),
        "{log}"
    );
    assert!(pairs.iter().all(|pair| pair[0] != pair[1]) && !result.contains("\na\n"), "{log}");
}

#[test]
fn together_means_at_the_same_time_on_one_cpu() {
    // Neither can end without the other.
    let script = r#"cpus='while read -r line; do case $line in Cpus_allowed_list*) echo "${line##*	}";; esac; done < /proc/self/status'
        "$(command -v env)" -i /usr/bin/mkfifo fifo
        pscat-versus --quiet --together --pairs 3 "$cpus > fifo" "{ cat fifo; $cpus; } >> log" > result || :
        cat log"#;
    let log = unrecorded(script).stdout();
    let cpus: Vec<u32> = log.lines().map(|cpu| cpu.parse().expect(&log)).collect();
    assert!(cpus.len() == 8 && cpus.chunks(2).all(|pair| pair[0] == pair[1]), "{log}");
}

#[test]
fn a_command_that_fails_ends_it_with_its_output() {
    let outcome = unrecorded("pscat-versus --quiet : 'echo one; echo two >&2; exit 7'").run();
    let message = "one\ntwo\npscat-versus: the new command exited with status 7\n";
    assert_eq!((outcome.status, &*outcome.text(), &*outcome.stderr), (1, "", message));
}

#[test]
fn a_command_that_outlasts_the_time_is_ended() {
    let (text, warning) = unrecorded("pscat-versus --time 2 'sleep 1000' 'sleep 1000'").warns();
    assert!(text.starts_with("undecided: no pair of runs was finished\n"), "{text}");
    assert_contains(&warning, "allow more --time");
}

#[test]
fn ctrl_c_gives_the_verdict_so_far() {
    let script = r#"old='echo >> runs; [ "$(cat runs; echo x)" != "


x" ] || kill -INT 0'
        setsid -w env --default-signal=INT pscat-versus --quiet --pairs 99 "$old" : || :"#;
    let (text, message) = unrecorded(script).warns();
    assert!(text.starts_with("undecided: ") && text.contains("\n1 pair of runs"), "{text}");
    assert_contains(&message, "interrupted");
}

#[test]
fn bad_usage_is_refused_and_kept_runs_are_never_replaced() {
    for operands in ["", "true", "true '  '", "./a 1 ./b 2", "--replay x true true"] {
        sh(format!("pscat-versus {operands}")).fails(2);
    }
    let taken = sh("pscat-versus --keep runs 'echo > ran' true").file("runs/new/mine", "");
    assert_contains(&taken.fails(1), "runs/new: it exists");
    assert_contains(&sh("pscat-versus --replay .").fails(1), "that --keep has written");
}

#[test]
#[ignore = "needs perf, a C compiler, Node.js and py-spy"]
fn the_function_is_named_in_real_programs_and_the_runs_make_a_page() {
    for (old, new, function) in [
        ("./one 100", "./other 300", "checksum"),
        ("python3 $1/versus/work.py 100", "python3 $1/versus/work.py 300", "score"),
        ("node $1/nights/work.js 100", "cd / && node $1/nights/work.js 300", "score"),
        ("node $1/nights/work.js 9", "./one 100; node $1/nights/work.js 9", "[not"),
    ] {
        let script = format!(
            r#"cc -O2 -o one "$1"/nights/work.c; cp one other
            pscat-versus --time 600 --format json --keep runs "{old}" "{new}" > live || [ $? = 3 ]
            pscat-report --quiet --base runs/old --new runs/new | grep -c 'Changes' > /dev/null
            pscat-versus --format json --replay runs | cmp - live || [ $? = 3 ]; cat live; exit 3"#
        );
        let result = parse(&sh(script).arg(root("tests/bench")).run());
        assert!(gist(&result).starts_with(&format!("slower {function}")), "{result}");
    }
}
