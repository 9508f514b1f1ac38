//! How two configurations differ, and whether it matters.

use super::HAS_SETTINGS;
use crate::Tags;

/// The sections that hold the machine's settings, which a recording may leave out.
const SETTINGS: [&str; 6] = ["kernel", "cpu", "memory", "sysctl", "cgroup", "process"];
/// The kernel keeps a slightly different amount of memory for itself at each boot.
const SAME_MEMORY: f64 = 0.01;

/// What a difference means for a comparison, the weightiest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Relevance {
    /// It can change a measurement. So can any key that this version does not know.
    Measurement,
    /// It says what was run, or where: the command, the host's name, the user's own tags.
    Label,
    /// One side did not store this, so it may or may not differ.
    Unrecorded,
    /// It differs between any two runs, or may: times, ids and load.
    Incidental,
}

/// A key whose values differ. `None` is a side that lacks the key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    /// The key.
    pub key: String,
    /// Its value in the first configuration.
    pub first: Option<String>,
    /// Its value in the second.
    pub second: Option<String>,
    /// What that means.
    pub relevance: Relevance,
}

/// The differences between two [configurations](crate::Header::configuration), the weightiest first.
pub fn differences(first: &Tags, second: &Tags) -> Vec<Difference> {
    let keys = first.iter().chain(second.iter().filter(|(key, _)| first.get(key).is_none())).map(|(key, _)| key);
    let difference = |key: &str| {
        let values = [first, second].map(|side| side.get(key).map(str::to_owned));
        let relevance = relevance(key, [first, second]);
        let [first, second] = values;
        Difference { key: key.into(), first, second, relevance }
    };
    let mut all: Vec<_> = keys.filter(|key| first.get(key) != second.get(key)).map(difference).collect();
    all.sort_by_key(|difference| difference.relevance);
    all
}

fn relevance(key: &str, sides: [&Tags; 2]) -> Relevance {
    let section = key.split('.').next().unwrap_or_default();
    match (section, key) {
        (_, "machine.memory_kb") if has_same_memory(key, sides) => Relevance::Incidental,
        (_, "run.command_line" | HAS_SETTINGS) => Relevance::Incidental,
        ("run", _) => Relevance::Incidental,
        ("tag", _) => Relevance::Label,
        _ if sides.iter().any(|side| side.get(key).is_none() && !would_have(side, section, key)) => {
            Relevance::Unrecorded
        }
        // These say which part of a run was measured, which no event's keys show.
        (_, "asked.delay_ms" | "asked.interval_count") => Relevance::Measurement,
        // What came of the asking is in the events' keys.
        ("asked" | "notice", _) | (_, "machine.hostname" | "recorder.version") => Relevance::Label,
        _ => Relevance::Measurement,
    }
}

/// Whether this side would have stored the key if it had had a value.
fn would_have(side: &Tags, section: &str, key: &str) -> bool {
    match section {
        "machine" | "recorder" | "pmu" | "env" => false,
        "event" if [".encoding", ".modes", ".sampling"].iter().any(|end| key.ends_with(end)) => true,
        _ if section == "changed" || SETTINGS.contains(&section) => side.get(HAS_SETTINGS) == Some("yes"),
        _ => side.get(HAS_SETTINGS).is_some(),
    }
}

fn has_same_memory(key: &str, sides: [&Tags; 2]) -> bool {
    let [first, second] = sides.map(|side| side.get(key)?.parse::<f64>().ok());
    first.zip(second).is_some_and(|(first, second)| (first - second).abs() <= SAME_MEMORY * first)
}
