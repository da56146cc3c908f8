//! The gate and the trend on the events of heaps.

use crate::util::{Script, assert_contains, sh};

/// A recording in which each of five functions holds a block of so many kilobytes to the end.
fn recording(kilobytes: [u32; 5]) -> String {
    let mut text = "v 10400 3\nI 1000 100\n".to_string();
    for (pair, size) in kilobytes.iter().enumerate() {
        let (id, size) = (pair + 1, size * 1000);
        text += &format!("s 2 f{id}\ni {id} 0 {id}\nt {id} 0\na {size:x} {id}\n+ {pair}\n");
    }
    text + "# strings: 5\n"
}

/// `script`, with the files `runs/1` and so on.
fn with_runs(script: &str, runs: &[String]) -> Script {
    let add =
        |script: Script, (run, name): (&String, u32)| script.file(&format!("runs/{name}"), run);
    runs.iter().zip(1..).fold(sh(script), add)
}

#[test]
fn a_heap_that_grew_all_over_is_not_put_down_to_the_machine() {
    let usual = [100, 104, 97, 102, 99].map(|size| recording([size; 5]));
    let gate = |size| {
        let script = "pscat-diff --gate --event peak_space --base runs/ new";
        with_runs(script, &usual).file("new", recording([size; 5])).run()
    };
    let grown = gate(125);
    assert_eq!(grown.status, 3, "{}", grown.stderr);
    assert_eq!(grown.text().matches("+24.5%").count(), 6, "{}", grown.text());
    assert!(!grown.text().contains("machine"));
    assert_eq!(gate(101).status, 0);

    let runs = [100, 101, 100, 99, 125, 126, 125, 124].map(|size| recording([size; 5]));
    let trend = with_runs("pscat-trend --gate --event alloc_space runs/", &runs).run();
    assert_eq!(trend.status, 3, "{}", trend.stderr);
    assert_contains(&trend.text(), "a step of +25.0%");
}

#[test]
fn the_gate_knows_the_sampling_error() {
    let dump = |samples: u32| {
        let figures = format!("{samples}: {} [0: 0] @", samples * 64);
        format!("heap profile: {figures} heap_v2/524288\n{figures} 0x1\n")
    };
    // The same rise of a fifth, on baselines that show no noise of their own.
    for (samples, status) in [(120, 0), (12_000, 3)] {
        let script = "pscat-diff --quiet --gate --base runs/ new";
        let outcome = with_runs(script, &[(); 4].map(|()| dump(samples)))
            .file("new", dump(samples + samples / 5))
            .run();
        assert_eq!(outcome.status, status, "{}{}", outcome.text(), outcome.stderr);
    }
}

#[test]
fn a_first_leak_trips_the_gate_and_a_mended_one_passes() {
    let (none, leak) = (recording([0; 5]), recording([0, 0, 64, 0, 0]));
    for (usual, new, status) in [(&none, &leak, 3), (&none, &none, 0), (&leak, &none, 0)] {
        let runs = [usual, usual, usual, usual, new, new, new, new].map(String::clone);
        for script in [
            "mv runs/5 new; rm runs/[678]; pscat-diff --gate --event inuse_space --base runs/ new",
            "pscat-trend --gate --event inuse_space runs/",
        ] {
            let outcome = with_runs(script, &runs).run();
            assert_eq!(outcome.status, status, "{script}: {}{}", outcome.text(), outcome.stderr);
            assert!(!outcome.text().contains("NaN"), "{}", outcome.text());
        }
    }
}
