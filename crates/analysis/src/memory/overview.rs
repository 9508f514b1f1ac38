//! The short answer: what an event's accesses cost, by level, code and data.

use std::sync::Arc;

use hashbrown::HashSet;
use tachy_format::{DataSource, Operation, Tlb};

use super::levels::{LevelCost, level_costs};
use super::pages::{Node, Page, costliest_pages, nodes};
use super::{Access, DataTable, Field, Level, Mechanism, MemoryEvent, Region, RegionKind, Sums};
use crate::profile::{Cell, Counted, Key, Profile, Weight};
use crate::threads::both;

/// What the periods of an [`Overview`]'s weights are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cost {
    /// Cycles of latency.
    Latency,
    /// Nanoseconds, by timer.
    Time,
    /// Occurrences of the event.
    Events,
    /// Samples, since none measured a latency.
    Samples,
}

/// Memory, by the best name that there is for it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Data {
    /// What kind it is.
    pub kind: RegionKind,
    /// A variable's name, or the calls that made an allocation.
    pub name: Option<Arc<str>>,
    /// What is mapped there.
    pub mapping: Option<Arc<str>>,
    /// The source's name for the pointer that reached it.
    pub through: Option<Arc<str>>,
    /// The start and size of anonymous memory that has no name at all.
    pub span: Option<(u64, u64)>,
}

/// A member of a type.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TypeField {
    /// The type.
    pub type_name: Arc<str>,
    /// How far into it the member is.
    pub offset: u64,
    /// The member's path; empty if the type has no members.
    pub name: Arc<str>,
}

/// A source line, or an address that has none.
#[derive(Clone, Debug)]
pub struct Code<'a> {
    /// The line.
    pub line: &'a Cell,
    /// Its function.
    pub function: &'a Cell,
    /// What it cost.
    pub weight: Weight,
    /// The costliest data that it touched, and the field of that.
    pub touched: (Data, Option<TypeField>),
    /// The level that cost it most.
    pub level: Level,
}

/// The accesses that have something in common.
#[derive(Clone, Debug)]
pub struct Subset<'a> {
    /// What they cost.
    pub weight: Weight,
    /// Their code, the costliest first.
    pub code: Vec<Code<'a>>,
}

/// What one event's accesses cost. Every list has its costliest entry first.
pub struct Overview<'a> {
    /// The event's index in the recording.
    pub event: usize,
    /// How it samples.
    pub kind: MemoryEvent,
    /// What the periods are.
    pub cost: Cost,
    /// What shares are of: the accesses or, in an estimate, all the time that was sampled.
    pub whole: Weight,
    /// How many samples touched no memory, or not in the way that was asked for.
    pub other_samples: u64,
    /// All the accesses.
    pub all: Subset<'a>,
    /// By operation and level; empty if no sample has a level or a latency.
    pub levels: Vec<LevelCost>,
    /// By variable or mapping.
    pub data: Vec<(Data, Weight)>,
    /// Those whose address is not known.
    pub unaddressed: Weight,
    /// By member.
    pub fields: Vec<(TypeField, Weight)>,
    /// Those whose type is not known.
    pub untyped: Weight,
    /// The files that their code is in and that have no types.
    pub files_without_types: Vec<&'a str>,
    /// The costliest pages.
    pub pages: Vec<Page>,
    /// How many pages were touched.
    pub page_count: usize,
    /// By the NUMA node that has the data.
    pub nodes: Vec<Node>,
    /// Those that missed the last TLB, if the hardware says.
    pub tlb_misses: Option<Subset<'a>>,
    /// Those that were atomic, if that is known.
    pub locked: Option<Subset<'a>>,
    /// A field of each type, from which its layout can be had.
    pub(super) origins: Vec<(Field, Weight)>,
}

/// Accesses that differ in nothing that has a name. There are few, so everything but pages is worked out from them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Group {
    code: u32,
    region: u32,
    field: u32,
    source: DataSource,
    has_address: bool,
}

impl Data {
    pub(crate) fn new(region: &Region, field: Option<&Field>) -> Self {
        let through = field.and_then(|field| field.variable.clone()).filter(|_| region.kind != RegionKind::Variable);
        let span = (region.kind == RegionKind::Anonymous && through.is_none()).then_some((region.start, region.size));
        Self { kind: region.kind, name: region.name.clone(), mapping: region.mapping.clone(), through, span }
    }
}

impl From<&Field> for TypeField {
    fn from(field: &Field) -> Self {
        Self { type_name: field.type_name.clone(), offset: field.offset, name: field.name.clone() }
    }
}

impl<'a> Overview<'a> {
    /// One for each event that has accesses of these kinds, with at most `page_limit` pages. The query must keep
    /// accesses, and have the keys for source lines and functions.
    pub fn all(profile: &'a Profile, kinds: Operation, page_limit: usize) -> Vec<Self> {
        Self::down_to(profile, kinds, page_limit, 0.0)
    }

    /// The same, for a view that shows nothing under `least_percent`. Instructions that together cost under a tenth of
    /// that are left without a type, which can save most of the time.
    pub fn down_to(profile: &'a Profile, kinds: Operation, page_limit: usize, least_percent: f64) -> Vec<Self> {
        let events = MemoryEvent::all(profile.events().header()).into_iter().enumerate();
        let measured = events.filter(|(_, kind)| kind.mechanism != Mechanism::Watch);
        measured.filter_map(|(event, kind)| Self::new(profile, event, kind, kinds, page_limit, least_percent)).collect()
    }

    fn new(
        profile: &'a Profile,
        event: usize,
        kind: MemoryEvent,
        kinds: Operation,
        page_limit: usize,
        least_percent: f64,
    ) -> Option<Self> {
        let own = profile.accesses().filter(move |counted| counted.event() == event);
        let wanted = own.clone().filter(move |counted| counted.access.is_among(kinds));
        let cost = match kind.mechanism {
            Mechanism::Estimate => Cost::Time,
            _ if !kind.has_weights => Cost::Events,
            _ if wanted.clone().any(|counted| counted.access.weights[0] > 0) => Cost::Latency,
            _ => Cost::Samples,
        };
        let costed = wanted.map(move |counted| (counted, cost.of(counted)));
        let mut groups = Sums::from_iter(costed.clone().map(|(it, weight)| (Group::of(profile, it), weight))).ranked();
        forget_cheapest_fields(&mut groups, least_percent / 10.0);
        let named = Named { profile, groups };
        let cost_of = |counted: &Counted, weight| {
            let is_wanted = counted.event() == event && counted.access.is_among(kinds) && profile.keeps(counted);
            is_wanted.then(|| cost.of_part(&counted.access, weight))
        };
        let sampled: Weight = own.map(|counted| counted.weight).sum();
        // Finding types reads debug information, which takes as long as going through the pages.
        let ((pages, page_count), typed): (_, HashSet<u32>) = both(
            sampled.samples as usize,
            || costliest_pages(profile, cost_of, page_limit, least_percent),
            || named.groups.iter().filter_map(|(group, _)| named.field(group).map(|_| group.field)).collect(),
        );
        // That none of the time was at an access is an answer too.
        let is_answer = |all: &Subset<'_>| !if cost == Cost::Time { sampled } else { all.weight }.is_empty();
        let all = Some(named.subset(|_| true)).filter(is_answer)?;
        let says = |known: fn(DataSource) -> bool| named.groups.iter().any(|(group, _)| known(group.source));
        let has_levels = cost == Cost::Latency || says(|source| Level::of(source) != Level::Unknown);
        // IBS has a bit for it, but the kernel passes on only that it is set.
        let is_ibs = kind.mechanism == Mechanism::Ibs && says(|source| Level::of(source) != Level::Unknown);
        let knows_locks = cost == Cost::Time || is_ibs || says(|source| source.is_locked().is_some());
        let origins = named.sums(|group| named.field(group).map(|_| group.field));
        let whole = if cost == Cost::Time { sampled } else { all.weight };
        Some(Self {
            event,
            kind,
            cost,
            whole,
            other_samples: sampled.samples - all.weight.samples,
            levels: if has_levels { level_costs(costed.clone()) } else { Vec::new() },
            data: named
                .sums(|group| Some(named.data(group)).filter(|data| group.has_address || data.through.is_some())),
            unaddressed: named.total(|group| !group.has_address),
            fields: named.sums(|group| named.field(group).map(TypeField::from)),
            untyped: named.total(|group| !typed.contains(&group.field)),
            files_without_types: profile
                .files_without_types(costed.clone().filter(|(it, _)| !typed.contains(&it.access.field)), |weight| {
                    weight.percent_of(whole) >= least_percent
                }),
            pages,
            page_count,
            nodes: nodes(profile, costed),
            tlb_misses: says(|source| source.tlb().intersects(Tlb::HIT | Tlb::MISS))
                .then(|| named.subset(|group| misses_tlb(group.source))),
            locked: knows_locks.then(|| named.subset(|group| group.source.is_locked() == Some(true))),
            origins: origins
                .into_iter()
                .filter_map(|(field, weight)| Some((named.by_number(field)?.clone(), weight)))
                .collect(),
            all,
        })
    }
}

impl Cost {
    #[inline]
    pub(crate) fn of(self, counted: &Counted) -> Weight {
        self.of_part(&counted.access, counted.weight)
    }

    #[inline]
    fn of_part(self, access: &Access, weight: Weight) -> Weight {
        let period = match self {
            Self::Latency => u64::from(access.weights[0]).wrapping_mul(weight.samples),
            Self::Time | Self::Events => weight.period,
            Self::Samples => weight.samples,
        };
        Weight { period, ..weight }
    }
}

/// Drops the fields that are not known yet, from the cheapest up, while they cost under `percent` of all.
fn forget_cheapest_fields(groups: &mut [(Group, Weight)], percent: f64) {
    let whole: Weight = groups.iter().map(|(_, weight)| *weight).sum();
    let put_off = groups.iter().filter(|(group, _)| DataTable::is_put_off(group.field));
    let ranked = Sums::from_iter(put_off.map(|(group, weight)| (group.field, *weight))).ranked();
    let (mut forgotten, mut cost) = (HashSet::new(), Weight::default());
    // Equals go together, since their numbers depend on the workers.
    for equals in ranked.chunk_by(|a, b| a.1 == b.1).rev() {
        cost += equals.iter().map(|(_, weight)| *weight).sum();
        if cost.percent_of(whole) >= percent {
            break;
        }
        forgotten.extend(equals.iter().map(|(field, _)| *field));
    }
    groups.iter_mut().filter(|(group, _)| forgotten.contains(&group.field)).for_each(|(group, _)| group.field = 0);
}

/// Whether the page tables had to be walked.
fn misses_tlb(source: DataSource) -> bool {
    source.tlb().intersects(Tlb::MISS | Tlb::FAULT)
}

impl Group {
    #[inline]
    fn of(profile: &Profile, counted: &Counted) -> Self {
        let Access { region, field, source, address, .. } = counted.access;
        Self { code: profile.code_class(counted), region, field, source, has_address: address != 0 }
    }
}

struct Named<'a> {
    profile: &'a Profile,
    groups: Vec<(Group, Weight)>,
}

impl<'a> Named<'a> {
    fn by_number(&self, field: u32) -> Option<&'a Field> {
        self.profile.field(&Access { field, ..Access::default() })
    }

    fn field(&self, group: &Group) -> Option<&'a Field> {
        self.by_number(group.field)
    }

    fn data(&self, group: &Group) -> Data {
        Data::new(self.profile.region(&Access { region: group.region, ..Access::default() }), self.field(group))
    }

    fn total(&self, is_wanted: impl Fn(&Group) -> bool) -> Weight {
        self.groups.iter().filter(|(group, _)| is_wanted(group)).map(|(_, weight)| *weight).sum()
    }

    fn sums<K: std::hash::Hash + Ord>(&self, key: impl Fn(&Group) -> Option<K>) -> Vec<(K, Weight)> {
        Sums::from_iter(self.groups.iter().filter_map(|(group, weight)| Some((key(group)?, *weight)))).ranked()
    }

    fn subset(&self, is_wanted: impl Fn(&Group) -> bool) -> Subset<'a> {
        let mut wanted: Vec<&(Group, Weight)> = self.groups.iter().filter(|(group, _)| is_wanted(group)).collect();
        wanted.sort_unstable_by_key(|(group, _)| group.code);
        let mut code: Vec<Code<'a>> =
            wanted.chunk_by(|a, b| a.0.code == b.0.code).filter_map(|groups| self.code(groups)).collect();
        code.sort_by_key(|code| std::cmp::Reverse(code.weight));
        Subset { weight: code.iter().map(|code| code.weight).sum(), code }
    }

    fn code(&self, groups: &[&(Group, Weight)]) -> Option<Code<'a>> {
        let touched = |group| (self.data(group), self.field(group).map(TypeField::from));
        let class = groups.first()?.0.code;
        Some(Code {
            line: self.profile.code_cell(class, Key::SourceLine),
            function: self.profile.code_cell(class, Key::Symbol),
            weight: groups.iter().map(|(_, weight)| *weight).sum(),
            touched: Sums::from_iter(groups.iter().map(|(group, weight)| (touched(group), *weight))).heaviest()?,
            level: Sums::from_iter(groups.iter().map(|(group, weight)| (Level::of(group.source), *weight)))
                .heaviest()?,
        })
    }
}
