//! The tests that run the real binaries. They are one program, so that they are linked once.

#[path = "../util/made_up.rs"]
mod made_up;
mod nights;
#[path = "../util/parsers.rs"]
mod parsers;
#[path = "../util/synthetic.rs"]
mod synthetic;
#[path = "../util/mod.rs"]
mod util;

mod alloc_fold;
mod any_profile;
mod builds;
mod calls;
mod cat;
mod data;
mod diff;
mod edit;
mod edited;
mod elapsed;
mod events;
mod export;
mod export_timelines;
mod fold;
mod frozen;
mod functions;
mod fuzzed;
mod heap;
mod hist;
mod import_json;
mod import_json_interop;
mod import_limits;
mod import_pprof;
mod import_stack_maps;
mod import_traces;
mod install;
mod interop;
mod jfr;
mod jit;
mod layers;
mod lines;
mod lines_live;
mod live;
mod live_wait;
mod losses;
mod manual;
mod markdown;
mod markers;
mod patterns;
mod perf_script;
mod perf_script_generated;
mod perf_script_jobs;
mod pools;
mod promises;
mod psfilter;
mod recipes;
mod recording_kinds;
mod report;
mod run;
mod run_spans;
mod slow;
mod slow_live;
mod stacks;
mod summaries;
mod symbols;
mod timers;
mod top;
mod tracepoints;
mod trend;
mod unfold;
mod verdicts;
mod versus;
mod viewers;
mod wait;
