//! pscat-slow on up to a million spans, beside pscat-top on the same records.

use crate::inputs::Inputs;
use crate::measure::compare;

/// Prints `n` requests in 16 threads, in no order of time. Each has a span, two stretches of
/// running and a wait for the next request, and one in a hundred waits for a lock too.
const REQUESTS: &str = r#"
    function put(at, nanos, event, state, stack, dsos, tags) {
        printf "%d.%09d\t0\t1\t%d\t%d\t1\t%s\tconn-%d\t%s\t-\t-\t%s\t%s\t-\t-\t%s\n", 100 + int(at / 1e9),
            at % 1e9, 100 + thread, nanos, event, thread, state, stack, dsos, tags
    }
    function wall(nanos, state, stack, dsos, tags) {
        put(now, nanos, "wall_ns", state, "main;serve;" stack, "/srv/app;;" dsos, "state=" state tags)
        now += nanos
    }
    BEGIN {
        call = ";entry_SYSCALL_64;do_syscall_64;schedule;__schedule"
        files = ";/lib/libc.so.6;[kernel.kallsyms];;;"
        for (i = 0; i < n; i++) {
            id = i * 7919 % n; thread = id % 16; start = now = int(id / 16) * 1e7
            wall(50000 + id % 1009, "running", "handle;parse_" id % 50, ";")
            if (id % 100 == 37) wall(4e6, "sleeping", "handle;append;lock" call, ";" files, ";waker=flusher")
            wall(120000 + id % 4001, "running", "handle;render_" id % 200, ";")
            put(start, now - start, "duration_ns", "-", "handle", "/srv/app", "span=handle")
            wall(start + 1e7 - now, "sleeping", "next;recv" call, files)
        }
    }"#;

pub fn run(inputs: &Inputs) {
    let made = |count: u32| {
        inputs.made_by(&format!("spans-{count}.rec"), &format!("awk -v n={count} '{REQUESTS}'"))
    };
    let (quarter, million) = (made(250_000), made(1_000_000));
    let rows = [
        ("pscat-top", format!("pscat-top --quiet {million}")),
        ("pscat-slow", format!("pscat-slow {million}")),
        ("pscat-slow, a quarter of the spans", format!("pscat-slow {quarter}")),
        ("pscat-slow --memory 32M", format!("pscat-slow --memory 32M {million}")),
        ("pscat-slow --by comm,symbol", format!("pscat-slow --by comm,symbol {million}")),
        ("pscat-slow --records", format!("pscat-slow --records {million}")),
        ("pscat-wait --elapsed", format!("pscat-wait --quiet --elapsed {million}")),
    ];
    compare("A million spans, and three million records of wall time", &rows);
}
