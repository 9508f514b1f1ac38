//! Firefox Profiler's processed format. Its table of stacks is the stack tree as it is.

use std::io::{self, BufWriter, Write};
use std::iter::repeat_n;

use serde_json::{Value, json};
use tachy_analysis::profile::Moment;
use tachy_render::inspect::build_id_text;
use tachy_render::printable;

use crate::frames::{Frame, Table};
use crate::json::{Each, members};
use crate::{Export, MAKER, WeighBy};

/// The first version in which threads share their tables. The profiler upgrades older files as it loads them.
const VERSION: u32 = 60;
/// The name and colour of each [`Kind`](crate::frames::Kind), in its order. The profiler needs a grey one.
const CATEGORIES: [(&str, &str); 4] = [("Other", "grey"), ("User", "yellow"), ("Kernel", "orange"), ("JIT", "green")];
const LIBRARY_RESOURCE: u32 = 1;

fn milliseconds(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / 1e6
}

/// Writes a timeline for each thread, which takes a query that keeps moments.
pub fn write_firefox(out: &mut dyn Write, export: &Export<'_>) -> io::Result<()> {
    let (out, moments) = (&mut BufWriter::with_capacity(1 << 16, out), &export.tree.moments);
    let start = moments.iter().map(|moment| moment.time).min().unwrap_or(0);
    write!(out, "{{")?;
    members!(out, "meta": meta(export, start), "pages": [(); 0], "profilerOverhead": [(); 0], "counters": [(); 0]);
    write_tables(out, export)?;
    write!(out, ",\"threads\":[")?;
    for (index, moments) in moments.chunk_by(|a, b| a.context == b.context).enumerate() {
        writeln!(out, "{}", if index == 0 { "" } else { "," })?;
        write_thread(out, export, moments, start)?;
    }
    writeln!(out, "]}}")?;
    out.flush()
}

fn meta(export: &Export<'_>, start: u64) -> Value {
    let features = &export.profile.events().header().features;
    let wall = features.clock.as_ref().map(|clock| clock.wall_ns.wrapping_add(start).wrapping_sub(clock.clock_ns));
    let entry = |label: &str, text: &str| json!({ "label": label, "format": "string", "value": printable(text) });
    let facts = [
        ("Event", Some(export.event.as_str())),
        ("Weights", Some(if export.is_time { "time" } else { export.unit })),
        ("Host", features.hostname.as_deref()),
        ("Exported by", Some(MAKER)),
    ];
    let facts = facts.into_iter().filter_map(|(label, text)| Some(entry(label, text?)));
    let entries: Vec<Value> = facts.chain(export.notes.iter().map(|note| entry("Note", note))).collect();
    let mut meta = json!({
        "version": 24,
        "preprocessedProfileVersion": VERSION,
        "product": format!("{}: {}", export.title, export.event),
        "interval": milliseconds(interval(&export.tree.moments)),
        "startTime": wall.map_or(0.0, milliseconds),
        "processType": 0,
        "categories": CATEGORIES.map(|(name, color)| json!({ "name": name, "color": color, "subcategories": ["Other"] })),
        "markerSchema": [],
        "pausedRanges": [],
        "oscpu": printable(format!("Linux {}", features.os_release.as_deref().unwrap_or_default()).trim()),
        "CPUName": printable(features.cpu_description.as_deref().unwrap_or_default()),
        "symbolicated": true,
        "symbolicationNotSupported": true,
        "usesOnlyOneStackType": true,
        "sourceCodeIsNotOnSearchfox": true,
        "extra": [{ "label": "Recording", "entries": entries }],
    });
    if export.is_cpu_time {
        meta["sampleUnits"] = json!({ "time": "ms", "eventDelay": "ms", "threadCPUDelta": "µs" });
    }
    meta
}

/// The usual nanoseconds between a thread's samples, which is how wide the timeline draws each.
fn interval(moments: &[Moment]) -> u64 {
    let pairs =
        moments.windows(2).step_by(moments.len() / 10_000 + 1).filter(|pair| pair[0].context == pair[1].context);
    let mut gaps: Vec<u64> = pairs.map(|pair| pair[1].time - pair[0].time).filter(|gap| *gap > 0).collect();
    gaps.sort_unstable();
    gaps.get(gaps.len() / 2).copied().unwrap_or(1_000_000)
}

fn write_tables(out: &mut impl Write, export: &Export<'_>) -> io::Result<()> {
    let (frames, mut files) = (export.frames(), export.profile.files());
    files.dedup_by_key(|file| file.name);
    let (mut strings, mut sources, mut functions) = (Table::default(), Table::default(), Table::default());
    let mut function = |frame: &Frame<'_>| {
        let resource = frame.dso.and_then(|dso| files.binary_search_by_key(&dso, |file| file.name).ok());
        let source = frame.source.as_ref().map(|(file, _)| sources.number(strings.number(file.to_string())));
        functions.number((strings.number(frame.name.to_string()), resource.map_or(-1, |index| index as i64), source))
    };
    let function_of: Vec<u32> = frames.iter().map(&mut function).collect();
    let file_names: Vec<u32> = files.iter().map(|file| strings.number(printable(file.name).into())).collect();
    let libraries = files.iter().map(|file| {
        let (name, path, id) = (printable(file.name), printable(file.path), file.build_id.map(build_id_text));
        json!({ "name": name, "path": path, "debugName": name, "debugPath": path, "breakpadId": "", "codeId": id, "arch": null })
    });
    write!(out, ",")?;
    members!(out, "libs": libraries.collect::<Value>());

    let all = |value: Value, count: usize| Each(move || repeat_n(value.clone(), count));
    let (nodes, count) = (&export.tree.nodes[1..], frames.len());
    write!(out, ",\"shared\":{{\"stackTable\":{{")?;
    members!(out,
        "length": nodes.len(),
        "frame": Each(|| nodes.iter().map(|node| node.frame)),
        "prefix": Each(|| nodes.iter().map(|node| node.parent.checked_sub(1))),
    );
    write!(out, "}},\"frameTable\":{{")?;
    members!(out,
        "length": count,
        "func": function_of,
        "category": Each(|| frames.iter().map(|frame| frame.kind as u8)),
        "inlineDepth": Each(|| frames.iter().map(|frame| u8::from(frame.is_inlined))),
        "line": Each(|| frames.iter().map(|frame| frame.source.as_ref().map(|(_, line)| line))),
        "subcategory": all(0.into(), count),
        "address": all((-1).into(), count),
        "innerWindowID": all(0.into(), count),
        "nativeSymbol": all(Value::Null, count),
        "column": all(Value::Null, count),
    );
    let (functions, count) = (&functions.values, functions.values.len());
    write!(out, "}},\"funcTable\":{{")?;
    members!(out,
        "length": count,
        "name": Each(|| functions.iter().map(|function| function.0)),
        "resource": Each(|| functions.iter().map(|function| function.1)),
        "source": Each(|| functions.iter().map(|function| function.2)),
        "isJS": all(false.into(), count),
        "relevantForJS": all(false.into(), count),
        "lineNumber": all(Value::Null, count),
        "columnNumber": all(Value::Null, count),
    );
    let (count, sources) = (files.len(), sources.values);
    write!(out, "}},")?;
    members!(out,
        "resourceTable": json!({
            "length": count,
            "lib": Vec::from_iter(0..count),
            "name": file_names,
            "host": vec![(); count],
            "type": vec![LIBRARY_RESOURCE; count],
        }),
        "nativeSymbols": json!({ "length": 0, "libIndex": [], "address": [], "name": [], "functionSize": [] }),
        "sources": json!({ "length": sources.len(), "uuid": vec![(); sources.len()], "filename": sources }),
        "stringArray": strings.values,
    );
    write!(out, "}}")
}

fn write_thread(out: &mut impl Write, export: &Export<'_>, moments: &[Moment], start: u64) -> io::Result<()> {
    let (context, owner) = (moments[0].context, export.owner(moments[0].context));
    let name = owner.name.unwrap_or_else(|| "all".into());
    let (pid, process) = owner.process.unwrap_or_else(|| (context as i32, name.clone()));
    let tid = owner.tid.unwrap_or(pid);
    // Tracks are told apart by their ids alone, so those of merged machines need what their names end in.
    let machine = process.rfind('@').map_or("", |at| &process[at..]);
    let time = |moment: &Moment| milliseconds(moment.time - start);
    let first = time(&moments[0]);
    write!(out, "{{")?;
    members!(out,
        "name": name,
        "processName": process,
        "pid": format!("{pid}{machine}"),
        "tid": if machine.is_empty() { json!(tid) } else { json!(format!("{tid}{machine}")) },
        "isMainThread": tid == pid,
        "processType": "default",
        "processStartupTime": 0,
        "processShutdownTime": (),
        "registerTime": first,
        "unregisterTime": (),
        "pausedRanges": [(); 0],
        "markers": json!({ "length": 0, "category": [], "data": [], "name": [], "phase": [], "startTime": [], "endTime": [] }),
    );
    write!(out, ",\"samples\":{{")?;
    members!(out,
        "length": moments.len(),
        "stack": Each(|| moments.iter().map(|moment| moment.node - 1)),
        "time": Each(|| moments.iter().map(time)),
        "weightType": if export.is_time { "tracing-ms" } else { "samples" },
    );
    write!(out, ",")?;
    let periods = || moments.iter().map(|moment| moment.period);
    // The profiler sorts threads by this, and draws their activity from it.
    if export.is_cpu_time {
        members!(out, "threadCPUDelta": Each(|| periods().map(|period| period / 1000)));
        write!(out, ",")?;
    }
    match export.weigh_by {
        WeighBy::Samples => members!(out, "weight": ()),
        WeighBy::Period if export.is_time => members!(out, "weight": Each(|| periods().map(milliseconds))),
        WeighBy::Period => members!(out, "weight": Each(periods)),
    }
    write!(out, "}}}}")
}
