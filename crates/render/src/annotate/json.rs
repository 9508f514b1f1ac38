//! Annotations as JSON, one function at a time.

use std::io::{self, Write};

use serde_json::{Map, Value, json};
use tachy_analysis::Summary;
use tachy_analysis::annotate::{Annotation, Instruction, Line, LineKind, Place, Weights};
use tachy_analysis::profile::{EventTotals, Profile};

use super::PercentType;
use crate::json::printable_json;
use crate::report::json::{add_cell, head, hex};

/// Writes one object, with a list of functions.
pub struct JsonWriter<'a> {
    out: &'a mut dyn Write,
    profile: &'a Profile,
    percent_type: PercentType,
    is_first: bool,
}

impl<'a> JsonWriter<'a> {
    /// Writes what comes before the functions.
    pub fn begin(
        out: &'a mut dyn Write,
        (profile, summary): (&'a Profile, &Summary),
        warnings: &[String],
        percent_type: PercentType,
    ) -> io::Result<Self> {
        let mut object = head(profile, summary, warnings);
        object["percent_type"] = percent_type.name().replace(' ', "-").into();
        let text = printable_json(&object);
        write!(out, "{},\"functions\":[", &text[..text.len() - 1])?;
        Ok(Self { out, profile, percent_type, is_first: true })
    }

    /// Writes a function, with figures for these events.
    pub fn add(&mut self, annotation: &Annotation, events: &[EventTotals]) -> io::Result<()> {
        let names = self.profile.events();
        let event = |totals: &EventTotals| {
            let own = annotation.total.get(totals.event);
            json!({
                "name": names.header().events().get(totals.event).map(|event| names.name(event)),
                "samples": own.samples,
                "period": own.period,
                "overhead": own.percent_of(totals.all),
            })
        };
        let figures = |weights: &Weights| {
            let each = |figure: &dyn Fn(&EventTotals) -> Value| events.iter().map(figure).collect::<Value>();
            json!({
                "samples": each(&|totals| weights.get(totals.event).samples.into()),
                "period": each(&|totals| weights.get(totals.event).period.into()),
                "percent": each(&|totals| self.percent_type.of(weights, annotation, totals).into()),
            })
        };
        let source_line = |(place, weights): (&Place, Weights)| with_place(figures(&weights), Some(place));
        let mut object = Map::new();
        add_cell(&mut object, "symbol", &annotation.function);
        let members: [(&str, Value); 6] = [
            ("path", annotation.path.as_deref().into()),
            ("address", hex(annotation.address)),
            ("events", events.iter().map(event).collect()),
            ("warnings", annotation.warnings.iter().map(ToString::to_string).collect()),
            ("source_lines", annotation.source_lines().into_iter().map(source_line).collect()),
            ("lines", annotation.lines.iter().map(|line| line_object(line, &figures)).collect()),
        ];
        object.extend(members.map(|(name, value)| (name.to_string(), value)));
        let separator = if std::mem::take(&mut self.is_first) { "" } else { "," };
        write!(self.out, "{separator}\n{}", printable_json(&object.into()))
    }

    /// Ends the object.
    pub fn finish(self) -> io::Result<()> {
        self.out.write_all(b"\n]}\n")
    }
}

fn with_place(mut object: Value, place: Option<&Place>) -> Value {
    object["file"] = place.map(|place| &*place.file).into();
    object["line"] = place.and_then(|place| place.line).into();
    object
}

fn line_object(line: &Line, figures: &dyn Fn(&Weights) -> Value) -> Value {
    let mut object = match &line.kind {
        LineKind::Source { place, text } => with_place(json!({ "kind": "source", "text": text }), Some(place)),
        LineKind::Inlined { function, call } => {
            with_place(json!({ "kind": "inlined", "function": &**function }), call.as_ref())
        }
        LineKind::Instruction(instruction) => instruction_object(instruction, figures(&instruction.weights)),
    };
    object["depth"] = line.depth.into();
    object
}

fn instruction_object(instruction: &Instruction, mut object: Value) -> Value {
    let text = instruction.text.as_ref();
    let reference = text.and_then(|text| text.reference.as_ref()).map(|reference| {
        json!({
            "address": reference.address.map(hex),
            "symbol": reference.symbol.as_ref().map(|(name, _)| name),
            "offset": reference.symbol.as_ref().map(|(_, inside)| hex(*inside)),
            "is_target": reference.is_target,
        })
    });
    let members: [(&str, Value); 9] = [
        ("kind", "instruction".into()),
        ("address", hex(instruction.address)),
        ("offset", hex(instruction.offset)),
        ("bytes", text.map(|text| text.bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>()).into()),
        ("mnemonic", text.map(|text| text.mnemonic.as_str()).into()),
        ("operands", text.map(|text| text.operands.trim_end_matches([',', ' '])).into()),
        ("reference", reference.into()),
        ("jump", instruction.jump.into()),
        ("skid_from", instruction.culprit.into()),
    ];
    members.into_iter().for_each(|(name, value)| object[name] = value);
    with_place(object, instruction.place.as_ref())
}
