//! One worker's state, and what it does with each record.

use std::io;
use std::sync::{Arc, Mutex, PoisonError};

use jiff::tz::TimeZone;
use tachy_analysis::{Batch, Events, Item, Resolver};
use tachy_format::{AttrFlags, Record, RecordKind, SampleId};

use super::carry::{Carry, Gap, Gaps};
use super::code::Code;
use super::fields::Fields;
use super::frames::Frames;
use super::in_order::Printer;
use super::layout::Layout;
use super::names::Names;
use super::prefix::{Origin, Prefix, WallClock};
use super::text::{Repeated, Text};
use super::{Options, records};

pub(super) struct ScriptPrinter<'a> {
    first_layout: &'a Layout,
    /// Replaces the first when a pipe has brought more events or their formats.
    later_layout: Option<Layout>,
    carry: &'a Mutex<Carry>,
    parts: Parts<'a>,
}

/// What the fields are made with.
pub(super) struct Parts<'a> {
    pub options: &'a Options,
    pub prefix: Prefix<'a>,
    pub period: Repeated<u64>,
    pub names: Names<'a>,
    pub frames: Frames<'a>,
    pub code: Code,
    pub gaps: Gaps,
    /// Whether and where a sample's text goes is decided in its turn.
    pub is_routed: bool,
}

impl<'a> ScriptPrinter<'a> {
    pub fn new(
        options: &'a Options,
        layout: &'a Layout,
        resolver: Resolver,
        carry: &'a Mutex<Carry>,
        is_routed: bool,
    ) -> Self {
        let header = layout.events.header();
        let clock = header.features.clock.filter(|_| layout.prints(Fields::TOD));
        let parts = Parts {
            options,
            prefix: Prefix::new(options, clock.map(|clock| WallClock(clock, TimeZone::system()))),
            period: Repeated::default(),
            names: Names::new(resolver, header, options),
            frames: Frames::new(options, layout.architecture.clone(), header),
            code: Code::default(),
            gaps: Gaps::default(),
            is_routed,
        };
        Self { first_layout: layout, later_layout: None, carry, parts }
    }
}

impl Printer for ScriptPrinter<'_> {
    fn begin(&mut self, batch: &Batch) {
        let (known, header) = (self.later_layout.as_ref().unwrap_or(self.first_layout).events.header(), batch.header());
        self.parts.names.resolver.follow(header);
        let is_same = Arc::ptr_eq(known, header)
            || (known.events() == header.events() && known.features.tracing_data == header.features.tracing_data);
        if !is_same {
            self.later_layout = Some(Layout::new(Arc::new(Events::new(header.clone())), self.parts.options));
        }
        if self.first_layout.prints(Fields::SYM) {
            self.parts.names.prepare(batch.items().filter_map(|item| item.own_place()));
        }
    }

    fn start_text(&mut self) {
        self.parts.prefix.forget_tasks();
        self.parts.frames.forget_printed();
    }

    #[inline]
    fn print(&mut self, item: &Item<'_>, out: &mut Vec<u8>) {
        let layout = self.later_layout.as_ref().unwrap_or(self.first_layout);
        match item.record.kind() {
            RecordKind::SAMPLE => self.parts.put_sample(item, layout, out),
            _ => self.parts.put_other(item, layout, out),
        }
    }

    fn complete(&mut self, text: &mut Vec<u8>) -> io::Result<()> {
        let mut carry = self.carry.lock().unwrap_or_else(PoisonError::into_inner);
        self.parts.gaps.fill(text, &mut carry, self.parts.options)
    }

    fn is_complete(&self) -> bool {
        self.parts.gaps.is_empty()
    }
}

impl Parts<'_> {
    fn put_other(&mut self, item: &Item<'_>, layout: &Layout, out: &mut Vec<u8>) {
        let (kind, is_shown) = (item.record.kind(), self.options.shown.includes(item.record.kind()));
        if !is_shown && kind != RecordKind::CGROUP {
            return;
        }
        let Ok(record) = Record::parse(item.record) else { return };
        if let Record::Cgroup { id, path } = record {
            self.gaps.leave(out, Gap::NewCgroup(id, std::mem::take(Vec::new().untrusted(path))));
        }
        if !is_shown {
            return;
        }
        if kind.is_from_kernel() {
            let origin = origin_of(item, &record, layout);
            if origin.cpu.is_some() && !self.options.filter.covers(None, origin.cpu) {
                return;
            }
            self.prefix.put(&origin, &layout.by_event[item.event], &mut self.gaps, out);
        }
        records::put_kind(kind, out);
        records::put_details(&record, item.thread, &mut self.names.resolver, out);
    }
}

fn origin_of<'a>(item: &Item<'a>, record: &Record<'_>, layout: &Layout) -> Origin<'a> {
    let attr = &layout.events.header().events()[item.event].attr;
    let trailer = match attr.flags.contains(AttrFlags::SAMPLE_ID_ALL) {
        true => SampleId::parse(item.record, attr).unwrap_or_default(),
        false => {
            let (task, time) = match record {
                Record::Mmap(mmap) => (Some((mmap.pid, mmap.tid)), None),
                Record::Comm(comm) => (Some((comm.pid, comm.tid)), None),
                Record::Fork(task) | Record::Exit(task) => (Some((task.pid, task.tid)), Some(task.time)),
                Record::Namespaces { pid, tid, .. } => (Some((*pid, *tid)), None),
                _ => (None, None),
            };
            SampleId { task, time, cpu: Some(0), ..SampleId::default() }
        }
    };
    let (pid, tid) = trailer.task.unwrap_or((-1, -1));
    Origin { record: item.record, name: &item.thread.name, pid, tid, cpu: trailer.cpu, time: trailer.time.unwrap_or(0) }
}
