//! The same text as perf 6.12.

use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use crate::support::recording::{Outcome, corpus, perf, tachy};

const ALL_RECORDS: &str = "--show-task-events --show-mmap-events --show-switch-events --show-namespace-events \
    --show-cgroup-events --show-lost-events --show-bpf-events --show-text-poke-events";

/// What of a line is compared, if anything.
type Keep = fn(&str) -> Option<String>;

/// Compares what `keep` makes of each line. Returns the number of lines, or `None` if perf fails.
fn compare(recording: &Path, args: &str, keep: Keep) -> Option<usize> {
    let run = |mut program: Command| {
        program.args(["script", "-f", "--no-itrace", "--max-stack=127", "-i"]).arg(recording);
        Outcome::of(program.args(args.split_whitespace()))
    };
    let theirs = Some(run(perf("6_12"))).filter(|outcome| outcome.code == Some(0))?;
    // perf has no mark for a cut stack.
    let lines = |outcome: &Outcome| -> Vec<_> {
        outcome.stdout.split('\n').filter(|line| !line.contains("[truncated]")).filter_map(keep).collect()
    };
    let ours = run(tachy());
    let (expected, found) = (lines(&theirs), lines(&ours));
    let context = format!("{} with {args:?}: {}", recording.display(), ours.stderr);
    assert_eq!(expected.iter().zip(&found).find(|(a, b)| a != b), None, "{context}");
    assert_eq!(expected.len(), found.len(), "{context}");
    Some(found.len())
}

/// perf names nothing in the vdso without its cache of binaries, which these tests do not fill.
fn whole(line: &str) -> Option<String> {
    if line.contains("([vdso])") { without_symbols(line) } else { Some(line.into()) }
}

/// perf names another machine's addresses from this one's kernel and vdso, and ignores the symbols that simpleperf embeds.
fn without_symbols(line: &str) -> Option<String> {
    let is_symbol = |word: &str| word == "[unknown]" || word.contains("+0x");
    Some(line.split(' ').filter(|word| !is_symbol(word)).collect::<Vec<_>>().join(" "))
}

/// The lines of a dump that decode samples, mappings and tasks.
fn decoded(line: &str) -> Option<String> {
    let kinds = ["SAMPLE(", "MMAP", "COMM", "FORK", "EXIT", "SWITCH", "LOST"];
    let is_record =
        line.split_once("]: PERF_RECORD_").is_some_and(|(_, rest)| kinds.iter().any(|k| rest.starts_with(k)));
    let fields = [".....", ".... ", "... FP", "... branch", "... weight", "... ustack", "... user", " . ", " .. "];
    // Offsets differ inside compressed records, and events in a pipe.
    let record = || line.split_once("]: ").filter(|_| is_record).map(|(_, rest)| rest.into());
    record().or_else(|| fields.iter().any(|start| line.starts_with(start)).then(|| line.into()))
}

#[test]
#[ignore = "needs perf 6.12 and the corpus"]
fn the_corpus_is_printed_as_perf_prints_it() {
    let records = format!("-G -F comm,pid,tid,time,misc,event {ALL_RECORDS}");
    let cases: [(&str, Keep); 9] = [
        ("-F comm,pid,tid,time,period,ip,dso", whole),
        ("-F comm,pid,tid,time,period,ip,dso -G --ns", whole),
        ("", without_symbols),
        (&records, whole),
        ("-G -F comm,time --show-round-events --show-task-events", whole),
        ("-G -F time --deltatime", whole),
        ("-G -F pid,brstack", whole),
        ("-G -F addr,weight,ins_lat,retire_lat", whole),
        ("-D", decoded),
    ];
    std::thread::scope(|scope| {
        for (args, keep) in cases {
            scope.spawn(move || {
                let lines: usize = corpus().iter().filter_map(|(path, _)| compare(path, args, keep)).sum();
                assert!(lines > 10, "perf printed only {lines} lines with {args:?}");
            });
        }
    });
}

/// Records the workload with each of these flags, and compares with the flags for `script` that go with them.
fn compare_own(cases: &[(&str, &str)]) {
    let folder = TempDir::new().unwrap();
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/script/workload.c");
    let flags = ["-O1", "-fno-omit-frame-pointer", "-pthread", source, "-o", "workload"];
    Outcome::of(Command::new("cc").current_dir(&folder).args(flags)).success();
    for (index, (recording, printing)) in cases.iter().enumerate() {
        let (path, mut record) = (folder.path().join(format!("{index}.data")), perf("6_12"));
        record.current_dir(&folder).args(["record", "-q", "-N", "--no-bpf-event"]).args(recording.split_whitespace());
        if recording.contains("-o -") {
            record.stdout(std::fs::File::create(&path).unwrap());
        } else {
            record.arg("-o").arg(&path);
        }
        Outcome::of(record.arg("./workload")).success();
        for (args, keep) in [("", whole as Keep), (printing, whole), ("-D", decoded)] {
            let lines = compare(&path, args, keep);
            assert!(lines > Some(3), "record {recording}, script {args}: perf printed {lines:?} lines");
        }
    }
}

#[test]
#[ignore = "needs perf 6.12"]
fn perfs_own_recordings_are_printed_as_it_prints_them() {
    compare_own(&[
        ("-e cpu-clock:u -g", "-F +pid --max-stack 3"),
        ("-e cpu-clock:u -g -z", "-G"),
        ("-e cpu-clock:u -g -o -", "-F comm,ip,dso"),
        ("-e cpu-clock:u -g --threads", "--reltime"),
        ("-e {cpu-clock,page-faults}:uS", "-F period,event"),
        ("-e page-faults:u -c 20 -d --data-page-size", "-F +addr,+data_src,+data_page_size"),
        ("-e cpu-clock:u --switch-events --sample-cpu", ALL_RECORDS),
        ("-e cpu-clock:u -k CLOCK_MONOTONIC -I --user-regs", "-F tod,iregs,uregs,ip,dsoff"),
    ]);
}

#[test]
#[ignore = "needs perf 6.12 and root"]
fn kernel_frames_and_tracepoints_are_printed_as_perf_prints_them() {
    compare_own(&[
        ("-e cpu-clock -g --namespaces --all-cgroups", "-F +cgroup --show-namespace-events"),
        ("-e syscalls:sys_enter_mmap -e kmem:kfree -e cpu-clock -g", "-F trace:time,trace"),
        ("-e sched:sched_stat_runtime -g -o -", "-G"),
    ]);
}
