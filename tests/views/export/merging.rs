//! Several recordings as one.

use tachy_format::features::BuildId;
use tachy_format::{CpuMode, Record};

use super::{add, export, folded, json, list, samples, sum};
use crate::support::program::{save, stack, start};
use crate::support::recording::{Builder, KERNEL_START, Saved, event};

const BOTH: &str = "-i perf.data -i b.data";

/// A sample on this host, in a library with this path and build id.
pub(super) fn in_library(host: &str, path: &str, id: Option<u8>) -> Builder {
    let mut builder = start(Builder::new());
    builder.mapping(10, path, 0x1000..0x2000, 0).sample(10, 10, &[0x1010]);
    let entry = |id| BuildId { path: path.into(), id: vec![id; 20], mode: CpuMode::User, machine_pid: -1 };
    builder.header.features.build_ids.extend(id.map(entry));
    builder.header.features.hostname = Some(host.into());
    builder
}

pub(super) fn pair(first: &Builder, second: &Builder) -> Saved {
    let saved = save(first);
    add(&saved, "b.data", second);
    saved
}

fn stacks(saved: &Saved, flags: &str) -> String {
    export(saved, &format!("--format folded --weight samples {BOTH} {flags}"))
}

#[test]
fn one_build_is_one_file_whatever_its_path() {
    let saved = pair(&in_library("a", "/opt/libz.so", Some(1)), &in_library("b", "/usr/libz-1.so", Some(1)));
    for flags in ["", "--dsos libz.so", "--dsos libz-1.so", "--dsos /usr/libz-1.so"] {
        assert_eq!(stacks(&saved, flags), "app;[libz.so] 2\n", "{flags}");
    }
    let saved = pair(&in_library("a", "/opt/libz.so", None), &in_library("b", "/opt/libz.so", Some(1)));
    assert_eq!(stacks(&saved, ""), "app;[libz.so] 2\n");
}

#[test]
fn two_builds_of_one_name_stay_apart() {
    let saved = pair(&in_library("a", "/opt/libz.so", Some(1)), &in_library("b", "/opt/libz.so", Some(2)));
    for flags in ["", "--dsos libz.so"] {
        assert_eq!(stacks(&saved, flags), "app;[libz.so@01010101] 1\napp;[libz.so@02020202] 1\n");
    }
    assert_eq!(stacks(&saved, "--dsos libz.so@02020202"), "app;[libz.so@02020202] 1\n");
}

#[test]
fn a_kernel_is_the_same_wherever_it_was_loaded() {
    let (mut first, mut second, slide) = (start(Builder::new()), Builder::new(), 0x20_0000);
    first.sample(10, 10, &stack("main;eval"));
    let text = KERNEL_START + slide;
    second.mapping(-1, "[kernel.kallsyms]_text", text..text + 0x10000, text).thread(10, 10, "app");
    second.sample(10, 10, &Vec::from_iter(stack("main;eval").into_iter().map(|address| address + slide)));
    let file = json(&export(&pair(&first, &second), &format!("--format speedscope {BOTH}")));
    let names: Vec<_> = list(&file["shared"]["frames"]).iter().map(|frame| &frame["name"]).collect();
    assert_eq!(names, ["eval", "main"]);
}

#[test]
fn threads_of_different_hosts_are_different_and_their_timelines_start_together() {
    let (first, mut second) = (in_library("a", "/z", None), Builder::new());
    second.time *= 50;
    let mut second = start(second);
    second.sample(10, 10, &stack("main")).header.features.hostname = Some("b".into());
    let saved = pair(&first, &second);
    assert_eq!(stacks(&saved, "--by thread"), "app@a-10/10;[z] 1\napp@b-10/10;main 1\n");
    let file = json(&export(&saved, &format!("--format firefox {BOTH}")));
    let threads =
        list(&file["threads"]).iter().map(|thread| format!("{} {}", thread["tid"], thread["samples"]["time"]));
    assert_eq!(Vec::from_iter(threads), ["\"10@a\" [0.0]", "\"10@b\" [0.0]"]);
    assert_eq!(stacks(&pair(&first, &first), "--by thread"), "app-10/10;[z] 2\n");
}

#[test]
fn events_are_matched_by_name_and_differences_are_told() {
    let mut unlike = event("page-faults:u", 2);
    unlike.attr.sample_period = 7;
    let (mut first, mut second) = (samples(7), start(Builder::with_events([unlike])));
    second.sample(10, 10, &stack("main;lock"));
    first.header.features.cpu_description = Some("Old".into());
    second.header.features.cpu_description = Some("New".into());
    let saved = pair(&first, &second);
    assert_eq!(stacks(&saved, "-e page-faults"), "app;main;lock 2\n");
    let told = saved.tachy(&format!("export --format folded {BOTH}")).stderr;
    for part in [
        "configured unlike perf.data, in machine.",
        "page-faults:u differs in its sampling",
        "no event named cpu-clock",
    ] {
        assert!(told.contains(&format!("warning: b.data: {part}")), "{told}");
    }
}

#[test]
fn losses_add_up_and_warnings_name_their_file() {
    let [mut first, mut second] = [samples(7), samples(14)];
    first.record((10, 10), Record::Lost { id: 100, count: 3 });
    second.record((10, 10), Record::LostSamples(4));
    let (saved, whole) = (pair(&first, &second), second.pipe().bytes());
    let told = saved.tachy(&format!("export --kallsyms kallsyms --format folded {BOTH}")).stderr;
    for part in ["Trust: 23 samples, 7 lost", "perf.data: 3 samples or other", "b.data: 4 samples or other"] {
        assert!(told.contains(part), "{told}");
    }
    std::fs::write(saved.folder.path().join("b.data"), &whole[..whole.len() - 100]).unwrap();
    for output in ["a.svg", "a.parquet"] {
        let cut = saved.tachy(&format!("export -q -o {output} {BOTH}"));
        assert!(cut.code == Some(3) && cut.stderr.contains("warning: b.data "), "{cut:?}");
    }
}

#[test]
fn a_share_of_the_time_is_each_recordings_own() {
    let [mut first, mut second] = [samples(20), samples(40)];
    first.header.features.sample_times = Some((1_004_000_000, 1_023_000_000));
    second.header.features.sample_times = Some((1_004_000_000, 1_043_000_000));
    let saved = pair(&first, &second);
    assert_eq!(sum(&folded(&stacks(&saved, "--time 0%-50%"))), 10 + 20);
    assert_eq!(stacks(&saved, "--jobs 1"), stacks(&saved, "--jobs 3"));
}

#[test]
fn what_cannot_merge_refuses_a_second_recording() {
    let saved = pair(&samples(7), &samples(7));
    let commands =
        ["script", "evlist", "buildid-list", "c2c report", "mem report", "annotate --stdio", "repair -o new"];
    for command in
        commands.into_iter().chain(["report --stats", "report --header", "report --header-only", "report -D"])
    {
        let outcome = saved.tachy(&format!("{command} {BOTH}"));
        assert!(outcome.code == Some(129) && outcome.stderr.contains("-i is given twice"), "{command}: {outcome:?}");
        assert_eq!(outcome.stdout, "");
    }
    assert!(saved.tachy("export -o a.svg -i perf.data -i ./perf.data").stderr.contains("would count twice"));
    assert!(saved.tachy("export -o a.svg -i perf.data -i c.data").stderr.contains("c.data does not exist"));
}

#[test]
fn report_adds_up_its_recordings() {
    let saved = pair(&samples(84), &samples(42));
    let [first, second, both] =
        ["-i perf.data", "-i b.data", BOTH].map(|it| super::report(&saved, &format!("-s sym {it}")));
    assert_eq!(list(&both["rows"]).len(), 6);
    for row in list(&both["rows"]) {
        let apart =
            [&first, &second].map(|it| list(&it["rows"]).iter().find(|it| it["symbol"] == row["symbol"]).unwrap());
        for key in ["samples", "period", "children_period"] {
            assert_eq!(row[key], apart.iter().map(|row| row[key].as_u64().unwrap()).sum::<u64>(), "{row}");
        }
    }
    saved.tachy(&format!("report --kallsyms kallsyms --html page.html {BOTH}")).success();
    assert!(super::read(&saved, "page.html").contains("perf.data and b.data"));

    let saved = pair(&in_library("a", "/opt/libz.so", Some(1)), &in_library("b", "/opt/libz.so", Some(2)));
    let rows = crate::support::program::rows(&saved, &format!("--no-children -g none -s tid,dso {BOTH}"));
    assert_eq!(rows, ["50.00% 10:app@a libz.so@01010101", "50.00% 10:app@b libz.so@02020202"]);
}

#[test]
fn snapshots_that_overlap_are_not_counted_twice_in_silence() {
    let part = |first_tenth: u64, has_waits: bool| {
        let mut builder = start(Builder::new());
        builder.header.features.tags.extend([("run.boot_id", "one")]);
        builder.header.features.tags.extend(has_waits.then_some(("recorder.waits", "exact")));
        for tenth in first_tenth..first_tenth + 10 {
            builder.time = 2_000_000_000 + tenth * 100_000_000;
            builder.sample(10, 10, &stack("main"));
        }
        builder
    };
    let warns = |later, has_waits| {
        let outcome = pair(&part(0, has_waits), &part(later, has_waits)).tachy(&format!("report {BOTH}"));
        outcome.stderr.contains("b.data: it overlaps perf.data")
    };
    assert_eq!([0, 2, 5].map(|later| warns(later, true)), [true, true, false]);
    assert_eq!([0, 5, 9, 10].map(|later| warns(later, false)), [true, true, false, false]);
}
