//! What is left after a kill or a full disk, and `repair`.

use std::time::Duration;

use crate::folder::{Folder, fails, stderr};
use crate::support::{DWARF, built, has_calls, variable};

/// Kills a recorder once its command has had 1.5 s of CPU time, and checks that the command runs on to its end.
fn kill(folder: &Folder, recorder: &str) {
    let workload = "sh -c './w sort 1500; echo ready; sleep 0.2; echo alive'";
    let mut running = folder.start(&format!("exec {recorder} -o perf.data {workload} 2>messages"));
    running.child.kill().unwrap();
    running.child.wait().unwrap();
    assert_eq!(running.line(), "alive");
}

/// Checks that an unfinished recording has stacks, names and configuration without its program.
#[track_caller]
fn assert_readable(folder: &Folder, least_seconds: f64) {
    std::fs::remove_file(folder.path("w")).unwrap();
    let stacks = folder.stacks("perf.data").with(|frames| has_calls(frames, "sort main"));
    assert!(stacks.seconds() >= least_seconds, "{} s", stacks.seconds());
    let report = folder.shell("\"$TACHY\" report").output().unwrap();
    assert_eq!(report.status.code(), Some(3), "{}", stderr(&report));
    assert!(folder.run("\"$TACHY\" env -i perf.data; true").0.contains("kept-this"));
}

#[test]
fn a_killed_recording_has_all_but_its_last_second() {
    for compression in ["", "-z"] {
        let folder = built();
        kill(&folder, &format!("\"$TACHY\" record {DWARF} {compression} --tag note=kept-this"));
        assert_readable(&folder, 0.5);
    }
}

#[test]
fn a_full_disk_keeps_what_came_before() {
    for compression in ["", "-z"] {
        let folder = built();
        let blocks = if compression.is_empty() { 160 } else { 48 };
        let record =
            format!("\"$TACHY\" record -o perf.data {DWARF} {compression} --tag note=kept-this ./w sort 30000");
        fails(&mut folder.shell(&format!("ulimit -f {blocks}; exec {record}")), 1, "File too large");
        assert_readable(&folder, 0.1);
    }
}

#[test]
fn repair_keeps_every_sound_sample_and_leaves_its_input() {
    let folder = built();
    let all = folder.sampled(&format!("{DWARF} ./w sort 1000")).count();
    let mut bytes = std::fs::read(folder.path("perf.data")).unwrap();
    let middle = bytes.len() / 16 * 8;
    bytes[middle..middle + 1000].fill(0xa5);
    std::fs::write(folder.path("hole.data"), &bytes).unwrap();

    let (_, messages) = folder.run("\"$TACHY\" repair -i hole.data -o mended.data");
    assert!(messages.contains("damaged in 1 place,"), "{messages}");
    let kept = folder.read("mended.data").samples().count();
    assert!((all - 15..all).contains(&kept), "{kept} of {all}");
    assert!(folder.run("\"$TACHY\" report -i mended.data").1.contains("has been repaired"));

    for output in ["hole.data", "./hole.data", "- >>hole.data"] {
        fails(&mut folder.shell(&format!("\"$TACHY\" repair -i hole.data -o {output}")), 129, "would change");
    }
    assert_eq!(std::fs::read(folder.path("hole.data")).unwrap(), bytes);
}

#[test]
#[ignore = "needs stock perf"]
fn every_perf_reads_a_repaired_recording_of_either_tool() {
    let perf = variable("TACHY_PERF_6_12");
    for recorder in [format!("\"$TACHY\" record {DWARF} -z"), format!("{perf} record -N -g -m 8 -e cpu-clock:u")] {
        let folder = built();
        kill(&folder, &recorder);
        std::thread::sleep(Duration::from_millis(300));
        folder.run("\"$TACHY\" repair -i perf.data -o mended.data");
        let samples = folder.read("mended.data").samples().count();
        assert!(samples > 200, "{samples}");
        for version in ["6_1", "6_12", "LATEST"] {
            let perf = variable(&format!("TACHY_PERF_{version}"));
            let (text, messages) = folder.run(&format!("{perf} script -i mended.data -G -F ip,sym"));
            assert_eq!((text.lines().count(), messages.as_str()), (samples, ""), "{version}, {recorder}");
            assert!(text.contains("compare"));
        }
    }
}
