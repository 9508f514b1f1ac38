//! Differences as JSON.

use std::io::{self, Write};

use serde_json::{Map, Value, json};
use tachy_analysis::Summary;
use tachy_analysis::diff::{Change, Diff, Figure, Method, RISK, Row, Table};
use tachy_analysis::profile::Profile;

use super::Layout;
use crate::configuration::differences_json;
use crate::json::document;
use crate::report::json::{add_cell, head};

/// What is said of one side's recording, so that its profile need not be kept.
#[derive(Clone, Debug)]
pub struct Recording {
    pub(super) trust: Vec<String>,
    head: Value,
}

impl Recording {
    /// Of a profile with these warnings.
    pub fn new(profile: &Profile, summary: &Summary, warnings: &[String]) -> Self {
        Self { trust: profile.trust(summary).lines(), head: head(profile, summary, warnings) }
    }
}

/// Writes one object. `recordings` has one for each side.
pub fn write_json(out: &mut dyn Write, diff: &Diff, recordings: &[Recording], layout: &Layout) -> io::Result<()> {
    let file = |(side, (name, recording)): (usize, (&String, &Recording))| {
        let mut object = recording.head.as_object().cloned().unwrap_or_default();
        let differences = side.checked_sub(1).map_or(&[][..], |later| &diff.configurations[later]);
        object.remove("schema");
        object.extend([("name".into(), name.as_str().into()), ("differences".into(), differences_json(differences))]);
        Value::from(object)
    };
    let event = |table: &Table| {
        let whole = |(name, whole): &(String, tachy_analysis::profile::Weight)| json!({ "name": name, "samples": whole.samples, "period": whole.period });
        json!({
            "name": table.events[0].as_ref().map(|(name, _)| name),
            "files": table.events.iter().map(|event| event.as_ref().map(whole)).collect::<Value>(),
            "tested": table.tested,
            "beyond_noise": table.real,
            "rows": table.rows.iter().map(|row| row_object(table, row, layout)).collect::<Value>(),
        })
    };
    let object = json!({
        "compute": match layout.method {
            Method::Delta => "delta".into(),
            Method::DeltaAbs => "delta-abs".into(),
            Method::Ratio => "ratio".into(),
            Method::Weighted([first, second]) => format!("wdiff:{first},{second}"),
        },
        "risk": RISK,
        "files": diff.names.iter().zip(recordings).enumerate().map(file).collect::<Value>(),
        "notes": diff.notes.iter().map(ToString::to_string).collect::<Value>(),
        "events": diff.tables.iter().map(event).collect::<Value>(),
    });
    out.write_all(document(object).as_bytes())
}

fn row_object(table: &Table, row: &Row, layout: &Layout) -> Value {
    let mut object = Map::new();
    for (field, cell) in layout.keys.iter().zip(&row.cells) {
        add_cell(&mut object, field.name, cell);
        // Functions match by name alone.
        ["_dso", "_inlined"].iter().for_each(|suffix| _ = object.remove(&format!("{}{suffix}", field.name)));
    }
    let side = |side: usize| {
        let (weight, change) = (row.weights[side], row.changes[side]);
        table.events[side].as_ref().map(|_| {
            json!({
                "samples": weight.samples,
                "period": weight.period,
                "overhead": table.share(row, side),
                "change": change.map(figure),
                "p_value": change.map(|change| change.chance),
                "within_noise": change.map(|change| change.is_noise),
            })
        })
    };
    object.insert("files".into(), (0..table.events.len()).map(side).collect());
    object.into()
}

fn figure(change: Change) -> Value {
    match change.figure {
        Figure::Delta(delta) => delta.into(),
        Figure::Ratio(ratio) => ratio.into(),
        Figure::Weighted(difference) => i64::try_from(difference).map_or((difference as f64).into(), Value::from),
    }
}
