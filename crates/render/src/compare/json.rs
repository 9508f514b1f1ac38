//! A comparison for a program. `docs/compare.md` describes the fields.

use serde_json::{Value, json};
use tachy_compare::{Change, Contrast, Design, Estimate, FunctionChange, Gate, Presence, Side, Unit, Verdict};
use tachy_format::configuration::Relevance;

use super::{Origin, Report, Stop};
use crate::configuration::difference_json;
use crate::json::indented_document;

/// The report as one JSON object, with every run's values.
pub fn json(report: &Report) -> String {
    let question = &report.comparison.question;
    let (stopped, seconds) = match report.origin {
        Origin::Files => None,
        Origin::Commands { elapsed, stop } => Some((stop_name(stop), elapsed.as_secs_f64())),
    }
    .unzip();
    let contrasts = report.comparison.contrasts.iter().map(|found| contrast(report, found));
    let all = json!({
        "design": match question.design {
            Design::Sequential => "sequential",
            Design::Paired => "paired",
            Design::Separate => "separate",
        },
        "confidence": question.confidence,
        "measure": question.deciding.name,
        "fail_above": question.fail_above,
        "gate": report.comparison.gate().map(gate_name),
        "stopped": stopped,
        "seconds": seconds,
        "sides": report.sides.iter().map(side).collect::<Value>(),
        "comparisons": contrasts.collect::<Value>(),
        "memory_floor": report.caveats.memory_floor,
        "notes": report.caveats.notes,
    });
    indented_document(all)
}

fn side(side: &Side) -> Value {
    let values =
        side.runs.measures().iter().map(|measure| (&measure.name, side.runs.values(measure).collect::<Value>()));
    json!({
        "name": side.name,
        "runs": side.runs.count(),
        "sampled_runs": side.functions.count(),
        "values": values.collect::<Value>(),
    })
}

fn contrast(report: &Report, contrast: &Contrast) -> Value {
    let measure = |found: &Change| {
        let (name, mut fields) = (&found.measure.name, change(found));
        fields["estimate"] = report.caveats.estimated.contains(name).into();
        fields["defined_differently"] = report.is_defined_differently(contrast.side, name).into();
        fields
    };
    let differences = report.differences_of(contrast.side).iter().filter(|it| it.relevance != Relevance::Incidental);
    let functions = contrast.functions.as_ref();
    json!({
        "side": contrast.side,
        "differences": differences.map(difference_json).collect::<Value>(),
        "result": report.comparison.deciding(contrast).map(result),
        "gate": contrast.gate.map(gate_name),
        "measures": contrast.measures.iter().map(measure).collect::<Value>(),
        "functions": functions.map(|functions| functions.compared.iter().map(function).collect::<Value>()),
        "rare_functions": functions.map(|functions| functions.too_rare),
    })
}

fn function(function: &FunctionChange) -> Value {
    let mut fields = change(&function.change);
    fields["sampled_in"] = match function.presence {
        Presence::Both => "both",
        Presence::New => "after",
        Presence::Gone => "before",
    }
    .into();
    fields
}

fn change(change: &Change) -> Value {
    let estimate = |Estimate { value, interval }: Estimate| json!({ "value": value, "low": interval.map(|ends| ends.low), "high": interval.map(|ends| ends.high) });
    json!({
        "name": change.measure.name,
        "unit": match &change.measure.unit {
            Unit::Nanoseconds => "ns",
            Unit::Bytes => "bytes",
            Unit::Count => "count",
            Unit::Other(name) => name,
        },
        "before": change.before,
        "after": change.after,
        "relative": estimate(change.relative),
        "absolute": estimate(change.absolute),
        "result": result(change),
    })
}

fn result(change: &Change) -> &'static str {
    match change.verdict() {
        Verdict::Higher => "higher",
        Verdict::Lower => "lower",
        Verdict::NoDifferenceFound => "no_difference_found",
        Verdict::TooFewRuns => "too_few_runs",
    }
}

fn gate_name(gate: Gate) -> &'static str {
    match gate {
        Gate::Below => "below",
        Gate::Undecided => "undecided",
        Gate::TooFewRuns => "too_few_runs",
        Gate::Above => "above",
    }
}

fn stop_name(stop: Stop) -> &'static str {
    match stop {
        Stop::Clear => "clear",
        Stop::TimeLimit => "time_limit",
        Stop::Runs => "runs",
        Stop::Interrupted => "interrupted",
    }
}
