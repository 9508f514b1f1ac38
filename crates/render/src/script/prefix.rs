//! Who and when: the start of an entry, which samples and other records share.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use tachy_format::features::ClockReference;
use tachy_format::record::misc;
use tachy_format::{CpuMode, RawRecord, RecordKind};

use super::carry::{Gap, Gaps};
use super::fields::Fields;
use super::layout::EventLayout;
use super::text::{Repeated, Text};
use super::{Options, Times};
use crate::printable;

const NANOSECONDS: u64 = 1_000_000_000;

/// What a record says of its origin.
pub(super) struct Origin<'a> {
    pub record: RawRecord<'a>,
    pub name: &'a str,
    pub pid: i32,
    pub tid: i32,
    pub cpu: Option<u32>,
    pub time: u64,
}

/// From the recording's clock to this machine's local time.
pub(super) struct WallClock(pub ClockReference, pub TimeZone);

pub(super) struct Prefix<'a> {
    options: &'a Options,
    wall_clock: Option<WallClock>,
    /// Some threads' names and ids, by where the name is in memory.
    tasks: [Repeated<(usize, i32, i32, usize)>; 32],
    seconds: Repeated<u64>,
}

impl<'a> Prefix<'a> {
    pub fn new(options: &'a Options, wall_clock: Option<WallClock>) -> Self {
        Self { options, wall_clock, tasks: Default::default(), seconds: Repeated::default() }
    }

    /// Call when the batch has changed, since a name of the new one may be where an old one was.
    pub fn forget_tasks(&mut self) {
        self.tasks = Default::default();
    }

    #[inline]
    pub fn put(&mut self, origin: &Origin<'_>, event: &EventLayout, gaps: &mut Gaps, out: &mut Vec<u8>) {
        let (has, options) = (|field| event.fields.contains(field), self.options);
        let key = (origin.name.as_ptr().addr(), origin.pid, origin.tid, std::ptr::from_ref(event).addr());
        self.tasks[origin.tid as usize % self.tasks.len()].put(key, out, |out| put_task(origin, event, options, out));
        if has(Fields::CPU) {
            match (origin.cpu.map_or(-1, |cpu| cpu as i32), options.compact) {
                (cpu, true) => out.decimal(3, cpu).put(" "),
                (cpu @ 0.., false) => out.put("[").zero_padded(3, cpu as u64).put("] "),
                (cpu, false) => out.format(format_args!("[{cpu:03}] ")),
            };
        }
        if has(Fields::MISC) {
            put_misc(out, origin.record);
        }
        if let Some(clock) = self.wall_clock.as_ref().filter(|_| has(Fields::TOD)) {
            clock.put(out, origin.time, options);
        }
        match options.times {
            _ if !has(Fields::TIME) => {}
            Times::Absolute => {
                let seconds = origin.time / NANOSECONDS;
                self.seconds.put(seconds, out, |out| _ = out.unsigned(5, seconds));
                put_fraction(out, origin.time % NANOSECONDS, options).put(": ");
            }
            _ => gaps.leave(out, Gap::Time(origin.time)),
        }
    }
}

#[inline(never)]
fn put_task(origin: &Origin<'_>, event: &EventLayout, options: &Options, out: &mut Vec<u8>) {
    let has = |field| event.fields.contains(field);
    if has(Fields::COMM) {
        let name = printable(origin.name);
        match options.compact {
            true => out.right(8, &name[..name.floor_char_boundary(8)]),
            false => out.right(if event.has_stack { 0 } else { 16 }, &*name),
        }
        .put(" ");
    }
    match (has(Fields::PID), has(Fields::TID)) {
        (true, true) => {
            let end = out.decimal(7, origin.pid).put("/").len() + 7;
            let padding = end.saturating_sub(out.decimal(0, origin.tid).len());
            out.spaces(padding + 1)
        }
        (true, false) => out.decimal(7, origin.pid).put(" "),
        (false, true) if origin.tid >= 0 => out.unsigned(7, origin.tid as u64).put(" "),
        (false, true) => out.decimal(7, origin.tid).put(" "),
        (false, false) => &mut *out,
    };
}

#[inline]
pub(super) fn put_time(out: &mut Vec<u8>, time: u64, is_negative: bool, options: &Options) {
    match is_negative {
        true => out.right(5, format!("-{}", time / NANOSECONDS)),
        false => out.unsigned(5, time / NANOSECONDS),
    };
    put_fraction(out, time % NANOSECONDS, options).put(": ");
}

#[inline]
fn put_fraction<'a>(out: &'a mut Vec<u8>, nanoseconds: u64, options: &Options) -> &'a mut Vec<u8> {
    out.put(".");
    if options.nanoseconds { out.zero_padded(9, nanoseconds) } else { out.zero_padded(6, nanoseconds / 1000) }
}

fn put_misc(out: &mut Vec<u8>, record: RawRecord<'_>) {
    let has = |bit| record.misc() & bit != 0;
    let mode = match CpuMode::of(record.misc()) {
        CpuMode::Unknown => "",
        CpuMode::Kernel => "K",
        CpuMode::User => "U",
        CpuMode::Hypervisor => "H",
        CpuMode::GuestKernel => "G",
        CpuMode::GuestUser => "g",
    };
    let detail =
        match record.kind() {
            RecordKind::MMAP | RecordKind::MMAP2 if has(misc::MMAP_DATA) => "M",
            RecordKind::COMM if has(misc::EXEC) => "E",
            RecordKind::SWITCH | RecordKind::SWITCH_CPU_WIDE if has(misc::SWITCH_OUT) => {
                if has(misc::SWITCH_OUT_PREEMPT) { "Sp" } else { "S" }
            }
            _ => "",
        };
    out.put(mode).put(detail).spaces(6 - mode.len() - detail.len());
}

impl WallClock {
    fn put(&self, out: &mut Vec<u8>, time: u64, options: &Options) {
        let Self(reference, zone) = self;
        let wall = reference.wall_ns.wrapping_add(time).wrapping_sub(reference.clock_ns);
        // Every 64-bit count of nanoseconds is within jiff's range.
        let local = zone.to_datetime(Timestamp::from_nanosecond(wall.into()).unwrap_or_default());
        out.format(format_args!("{}", local.strftime("%F %T")));
        put_fraction(out, wall % NANOSECONDS, options).put(" ");
    }
}
