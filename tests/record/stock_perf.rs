//! Stock perf reads what `record` writes.

use crate::support::{Folder, require_root, stderr, succeeded};

const VERSIONS: [&str; 3] = ["TACHY_PERF_6_1", "TACHY_PERF_6_12", "TACHY_PERF_LATEST"];

/// Runs a script in which `$PERF` is one version of perf, and returns what it prints. Any warning fails the test.
fn perf(folder: &Folder, version: &str, script: &str) -> String {
    let program = std::env::var_os(version).unwrap_or_else(|| panic!("set {version} to the path of that perf"));
    let output = succeeded(folder.shell(script).env("PERF", program).env("HOME", folder.path("")));
    assert_eq!(stderr(&output), "", "{version}: {script}");
    String::from_utf8_lossy(&output.stdout).into()
}

/// Records a file and a pipe, and gives the name of each with the start of a command that reads it.
fn record_both(folder: &Folder, arguments: &str) -> [(&'static str, &'static str); 2] {
    succeeded(&mut folder.record(arguments));
    succeeded(&mut folder.shell(&format!("\"$TACHY\" record -o - {arguments} >piped")));
    [("perf.data", "\"$PERF\" $COMMAND"), ("piped", "cat piped | \"$PERF\" $COMMAND -i -")]
}

#[test]
#[ignore = "needs root and stock perf"]
fn every_version_reads_every_sample_without_a_warning() {
    require_root();
    let folder = Folder::new();
    let target = folder.start("exec ./workload growing 3");
    let attach = format!("-g -p {}", target.child.id());
    for flags in [
        "",
        "-g",
        "-g -z",
        "-e sched:sched_switch,sched:sched_process_exec -g",
        "-e cpu-clock,page-faults -e sched:sched_process_exit",
        "-e '{cpu-clock,page-faults}'",
        "--switch-events --sample-cpu -k monotonic",
        "-d -W --phys-data",
        "-D 5 --per-thread",
        &attach,
    ] {
        // The process that is attached to is mostly asleep.
        let time = if flags == attach { 500 } else { 50 };
        for (name, reader) in record_both(&folder, &format!("{flags} ./workload split {time}")) {
            let samples = folder.read(name).samples().count();
            assert!(samples > 0, "{flags}");
            for version in VERSIONS {
                let run = |command| perf(&folder, version, &reader.replace("$COMMAND", command));
                assert_eq!(run("script -G -F tid,time").lines().count(), samples, "{version} {name} {flags}");
                let report = run("report --stdio --no-children -g none -n --sort comm -t ,");
                let counts =
                    report.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split(',').nth(1));
                let reported: usize =
                    counts.flat_map(str::split_whitespace).map(|count| count.parse::<usize>().unwrap()).sum();
                assert_eq!(reported, samples, "{version} {name} {flags}");
            }
        }
    }
}

#[test]
#[ignore = "needs root and stock perf"]
fn every_version_names_functions_and_shows_the_header() {
    require_root();
    let folder = Folder::new();
    let command = "-e cpu-clock,sched:sched_process_exec -g sh -c './workload split 50; ./workload touch 9000'";
    for (name, reader) in record_both(&folder, command) {
        for version in VERSIONS {
            let run = |command| perf(&folder, version, &reader.replace("$COMMAND", command));
            let script = run("script");
            for expected in [" sixty+", " main+", " handle_mm_fault+", "filename=./workload"] {
                assert!(script.contains(expected), "{version} {name}: no {expected}");
            }
            let header = run("report --header-only -I");
            for expected in ["hostname :", "cmdline :", "nrcpus online :", "sibling threads :", "pmu mappings:"] {
                assert!(header.contains(expected), "{version} {name}: no {expected} in {header}");
            }
        }
    }
}

#[test]
#[ignore = "needs stock perf"]
fn every_version_lists_the_build_ids() {
    let folder = Folder::new();
    let id = tachy_symbols::build_id_of(&folder.path("workload")).unwrap().unwrap();
    let id: String = id.iter().map(|byte| format!("{byte:02x}")).collect();
    for (name, reader) in record_both(&folder, "./workload split 50") {
        for version in VERSIONS {
            let listed = perf(&folder, version, &reader.replace("$COMMAND", "buildid-list"));
            assert!(
                listed.lines().any(|line| line.starts_with(&id) && line.ends_with("/workload")),
                "{version} {name}"
            );
        }
    }
}
