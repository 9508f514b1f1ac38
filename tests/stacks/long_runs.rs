//! Series of files, snapshots and limits on size.

use crate::folder::{Folder, pages};
use crate::support::{DWARF, built, has_calls};

/// The files of a series, oldest first.
fn series(folder: &Folder) -> Vec<String> {
    folder.run("ls perf.data.2*").0.lines().map(String::from).collect()
}

#[test]
fn a_series_has_every_sample_once() {
    let folder = Folder::new();
    folder.run("\"$TACHY\" record -o perf.data -e page-faults:u -c 1 -d --switch-output=16K ./workload touch 2000");
    let files = series(&folder);
    let mut touched: Vec<_> = files.iter().flat_map(|file| folder.read(file).touched()).collect();
    touched.sort_unstable();
    assert!(files.len() > 2, "{files:?}");
    assert_eq!(touched, pages(0..2000));
}

#[test]
fn what_every_file_starts_with_does_not_fill_it() {
    let folder = Folder::new();
    // Its mappings alone are more than this, and a sample is under 100 bytes.
    folder.run("\"$TACHY\" record -q -o perf.data -e page-faults:u -c 1 -d --switch-output=1K ./workload touch 200");
    let files = series(&folder);
    let samples: usize = files.iter().map(|file| folder.read(file).samples().count()).sum();
    assert!(files.len() > 2 && samples > 3 * files.len(), "{samples} samples in {} files", files.len());
}

#[test]
fn each_file_of_a_series_stands_alone_and_old_ones_go() {
    let folder = built();
    folder
        .run(&format!("\"$TACHY\" record -o perf.data {DWARF} --switch-output=24K --switch-max-files 3 ./w sort 2500"));
    folder.run("rm w");
    let files = series(&folder);
    assert_eq!(files.len(), 3);
    folder.stacks(&files[1]).assert_share(0.9, "the middle file", |frames| has_calls(frames, "sort main"));
}

#[test]
fn a_snapshot_has_the_latest_samples_with_their_names() {
    let folder = built();
    let workload = "sh -c './w deep 200; ./w sort 2000; kill -USR2 $PPID; sleep 0.5'";
    folder.run(&format!(
        "\"$TACHY\" record -o perf.data -e cpu-clock:u -g -F 4000 --overwrite --switch-output -m 64K {workload}"
    ));
    let files = series(&folder);
    assert_eq!(files.len(), 2);
    let stacks = folder.stacks(&files[0]);
    assert!(stacks.through("compare").count() > 100);
    let has_room_for_all = std::thread::available_parallelism().unwrap().get() > 4;
    assert!(has_room_for_all || stacks.through("spin").count() == 0);
}

#[test]
fn sigusr2_never_ends_a_recording() {
    let folder = built();
    let stacks = folder.sampled(&format!("{DWARF} --overwrite sh -c './w spin 100; kill -USR2 $PPID; ./w sort 100'"));
    assert!(stacks.through("spin").count() > 0 && stacks.through("sort").count() > 0);
}

#[test]
fn recording_stops_at_its_size_with_a_whole_file() {
    let folder = built();
    let (recorded, messages) = folder.recorded(&format!("{DWARF} --max-size 64K ./w sort 60000"));
    let size = std::fs::metadata(folder.path("perf.data")).unwrap().len();
    assert!(messages.contains("--max-size") && recorded.samples().count() > 50, "{messages}");
    assert!((64 << 10..256 << 10).contains(&size), "{size}");
}
