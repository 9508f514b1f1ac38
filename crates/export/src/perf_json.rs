//! The JSON of `perf data convert --to-json`: the header, then every sample with its stack.

use std::io::{self, Write};
use std::sync::{Mutex, PoisonError};

use hashbrown::HashMap;
use serde_json::{Value, json};
use tachy_analysis::{Batch, Delivery, Events, Frame, Item, Resolver, RunError, Session, StackReader, Summary, Worker};
use tachy_format::{Header, Sample};
use tachy_render::inspect::FileFacts;
use tachy_render::json::printable_json;
use tachy_tasks::{DsoId, Thread};

/// Remembered names are forgotten when there are this many.
const MAX_REMEMBERED: usize = 1 << 16;

struct Shared<W> {
    out: W,
    samples: u64,
}

struct Converter<'a, W> {
    events: &'a Events,
    resolver: Resolver,
    stacks: StackReader,
    frames: Vec<Frame>,
    /// The members that follow a frame's address, by file and offset.
    names: HashMap<(DsoId, u64), Vec<u8>>,
    /// A batch's samples, each after a comma.
    text: Vec<u8>,
    samples: u64,
    shared: &'a Mutex<Shared<W>>,
}

/// Writes a recording as it is read. Returns the number of samples, and what the pass saw.
pub fn write_perf_json(
    session: Session,
    facts: &FileFacts,
    mut out: impl Write + Send,
) -> Result<(u64, Summary), RunError> {
    out.write_all(&opening(session.header(), facts)).map_err(RunError::Output)?;
    let (events, symbols) = (session.events().clone(), session.symbols().clone());
    let shared = Mutex::new(Shared { out, samples: 0 });
    let converter = || Converter {
        events: &events,
        resolver: Resolver::new(symbols.clone()),
        stacks: StackReader::new(events.header()),
        frames: Vec::new(),
        names: HashMap::new(),
        text: Vec::new(),
        samples: 0,
        shared: &shared,
    };
    let (_, summary) = session.run(Delivery { emit_in_order: true, ..Delivery::default() }, converter)?;
    let Shared { mut out, samples } = shared.into_inner().unwrap_or_else(PoisonError::into_inner);
    out.write_all(b"\n\t]\n}\n").map_err(RunError::Output)?;
    Ok((samples, summary))
}

fn opening(header: &Header, facts: &FileFacts) -> Vec<u8> {
    let (features, text) = (&header.features, |text: &Option<String>| json!(text.as_deref().unwrap_or_default()));
    let (offset, size) = facts.data.map_or((0, 0), |data| (data.offset, data.size));
    let captured = facts.modified.and_then(|time| jiff::Timestamp::try_from(time).ok());
    let (cpus, clock) = (features.cpu_counts.unwrap_or_default(), features.clock);
    let members: [(&str, Option<Value>); 16] = [
        ("header-version", Some(header.version().into())),
        ("captured-on", captured.map(|time| format!("{time:.0}").into())),
        ("data-offset", Some(offset.into())),
        ("data-size", Some(size.into())),
        ("feat-offset", Some(offset.saturating_add(size).into())),
        ("hostname", Some(text(&features.hostname))),
        ("os-release", Some(text(&features.os_release))),
        ("arch", Some(text(&features.arch))),
        ("cpu-desc", features.cpu_description.as_deref().map(Value::from)),
        ("cpuid", Some(text(&features.cpuid))),
        ("nrcpus-online", Some(cpus.online.into())),
        ("nrcpus-avail", Some(cpus.available.into())),
        ("clockid", clock.map(|clock| clock.clockid.into())),
        ("clock-time", clock.map(|clock| clock.clock_ns.into())),
        ("real-time", clock.map(|clock| clock.wall_ns.into())),
        ("perf-version", Some(text(&features.version))),
    ];
    let members: String = members
        .iter()
        .filter_map(|(key, value)| Some(format!("\n\t\t\"{key}\": {},", printable_json(value.as_ref()?))))
        .collect();
    let words: Vec<String> =
        features.command_line.iter().map(|word| format!("\n\t\t\t{}", printable_json(&json!(word)))).collect();
    let headers = format!("{members}\n\t\t\"cmdline\": [{}\n\t\t]", words.join(","));
    format!("{{\n\t\"linux-perf-json-version\": 1,\n\t\"headers\": {{{headers}\n\t}},\n\t\"samples\": [").into_bytes()
}

/// Appends a member whose value is text, after a comma and `indent`.
fn add_member(out: &mut Vec<u8>, indent: &str, key: &str, value: &str) -> io::Result<()> {
    write!(out, ",\n{indent}{}: {}", printable_json(&key.into()), printable_json(&value.into()))
}

impl<W> Converter<'_, W> {
    fn add_sample(&mut self, item: &Item<'_>, sample: &Sample<'_>, header: &Header) -> io::Result<()> {
        let (event, thread) = (&header.events()[item.event], &**item.thread);
        let (time, pid, tid) = (sample.time.map_or(-1, |time| time as i64), thread.pid, thread.identity.tid);
        write!(self.text, ",\n\t\t{{\n\t\t\t\"timestamp\": {time},\n\t\t\t\"pid\": {pid},\n\t\t\t\"tid\": {tid}")?;
        if let Some(cpu) = sample.cpu {
            write!(self.text, ",\n\t\t\t\"cpu\": {}", cpu as i32)?;
        }
        add_member(&mut self.text, "\t\t\t", "comm", &thread.name)?;

        self.text.extend(b",\n\t\t\t\"callchain\": [");
        self.stacks.load((item, sample, &event.attr), &mut self.resolver, usize::MAX, &mut self.frames);
        if self.frames.first().is_none_or(|first| *first == Frame::TRUNCATED) {
            self.frames.insert(0, Frame { address: sample.ip, mode: sample.mode(), is_return: false });
        }
        for index in 0..self.frames.len() {
            self.text.extend((index > 0).then_some(b','));
            self.add_frame(thread, self.frames[index])?;
        }
        self.text.extend(b"\n\t\t\t]");

        if let Some(format) = self.events.format(event).filter(|_| !sample.raw.is_empty()) {
            let mut value = Vec::new();
            for (index, field) in format.fields().iter().enumerate().filter(|(_, field)| !field.is_common()) {
                value.clear();
                format.print_field(index, sample.raw, &mut value);
                add_member(&mut self.text, "\t\t\t", field.name(), &String::from_utf8_lossy(&value))?;
            }
        }
        self.text.write_all(b"\n\t\t}")
    }

    fn add_frame(&mut self, thread: &Thread, frame: Frame) -> io::Result<()> {
        write!(self.text, "\n\t\t\t\t{{\n\t\t\t\t\t\"ip\": \"{:#x}\"", frame.address)?;
        let place = self.resolver.locate(thread, frame.mode, frame.address);
        if let Some(dso) = place.dso() {
            let key = (dso.id, place.offset());
            if !self.names.contains_key(&key) {
                let mut members = Vec::new();
                if let Some(symbol) = self.resolver.symbol(thread, &place) {
                    add_member(&mut members, "\t\t\t\t\t", "symbol", &self.resolver.name(&symbol))?;
                    add_member(&mut members, "\t\t\t\t\t", "dso", &dso.short_name)?;
                }
                self.names.insert(key, members);
            }
            self.text.extend(&self.names[&key]);
        }
        self.text.write_all(b"\n\t\t\t\t}")
    }
}

impl<W: Write + Send> Worker for Converter<'_, W> {
    fn process(&mut self, batch: &Batch) {
        self.resolver.follow(batch.header());
        if self.names.len() > MAX_REMEMBERED {
            self.names.clear();
        }
        for (item, sample) in batch.items().filter_map(|item| Some((item, item.sample()?))) {
            self.add_sample(&item, &sample, batch.header()).expect("writing to memory cannot fail");
            self.samples += 1;
        }
    }

    fn emit(&mut self, _: &Batch) -> io::Result<()> {
        let mut shared = self.shared.lock().unwrap_or_else(PoisonError::into_inner);
        let first_comma = usize::from(shared.samples == 0);
        shared.out.write_all(self.text.get(first_comma..).unwrap_or_default())?;
        shared.samples += std::mem::take(&mut self.samples);
        self.text.clear();
        Ok(())
    }
}
