//! The sums of several recordings' summaries, and what each of them lacks.

use std::sync::Arc;

use hashbrown::HashMap;
use tachy_format::Tags;
use tachy_trust::{BRIEF, DROPPED, HELD_BACK, STOLEN, UNADDRESSED, UNDECODED, UNSEEN, WAITS};

use crate::shortfall::{MERGED, PART_IS_MISSING};
use crate::{Events, Shortfall, Summary, Symbols, Tally};

/// The figures that are shares of a run.
const SHARES: [&str; 6] = [STOLEN, HELD_BACK, UNSEEN, BRIEF, UNDECODED, UNADDRESSED];
const MAX_NAMED: usize = 3;

/// The first few names, and how many more there are.
pub(super) fn some_of(names: &[String]) -> String {
    match names.len() {
        ..=MAX_NAMED => names.join(", "),
        count => format!("{} and {} more", names[..MAX_NAMED].join(", "), count - MAX_NAMED),
    }
}

/// Things to say, each once, with the recordings that it is true of.
struct Grouped<T> {
    all: Vec<(T, Vec<String>)>,
    indices: HashMap<String, usize>,
}

impl<T> Default for Grouped<T> {
    fn default() -> Self {
        Self { all: Vec::new(), indices: HashMap::new() }
    }
}

impl<T: ToString> Grouped<T> {
    fn add(&mut self, recording: &str, what: T) {
        let index = *self.indices.entry(what.to_string()).or_insert_with(|| {
            self.all.push((what, Vec::new()));
            self.all.len() - 1
        });
        self.all[index].1.push(recording.into());
    }

    fn finish(self) -> impl Iterator<Item = (String, T)> {
        self.all.into_iter().map(|(what, recordings)| (some_of(&recordings), what))
    }
}

#[derive(Default)]
pub(super) struct Notes {
    recordings: usize,
    tally: Tally,
    tags: Tags,
    dropped: u64,
    /// For each of [`SHARES`], the samples of the recordings that state it, and that share of them.
    shares: [(f64, f64); SHARES.len()],
    caveats: Grouped<String>,
    shortfalls: Grouped<Shortfall>,
    damage: Vec<Shortfall>,
}

impl Notes {
    pub fn note(&mut self, recording: &str, shortfall: Shortfall) {
        self.shortfalls.add(recording, shortfall);
    }

    pub fn sample_times(&self) -> Option<(u64, u64)> {
        self.tally.sample_times
    }

    /// Takes in a recording, given its events' merged indices and what is added to its times.
    pub fn add(&mut self, name: &str, summary: &Summary, more: Vec<Shortfall>, events: &[usize], delay: u64) {
        self.recordings += 1;
        let trust = summary.trust();
        let empty = Vec::from_iter((trust.samples == 0 && !summary.is_incomplete()).then_some(Shortfall::NoSamples));
        for shortfall in [summary.symbol_shortfalls(), more, summary.record_shortfalls(), empty].concat() {
            self.note(name, shortfall);
        }
        summary.caveats.iter().for_each(|caveat| self.caveats.add(name, caveat.clone()));
        self.damage.extend(summary.damage.iter().map(|damage| Shortfall::Damaged(format!("{name} {damage}"))));
        self.tags.extend(summary.is_incomplete().then_some((PART_IS_MISSING, "yes")));
        self.tags.extend(summary.tags.get(WAITS).filter(|_| trust.are_waits_sampled).map(|how| (WAITS, how)));
        self.dropped = self.dropped.saturating_add(trust.dropped);
        let stated = [
            trust.stolen,
            trust.held_back,
            trust.unseen_in_kernel,
            trust.in_brief_tasks,
            trust.undecoded,
            trust.unaddressed,
        ];
        for ((all, part), share) in self.shares.iter_mut().zip(stated) {
            let Some(share) = share else { continue };
            (*all, *part) = (*all + trust.samples as f64, *part + share * trust.samples as f64);
        }
        add_tally(&mut self.tally, &summary.tally, events, delay);
    }

    pub fn finish(self, events: Arc<Events>, symbols: Arc<Symbols>) -> (Summary, Vec<Shortfall>) {
        let Self { tally, mut tags, .. } = self;
        tags.extend([(MERGED, self.recordings.to_string()), (DROPPED, self.dropped.to_string())]);
        let stated = SHARES.into_iter().zip(self.shares).filter(|(_, (all, _))| *all > 0.0);
        tags.extend(stated.map(|(key, (all, part))| (key, (part / all).to_string())));
        let caveats = self.caveats.finish().map(|(recordings, caveat)| format!("{recordings}: {caveat}")).collect();
        let shortfalls = self.shortfalls.finish().map(|(recordings, cause)| Shortfall::In(recordings, cause.into()));
        (Summary { tally, damage: Vec::new(), caveats, tags, events, symbols }, shortfalls.chain(self.damage).collect())
    }
}

fn add_tally(sum: &mut Tally, own: &Tally, events: &[usize], delay: u64) {
    let add = |sum: &mut u64, more: u64| *sum = sum.saturating_add(more);
    own.records.iter().for_each(|(kind, count)| add(sum.records.entry(*kind).or_default(), *count));
    for (&event, own) in events.iter().zip(&own.events) {
        sum.events.resize(sum.events.len().max(event + 1), Default::default());
        let sum = &mut sum.events[event];
        add(&mut sum.samples, own.samples);
        add(&mut sum.exact_samples, own.exact_samples);
        add(&mut sum.lost_samples, own.lost_samples);
        add(&mut sum.filtered_samples, own.filtered_samples);
    }
    // Each recording has its own way to report a loss.
    add(&mut sum.lost_records, own.lost_samples());
    add(&mut sum.lost_side_band, own.lost_side_band);
    add(&mut sum.stray_samples, own.stray_samples);
    add(&mut sum.malformed, own.malformed);
    add(&mut sum.late, own.late);
    add(&mut sum.trace_bytes, own.trace_bytes);
    add(&mut sum.trace_overflows, own.trace_overflows);
    add(&mut sum.trace_collisions, own.trace_collisions);
    add(&mut sum.incomplete_maps, own.incomplete_maps);
    add(&mut sum.throttling.count, own.throttling.count);
    add(&mut sum.throttling.nanoseconds, own.throttling.nanoseconds);
    let times = own.sample_times.map(|(first, last)| (first.wrapping_add(delay), last.wrapping_add(delay)));
    sum.sample_times = sum.sample_times.into_iter().chain(times).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
}
