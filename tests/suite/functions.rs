//! A function is a name in a file, in every summary.

use serde_json::Value;

use crate::util::{assert_contains, records, sh};

fn two_libraries() -> String {
    records([
        "value=30 stack=main;init dsos=/bin/app;/lib/liba.so",
        "value=25 stack=main;init dsos=/bin/app;/lib/libb.so",
        "value=40 stack=main;work dsos=/bin/app;",
        "value=4 stack=main;[unknown] dsos=/bin/app;/lib/liba.so",
        "value=1 stack=main;[unknown] dsos=/bin/app;/lib/libb.so",
    ])
}

/// Two columns of a table, as `a=b`.
fn rows(command: &str, input: &str, [name, figure]: [&str; 2]) -> Vec<String> {
    let table = sh(format!("{command} --format tsv")).stdin(input).stdout();
    let mut lines = table.lines().map(|line| line.split('\t').collect::<Vec<_>>());
    let headings = lines.next().unwrap();
    let [name, figure] = [name, figure].map(|it| headings.iter().position(|h| *h == it).unwrap());
    lines.map(|cells| format!("{}={}", cells[name], cells[figure])).collect()
}

#[test]
fn one_name_in_two_files_is_two_rows_in_every_table() {
    let wanted = [
        "work=40",
        "init (liba.so)=30",
        "init (libb.so)=25",
        "[unknown] (liba.so)=4",
        "[unknown] (libb.so)=1",
    ];
    for (command, figure) in [
        ("pscat-top -n 5", "self"),
        ("pscat-top -n 5 --memory 1K", "self"),
        ("pscat-calls --sort self -n 5", "self"),
        ("pscat-hist --by symbol", "sum"),
        ("cat > run; pscat-trend run", "last"),
    ] {
        assert_eq!(rows(command, &two_libraries(), ["symbol", figure]), wanted, "{command}");
    }
    let page = sh("pscat-report").stdin(two_libraries()).stdout();
    assert_contains(&page, "init (libb.so)");
    let drawing = sh("pscat-report --svg").stdin(two_libraries()).stdout();
    assert_contains(&drawing, "<title>init (libb.so) (25 ");
    let graph = sh("pscat-calls --format json").stdin(two_libraries()).stdout();
    let graph: Value = serde_json::from_str(&graph).unwrap();
    let dsos = graph["functions"].as_array().unwrap().iter().map(|it| it["dso"].as_str());
    assert_eq!(dsos.take(3).collect::<Vec<_>>(), [None, None, Some("/lib/liba.so")]);
}

#[test]
fn a_file_is_shown_with_as_much_of_its_path_as_it_takes() {
    let input = records([
        "value=3 stack=load sources=net/util.py:1",
        "value=2 stack=load sources=disk/../net/util.py:7",
        "value=1 stack=load sources=disk/util.py:1",
    ]);
    let wanted = ["load (net/util.py)=5", "load (disk/util.py)=1"];
    assert_eq!(rows("pscat-top", &input, ["symbol", "self"]), wanted);
}

#[test]
fn the_jit_maps_of_two_processes_hold_the_same_functions() {
    let input = records(["stack=run dsos=/tmp/perf-11.map", "stack=run dsos=/tmp/perf-12.map"]);
    assert_eq!(rows("pscat-top", &input, ["symbol", "self"]), ["run=2"]);
}

#[test]
fn runs_are_paired_across_renamed_files() {
    let new = records([
        "value=90 stack=main;init dsos=/new/app2;/lib/liba.so.2",
        "value=20 stack=main;init dsos=/new/app2;/lib/libb.so.2",
        "value=7 stack=main;init dsos=/new/app2;/lib/lib0.so",
        "value=41 stack=main;work dsos=/new/app2;",
    ]);
    let compare = format!("printf %s '{}' > base; pscat-diff --base base", two_libraries());
    let wanted = [
        "init (liba.so.2)=60",
        "init (lib0.so)=7",
        "init (libb.so.2)=-5",
        "[unknown] (liba.so)=-4",
        "[unknown] (libb.so)=-1",
        "work=1",
    ];
    assert_eq!(rows(&compare, &new, ["symbol", "change"]), wanted);
}

#[test]
fn a_renamed_file_is_known_by_its_end_its_functions_or_its_costs() {
    let changes = |base: &[&str], new: &[&str]| {
        let compare = format!("printf %s '{}' > base; pscat-diff --base base", records(base));
        rows(&compare, &records(new), ["symbol", "change"])
    };
    let unknown = |value, dso| format!("value={value} stack=[unknown] dsos={dso}");
    assert_eq!(
        changes(
            &[&unknown(5, "/app"), "stack=work dsos=/app"],
            &[&unknown(90, "/server"), "stack=work dsos=/server", &unknown(5, "/libc.so")]
        ),
        ["[unknown] (server)=85", "[unknown] (libc.so)=5"]
    );
    assert_eq!(
        changes(
            &[&unknown(10, "/a"), &unknown(30, "/b")],
            &[&unknown(31, "/c"), &unknown(12, "/d")]
        ),
        ["[unknown] (d)=2", "[unknown] (c)=1"]
    );
    let modules = |release: u32| -> Vec<String> {
        let module = |it| format!("value={it} stack=top sources=/{release}/p{it}/init.py:1");
        (1..40).map(module).collect()
    };
    let [old, new] = [1, 2].map(modules);
    let [old, new] = [&old, &new].map(|it| it.iter().map(String::as_str).collect::<Vec<_>>());
    assert_eq!(changes(&old, &new), [""; 0]);
}

#[test]
fn a_page_shows_no_directory_of_windows() {
    let input = records([
        r"stack=f sources=C:\Users\alice\a.py:1",
        r"stack=f sources=C:\Users\alice\b.py:1",
        r"stack=[unknown] dsos=C:\Users\alice\x.dll",
    ]);
    let page = sh("pscat-report").stdin(input).stdout();
    assert!(page.contains("f (b.py)") && !page.contains("alice"));
}

#[test]
fn a_root_is_any_key() {
    let input = records([
        "pid=7 tid=8 cpu=1 comm=worker stack=main;f dsos=/bin/app;/lib/c.so",
        "pid=7 tid=7 cpu=0 comm=app stack=main dsos=/bin/app",
    ]);
    let fold = |keys: &str| sh(format!("pscat-fold --root {keys}")).stdin(&input).stdout();
    assert_eq!(fold("process"), "app;app;main 1\napp;worker;main;f 1\n");
    assert_eq!(fold("pid,dso"), "pid7;/bin/app;app;main 1\npid7;/lib/c.so;worker;main;f 1\n");
}

#[test]
fn the_category_report_is_one_table_for_programs() {
    let input = records([
        "value=6 category=GC stack=mark dsos=/lib/vm.so",
        "value=2 category=GC stack=sweep dsos=/lib/vm.so",
        "value=2 stack=main dsos=/bin/app",
    ]);
    let report = sh("pscat-cat --rules /dev/null --report --format csv --quiet").stdin(input);
    assert_eq!(
        report.stdout(),
        "category,dso,symbol,self,self_percent,category_percent\n\
        GC,/lib/vm.so,mark,6,60,75\nGC,/lib/vm.so,sweep,2,20,25\n,/bin/app,main,2,20,\n"
    );
}
