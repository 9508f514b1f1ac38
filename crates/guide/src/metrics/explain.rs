//! All that is known of a metric on one CPU.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Serialize;
use tachy_counters::Conditions;
use tachy_events::{Catalogue, Event};
use tachy_metrics::{Error, Library, Machine, Metric, Operand, Sharing};

use crate::explain::Explainer;
use crate::page::Page;

/// All that is known of a metric on one CPU. Its JSON is described in `docs/metrics.md`.
#[derive(Debug, Serialize)]
pub struct Explanation {
    metric: String,
    cpu: &'static str,
    pmu: Option<String>,
    summary: String,
    detail: Option<String>,
    formula: String,
    scale: f64,
    unit: Option<String>,
    threshold: Option<String>,
    groups: Vec<String>,
    source: &'static str,
    uses: Vec<Used>,
    facts: BTreeMap<String, Option<f64>>,
    events: Vec<Counted>,
    /// The groups that `stat -M` would open.
    counted_as: Vec<Vec<String>>,
    warning: Option<String>,
    /// Why it cannot be measured.
    obstacle: Option<String>,
}

/// Another metric that it rests on.
#[derive(Debug, Serialize)]
struct Used {
    metric: String,
    formula: String,
}

/// An event that it rests on.
#[derive(Debug, Serialize)]
struct Counted {
    event: String,
    summary: Option<String>,
}

/// The names of metrics or their groups, and then the rest. A name that is an event's too is in both.
pub fn part_names<'n>(catalogue: &Catalogue, names: &'n [String]) -> Result<(Vec<&'n String>, Vec<&'n String>), Error> {
    let library = Library::new(catalogue)?;
    let is_event = |name: &String| catalogue.resolve(name).is_ok();
    // A name that is like no event's gets the advice about metrics.
    let is_misspelt = |name: &String| {
        matches!(catalogue.resolve(name), Err(tachy_events::Error::Unknown { nearest: None, .. }))
            && library.nearest(name).is_some()
    };
    let is_metric = |name: &String| {
        !library.named(name).is_empty() || !is_event(name) && (library.select(name).is_ok() || is_misspelt(name))
    };
    let events = names.iter().filter(|name| !is_metric(name) || is_event(name));
    Ok((names.iter().filter(|name| is_metric(name)).collect(), events.collect()))
}

impl Explainer<'_> {
    /// Explains the metrics that these names stand for. Without a `sysfs`, no facts of the machine are known.
    pub fn explain_metrics(
        &self,
        names: &[&String],
        sysfs: Option<PathBuf>,
        conditions: &Conditions,
    ) -> Result<Vec<Explanation>, Error> {
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let (library, machine) = (Library::new(self.catalogue)?, Machine { sysfs, watched_cpus: Vec::new() });
        let refusal = |event: &Event| {
            let (cause, fix) =
                self.prober.as_ref()?.as_ref().map_or_else(|why| Some(why.clone()), |prober| prober.obstacle(event))?;
            Some(format!("{cause}; {fix}"))
        };
        let metrics: Vec<_> = names.iter().map(|name| library.select(name)).collect::<Result<_, _>>()?;
        metrics.concat().iter().map(|metric| explain(metric, &library, (&machine, conditions), &refusal)).collect()
    }
}

/// `refusal` says why the running kernel will not open an event.
fn explain(
    metric: &Metric,
    library: &Library<'_>,
    (machine, conditions): (&Machine, &Conditions),
    refusal: &dyn Fn(&Event) -> Option<String>,
) -> Result<Explanation, Error> {
    let (catalogue, expansion) = (library.catalogue(), library.expand(metric, machine)?);
    let plan = library.plan(&[metric], machine, conditions, Sharing::Merged);
    let groups = plan.groups.iter().filter(|group| group.events[0].tool.is_none());
    let refused = |event: &Event| Some(format!("it needs {}, and {}", event.name(), refusal(event)?));
    let (scale, unit) = metric.scale_and_unit();
    let others = expansion.formulas.iter().rev().skip(1);
    Ok(Explanation {
        metric: metric.name.clone(),
        cpu: catalogue.cpu().name,
        pmu: metric.core.clone(),
        summary: metric.summary.clone(),
        detail: metric.description.clone(),
        formula: metric.formula.clone(),
        scale,
        unit: Some(unit.to_owned()).filter(|unit| !unit.is_empty()),
        threshold: metric.threshold.clone(),
        groups: metric.groups.clone(),
        source: if metric.is_imported { "imported" } else { "built in" },
        uses: others.map(|(other, _)| Used { metric: other.name.clone(), formula: other.formula.clone() }).collect(),
        facts: expansion.constants.iter().map(|(name, value)| (name.clone(), value.clone().ok())).collect(),
        events: expansion.operands.iter().map(|operand| counted(operand, catalogue)).collect(),
        counted_as: groups.clone().map(|group| group.events.iter().map(Event::name_with_pmu).collect()).collect(),
        warning: metric.warning.as_ref().map(ToString::to_string),
        obstacle: expansion
            .obstacle()
            .or_else(|| groups.flat_map(|group| &group.events).find_map(refused))
            .filter(|_| machine.sysfs.is_some()),
    })
}

fn counted(operand: &Operand, catalogue: &Catalogue) -> Counted {
    let summary = |event: &Event| {
        let code = || Some(format!("raw {:#x}", catalogue.encoding(event)?.code.config));
        catalogue.define(event).map(|definition| definition.summary).or_else(code)
    };
    Counted { event: operand.name.clone(), summary: operand.events.iter().flatten().next().and_then(summary) }
}

/// The explanations, in lines of at most `width` characters.
pub fn explanations_text(explanations: &[Explanation], width: usize) -> String {
    explanations.iter().map(|explanation| one(explanation, width)).collect::<Vec<_>>().join("\n")
}

fn one(it: &Explanation, width: usize) -> String {
    let mut page = Page::new(width, "Counted as".len() + 1);
    let pmu = it.pmu.as_ref().map(|pmu| format!(" ({pmu})")).unwrap_or_default();
    page.paragraph(&format!("{}, a metric on {}{pmu}", it.metric, it.cpu));
    // A long description often starts with the short one.
    let detail = it.detail.as_deref().unwrap_or_default();
    let detail = detail.strip_prefix(&it.summary).map_or(detail, |rest| rest.trim_start_matches(['.', ' ']));
    page.fields(
        "Measures",
        (!it.summary.is_empty()).then(|| format!("{}. {detail}", it.summary.trim_end_matches('.'))),
    );
    page.field("Formula", &it.formula);
    page.fields("Where", it.uses.iter().map(|used| format!("{} = {}", used.metric, used.formula)));
    let fact = |(name, value): (&String, &Option<f64>)| match value {
        Some(value) => format!("{name} is {value}"),
        None => format!("{name} is not known"),
    };
    page.fields("Facts", it.facts.iter().map(fact));
    let scale = (it.scale != 1.0).then(|| format!("the formula times {}", it.scale));
    page.fields("Unit", it.unit.clone().into_iter().chain(scale).reduce(|unit, scale| format!("{unit}; {scale}")));
    page.fields("Look closer", it.threshold.iter().map(|threshold| format!("if {threshold}")));
    let event = |Counted { event, summary }: &Counted| match summary {
        Some(summary) => format!("{event}: {summary}."),
        None => event.clone(),
    };
    page.fields("Events", it.events.iter().map(event));
    page.fields("Counted as", it.counted_as.iter().map(|group| format!("{{{}}}", group.join(", "))));
    page.fields("Groups", (!it.groups.is_empty()).then(|| it.groups.join(", ")));
    page.field("Source", it.source);
    let is_news = |warning: &&String| !it.obstacle.as_ref().is_some_and(|obstacle| obstacle.contains(*warning));
    page.fields("Warning", it.warning.iter().filter(is_news).map(|warning| format!("{warning}.")));
    page.fields("Here", it.obstacle.iter().map(|obstacle| format!("it cannot be measured: {obstacle}")));
    page.finish()
}
