//! Metrics and their groups as text, in perf's layout, and as JSON, with perf's keys.

use std::fmt::Write;

use serde_json::{Map, Value};
use tachy_metrics::{Library, Metric};
use tachy_render::printable;

use crate::list::{Filter, Style};

/// The heading of the metrics that are in no group.
const NO_GROUP: &str = "No group";

/// How metrics are arranged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Section {
    /// By name.
    Metrics,
    /// Under each of their groups.
    Groups,
    /// The same, where the metrics were asked for too.
    Both,
}

/// The metrics that pass a filter.
#[derive(Debug)]
pub struct Listing<'a> {
    metrics: Vec<&'a Metric>,
    groups: Vec<(&'a str, Vec<&'a Metric>)>,
    section: Section,
}

impl<'a> Listing<'a> {
    /// With `metric` or `metricgroup`, patterns narrow the list; without, they select.
    pub fn new(library: &'a Library<'_>, filter: &Filter) -> Self {
        let is_asked = filter.metrics.is_some();
        let admits = |metric: &Metric, groups: &[String]| {
            let is_named = groups.iter().chain([&metric.name]).any(|name| filter.matches(name));
            (is_named || filter.is_open() || is_asked && !filter.has_patterns())
                && filter.pmu.as_ref().is_none_or(|pmu| metric.core.as_ref() == Some(pmu))
        };
        let mut metrics: Vec<_> = library.metrics().iter().filter(|metric| admits(metric, &metric.groups)).collect();
        metrics.sort_by_cached_key(|metric| metric.name.to_lowercase());
        let mut groups = library.groups();
        groups.iter_mut().for_each(|(name, members)| members.retain(|metric| admits(metric, &[name.to_string()])));
        groups.retain(|(_, members)| !members.is_empty());
        Self { metrics, groups, section: filter.metrics.unwrap_or(Section::Groups) }
    }

    /// Whether nothing passed.
    pub fn is_empty(&self) -> bool {
        self.metrics.is_empty()
    }

    /// The list for a terminal.
    pub fn text(&self, style: Style) -> String {
        if self.is_empty() {
            return String::new();
        }
        if self.section == Section::Metrics {
            return format!("Metrics:\n\n{}", lines(&self.metrics, style));
        }
        let loose: Vec<_> = self.metrics.iter().filter(|metric| metric.groups.is_empty()).copied().collect();
        let groups = self.groups.iter().map(|(name, members)| (*name, members)).chain([(NO_GROUP, &loose)]);
        let parts = groups.filter(|(_, members)| !members.is_empty());
        parts.fold("Metric Groups:\n".into(), |text, (name, members)| {
            text + &format!("\n{}:\n{}", printable(name), lines(members, style))
        })
    }

    /// The names of the metrics or the groups on one line, for a shell's completion.
    pub fn names(&self) -> String {
        let metrics = self.metrics.iter().map(|metric| &metric.name[..]).filter(|_| self.section != Section::Groups);
        let groups = self.groups.iter().map(|(name, _)| *name).filter(|_| self.section != Section::Metrics);
        let mut names: Vec<&str> = metrics.chain(groups).collect();
        names.dedup();
        names.iter().map(|name| format!("{} ", printable(name))).collect::<String>() + "\n"
    }

    /// An object for each metric.
    pub fn json(&self) -> Vec<Value> {
        let object = |metric: &&Metric| {
            let texts = [
                ("Unit", metric.core.clone()),
                ("MetricGroup", Some(metric.groups.join(";"))),
                ("MetricName", Some(metric.name.clone())),
                ("MetricExpr", Some(metric.formula.clone())),
                ("MetricThreshold", metric.threshold.clone()),
                ("ScaleUnit", metric.scale_unit.clone()),
                ("BriefDescription", Some(metric.summary.clone())),
                ("PublicDescription", metric.description.clone()),
                ("Warning", metric.warning.as_ref().map(ToString::to_string)),
            ];
            texts.into_iter().filter_map(|(key, text)| Some((key.into(), text?.into()))).collect::<Map<_, _>>().into()
        };
        self.metrics.iter().map(object).collect()
    }
}

fn lines(metrics: &[&Metric], style: Style) -> String {
    let mut text = String::new();
    // Writing to a string cannot fail.
    for metric in metrics {
        _ = writeln!(text, "  {}", printable(&metric.full_name()));
        let more = [
            Some(metric.summary.clone()).filter(|summary| style.summary && !summary.is_empty()),
            metric.warning.as_ref().map(|warning| format!("On this CPU, {warning}")).filter(|_| style.summary),
            metric.description.clone().filter(|_| style.detail),
            Some(metric.formula.clone()).filter(|_| style.encoding),
        ];
        more.iter().flatten().for_each(|line| _ = writeln!(text, "       {}", printable(line)));
    }
    text
}
