//! The format against stock perf and against recordings from other machines.

#[path = "support/recording.rs"]
mod recording;

use std::fs::File;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use recording::{Builder, Outcome, Saved, corpus, event, perf, tachy};
use tachy_format::features::CpuCounts;
use tachy_format::{ByteOrder, Writer};

const VERSIONS: [&str; 3] = ["6_1", "6_12", "LATEST"];
const WORKLOAD: [&str; 3] = ["sh", "-c", "i=0; while [ $i -lt 100000 ]; do i=$((i+1)); done"];

fn run(mut program: Command, args: &str, input: &Path) -> Outcome {
    Outcome::of(program.args(args.split(' ')).arg("-i").arg(input))
}

/// Records the workload with stock perf. With `-o -`, the pipe is saved.
fn record(version: &str, flags: &str) -> Saved {
    let (saved, mut command) = (Saved::new(), perf(version));
    command
        .current_dir(&saved.folder)
        .args(["record", "-N", "-e", "cpu-clock:u", "-o", "perf.data"])
        .args(flags.split_whitespace());
    if flags.contains("-o -") {
        command.stdout(File::create(&saved.path).unwrap());
    }
    Outcome::of(command.arg("--").args(WORKLOAD)).success();
    saved
}

#[test]
#[ignore = "needs the corpus"]
fn every_recording_of_the_corpus_has_its_listed_samples() {
    for (path, samples) in corpus() {
        let outcome = run(tachy(), "report --stats", &path);
        assert_eq!((outcome.code, outcome.samples()), (Some(0), samples), "{}: {}", path.display(), outcome.stderr);
        for command in ["report --header-only -I", "evlist -v --trace-fields", "buildid-list -H"] {
            let outcome = run(tachy(), command, &path);
            assert_eq!(outcome.code, Some(0), "{command} {}: {}", path.display(), outcome.stderr);
        }
    }
}

#[test]
#[ignore = "needs stock perf"]
fn stock_perf_reads_what_is_written() {
    for order in [ByteOrder::Little, ByteOrder::Big] {
        let mut recording = Builder::with_events([event("cpu-clock", 0), event("page-faults", 2)]);
        recording.header.byte_order = order;
        recording.header.features.cpu_counts = Some(CpuCounts { available: 1, online: 1 });
        // One id for both, since perf swaps the process and the thread in a pipe of the other byte order.
        recording.thread(7, 7, "worker").mapping(7, "/no/such/file", 0x1000..0x9000, 0);
        for index in 0..9000 {
            recording.event = index % 2;
            recording.sample(7, 7, &[0x1000 + index as u64]);
        }
        let mut forms = vec![
            ("file", recording.file()),
            ("directory", recording.directory(None)),
            ("pipe", recording.pipe()),
            ("compressed file", recording.write(Writer::file, Some(1))),
            ("compressed directory", recording.directory(Some(1))),
        ];
        // perf does not turn the features of such a pipe round either, so it misses that it is compressed.
        forms.extend((order == ByteOrder::NATIVE).then(|| ("compressed pipe", recording.write(Writer::pipe, Some(1)))));
        for (form, saved) in &forms {
            let command = "script -G -F comm,pid,tid,time,event,period,ip,dso";
            let ours = saved.tachy(command).success();
            assert_eq!(ours.lines().count(), 9000);
            for version in VERSIONS {
                let theirs = run(perf(version), command, &saved.path);
                let agrees = theirs.stdout.split_whitespace().eq(ours.split_whitespace());
                assert!(agrees && theirs.stderr.is_empty(), "perf {version}, {order:?} {form}: {}", theirs.stderr);
            }
        }
    }
}

#[test]
#[ignore = "needs stock perf"]
fn what_stock_perf_writes_is_read() {
    for version in VERSIONS {
        for flags in ["-g", "-z", "-o -", "-z -o -", "--threads", "--threads -z", "--call-graph dwarf -z -F 999"] {
            let saved = record(version, flags);
            let (ours, context) = (saved.tachy("report --stats"), format!("perf {version} {flags}"));
            // Only the latest reads a compressed pipe from a file.
            let theirs =
                run(perf(if flags == "-z -o -" { "LATEST" } else { version }), "script -G -F time", &saved.path);
            assert!(ours.code == Some(0) && ours.samples() > 0, "{context}: {ours:?}");
            assert_eq!(ours.samples(), theirs.stdout.lines().count() as u64, "{context}: {}", theirs.stderr);
            let has_new_kind = ours.stdout.contains("COMPRESSED2 events");
            assert_eq!(has_new_kind, version == "LATEST" && flags.contains("-z"), "{context}");
        }
    }
}

#[test]
#[ignore = "needs stock perf"]
fn counts_that_stock_perf_recorded_are_opened() {
    for version in VERSIONS {
        let saved = Saved::new();
        Outcome::of(perf(version).current_dir(&saved.folder).args([
            "stat",
            "record",
            "-o",
            "perf.data",
            "-e",
            "task-clock:u",
            "true",
        ]))
        .success();
        assert!(saved.tachy("report --stats").success().contains(" STAT events:          1"), "perf {version}");
        assert!(saved.tachy("report --header-only").success().contains("# contains stat data\n"), "perf {version}");
    }
}

#[test]
#[ignore = "needs stock perf"]
fn a_recording_whose_perf_was_killed() {
    for (version, flags) in
        VERSIONS.into_iter().flat_map(|version| ["-g", "-z", "--threads"].map(|flags| (version, flags)))
    {
        let (saved, mut command) = (Saved::new(), perf(version));
        command.current_dir(&saved.folder).args([
            "record",
            "-N",
            "-o",
            "perf.data",
            "-e",
            "cpu-clock:u",
            "-m",
            "1",
            flags,
            "--",
            "yes",
        ]);
        let mut recorder = command.process_group(0).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let has_samples = (0..600).any(|_| {
            std::thread::sleep(Duration::from_millis(50));
            saved.tachy("script -G -F time").stdout.lines().count() > 100
        });
        // SAFETY: this only sends a signal, to the process group that was made above.
        unsafe { libc::kill(-(recorder.id() as i32), libc::SIGKILL) };
        recorder.wait().unwrap();
        let outcome = saved.tachy("report --stats");
        assert!(has_samples && outcome.samples() > 100, "perf {version} {flags}");
        assert!(outcome.code == Some(3) && outcome.stderr.contains("was never finished"), "{outcome:?}");
    }
}

#[test]
#[ignore = "needs perf 6.12, and root for tracepoints"]
fn listings_agree_with_perf() {
    let listings = [
        "report --stats",
        "report --header-only",
        "report --header-only -I",
        "evlist",
        "evlist -g",
        "evlist -v",
        "evlist -F --trace-fields",
        "buildid-list",
        "buildid-list -H",
    ];
    for flags in ["-k mono -z", "-e {page-faults,cs}:u -e sched:sched_switch -d -W", "--buildid-mmap", "--threads"] {
        let saved = record("6_12", flags);
        for command in listings {
            // Where perf has no id for the vdso, it names a temporary copy of it.
            let text = |outcome: Outcome| {
                Vec::from_iter(outcome.success().lines().filter(|line| !line.contains("vdso")).map(String::from))
            };
            let theirs = text(run(perf("6_12"), command, &saved.path));
            assert_eq!(text(run(tachy(), command, &saved.path)), theirs, "{command} of {flags}");
        }
    }
}

#[test]
#[ignore = "needs perf 6.12, and root for the kernel's addresses"]
fn the_running_kernel_agrees_with_perf() {
    let both =
        |flag| [tachy(), perf("6_12")].map(|mut program| Outcome::of(program.args(["buildid-list", flag])).success());
    let [ours, theirs] = both("-k");
    assert_eq!(ours, theirs);
    // The id and start of each; the ends are those that each tool records.
    let [ours, theirs] = both("-m").map(|text| {
        std::collections::BTreeSet::from_iter(
            text.lines().map(|line| Vec::from_iter(line.split(' ').take(2)).join(" ")),
        )
    });
    assert!(!ours.is_empty() && ours.is_subset(&theirs), "{ours:?} {theirs:?}");
}
