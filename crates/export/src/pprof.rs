//! pprof's protocol buffer, before it is compressed.

use std::io::{self, Write};

use prost::Message;
use tachy_render::inspect::build_id_text;
use tachy_render::printable;

use crate::frames::Table;
use crate::{Export, WeighBy};

/// Messages that follow one another are read as one, so samples are written this many at a time.
const SAMPLES_AT_ONCE: usize = 4096;

/// The part of `perftools.profiles.Profile` that is used. Text is an index into `strings`, and ids start at one.
#[derive(Message)]
struct Profile {
    #[prost(message, repeated, tag = "1")]
    sample_types: Vec<ValueType>,
    #[prost(message, repeated, tag = "2")]
    samples: Vec<Sample>,
    #[prost(message, repeated, tag = "3")]
    mappings: Vec<Mapping>,
    #[prost(message, repeated, tag = "4")]
    locations: Vec<Location>,
    #[prost(message, repeated, tag = "5")]
    functions: Vec<Function>,
    #[prost(string, repeated, tag = "6")]
    strings: Vec<String>,
    #[prost(uint64, tag = "9")]
    time: u64,
    #[prost(uint64, tag = "10")]
    duration: u64,
    #[prost(message, optional, tag = "11")]
    period_type: Option<ValueType>,
    #[prost(uint64, tag = "12")]
    period: u64,
    #[prost(uint32, repeated, tag = "13")]
    comments: Vec<u32>,
    #[prost(uint32, tag = "14")]
    default_sample_type: u32,
}

#[derive(Clone, Copy, Message)]
struct ValueType {
    #[prost(uint32, tag = "1")]
    name: u32,
    #[prost(uint32, tag = "2")]
    unit: u32,
}

#[derive(Message)]
struct Sample {
    /// Leaf first.
    #[prost(uint32, repeated, tag = "1")]
    locations: Vec<u32>,
    #[prost(uint64, repeated, tag = "2")]
    values: Vec<u64>,
    #[prost(message, repeated, tag = "3")]
    labels: Vec<Label>,
}

#[derive(Clone, Copy, Message)]
struct Label {
    #[prost(uint32, tag = "1")]
    key: u32,
    #[prost(uint32, tag = "2")]
    text: u32,
}

#[derive(Message)]
struct Mapping {
    #[prost(uint32, tag = "1")]
    id: u32,
    #[prost(uint32, tag = "5")]
    path: u32,
    #[prost(uint32, tag = "6")]
    build_id: u32,
    /// Keeps pprof from looking for names itself.
    #[prost(bool, tag = "7")]
    has_functions: bool,
}

#[derive(Message)]
struct Location {
    #[prost(uint32, tag = "1")]
    id: u32,
    #[prost(uint32, tag = "2")]
    mapping: u32,
    #[prost(message, repeated, tag = "4")]
    lines: Vec<Line>,
}

#[derive(Message)]
struct Line {
    #[prost(uint32, tag = "1")]
    function: u32,
    #[prost(uint32, tag = "2")]
    line: u32,
}

#[derive(Message)]
struct Function {
    #[prost(uint32, tag = "1")]
    id: u32,
    #[prost(uint32, tag = "2")]
    name: u32,
    #[prost(uint32, tag = "4")]
    file: u32,
}

/// Writes each distinct stack once, with its samples and their periods. The format wants `out` to compress.
pub fn write_pprof(out: &mut dyn Write, export: &Export<'_>) -> io::Result<()> {
    let (tree, mut strings) = (&export.tree, Table::default());
    let mut text = |text: &str| strings.number(text.to_owned());
    text("");
    let head = head(export, &mut text);
    for alike in tree.samples.chunk_by(|a, b| a.context == b.context) {
        let owner = export.owner(alike[0].context);
        let ids = [("pid", owner.process.map(|(pid, _)| pid)), ("tid", owner.tid)];
        let labels = ids.map(|(key, id)| (key, id.map(|id| id.to_string()))).into_iter().chain([("comm", owner.name)]);
        let labels: Vec<Label> =
            labels.filter_map(|(key, value)| Some(Label { text: text(&value?), key: text(key) })).collect();
        for some in alike.chunks(SAMPLES_AT_ONCE) {
            let samples = some.iter().map(|samples| Sample {
                locations: tree.stack(samples.node).map(|frame| frame + 1).collect(),
                values: vec![samples.weight.samples, samples.weight.period],
                labels: labels.clone(),
            });
            out.write_all(&Profile { samples: samples.collect(), ..Profile::default() }.encode_to_vec())?;
        }
    }
    out.write_all(&Profile { strings: strings.values, ..head }.encode_to_vec())
}

/// All but the samples and the strings.
fn head(export: &Export<'_>, text: &mut impl FnMut(&str) -> u32) -> Profile {
    let (frames, mut files) = (export.frames(), export.profile.files());
    files.dedup_by_key(|file| file.name);
    let index = |dso: Option<&str>| files.binary_search_by_key(&dso?, |file| file.name).ok();
    let (mut mappings, mut functions, mut own) = (Table::default(), Table::default(), vec![0u64; files.len()]);
    // pprof takes the first mapping for the program, so that is the likeliest: no library, and with the most samples.
    for node in &export.tree.nodes[1..] {
        index(frames[node.frame as usize].dso).into_iter().for_each(|file| own[file] += node.own.samples);
    }
    let is_program = |file: usize| !files[file].name.starts_with('[') && !files[file].name.contains(".so");
    if let Some(file) = (0..files.len()).max_by_key(|&file| (is_program(file), own[file])) {
        mappings.number(file);
    }
    let locations = frames.iter().zip(1..).map(|(frame, id)| {
        let (file, line) = frame.source.as_ref().map_or((0, 0), |(file, line)| (text(file), *line));
        let mapping = index(frame.dso).map_or(0, |file| mappings.number(file) + 1);
        let function = functions.number((text(&frame.name), file, mapping)) + 1;
        Location { id, mapping, lines: vec![Line { function, line }] }
    });
    let locations = locations.collect();
    let mappings = mappings.values.iter().zip(1..).map(|(&file, id)| Mapping {
        id,
        path: text(&printable(files[file].path)),
        build_id: text(&files[file].build_id.map(build_id_text).unwrap_or_default()),
        has_functions: true,
    });
    let mappings = mappings.collect();

    let samples = ValueType { name: text("samples"), unit: text("count") };
    let periods =
        ValueType { name: text(&export.event), unit: text(if export.is_clock { "nanoseconds" } else { "count" }) };
    let (features, total) = (&export.profile.events().header().features, export.total());
    let wall = features.clock.as_ref().zip(features.sample_times);
    Profile {
        sample_types: vec![samples, periods],
        mappings,
        locations,
        functions: functions.values.iter().zip(1..).map(|(&(name, file, _), id)| Function { id, name, file }).collect(),
        time: wall.map_or(0, |(clock, (first, _))| clock.wall_ns.wrapping_add(first).wrapping_sub(clock.clock_ns)),
        duration: features.sample_times.map_or(0, |(first, last)| last.saturating_sub(first)),
        period_type: Some(periods),
        period: total.period / total.samples.max(1),
        comments: export.notes.iter().map(|note| text(note)).collect(),
        default_sample_type: if export.weigh_by == WeighBy::Samples { samples.name } else { periods.name },
        ..Profile::default()
    }
}
