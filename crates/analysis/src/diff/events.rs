//! Which events of several recordings are the same.

use tachy_format::Tags;
use tachy_format::event_name::WALL_CLOCK;

use super::side::{Event, Side};

/// Something that bears on the figures. It displays as a sentence, which may hold any character.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's sentence says what its fields are")]
pub enum Note {
    /// An event has no match.
    #[error("{has} has samples of '{event}' and {lacks} has none, so it is not compared.")]
    OnlyIn { event: String, has: String, lacks: String },
    /// Two events are compared that do not count the same.
    #[error("{first} and {second} are compared, but their {what} differ: {first_value}, and {second_value}.")]
    Definitions { first: String, second: String, what: &'static str, first_value: String, second_value: String },
    /// An event's samples were moved by the recorder.
    #[error("'{0}' of {1} is an estimate: each sample of a timer was moved back to the access before it.")]
    Estimate(String, String),
    /// Two files may be one under two names.
    #[error("{old} is only in {first} and {new} only in {second}; if they are one program, add `--sort symbol`.")]
    Renamed { old: String, first: String, new: String, second: String },
}

/// From the surest sign that two events are one to the least sure.
const LIKENESSES: [fn(&Event, &Event) -> bool; 4] = [
    |a, b| a.name == b.name,
    |a, b| has_same_encoding(a, b) && a.modes == b.modes,
    has_same_encoding,
    |a, b| a.is_clock && b.is_clock && a.is_estimate == b.is_estimate,
];

/// Wall time is sampled by the same timer as time on a CPU, but has the waits too.
fn may_match(a: &Event, b: &Event) -> bool {
    a.name.starts_with(WALL_CLOCK) == b.name.starts_with(WALL_CLOCK)
}

fn has_same_encoding(a: &Event, b: &Event) -> bool {
    // Tracepoints' numbers change from boot to boot, so only their names tell them apart.
    a.encoding == b.encoding && a.encoding != "tracepoint" && a.is_estimate == b.is_estimate
}

/// For each event of the baseline that has a match, that on every side.
pub(super) fn matched(sides: &[Side]) -> (Vec<Vec<Option<&Event>>>, Vec<Note>) {
    let Some((base, others)) = sides.split_first() else { return Default::default() };
    let (mut all, mut notes): (Vec<_>, _) = (base.events.iter().map(|event| vec![Some(event)]).collect(), Vec::new());
    for side in others {
        let (mut left, mut found): (Vec<&Event>, _) = (side.events.iter().collect(), vec![None; base.events.len()]);
        for is_like in LIKENESSES {
            for (event, found) in base.events.iter().zip(&mut found).filter(|(_, found)| found.is_none()) {
                *found = left
                    .iter()
                    .position(|other| may_match(event, other) && is_like(event, other))
                    .map(|at| left.remove(at));
            }
        }
        let only_in = |event: &Event, has: &Side, lacks: &Side| Note::OnlyIn {
            event: event.name.clone(),
            has: has.name.clone(),
            lacks: lacks.name.clone(),
        };
        for ((event, found), all) in base.events.iter().zip(found).zip(&mut all) {
            match found {
                Some(other) => notes.extend(definitions((base, event), (side, other))),
                None => notes.push(only_in(event, base, side)),
            }
            all.push(found);
        }
        notes.extend(left.into_iter().map(|event| only_in(event, side, base)));
    }
    for side in sides {
        let estimates = side.events.iter().filter(|event| event.is_estimate);
        notes.extend(estimates.map(|event| Note::Estimate(event.name.clone(), side.name.clone())));
    }
    all.retain(|events| events.iter().flatten().count() > 1);
    (all, notes)
}

/// A configuration in which each matched event has the keys of the baseline's, so that their values are compared.
pub(super) fn under_baselines_names<'a>(own: &Tags, pairs: impl Iterator<Item = (&'a Event, &'a Event)>) -> Tags {
    let prefixes: Vec<_> = pairs.map(|(base, own)| [base, own].map(|event| format!("event.{}.", event.name))).collect();
    let renamed = |key: &str| prefixes.iter().find_map(|[base, own]| Some(base.clone() + key.strip_prefix(own)?));
    let mut all = Tags::default();
    own.iter().for_each(|(key, value)| all.extend([(renamed(key).as_deref().unwrap_or(key), value)]));
    all
}

fn definitions(first: (&Side, &Event), second: (&Side, &Event)) -> Vec<Note> {
    let name = |(side, event): (&Side, &Event)| format!("'{}' of {}", event.name, side.name);
    let parts = [("encodings", &first.1.encoding, &second.1.encoding), ("modes", &first.1.modes, &second.1.modes)];
    let note = |(what, old, new): (&'static str, &String, &String)| Note::Definitions {
        first: name(first),
        second: name(second),
        what,
        first_value: old.clone(),
        second_value: new.clone(),
    };
    // Definitions that both recordings have are compared with the rest of their configurations.
    let meanings = first.1.meaning.as_ref().zip(second.1.meaning.as_ref()).filter(|(old, new)| !(old.1 && new.1));
    let meanings = meanings.map(|((old, _), (new, _))| ("definitions", old, new));
    parts.into_iter().chain(meanings).filter(|(_, old, new)| old != new).map(note).collect()
}
