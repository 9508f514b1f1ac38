//! A configuration, and the differences between two, as text and JSON.

use std::io::{self, Write};

use serde_json::{Value, json};
use tachy_format::Tags;
use tachy_format::configuration::{Difference, Relevance};

use crate::printable;

/// The sections that come first, in this order.
const SECTIONS: [&str; 15] = [
    "machine", "pmu", "kernel", "cpu", "memory", "sysctl", "cgroup", "process", "recorder", "run", "asked", "event",
    "env", "tag", "notice",
];
/// Longer keys and names do not push the others' values to the right.
const MAX_WIDTH: usize = 44;

/// The keys and values in the order that they are shown in. A key's section is its part before the first dot.
pub fn in_sections(configuration: &Tags) -> Vec<(&str, &str)> {
    let mut pairs: Vec<_> = configuration.iter().collect();
    pairs.sort_by_key(|(key, _)| SECTIONS.iter().position(|known| *known == section(key)).unwrap_or(SECTIONS.len()));
    pairs
}

/// Writes a line for each key, with an empty line between sections.
pub fn write_configuration(out: &mut dyn Write, configuration: &Tags) -> io::Result<()> {
    let pairs = in_sections(configuration);
    for (index, pairs) in pairs.chunk_by(|one, next| section(one.0) == section(next.0)).enumerate() {
        out.write_all(if index == 0 { b"" } else { b"\n" })?;
        let width = width(pairs.iter().map(|(key, _)| *key));
        pairs.iter().try_for_each(|(key, value)| writeln!(out, "{:width$}  {}", printable(key), printable(value)))?;
    }
    Ok(())
}

/// An object with every key.
pub fn configuration_json<'a>(pairs: impl Iterator<Item = (&'a str, &'a str)>) -> Value {
    Value::Object(pairs.map(|(key, value)| (key.into(), value.into())).collect())
}

/// Writes the differences between the sides of these names. Unless `all`, those that say little are only counted.
pub fn write_differences(
    out: &mut dyn Write,
    names: [&str; 2],
    differences: &[Difference],
    all: bool,
) -> io::Result<()> {
    let has = |relevance| differences.iter().any(|difference| difference.relevance == relevance);
    match (has(Relevance::Measurement), has(Relevance::Unrecorded)) {
        (true, _) => writeln!(out, "These differ, and can change a measurement:"),
        (false, true) => {
            writeln!(out, "Of what both files store, nothing differs that is known to change a measurement.")
        }
        (false, false) => writeln!(out, "Nothing differs that is known to change a measurement."),
    }?;
    let width = width(names);
    for kind in differences.chunk_by(|one, next| one.relevance == next.relevance) {
        let (heading, is_listed) = match kind[0].relevance {
            Relevance::Measurement => (None, true),
            Relevance::Label => (Some("These say what was run, and where"), true),
            Relevance::Unrecorded => (Some("Only one file stores these, so they may differ"), all),
            Relevance::Incidental => (Some("These may differ between any two runs"), all),
        };
        let rest = if is_listed { String::new() } else { format!(" {} (--all lists them)", sections(kind)) };
        heading.map_or(Ok(()), |heading| writeln!(out, "\n{heading}:{rest}"))?;
        for Difference { key, first, second, relevance } in kind.iter().filter(|_| is_listed) {
            let missing = if *relevance == Relevance::Unrecorded { "(not stored)" } else { "(none)" };
            writeln!(out, "  {}", printable(key))?;
            for (name, value) in names.into_iter().zip([first, second]) {
                writeln!(out, "    {:width$}  {}", printable(name), printable(value.as_deref().unwrap_or(missing)))?;
            }
        }
    }
    Ok(())
}

/// An array with every difference. A side that lacks the key has null.
pub fn differences_json(differences: &[Difference]) -> Value {
    differences.iter().map(difference_json).collect()
}

pub(crate) fn difference_json(Difference { key, first, second, relevance }: &Difference) -> Value {
    let relevance = match relevance {
        Relevance::Measurement => "measurement",
        Relevance::Label => "label",
        Relevance::Unrecorded => "unrecorded",
        Relevance::Incidental => "incidental",
    };
    json!({ "key": key, "first": first, "second": second, "relevance": relevance })
}

fn section(key: &str) -> &str {
    key.split('.').next().unwrap_or_default()
}

/// Such as `3 keys in cpu, sysctl`.
fn sections(differences: &[Difference]) -> String {
    let is_there = |known: &&str| differences.iter().any(|difference| section(&difference.key) == *known);
    let known: Vec<_> = SECTIONS.into_iter().filter(is_there).collect();
    let place = if known.is_empty() { "" } else { " in " };
    format!("{}{place}{}", crate::counted(differences.len(), "key"), known.join(", "))
}

fn width<'a>(texts: impl IntoIterator<Item = &'a str>) -> usize {
    let widths = texts.into_iter().map(|text| printable(text).chars().count());
    widths.filter(|width| *width <= MAX_WIDTH).max().unwrap_or_default()
}
