//! Stock perf counts the same, prints the same layouts, and shares files.

use crate::support::{Folder, require_root, stderr, succeeded};
use crate::{assert_near, count, fields, machine, printed, rows};

const OLD: &str = "TACHY_PERF_6_1";
const REFERENCE: &str = "TACHY_PERF_6_12";

/// Runs a script in which `$PERF` is one version of perf, and returns all that it prints.
fn perf(folder: &Folder, version: &str, script: &str) -> String {
    let program = std::env::var_os(version).unwrap_or_else(|| panic!("set {version} to the path of that perf"));
    let output = succeeded(folder.shell(script).env("PERF", program).env("HOME", folder.path("")).env("LC_ALL", "C"));
    stderr(&output) + &String::from_utf8_lossy(&output.stdout)
}

/// Rows without their metrics, and without the padding that perf 6.1 gives times.
fn figures(rows: Vec<Vec<String>>) -> Vec<String> {
    rows.iter().map(|row| row[..row.len() - 2].join(";").trim().into()).collect()
}

#[test]
#[ignore = "needs root and stock perf"]
fn faults_and_tracepoints_agree() {
    require_root();
    let folder = Folder::new();
    let theirs = |arguments| {
        fields(&perf(&folder, REFERENCE, &format!("\"$PERF\" stat -x';' {arguments}")))[0][0].parse().unwrap()
    };
    let faults = "-e faults ./workload touch 5000";
    assert_near(count(&folder, faults), theirs(faults));
    let writes =
        "-e syscalls:sys_enter_write --filter 'count == 7' dd if=/dev/zero of=/dev/null bs=7 count=321 status=none";
    assert_eq!([count(&folder, writes), theirs(writes)], [321.0; 2]);
    let execs = "-e sched:sched_process_exec sh -c 'for i in 1 2 3; do /bin/true; done'";
    assert_eq!(count(&folder, execs), theirs(execs));
}

/// The text with each number as its count of decimals, and without what its metrics are.
fn shape(text: &str) -> Vec<String> {
    let line = |line: &str| {
        let (separator, metric) = if line.starts_with('{') { (", ", " : ") } else { (",", "") };
        let mut fields: Vec<_> = line.split(separator).collect();
        fields.iter_mut().rev().take(2).for_each(|field| *field = field.split(metric).next().unwrap());
        let line = fields.join(separator);
        let (mut shape, mut is_fraction) = (String::new(), false);
        for c in line.chars() {
            is_fraction = c == '.' || is_fraction && c.is_ascii_digit();
            if is_fraction || !c.is_ascii_digit() || !shape.ends_with('0') {
                shape.push(if c.is_ascii_digit() { '0' } else { c });
            }
        }
        shape
    };
    let mut lines: Vec<_> = text.lines().map(line).collect();
    lines.dedup();
    lines
}

#[test]
#[ignore = "needs root and stock perf"]
fn csv_and_json_of_live_counts_are_laid_out_alike() {
    require_root();
    let folder = Folder::new();
    let running = folder.start("echo ready; while :; do sleep 0.001; done");
    let by_thread = format!("--per-thread -p {} -e faults sleep 0.3", running.child.id());
    for layout in ["-x,", "-j"] {
        for arguments in [
            "-e task-clock,faults,duration_time,software/config=9999/ ./workload split 10",
            "-r 2 -e faults,cs,software/config=9999/ true",
            "-I 100000 --summary -e faults sleep 0.05",
            "-I 100000 --summary --no-csv-summary -e faults sleep 0.05",
            &by_thread,
        ] {
            if layout == "-j" && arguments.contains("--no-csv-summary") {
                continue;
            }
            let theirs = perf(&folder, REFERENCE, &format!("\"$PERF\" stat {layout} {arguments}"));
            assert_eq!(
                shape(&printed(&folder, &format!("{layout} {arguments}"))),
                shape(&theirs),
                "{layout} {arguments}"
            );
        }
    }
}

#[test]
#[ignore = "needs stock perf"]
fn perf_sums_our_files_as_we_do() {
    let folder = Folder::new();
    machine::write(&folder, "made", |setup, _| _ = setup.counters.pop());
    for mode in ["", "-A", "--per-core", "--per-die", "--per-socket", "--per-node", "--per-cache", "--per-cache=L2"] {
        for layout in ["-x';'", "-j"] {
            let arguments = format!("{layout} report -i made {mode}");
            let theirs = perf(&folder, REFERENCE, &format!("\"$PERF\" stat {arguments}"));
            // perf prints a null pointer where there is no metric.
            assert_eq!(printed(&folder, &arguments), theirs.replace("(null)", ""), "{arguments}");
        }
        if !mode.starts_with("--per-cache") {
            let theirs = fields(&perf(&folder, OLD, &format!("\"$PERF\" stat -x';' report -i made {mode}")));
            // perf 6.1 labels only the CPUs that its own machine has.
            let unlabelled = |mut rows: Vec<Vec<String>>| {
                rows.iter_mut().for_each(|row| row.retain(|field| !field.starts_with("CPU")));
                figures(rows)
            };
            assert_eq!(unlabelled(rows(&folder, &format!("report -i made {mode}"))), unlabelled(theirs), "{mode}");
        }
    }
    let script = |program| perf(&folder, REFERENCE, &format!("\"${program}\" script -i made"));
    assert_eq!(script("TACHY"), script("PERF"));
}

#[test]
#[ignore = "needs stock perf"]
fn each_reads_the_others_files_and_pipes() {
    let folder = Folder::new();
    let work = "-e task-clock:u,faults:u ./workload touch 100";
    for version in [OLD, REFERENCE] {
        for writer in ["\"$TACHY\"", "\"$PERF\""] {
            perf(
                &folder,
                version,
                &format!("{writer} stat record -o file {work}; {writer} stat record -o - {work} >pipe"),
            );
            for command in ["$P stat -x';' report -i file", "cat pipe | $P stat -x';' report -i -"] {
                let [ours, theirs] = ["TACHY", "PERF"]
                    .map(|program| figures(fields(&perf(&folder, version, &format!("P=${program}; {command}")))));
                assert!(ours.len() == 2 && ours == theirs, "{version}, {writer}, {command}: {ours:?} {theirs:?}");
            }
            for command in ["$P script -i file", "cat pipe | $P script -i -"] {
                let [ours, theirs] =
                    ["TACHY", "PERF"].map(|program| perf(&folder, version, &format!("P=${program}; {command}")));
                assert_eq!(ours, theirs, "{version}, {writer}, {command}");
            }
        }
    }
}

#[test]
#[ignore = "needs stock perf"]
fn we_read_perfs_intervals_and_threads_as_it_printed_them() {
    let folder = Folder::new();
    let running = folder.start("exec ./workload threads 2");
    let by_thread = format!("--per-thread -p {} -e task-clock:u sleep 0.1", running.child.id());
    for version in [OLD, REFERENCE] {
        for arguments in ["-I 20 -e task-clock:u,faults:u ./workload late 70", &by_thread] {
            let mut live =
                figures(fields(&perf(&folder, version, &format!("\"$PERF\" stat -x';' record -o file {arguments}"))));
            let mut ours = figures(rows(&folder, "report -i file"));
            // perf 6.1 puts the busiest thread first.
            live.sort();
            ours.sort();
            assert_eq!(ours, live, "{version}: {arguments}");
        }
    }
}

#[test]
#[ignore = "needs stock perf"]
fn perf_shows_our_tags() {
    let folder = Folder::new();
    printed(&folder, "record -o file --tag commit=1a2b -e faults:u true");
    for version in [OLD, REFERENCE, "TACHY_PERF_LATEST"] {
        assert!(perf(&folder, version, "\"$PERF\" report --header-only -i file").contains("commit=1a2b"), "{version}");
        assert!(perf(&folder, version, "\"$PERF\" stat report -i file").contains("faults:u"), "{version}");
    }
}
