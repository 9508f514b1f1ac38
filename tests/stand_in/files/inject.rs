//! Copying, build ids, waits and hardware trace.

use std::fs;

use tachy_format::record::{Auxtrace, TimeConv};
use tachy_format::{Attr, ByteOrder, Record, RecordKind, Recording, Sample, SampleType, Writer};
use tachy_tracepoint::TracefsTexts;

use super::{attempt, build_id, fails, with_program, with_recording};
use crate::support::link::Linked;
use crate::support::recording::{Builder, Saved, event};

fn plain(order: ByteOrder) -> Builder {
    let mut builder = Builder::with_events([event("cpu-clock", 0), event("page-faults", 2)]);
    builder.header.byte_order = order;
    builder.header.features.tags.set("tag.colour", "green");
    builder.exec(1, "app").mapping(1, "/gone/app", 0x1000..0x2000, 0);
    for index in 0..50 {
        builder.event = index % 2;
        builder.sample(1, 1, &[0x1010 + index as u64, 0x1800]);
    }
    builder
}

#[test]
fn every_form_copies_to_every_form() {
    let builder = plain(ByteOrder::NATIVE);
    let forms = [
        builder.write(Writer::file, Some(1)),
        builder.pipe(),
        builder.directory(Some(1)),
        plain(ByteOrder::Big).file(),
    ];
    for saved in &forms {
        let home = with_recording(saved);
        let expected = home.sh("perf script -i perf.data");
        assert_eq!(expected.matches("page-faults").count(), 25);
        home.sh("perf inject -i perf.data -o file; perf inject -z -i file | perf inject | perf inject -z3 -o last");
        assert_eq!(home.sh("perf script -i last"), expected);
        let [file, last] =
            ["file", "last"].map(|name| Recording::open(&home.path(name)).unwrap().header().features.clone());
        assert_eq!((file.compression, last.compression.map(|it| it.level)), (None, Some(3)));
        assert_eq!(
            (last.tags.get("tag.colour"), last.sample_times),
            (Some("green"), Some((1_002_000_000, 1_051_000_000)))
        );
    }
}

#[test]
fn the_original_and_an_earlier_copy_survive_mistakes() {
    let saved = plain(ByteOrder::NATIVE).file();
    let (bytes, home) = (saved.bytes(), with_recording(&saved));
    home.sh("ln perf.data twin; echo earlier >copy");
    for line in
        ["-i perf.data -o perf.data", "-i perf.data -o twin", "-o perf.data <perf.data", "-i perf.data >>perf.data"]
    {
        fails(&home, &format!("perf inject {line}"), 129, "would change the recording");
    }
    fails(&home, "perf inject -s -i perf.data -o copy", 1, "lacks the events");
    fails(&home, "perf inject --strip -i perf.data -o copy", 129, "--itrace");
    fails(&home, "trap '' XFSZ; ulimit -f 2; perf inject -i perf.data -o copy", 1, "cannot write to copy");
    assert_eq!((fs::read(home.path("perf.data")).unwrap(), home.sh("cat copy")), (bytes, "earlier\n".into()));
}

#[test]
fn a_copy_of_a_cut_recording_says_so() {
    let bytes = plain(ByteOrder::NATIVE).pipe().bytes();
    let home = with_recording(&Saved::from_bytes(&bytes[..bytes.len() - 5]));
    fails(&home, "perf inject -i perf.data -o copy", 3, "cut short");
    fails(&home, "perf report -i copy", 0, "lost before it was copied");
    assert_eq!(attempt(&home, "perf report --stats -i copy").samples(), 49);
}

/// Process 1 maps `app` three times: it runs in the first, is called from the second and never uses `idle`.
fn with_mappings() -> (Linked, String) {
    let home = with_program();
    home.sh("cp app caller; cp app idle");
    let (mut builder, path) = (Builder::new(), |name| home.path(name).to_str().unwrap().to_owned());
    builder.exec(1, "app");
    for (name, start) in [("app", 0x10000), ("caller", 0x20000), ("idle", 0x30000)] {
        builder.mapping(1, &path(name), start..start + 0x4000, 0);
    }
    builder.sample(1, 1, &[0x11150]).fork(1, 2, 2).sample(2, 2, &[0x11150, 0x21150]).sample(1, 1, &[0x11150, 0x21150]);
    // Another file takes the addresses, and then the first one comes back.
    builder.mapping(1, &path("caller"), 0x10000..0x14000, 0).sample(1, 1, &[0x11150]);
    builder.exec(1, "app").mapping(1, &path("caller"), 0x20000..0x24000, 0).sample(1, 1, &[0x21150]);
    fs::write(home.path("perf.data"), builder.pipe().bytes()).unwrap();
    let id = build_id(&home, "app");
    (home, id)
}

fn names_in(text: &str, marker: &str) -> Vec<String> {
    text.lines().filter(|line| line.contains(marker)).map(|line| line.rsplit('/').next().unwrap().into()).collect()
}

#[test]
fn build_ids_go_where_each_flag_says() {
    let (home, id) = with_mappings();
    let expected = home.sh("perf script -i perf.data");
    let (used, all) = (&["app", "caller"][..], &["app", "caller", "idle"][..]);
    for (flag, listed, mapped) in
        [("-b", used, 0), ("--buildid-all", all, 0), ("-B", used, 6), ("--mmap2-buildid-all", all, 5)]
    {
        home.sh(&format!("perf inject {flag} -o copy <perf.data"));
        assert_eq!(names_in(&home.sh("perf buildid-list -i copy"), &id), listed, "{flag}");
        assert_eq!(names_in(&home.sh("perf script --show-mmap-events -i copy"), &id).len(), mapped, "{flag}");
        assert_eq!(home.sh(&format!("cat perf.data | perf inject {flag} | perf script")), expected, "{flag}");
    }
    assert!(home.sh("perf buildid-cache -l").contains(&id));
}

#[test]
fn known_ids_are_read_as_people_type_them() {
    let (home, id) = with_mappings();
    let app = home.path("app").display().to_string();
    fs::write(home.path("ids"), format!("\u{feff}ABCD0123\t{app}\r\n\r\n")).unwrap();
    home.sh("perf inject -b -i perf.data -o first; perf inject -b --known-build-ids file://ids -i first -o copy");
    let list = home.sh("perf buildid-list -i copy");
    assert_eq!([names_in(&list, "abcd0123 "), names_in(&list, &id)], [["app"], ["caller"]]);
    fails(&home, "perf inject -b --known-build-ids 'abc /app' -i perf.data", 129, "is not a build id");
    let mut foreign = Builder::new();
    foreign.mapping(1, &app, 0x1000..0x2000, 0).header.features.os_release = Some("2.6.32".into());
    fs::write(home.path("foreign"), foreign.file().bytes()).unwrap();
    fails(&home, "perf inject --buildid-all -i foreign -o copy", 0, "another kernel or machine");
    home.sh("rm caller; touch -d tomorrow app");
    fails(&home, "perf inject -b -i perf.data -o copy", 0, "app has changed since");
    fails(&home, "perf inject -b -i perf.data -o copy", 0, "caller gets no build id");
}

#[test]
fn a_known_id_takes_the_place_of_the_one_in_a_mapping() {
    let home = with_program();
    let (app, id) = (home.path("app").display().to_string(), super::build_id(&home, "app"));
    home.sh("perf record -e cpu-clock:u -o file ./app; perf inject --mmap2-buildid-all -i file >pipe; rm app");
    for (style, input) in [("-b", "file"), ("--buildid-all", "pipe"), ("-B", "pipe"), ("--mmap2-buildid-all", "file")] {
        home.sh(&format!("perf inject {style} --known-build-ids 'abcd0123 {app}' -i {input} -o copy"));
        let text = home.sh("perf buildid-list -i copy; perf script -i copy --show-mmap-events");
        assert!(text.contains("abcd0123") && !text.contains(&id) && text.contains("busy_leaf"), "{style}: {text}");
    }
}

#[test]
fn kept_names_follow_their_mappings_from_inodes_to_ids() {
    let home = with_program();
    home.sh("perf record -B -e cpu-clock:u -o perf.data ./app");
    home.sh("perf inject -B -i perf.data -o used; perf inject --mmap2-buildid-all -i perf.data >all; rm -r app .debug");
    for copy in ["used", "all"] {
        assert!(home.sh(&format!("perf report -i {copy}")).contains("busy_leaf"), "{copy}");
    }
}

#[test]
fn a_switch_gets_the_length_of_the_wait_that_followed() {
    let names = ["sched_switch", "sched_stat_sleep", "sched_process_exit"];
    let mut builder = Builder::with_events(names.iter().zip(1..).map(|(name, id)| {
        let mut event = event(&format!("sched:{name}"), id);
        (event.attr.kind, event.attr.sample_type) = (Attr::TRACEPOINT, event.attr.sample_type | SampleType::RAW);
        event
    }));
    let field = "\tfield:pid_t pid;\toffset:0;\tsize:4;\tsigned:1;\n\nprint fmt: \"pid=%d\", REC->pid\n";
    let events =
        names.iter().zip(1..).map(|(name, id)| ("sched".into(), format!("name: {name}\nID: {id}\nformat:\n{field}")));
    builder.header.features.tracing_data =
        Some(TracefsTexts { events: events.collect(), ..Default::default() }.encode());
    // Thread 9 wakes the others. Thread 2 has exited by then, and thread 3 was never seen to leave.
    for (event, tid, about, ip) in
        [(0, 1, 1, 0x10), (0, 1, 1, 0x11), (0, 2, 2, 0x20), (2, 2, 2, 0), (1, 9, 1, 0), (1, 9, 2, 0), (1, 9, 3, 0)]
    {
        builder.event = event;
        builder.sample_with(
            &[ip],
            Sample { pid: tid, tid, period: 700 + event as u64, raw: &i32::to_ne_bytes(about), ..Sample::default() },
        );
    }
    let text =
        with_recording(&builder.file()).sh("perf inject -s -i perf.data | perf script -G -F tid,time,period,event,ip");
    assert_eq!(Vec::from_iter(text.split_whitespace()), ["1", "1.004000:", "701", "sched:sched_switch:", "11"]);
}

/// A trace of this kind, with this many loads by thread 1 that SPE could have written.
pub(super) fn traced(kind: u64, loads: u64) -> Builder {
    let mut events = [event("arm_spe_0//", 1), event("dummy:u", 9)];
    events[0].attr.kind = 9;
    events
        .iter_mut()
        .for_each(|it| it.attr.sample_type = SampleType::ID | SampleType::IP | SampleType::TID | SampleType::TIME);
    let mut builder = Builder::with_events(events);
    let add = |builder: &mut Builder, record: Record<'_>| {
        record.encode(&[], ByteOrder::NATIVE, &mut builder.records).unwrap()
    };
    add(&mut builder, Record::TimeConv(TimeConv { shift: 0, multiplier: 1, zero: 2_000_000_000, wrap: None }));
    builder
        .records
        .extend([u64::from(RecordKind::AUXTRACE_INFO.0) | 32 << 48, kind, 9, 0].map(u64::to_ne_bytes).concat());
    builder.event = 1;
    builder.exec(1, "app").mapping(1, "/app", 0x1000..0x2000, 0).sample(1, 1, &[0x1fff]);
    let packet = |header: u8, value: u64| [&[header][..], &value.to_le_bytes()].concat();
    let load = |index: u64| {
        [
            packet(0xb0, 0x1010 | 1 << 63),
            vec![0x49, 0, 0x42, 6],
            packet(0xb2, 0x5000 + index),
            packet(0x71, 1000 + index),
            vec![0],
        ]
    };
    let trace: Vec<u8> = (0..loads).flat_map(load).flatten().collect();
    add(
        &mut builder,
        Record::Auxtrace(Auxtrace { size: trace.len() as u64, offset: 0, reference: 0, ring: 0, tid: 1, cpu: -1 }),
    );
    builder.records.extend(trace);
    builder
}

#[test]
fn trace_of_any_kind_is_copied_whole_and_indexed() {
    let builder = traced(1, 5000);
    let home = with_recording(&builder.pipe());
    for flags in ["", "-b", "-j"] {
        home.sh(&format!("perf inject -i perf.data | perf inject {flags} -o copy"));
        let (copy, bytes) = (Recording::open(&home.path("copy")).unwrap(), fs::read(home.path("copy")).unwrap());
        let (data, index) = (copy.data_section().unwrap(), copy.header().features.auxtrace_index.clone().unwrap());
        assert!(bytes[data.offset as usize..][..data.size as usize] == builder.records, "{flags}");
        assert_eq!(index, [(data.offset + data.size - 5000 * 32 - 48, 48)]);
    }
    fails(&home, "perf inject --itrace -i copy -o decoded", 1, "not Arm SPE");
}

#[test]
fn an_spe_trace_becomes_ordinary_samples() {
    let home = with_recording(&traced(4, 3).pipe());
    let script = "perf script -F comm,pid,tid,time,event,ip,dso";
    let expected = home.sh(&format!("{script} --itrace=M -i perf.data"));
    home.sh("perf inject --itrace=M -i perf.data -o copy; perf inject --itrace=M --strip -i perf.data -o stripped");
    assert_eq!((home.sh(&format!("{script} -i copy")), expected.matches("memory").count()), (expected.clone(), 3));
    assert_eq!(attempt(&home, "perf report --stats -i stripped").samples(), 3);
    assert!(!Recording::open(&home.path("copy")).unwrap().header().has_trace());
}
