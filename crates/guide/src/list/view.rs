//! The list as text, in perf's layout, and as JSON, with perf's keys.

use std::fmt::Write;

use serde_json::{Map, Value};
use tachy_events::Origin;
use tachy_render::printable;

use super::{Entry, Kind};

const NAME_WIDTH: usize = 50;
const NO_DEFINITION: &str = "The kernel gives only its code; `tachy events import` may add the vendor's definition";

/// How much is said of each event.
#[derive(Clone, Copy, Debug)]
pub struct Style {
    /// Its one-line definition.
    pub summary: bool,
    /// The rest of its definition.
    pub detail: bool,
    /// Its encoding.
    pub encoding: bool,
}

impl Entry {
    fn label(&self) -> &'static str {
        match (self.kind, self.origin) {
            (Kind::Hardware, _) => "Hardware event",
            (Kind::Software, _) => "Software event",
            (Kind::Tool, _) => "Tool event",
            (Kind::Cache, _) => "Hardware cache event",
            (Kind::Pmu, Origin::BuiltIn) => "Built-in PMU event",
            (Kind::Pmu, Origin::Imported) => "Imported PMU event",
            (Kind::Pmu, _) => "Kernel PMU event",
            (Kind::Raw, _) => "Raw event descriptor",
            (Kind::Watchpoint, _) => "Hardware breakpoint",
            (Kind::Tracepoint, _) => "Tracepoint event",
            (Kind::Marker, _) => "SDT event",
        }
    }

    fn summary(&self) -> &str {
        self.definition.as_ref().map_or(NO_DEFINITION, |definition| &definition.summary)
    }

    fn detail(&self) -> Option<String> {
        let definition = self.definition.as_ref()?;
        let sentences: Vec<&str> = definition.detail.iter().chain(&definition.traps).map(String::as_str).collect();
        (!sentences.is_empty()).then(|| sentences.join(" "))
    }
}

/// The list for a terminal. The reasons why events cannot be opened are numbered, and given once at the end.
pub fn text(entries: &[Entry], style: Style) -> String {
    let (mut text, mut obstacles) = (String::new(), Vec::new());
    // Writing to a string cannot fail.
    for section in entries.chunk_by(|a, b| (a.kind, &a.topic) == (b.kind, &b.topic)) {
        text += if text.is_empty() { "" } else { "\n" };
        section[0].topic.iter().for_each(|topic| _ = writeln!(text, "{}:", printable(topic)));
        for entry in section {
            let names = entry.other_name.iter().fold(entry.name.clone(), |name, other| format!("{name} OR {other}"));
            _ = write!(text, "  {:NAME_WIDTH$} [{}]", printable(&names), entry.label());
            if let Some(obstacle) = &entry.obstacle {
                let number = obstacles.iter().position(|known| *known == obstacle).unwrap_or(obstacles.len());
                obstacles.extend((number == obstacles.len()).then_some(obstacle));
                _ = write!(text, " not available ({})", number + 1);
            }
            let summary = style.summary.then(|| entry.summary().to_owned());
            let more =
                [summary, entry.detail().filter(|_| style.detail), entry.encoding.clone().filter(|_| style.encoding)];
            more.iter().flatten().for_each(|line| _ = write!(text, "\n       {}", printable(line)));
            text.push('\n');
        }
    }
    for (number, (cause, fix)) in (1..).zip(obstacles) {
        _ = write!(text, "\n({number}) cannot be opened here: {}\n    Fix: {}\n", printable(cause), printable(fix));
    }
    text
}

/// The names of the events that open, on one line, for a shell's completion.
pub fn names(entries: &[Entry]) -> String {
    let usable =
        entries.iter().filter(|entry| entry.obstacle.is_none() && !matches!(entry.kind, Kind::Raw | Kind::Watchpoint));
    let names = usable.flat_map(|entry| [Some(&entry.name), entry.other_name.as_ref()]).flatten();
    names.map(|name| format!("{} ", printable(name))).collect::<String>() + "\n"
}

/// An object for each event.
pub fn json(entries: &[Entry]) -> Vec<Value> {
    let object = |entry: &Entry| {
        let (cause, fix) = entry.obstacle.clone().unzip();
        let texts = [
            ("Unit", entry.pmu.clone()),
            ("Topic", entry.topic.clone()),
            ("EventName", Some(entry.name.clone())),
            ("EventAlias", entry.other_name.clone()),
            ("ScaleUnit", entry.scale_unit.clone()),
            ("EventType", Some(entry.label().into())),
            ("Deprecated", entry.is_deprecated.then(|| "1".into())),
            ("BriefDescription", Some(entry.summary().into())),
            ("PublicDescription", entry.detail()),
            ("Encoding", entry.encoding.clone()),
            ("Reason", cause),
            ("Fix", fix),
        ];
        let mut object: Map<_, _> =
            texts.into_iter().filter_map(|(key, text)| Some((key.into(), text?.into()))).collect();
        object.insert("Available".into(), entry.obstacle.is_none().into());
        object.into()
    };
    entries.iter().map(object).collect()
}
