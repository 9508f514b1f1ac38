//! One event of a page: its stacks, and what the page says of it.

use serde_json::{Value, json};
use tachy_analysis::diff::{Diff, Table};
use tachy_analysis::memory::{Mechanism, MemoryEvent};
use tachy_analysis::profile::{Cell, EventTotals, Key, Profile, Weight};
use tachy_format::event_name::{BLOCKED_TIME, RUNNABLE_TIME, WALL_CLOCK};

use crate::functions::{Function, Functions};
use crate::stacks::{Merger, Sample, Stacks};
use crate::{Extras, Source, lines};

pub(crate) struct Event {
    pub head: Value,
    pub functions: Vec<Function>,
    pub stacks: Stacks,
    /// Its samples' tracks are two recordings, not threads.
    pub is_difference: bool,
}

fn sampled(profile: &Profile) -> impl Iterator<Item = (String, &EventTotals)> {
    let events = profile.events();
    let totals = profile.tables().iter().flat_map(|table| &table.events);
    totals.filter_map(|totals| Some((events.name(events.header().events().get(totals.event)?), totals)))
}

/// What percentages are of, and how much one sample of it is worth when it comes to noise.
fn side(whole: Weight, samples: &[Sample]) -> Value {
    let sum = |power| samples.iter().map(|sample| (sample.period as f64).powi(power)).sum::<f64>();
    json!({ "amount": whole.period, "samples": whole.samples, "grain": sum(2) / sum(1).max(1.0) })
}

impl Event {
    /// Those of a recording that have samples.
    pub fn all(source: &Source<'_>, extras: &Extras<'_>) -> Vec<Self> {
        sampled(source.profile).map(|(name, totals)| Self::new(source, extras, &name, totals)).collect()
    }

    fn new(source: &Source<'_>, extras: &Extras<'_>, name: &str, totals: &EventTotals) -> Self {
        let (profile, mut functions, mut merger) = (source.profile, Functions::new(false), Merger::new());
        let tree = profile.stack_tree(totals.event);
        let places = merger.add(&tree, &mut functions);
        let (mut threads, mut samples) = (Vec::new(), Vec::with_capacity(tree.moments.len()));
        for moments in tree.moments.chunk_by(|one, next| one.context == next.context) {
            let track = threads.len() as u32;
            threads.push([Key::Process, Key::Thread].map(|key| match profile.context_cell(moments[0].context, key) {
                Cell::Task { id, name } => json!([id, &**name]),
                _ => json!([-1, "[unknown]"]),
            }));
            samples.extend(moments.iter().map(|moment| Sample {
                node: places[moment.node as usize],
                track,
                time: moment.time,
                line: 0,
                period: moment.period,
            }));
        }
        let mut head = head(source, name, totals.event);
        head["sides"] = json!([side(if extras.relative { totals.matched } else { totals.all }, &samples)]);
        head["threads"] = json!(threads);
        if let Some(line_profile) = extras.lines {
            head["lines"] = lines::assign((profile, &tree), (line_profile, totals.event), &mut samples);
        }
        Self { head, functions: functions.all, stacks: merger.finish(samples), is_difference: false }
    }

    /// Those that `diff` has matched.
    pub fn pairs([old, new]: [&Source<'_>; 2], diff: &Diff) -> Vec<Self> {
        let mut left = [old, new].map(|source| sampled(source.profile).collect::<Vec<_>>());
        let pair = |table: &Table| {
            let mut take = |side: usize| {
                let (name, whole) = table.events[side].as_ref()?;
                let at = left[side].iter().position(|(own, totals)| own == name && totals.all == *whole)?;
                Some(left[side].remove(at))
            };
            let ((old_name, before), (name, after)) = (take(0)?, take(1)?);
            let name = if old_name == name { name } else { format!("{old_name} → {name}") };
            Some(Self::difference(head(new, &name, after.event), [(old.profile, before), (new.profile, after)]))
        };
        diff.tables.iter().filter_map(pair).collect()
    }

    fn difference(mut head: Value, sides: [(&Profile, &EventTotals); 2]) -> Self {
        let (mut functions, mut merger, mut samples) = (Functions::new(true), Merger::new(), Vec::new());
        head["sides"] = json!([null, null]);
        // The new one goes first, so that a function's file is the one that it is in now.
        for (track, (profile, totals)) in sides.into_iter().enumerate().rev() {
            let (tree, first) = (profile.stack_tree(totals.event), samples.len());
            let places = merger.add(&tree, &mut functions);
            samples.extend(tree.moments.iter().map(|moment| Sample {
                node: places[moment.node as usize],
                track: track as u32,
                period: moment.period,
                ..Sample::default()
            }));
            head["sides"][track] = side(totals.all, &samples[first..]);
        }
        Self { head, functions: functions.all, stacks: merger.finish(samples), is_difference: true }
    }
}

fn head(source: &Source<'_>, name: &str, index: usize) -> Value {
    let (profile, events) = (source.profile, source.profile.events());
    let event = &events.header().events()[index];
    let memory = MemoryEvent::of(events.header(), event);
    let is_of_waits = [WALL_CLOCK, BLOCKED_TIME, RUNNABLE_TIME].contains(&events.name(event).as_str());
    let unit = match profile.query().memory {
        Some(_) if profile.is_unweighed(index) => "samples",
        Some(_) if memory.has_weights && memory.mechanism != Mechanism::Estimate => "cycles of latency",
        _ if event.attr.is_clock() || is_of_waits => "ns",
        _ => "events",
    };
    json!({
        "name": name,
        "unit": unit,
        "isEstimate": memory.mechanism == Mechanism::Estimate,
        "hasWaits": is_of_waits,
        "definition": source.definition(index),
        "threads": [],
        "lines": [],
    })
}
