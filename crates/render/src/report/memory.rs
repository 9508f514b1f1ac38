//! What a table says above its rows when they are about memory.

use tachy_analysis::Tally;
use tachy_analysis::memory::{Mechanism, MemoryEvent};
use tachy_analysis::profile::{DataKey, Key, Profile, Table, Weight};

use super::{Field, Layout};
use crate::memory::words;

fn events<'a>(profile: &'a Profile, table: &'a Table) -> impl Iterator<Item = (usize, MemoryEvent)> + 'a {
    let header = profile.events().header();
    table.events.iter().filter_map(|it| Some((it.event, MemoryEvent::of(header, header.events().get(it.event)?))))
}

/// A weight's true name, where perf's heading is that of Intel's.
pub(super) fn heading(profile: &Profile, table: &Table, field: &Field) -> Option<String> {
    let Key::Data(DataKey::Weight(index)) = field.key()? else { return None };
    let (_, kind) =
        events(profile, table).find(|(_, kind)| matches!(kind.mechanism, Mechanism::Ibs | Mechanism::Spe))?;
    let scope = if field.name.starts_with("local") { "Local" } else { "Total" };
    Some(format!("{scope} {}", kind.weight_names(true)[usize::from(index)]))
}

/// The lines that give the sum of the latencies and the keys, in place of the event's count.
pub(super) fn total(profile: &Profile, table: &Table, layout: &Layout, whole: Weight) -> Option<String> {
    profile.query().memory?;
    let (event, _) = events(profile, table).find(|(_, kind)| kind.has_weights)?;
    let keys: Vec<&str> = layout.fields.iter().filter(|field| field.key().is_some()).map(|field| field.name).collect();
    let weight = if profile.is_unweighed(event) { 0 } else { whole.period };
    Some(format!("# Total weight : {weight}\n# Sort order   : {}\n", keys.join(",")))
}

/// Lines on what the figures are, and what they leave out.
pub(super) fn notes(profile: &Profile, table: &Table, tally: &Tally) -> String {
    let (query, mut notes) = (profile.query(), Vec::<String>::new());
    for ((event, kind), totals) in events(profile, table).zip(&table.events) {
        notes.extend(match kind.mechanism {
            Mechanism::Estimate => Some(words::ESTIMATE.into()),
            Mechanism::Watch => {
                Some("Watchpoints' hits show who touches what. Their number is no measure of cost.".into())
            }
            _ if profile.is_unweighed(event) => {
                Some("No sample has a latency, so overhead is the share of samples.".into())
            }
            _ => (query.memory.is_some() && kind.has_weights).then(|| {
                "Overhead is the share of the sampled latency. A weight of 0 means that no miss was measured.".into()
            }),
        });
        notes.extend(words::biases(&kind));
        let covers_all = query.memory.is_some()
            && query.filter.times.is_empty()
            && query.filter.cpus.is_empty()
            && !query.hide_unresolved;
        let others = tally.events.get(event).map_or(0, |own| own.samples).saturating_sub(totals.all.samples);
        notes.extend((covers_all && others > 0).then(|| {
            format!("{others} more samples touched no memory, or not in the way asked for, and are in no total.")
        }));
    }
    notes.dedup();
    notes.iter().map(|note| format!("# {note}\n")).collect()
}
