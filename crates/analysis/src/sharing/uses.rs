//! Who touched which part of a line, and from where.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::verdict::ENOUGH;
use super::{Count, Counts, Finder, Seen, names};
use crate::memory::{Mechanism, Sums, TypeField};
use crate::profile::{Cell, Key, Weight};

/// What tells the uses of a line apart, besides their offsets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Apart {
    /// The process.
    pub process: bool,
    /// The thread.
    pub thread: bool,
    /// The instruction.
    pub instruction: bool,
    /// The source line, which an unrolled loop has many instructions for.
    pub line: bool,
    /// The program or library.
    pub file: bool,
}

/// Mean cycles of the loads of each kind; 0 where there are none.
#[derive(Clone, Copy, Debug, Default)]
pub struct Latencies {
    /// Of lines that were in a remote core.
    pub remote: f64,
    /// Of lines that were in another core of this node.
    pub local: f64,
    /// Of the rest.
    pub other: f64,
}

/// Accesses to one offset of a line. Where they differ in code or process, that of the costliest is given.
pub struct Use<'a> {
    /// How far into the line it is.
    pub offset: u64,
    /// The most bytes that one touched, if that is known.
    pub width: Option<u8>,
    /// What is there, such as `counters[1].hits`.
    pub name: Option<String>,
    /// The same, as a member of its type.
    pub field: Option<TypeField>,
    /// The process.
    pub pid: i32,
    /// The threads, with their names.
    pub threads: BTreeMap<i32, Arc<str>>,
    /// The instruction's address.
    pub ip: u64,
    /// Its source line.
    pub line: &'a Cell,
    /// Its function.
    pub function: &'a Cell,
    /// Its program or library.
    pub file: &'a Cell,
    /// How many only read, watchpoints' hits included.
    pub reads: u64,
    /// How many wrote.
    pub writes: u64,
    /// Whether any was atomic.
    pub is_atomic: bool,
    /// Its part of the line's cost.
    pub cost: u64,
    /// Its samples.
    pub counts: Counts,
    /// Those of each CPU.
    pub by_cpu: BTreeMap<u16, Counts>,
    /// Its loads' latencies.
    pub latencies: Latencies,
    /// The physical addresses that it had, each with its NUMA node.
    pub physical: BTreeSet<(u64, Option<u16>)>,
    /// Its stacks, leaf first, each with its cost and samples. The costliest is first.
    pub stacks: Vec<(Vec<&'a Cell>, Weight)>,
    is_estimate: bool,
}

impl Use<'_> {
    /// Whether it was seen too seldom to matter, as when an allocator frees the line.
    pub fn is_stray(&self) -> bool {
        self.reads + self.writes < ENOUGH && (self.cost == 0 || self.is_estimate)
    }
}

impl<'a> Finder<'a> {
    pub(super) fn uses(&self, all: &[Seen<'a>]) -> Vec<Use<'a>> {
        let (apart, mut groups) = (self.question.apart, BTreeMap::<_, Vec<Seen<'a>>>::new());
        for seen @ Seen { counted, .. } in all {
            let key = (
                counted.access.address % self.question.line_size,
                apart.process.then_some(counted.access.pid),
                apart.thread.then(|| self.thread(counted)),
                apart.instruction.then_some(counted.access.ip),
                apart.line.then(|| self.profile.access_cell(counted, Key::SourceLine)),
                apart.file.then(|| self.profile.access_cell(counted, Key::Dso)),
            );
            groups.entry(key).or_default().push(*seen);
        }
        let typed = names::Typed::of(self.profile, all.iter().map(|seen| &seen.counted.access));
        let mut uses: Vec<_> =
            groups.into_iter().filter_map(|((offset, ..), all)| self.one_use(offset, &all, &typed)).collect();
        uses.sort_by_key(|it| (it.offset, Reverse(it.cost)));
        uses
    }

    fn one_use(&self, offset: u64, all: &[Seen<'a>], typed: &names::Typed<'_>) -> Option<Use<'a>> {
        let (profile, accesses) = (self.profile, || all.iter().map(|seen| &seen.counted.access));
        let place = |seen: &Seen<'_>| (seen.counted.access.ip, seen.counted.access.pid);
        let (ip, pid) = Sums::from_iter(all.iter().map(|seen| (place(seen), self.weight(*seen)))).heaviest()?;
        let chief = all.iter().filter(|seen| place(seen) == (ip, pid)).map(|seen| seen.counted);
        let chief = chief.min_by_key(|counted| (counted.access.address, profile.code_class(counted)))?;
        let samples = |writes: bool| {
            all.iter()
                .filter(|seen| seen.counted.access.writes() == writes)
                .map(|seen| seen.counted.weight.samples)
                .sum()
        };
        let threads = all.iter().filter_map(|seen| match profile.access_cell(seen.counted, Key::Thread) {
            Cell::Task { id, name } => Some((*id, name.clone())),
            _ => None,
        });
        let mut by_cpu = BTreeMap::<u16, Counts>::new();
        for (cpu, seen) in all.iter().filter_map(|seen| Some((seen.counted.access.cpu?, seen))) {
            *by_cpu.entry(cpu).or_default() += &self.counts(*seen);
        }
        let stacks = all.iter().map(|seen| (profile.access_stack(seen.counted), self.weight(*seen)));
        let (name, field) = typed.name(&chief.access);
        Some(Use {
            is_estimate: self.is_estimate,
            offset,
            width: accesses().map(|access| access.width).max().filter(|width| *width > 0),
            name,
            field,
            pid,
            threads: threads.collect(),
            ip,
            line: profile.access_cell(chief, Key::SourceLine),
            function: profile.access_cell(chief, Key::Symbol),
            file: profile.access_cell(chief, Key::Dso),
            reads: samples(false),
            writes: samples(true),
            is_atomic: accesses().any(|access| access.source.is_locked() == Some(true)),
            cost: all.iter().map(|seen| self.cost(*seen)).sum(),
            counts: self.total(all.iter().copied()),
            by_cpu,
            latencies: self.latencies(all),
            physical: accesses().filter(|it| it.physical != 0).map(|it| (it.physical, it.node)).collect(),
            stacks: Sums::from_iter(stacks.filter(|(frames, _)| !frames.is_empty())).ranked(),
        })
    }

    fn latencies(&self, all: &[Seen<'a>]) -> Latencies {
        let mut sums = [Weight::default(); 3];
        for seen in all.iter().filter(|seen| seen.mechanism != Mechanism::Watch) {
            let (counts, samples) = (self.counts(*seen), seen.counted.weight.samples);
            let kinds = [
                &[Count::RemoteModified, Count::RemotePeer][..],
                &[Count::LocalModified, Count::LocalPeer],
                &[Count::Loads],
            ];
            if let Some(kind) = kinds.iter().position(|kind| counts.sum(kind) > 0) {
                sums[kind] +=
                    Weight { period: u64::from(seen.counted.access.weights[0]).wrapping_mul(samples), samples };
            }
        }
        let [remote, local, other] = sums.map(|sum| sum.period as f64 / sum.samples.max(1) as f64);
        Latencies { remote, local, other }
    }
}
