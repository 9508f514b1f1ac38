//! The cache lines that threads contend for, and why.

mod counts;
mod names;
mod strays;
mod uses;
mod verdict;

use std::cmp::Reverse;

pub use counts::{Count, Counts};
use tachy_format::{CpuMode, Snoop};
pub use uses::{Apart, Latencies, Use};
pub use verdict::Verdict;
use verdict::{Bytes, Sighting, judge};

use crate::memory::{Data, Mechanism, MemoryEvent, Sums};
use crate::profile::{Cell, Counted, Key, Profile, Weight};

/// The keys that the query must have.
pub const KEYS: [Key; 4] = [Key::Thread, Key::SourceLine, Key::Symbol, Key::Dso];
/// A line with a smaller share of what lines are ranked by is left out, unless all are asked for.
const LEAST_SHARE: f64 = 0.001;

/// What is asked of the lines.
#[derive(Clone, Copy, Debug)]
pub struct Question {
    /// Bytes in a line: a power of two.
    pub line_size: u64,
    /// What measured lines are ranked by.
    pub rank: &'static [Count],
    /// Leave no contended line out.
    pub wants_all: bool,
    /// What tells a line's uses apart, besides their offsets.
    pub apart: Apart,
}

/// A contended cache line.
pub struct Line<'a> {
    /// Its first address.
    pub address: u64,
    /// The process that touched it most.
    pub pid: i32,
    /// What is wrong with it.
    pub verdict: Verdict,
    /// What it is ranked by: the loads that found it in another core, or in an estimate nanoseconds.
    pub cost: u64,
    /// Its samples, without watchpoints' hits.
    pub counts: Counts,
    /// The variable or mapping that most of its cost is in.
    pub data: Data,
    /// The names of what was touched in it, the costliest first.
    pub names: Vec<String>,
    /// Who touched what, by offset and then by cost.
    pub uses: Vec<Use<'a>>,
}

/// The contended lines of a recording.
pub struct Sharing<'a> {
    /// It comes from a timer and watchpoints, not from hardware.
    pub is_estimate: bool,
    /// What lines' costs are shares of.
    pub whole: u64,
    /// Every sample.
    pub counts: Counts,
    /// How many lines were found in another core's cache.
    pub shared_lines: u64,
    /// The samples on those.
    pub on_shared_lines: Counts,
    /// How many accesses watchpoints caught.
    pub watched: u64,
    /// The costliest first.
    pub lines: Vec<Line<'a>>,
    /// How many more there are, which cost little.
    pub left_out: usize,
}

/// What makes two accesses be to one line.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct LineKey {
    /// The address, or the offset in what processes share.
    number: u64,
    pid: Option<i32>,
    shared: Option<u32>,
    /// The kernel's accesses to a program's memory are told from the program's own.
    mode: CpuMode,
}

/// Some samples, with what their event makes of them.
#[derive(Clone, Copy)]
struct Seen<'a> {
    counted: &'a Counted,
    mechanism: Mechanism,
}

struct Finder<'a> {
    profile: &'a Profile,
    question: Question,
    is_estimate: bool,
}

impl<'a> Sharing<'a> {
    /// The query must have [`KEYS`], and keep accesses with their times.
    pub fn new(profile: &'a Profile, question: Question) -> Self {
        let events = MemoryEvent::all(profile.events().header());
        let is_estimate = events.iter().any(|event| event.mechanism == Mechanism::Estimate);
        let finder = Finder { profile, question, is_estimate };
        let (mut counts, mut whole, mut watched, mut keyed) = (Counts::default(), 0, 0, Vec::new());
        for counted in profile.accesses() {
            let mechanism = events.get(counted.event()).map_or(Mechanism::Other, |event| event.mechanism);
            let seen = Seen { counted, mechanism };
            counts += &finder.counts(seen);
            whole += finder.cost(seen);
            watched += if mechanism == Mechanism::Watch { counted.weight.samples } else { 0 };
            keyed.extend((counted.access.address != 0).then(|| (finder.key(counted), seen)));
        }
        keyed.sort_unstable_by_key(|(key, _)| *key);

        let found_elsewhere = |counts: &Counts| {
            counts.sum(&[Count::LocalModified, Count::RemoteModified, Count::LocalPeer, Count::RemotePeer])
        };
        // Some cores report a changed line in ways that none of the counts takes in.
        let is_uncounted = !is_estimate && found_elsewhere(&counts) == 0 && question.rank.len() > 1;
        let (mut shared_lines, mut on_shared_lines, mut contended) = (0, Counts::default(), Vec::new());
        for line in keyed.chunk_by(|a, b| a.0 == b.0) {
            let all = || line.iter().map(|(_, seen)| *seen);
            let moves: u64 = all().map(moves).sum();
            if moves == 0 && !(is_estimate && line.len() > 1) {
                continue;
            }
            let counts = finder.total(all());
            if found_elsewhere(&counts) > 0 {
                shared_lines += 1;
                on_shared_lines += &counts;
            }
            if !is_uncounted && all().all(|seen| finder.cost(seen) == 0) {
                continue;
            }
            let line = finder.without_strays(all().collect());
            if let Some(verdict) = judge(&finder.sightings(line.iter().copied()), !is_estimate) {
                let cost: u64 = line.iter().map(|seen| finder.cost(*seen)).sum();
                contended.push((Reverse((cost, moves)), line, verdict));
            }
        }
        contended.sort_by_key(|(rank, ..)| *rank);
        let is_shown = |cost: u64| question.wants_all || cost as f64 >= LEAST_SHARE * whole as f64;
        let left_out = contended.split_off(contended.partition_point(|(Reverse((cost, _)), ..)| is_shown(*cost))).len();
        let lines = contended.into_iter().filter_map(|(_, line, verdict)| finder.line(&line, verdict));
        Self { is_estimate, whole, counts, shared_lines, on_shared_lines, watched, lines: lines.collect(), left_out }
    }
}

/// How many of these samples found their line in another core's cache.
fn moves(Seen { counted, .. }: Seen<'_>) -> u64 {
    if counted.access.source.snoop().intersects(Snoop::HIT_MODIFIED | Snoop::PEER) { counted.weight.samples } else { 0 }
}

impl<'a> Finder<'a> {
    fn key(&self, counted: &Counted) -> LineKey {
        let (access, (mode, _)) = (&counted.access, self.profile.instruction_of(counted));
        let shared = self.profile.region(access).shared;
        LineKey {
            number: access.address.wrapping_add(shared.map_or(0, |(_, shift)| shift)) / self.question.line_size,
            pid: (shared.is_none() && access.address >> 63 == 0).then_some(access.pid),
            shared: shared.map(|(dso, _)| dso.0),
            mode,
        }
    }

    fn counts(&self, Seen { counted, mechanism }: Seen<'_>) -> Counts {
        let ((mode, has_code), region) = (self.profile.instruction_of(counted), self.profile.region(&counted.access));
        // As in perf, data counts as mapped only in the instruction's own half of the address space.
        let is_in_own_half = (mode == CpuMode::Kernel) == (counted.access.address >> 63 != 0);
        let is_mapped = has_code && region.mapping.is_some() && is_in_own_half;
        Counts::of(&counted.access, is_mapped, if mechanism == Mechanism::Watch { 0 } else { counted.weight.samples })
    }

    fn total(&self, all: impl Iterator<Item = Seen<'a>>) -> Counts {
        let mut counts = Counts::default();
        all.for_each(|seen| counts += &self.counts(seen));
        counts
    }

    fn cost(&self, seen: Seen<'_>) -> u64 {
        match seen.mechanism {
            Mechanism::Estimate => seen.counted.weight.period,
            _ if self.is_estimate || moves(seen) == 0 => 0,
            _ => self.counts(seen).sum(self.question.rank),
        }
    }

    fn thread(&self, counted: &Counted) -> i32 {
        if let Cell::Task { id, .. } = self.profile.access_cell(counted, Key::Thread) {
            *id
        } else {
            counted.access.pid
        }
    }

    fn sightings(&self, all: impl Iterator<Item = Seen<'a>>) -> Vec<Sighting> {
        let (size, mut functions) = (self.question.line_size, hashbrown::HashMap::new());
        let bytes_a_bit = size.div_ceil(Bytes::BITS.into());
        let sighting = |seen: Seen<'a>| {
            let Counted { access, weight, .. } = seen.counted;
            let first = access.address % size;
            let last = (first + u64::from(access.width.max(1)) - 1).min(size - 1);
            let function = match self.profile.access_cell(seen.counted, Key::Symbol) {
                Cell::Address { .. } => self.profile.access_cell(seen.counted, Key::Dso),
                function => function,
            };
            let next = functions.len() as u32;
            Sighting {
                thread: self.thread(seen.counted),
                bytes: Bytes::MAX << (first / bytes_a_bit)
                    & Bytes::MAX >> (u64::from(Bytes::BITS) - 1 - last / bytes_a_bit),
                writes: access.writes(),
                function: *functions.entry(function).or_insert(next),
                moment: access.moment,
                samples: weight.samples,
                cost: self.cost(seen),
            }
        };
        all.map(sighting).collect()
    }

    fn line(&self, all: &[Seen<'a>], verdict: Verdict) -> Option<Line<'a>> {
        let weighed = || all.iter().map(|seen| (&seen.counted.access, self.weight(*seen)));
        let place =
            weighed().map(|(access, weight)| ((access.pid, access.address & !(self.question.line_size - 1)), weight));
        let (pid, address) = Sums::from_iter(place).heaviest()?;
        let data = weighed()
            .map(|(access, weight)| (Data::new(self.profile.region(access), self.profile.field(access)), weight));
        let data = Sums::from_iter(data).heaviest()?;
        let uses = self.uses(all);
        let names = names::of_line(&uses);
        let cost = uses.iter().map(|it| it.cost).sum();
        Some(Line { address, pid, verdict, cost, counts: self.total(all.iter().copied()), data, names, uses })
    }

    fn weight(&self, seen: Seen<'_>) -> Weight {
        Weight { period: self.cost(seen), samples: seen.counted.weight.samples }
    }
}
