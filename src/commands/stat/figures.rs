//! The figures that are worked out from counts, live or from a file, ready to be laid out.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tachy_counts::{Merge, Settings, Setup, Total};
use tachy_cpus::Cpu;
use tachy_metrics::{Chosen, Evaluator, Value};
use tachy_render::stat::{Cell, Note, Row};

/// More metrics than this that share a remark are only counted.
const MAX_NAMED: usize = 8;

/// The built-in rates, and the metrics of [`Settings::metrics`].
pub(super) struct Figures {
    cpu: Cpu,
    chosen: Chosen,
    is_scaled: bool,
    evaluator: OnceCell<Evaluator>,
}

impl Figures {
    pub fn new(settings: &Settings, merge: Merge, cpu: Cpu) -> Result<Self> {
        let chosen = Chosen::from_stored(&settings.metrics).context("cannot read the recording")?;
        ensure!(
            merge != Merge::Everything || !chosen.is_by_kind_of_core(),
            "each kind of core has metrics of its own, so --hybrid-merge cannot go with them; leave it out"
        );
        Ok(Self { cpu, chosen, is_scaled: settings.scale, evaluator: OnceCell::new() })
    }

    pub fn values(&self, setup: &Setup, totals: &[Total], duration: Duration) -> Vec<Value> {
        let new = || Evaluator::new(setup, self.cpu.clone(), self.chosen.clone(), self.is_scaled);
        self.evaluator.get_or_init(new).evaluate(totals, duration)
    }
}

/// The counts, each with its figures.
pub(super) fn rows(totals: &[Total], values: &[Value], is_table: bool) -> Vec<Row> {
    let mut rows: Vec<_> = totals.iter().cloned().map(Row::count).collect();
    for value in values {
        // One that was asked for keeps its line.
        let Some(number) = value.number.or(value.is_chosen.then_some(f64::NAN)) else { continue };
        let (unit, name) = match value {
            Value { is_chosen: true, .. } => (String::new(), Some(value.label.clone())),
            Value { is_percent: true, .. } if is_table => (format!("% {}", value.label), None),
            _ => (value.label.clone(), None),
        };
        rows[value.total].notes.push(Note { value: number, decimals: value.decimals, unit, name });
    }
    rows
}

/// The figures alone. As in perf, the rates of time are left out unless they were asked for.
pub(super) fn cells<'a>(totals: &'a [Total], values: &[Value]) -> Vec<Cell<'a>> {
    let values = values.iter().filter(|value| value.is_chosen || !value.is_of_time);
    let mut events = HashMap::<_, HashSet<_>>::new();
    values.clone().for_each(|value| _ = events.entry(&value.label).or_default().insert(&totals[value.total].name));
    let cell = |value: &Value| {
        let (at, label) = (&totals[value.total], &value.label);
        let heading = match &value.core {
            Some(core) if value.is_chosen => format!("{label} [{core}]"),
            _ if !value.is_chosen && (label.starts_with("of all") || events[label].len() > 1) => {
                format!("{} {label}", at.name)
            }
            _ => label.clone(),
        };
        Cell { at, heading, value: value.number, decimals: value.decimals, is_estimate: value.is_estimate }
    };
    values.map(cell).collect()
}

/// What is to be known of some figures. They are not yet safe for a terminal.
pub(super) fn remarks(values: &[Value], is_alone: bool) -> Vec<String> {
    let (mut lines, mut seen) = (Vec::new(), HashSet::new());
    for value in values {
        if let Some(caveat) = value.caveat.as_ref().filter(|caveat| seen.insert((&value.name, *caveat))) {
            lines.push(format!(
                "{}: {}: on this CPU, {caveat}",
                if value.is_withheld { "withheld" } else { "rough" },
                value.name
            ));
        }
    }
    let has_number: HashSet<_> =
        values.iter().filter(|value| value.number.is_some()).map(|value| &value.name).collect();
    let is_blank = |value: &Value| value.is_chosen && !has_number.contains(&value.name);
    lines.extend(remark("no value", values, is_blank, "an event was not counted, or a divisor is zero"));
    let apart = "their events took turns on the counters, and so saw different parts of the run";
    lines.extend(remark("counted apart", values, |value| value.was_counted_apart, apart));
    let past = "past the vendor's threshold; see `tachy explain METRIC`";
    lines.extend(remark("worth a look", values, |value| value.is_over_threshold, past));
    if is_alone && !values.iter().any(|value| value.is_chosen || !value.is_of_time) {
        lines.push("no metric comes of these events; choose some with -M, or leave out --metric-only".into());
    }
    lines
}

/// For figures that are shown without their counts, which would say so.
pub(super) fn estimates(values: &[Value]) -> Option<String> {
    let reason = "their events had a counter for only part of the time; measure fewer at once for exact figures";
    remark("estimated", values, |value| value.is_estimate && (value.is_chosen || !value.is_of_time), reason)
}

fn remark(mark: &str, values: &[Value], applies: impl Fn(&Value) -> bool, reason: &str) -> Option<String> {
    let mut seen = HashSet::new();
    let names = values.iter().filter(|value| applies(value)).map(|value| &value.name[..]);
    let mut names: Vec<_> = names.filter(|name| seen.insert(*name)).collect();
    let more = if names.len() > MAX_NAMED { format!(" and {} more", names.len() - MAX_NAMED) } else { String::new() };
    names.truncate(MAX_NAMED);
    (!names.is_empty()).then(|| format!("{mark}: {}{more}: {reason}", names.join(", ")))
}
