//! Choosing and splitting samples by their events, their addresses and their tracepoints' fields.

use std::fs;

use tachy_format::{Attr, Record, Sample, SampleType};
use tachy_tracepoint::TracefsTexts;

use super::{add, assert_refused, squeezed, two_threads};
use crate::support::link::Linked;
use crate::support::program::{at, rows, save, stack, start};
use crate::support::recording::{Builder, Saved, event};

/// Samples in `parse` and `alloc` are between `enter` and `leave`.
fn switched() -> Saved {
    let mut builder = start(Builder::with_events([event("work", 0), event("enter:u", 1), event("../leave", 2)]));
    for (event, path) in [(0, "main"), (1, "eval"), (0, "parse"), (0, "alloc"), (2, "copy"), (0, "lock")] {
        builder.event = event;
        add(&mut builder, 10, &[(path, 1)]);
    }
    save(&builder)
}

fn functions(saved: &Saved, args: &str) -> String {
    let text = saved.tachy(&format!("script --kallsyms kallsyms -G -F ip,sym {args}")).success();
    text.split_whitespace().skip(1).step_by(2).collect::<Vec<_>>().join(" ")
}

#[test]
fn events_switch_samples_on_and_off() {
    let (saved, both) = (switched(), "--switch-on enter --switch-off ../leave");
    assert_eq!(functions(&saved, both), "parse alloc");
    assert_eq!(functions(&saved, &format!("{both} --show-on-off-events")), "eval parse alloc copy");
    assert_eq!(functions(&saved, "--switch-off enter:u"), "main");
    assert_eq!(rows(&saved, &format!("{both} -g none -F overhead,sym")), ["50.00% [k] alloc", "50.00% [k] parse"]);
    let times = saved.tachy(&format!("script {both} --deltatime -F time")).success();
    assert_eq!(squeezed(&times), ["0.000000:", "0.001000:"]);
    assert_refused(&saved, "script --switch-on wrok", 1, "no event `wrok` (did you mean `work`?)");
}

#[test]
fn each_event_is_dumped_to_a_new_file_beside_the_recording() {
    let saved = switched();
    let path = |name: &str| saved.folder.path().join(name);
    fs::write(path("precious"), "kept").unwrap();
    std::os::unix::fs::symlink(path("precious"), path("perf.data.work.dump")).unwrap();
    let said = saved.tachy("script --per-event-dump -F tid,event").success();
    assert!(said.starts_with("[ perf script: Wrote 0.000 MB perf.data.work.dump (4 samples) ]\n"), "{said}");
    let read = |name| squeezed(&fs::read_to_string(path(name)).unwrap());
    assert_eq!([read("perf.data.work.dump"), read("precious")], [vec!["10 work:"; 4], vec!["kept"]]);
    assert_eq!(read("perf.data..._leave.dump"), ["10 ../leave:"]);
}

#[test]
fn samples_are_chosen_by_address() {
    let saved = two_threads();
    assert_eq!(functions(&saved, &format!("-S {:#x},parse", at("lock"))), "parse lock lock");
    let before_copy = format!("-S {:x} --addr-range", at("copy") - 4);
    assert_eq!([4, 5].map(|bytes| functions(&saved, &format!("{before_copy} {bytes}"))), ["", "copy copy copy"]);
    assert_eq!(rows(&saved, &format!("-g none --no-children -s sym -S {:#x}", at("lock"))), ["20.00% [k] lock"]);
    assert_refused(&saved, "script -S main --addr-range 8", 129, "name one with -S");
}

#[test]
fn samples_that_come_too_late_are_counted() {
    let mut builder = start(Builder::new());
    for _ in 0..3 {
        builder.sample(10, 10, &stack("main")).records.extend(finished_round());
    }
    builder.time -= 10_000_000;
    builder.sample(10, 10, &stack("main"));
    let outcome = builder.file().tachy("script -d");
    assert!(outcome.stdout.is_empty() && outcome.stderr.contains("Misordered timestamps: 1\n"), "{outcome:?}");
}

fn finished_round() -> Vec<u8> {
    let mut bytes = Vec::new();
    Record::FinishedRound.encode(&[], tachy_format::ByteOrder::NATIVE, &mut bytes).unwrap();
    bytes
}

/// Two tracepoints that share the field `size`.
pub fn allocations() -> Saved {
    let format = |name: &str, id: u64, second: &str| {
        format!(
            "name: {name}\nID: {id}\nformat:\n\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\
             \tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n\
             \tfield:unsigned int size;\toffset:8;\tsize:4;\tsigned:0;\n\
             \tfield:unsigned int {second};\toffset:12;\tsize:4;\tsigned:0;\n\n\
             print fmt: \"size=%u {second}=%s\", REC->size, REC->{second} ? \"yes\" : \"no\"\n"
        )
    };
    let tracepoint = |name, id| {
        let mut event = event(name, id);
        (event.attr.kind, event.attr.sample_type) = (Attr::TRACEPOINT, event.attr.sample_type | SampleType::RAW);
        event
    };
    let mut builder = start(Builder::with_events([tracepoint("heap:take", 1), tracepoint("heap:give", 2)]));
    let formats = [format("take", 1, "zeroed"), format("give", 2, "cached")];
    let header_page = "\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n".into();
    let texts = TracefsTexts {
        header_page,
        events: formats.map(|text| ("heap".into(), text)).into(),
        page_size: 4096,
        ..TracefsTexts::default()
    };
    builder.header.features.tracing_data = Some(texts.encode());
    for (event, size, flag) in [(0, 64, 1), (0, 64, 0), (0, 8, 1), (0, 64, 1), (1, 64, 0)] {
        let raw = [event + 1, 10, size, flag].map(u32::to_ne_bytes).concat();
        builder.event = event as usize;
        builder.sample_with(&stack("alloc"), Sample { pid: 10, tid: 10, period: 1, raw: &raw, ..Sample::default() });
    }
    save(&builder)
}

#[test]
fn a_tracepoints_fields_are_keys() {
    let saved = allocations();
    let table = |args| rows(&saved, &format!("-g none --no-children {args}"));
    assert_eq!(table("-s size"), ["75.00% 64", "25.00% 8", "100.00% 64"]);
    assert_eq!(table("-s zeroed"), ["75.00% yes", "25.00% no", "100.00%"]);
    assert_eq!(table("-s take.zeroed/raw,%2.size"), ["75.00% 1", "25.00% 0", "100.00% 64"]);
    assert_eq!(table("--raw-trace"), ["50.00% 64 1", "25.00% 8 1", "25.00% 64 0", "100.00% 64 0"]);
    assert_eq!(table("-H -s size,zeroed")[..3], ["75.00% 64", "50.00% yes", "25.00% no"]);
    assert_refused(&saved, "report -s zerod", 129, "did you mean `zeroed`?");
    assert_refused(&saved, "report -s heap.size", 129, "could be `heap:take` or `heap:give`");
}

#[test]
fn under_perfs_name_warnings_have_its_word() {
    let (saved, linked) = (two_threads(), Linked::tachy());
    let said = linked.sh(&format!("perf report --pid 1 -i {} 2>&1 >/dev/null", saved.path.display()));
    assert!(
        said.contains("no sample passes") && said.lines().all(|line| line.starts_with("tachy: Warning: ")),
        "{said}"
    );
}
