//! The cells that are made anew for each sample.

use std::sync::Arc;

use tachy_format::{Event, Header, Sample};
use tachy_tracepoint::Value;

use super::context::trace_text;
use super::{Cell, Key, Query};
use crate::{Events, Item, Resolver};

/// The names of the kernel's `PERF_TXN_*` bits, from the lowest.
const TRANSACTION_FLAGS: [&str; 8] = ["EL", "TX", "SYNC", "ASYNC", "RETRY", "CON", "CAP-WRITE", "CAP-READ"];
const SYNCHRONOUS_OR_NOT: u64 = 0b1100;

/// A field of tracepoints that tells rows apart.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TraceField {
    /// The only event whose field it is, by its name.
    pub event: Option<String>,
    /// The field's name.
    pub name: String,
    /// Its value as it was recorded, rather than as the kernel's text has it.
    pub is_raw: bool,
}

/// What one sample's labels are made from.
pub(super) struct Labeller<'a> {
    pub query: &'a Query,
    pub events: &'a Events,
    pub event: &'a Event,
    pub item: &'a Item<'a>,
    pub sample: &'a Sample<'a>,
    pub parent: Option<Arc<str>>,
}

impl Labeller<'_> {
    /// A cell for each key of the query that is a label, and that the sample has.
    pub fn labels(&self, resolver: &mut Resolver) -> Box<[(Key, Cell)]> {
        let (Self { item, sample, .. }, mut text) = (self, None);
        let label = |&key: &Key| {
            let cell = match key {
                Key::Parent => Cell::Text(self.parent.clone()?),
                Key::Socket => Cell::Number(socket_of(self.events.header(), sample.cpu?)?.into()),
                Key::Cgroup => Cell::Text(item.containers().cgroup_path(sample.cgroup, sample.time)?),
                Key::CgroupNamespace => Cell::Text(item.containers().namespace(sample.tid, sample.time)?),
                Key::Transaction => Cell::Text(transaction(sample.transaction).into()),
                Key::DsoSize => {
                    let mapping = resolver.locate(item.thread, sample.mode(), sample.ip).mapping?;
                    Cell::Number(mapping.end - mapping.start)
                }
                Key::TraceField(index) => self.trace_field(index, &mut text, resolver)?,
                _ => return None,
            };
            Some((key, cell))
        };
        self.query.keys.iter().filter_map(label).collect()
    }

    /// `text` keeps the tracepoint's text from one of its fields to the next.
    fn trace_field(&self, index: u16, text: &mut Option<Arc<str>>, resolver: &mut Resolver) -> Option<Cell> {
        let (asked, format) = (self.query.trace_fields.get(usize::from(index))?, self.events.format(self.event)?);
        let is_of_event = asked.event.as_ref().is_none_or(|name| *name == self.events.name(self.event));
        let index = format.fields().iter().position(|field| field.name() == asked.name).filter(|_| is_of_event)?;
        let raw = self.sample.raw;
        // In the tracepoint's text, a string or an array has no end that can be told.
        let is_number = matches!(format.value(&format.fields()[index], raw)?, Value::Signed(_) | Value::Unsigned(_));
        let printed = || trace_text(self.query, format, raw, self.item.thread, resolver);
        let shown = (is_number && !asked.is_raw).then(|| word_after(text.get_or_insert_with(printed), &asked.name));
        let word = shown.flatten().unwrap_or_else(|| {
            let mut text = Vec::new();
            format.print_field(index, raw, &mut text);
            String::from_utf8_lossy(&text).into()
        });
        let number = word.parse::<u64>().ok().filter(|number| number.to_string() == word);
        Some(number.map_or_else(|| Cell::Text(word.into()), Cell::Number))
    }
}

/// The value in `name=value`.
fn word_after(text: &str, name: &str) -> Option<String> {
    text.split(' ').find_map(|word| Some(word.strip_prefix(name)?.strip_prefix('=')?.trim_end_matches(',').into()))
}

/// The socket of a CPU of the recorded machine, if the recording says.
pub fn socket_of(header: &Header, cpu: u32) -> Option<u32> {
    header.features.cpu_topology.as_ref()?.cpus.get(cpu as usize)?.socket.try_into().ok()
}

fn transaction(bits: u64) -> String {
    let flags = (0..).zip(TRANSACTION_FLAGS).filter(|(bit, _)| bits >> bit & 1 != 0).map(|(_, name)| name.to_string());
    let neither = (bits != 0 && bits & SYNCHRONOUS_OR_NOT == 0).then(|| "NEITHER".into());
    let code = (bits >> 32 != 0).then(|| format!(":{:x}", bits >> 32));
    flags.chain(neither).chain(code).collect::<Vec<_>>().join(" ")
}
