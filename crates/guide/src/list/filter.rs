//! Which events are listed.

use glob::{MatchOptions, Pattern};

use super::Entry;
use crate::metrics::Section;

/// A kind of event, in the order in which they are listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// A generic hardware event.
    Hardware,
    /// One that the kernel counts itself.
    Software,
    /// One that `stat` works out.
    Tool,
    /// A generic cache event.
    Cache,
    /// One that a PMU has by name.
    Pmu,
    /// The form of a raw code.
    Raw,
    /// The form of a watchpoint.
    Watchpoint,
    /// A tracepoint.
    Tracepoint,
    /// A SystemTap marker in a program.
    Marker,
}

/// Which events are listed. With no kinds or patterns, all are.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// Only the events of this PMU.
    pub pmu: Option<String>,
    /// Deprecated events too.
    pub deprecated: bool,
    kinds: Vec<Kind>,
    patterns: Vec<Pattern>,
    /// `metric` or `metricgroup` was given.
    pub(crate) metrics: Option<Section>,
}

impl Filter {
    /// Adds a kind by perf's name for it, a glob of tracepoints, or a glob of part of a name or topic.
    pub fn add(&mut self, word: &str) -> Result<(), String> {
        let kinds: &[Kind] = match &word.to_lowercase()[..] {
            "hw" | "hardware" => &[Kind::Hardware],
            "sw" | "software" => &[Kind::Software, Kind::Tool],
            "tool" => &[Kind::Tool],
            "cache" | "hwcache" => &[Kind::Cache],
            "pmu" => &[Kind::Pmu],
            "tracepoint" => &[Kind::Tracepoint],
            name @ ("metric" | "metrics" | "metricgroup" | "metricgroups") => {
                let asked = if name.contains("group") { Section::Groups } else { Section::Metrics };
                self.metrics =
                    Some(if self.metrics.is_some_and(|other| other != asked) { Section::Both } else { asked });
                &[]
            }
            "sdt" => &[Kind::Marker],
            "pfm" => return Err("libpfm's names are not supported; `tachy events import` adds the vendor's".into()),
            _ => {
                let glob = if word.contains(':') {
                    word.into()
                } else {
                    format!("*{}*", word.trim_matches('*')).replace("**", "*")
                };
                self.patterns.push(Pattern::new(&glob).map_err(|cause| format!("`{word}` is no glob: {}", cause.msg))?);
                &[]
            }
        };
        self.kinds.extend(kinds);
        Ok(())
    }

    /// Whether it names tracepoints, rather than merely letting them pass.
    pub fn asks_for_tracepoints(&self) -> bool {
        self.kinds.contains(&Kind::Tracepoint) || self.patterns.iter().any(|pattern| pattern.as_str().contains(':'))
    }

    /// Whether it names markers. Finding those means opening many files, so it is not done otherwise.
    pub fn asks_for_markers(&self) -> bool {
        self.kinds.contains(&Kind::Marker) || self.patterns.iter().any(|pattern| pattern.as_str().contains("sdt_"))
    }

    /// Whether it lets everything pass.
    pub fn is_open(&self) -> bool {
        self.kinds.is_empty() && self.patterns.is_empty() && self.metrics.is_none()
    }

    /// Whether it asks for metrics and for no kind of event, so that its patterns are about metrics.
    pub fn is_only_for_metrics(&self) -> bool {
        self.metrics.is_some() && self.kinds.is_empty()
    }

    pub(crate) fn has_patterns(&self) -> bool {
        !self.patterns.is_empty()
    }

    /// Whether a name passes by a pattern.
    pub fn matches(&self, name: &str) -> bool {
        let options = MatchOptions { case_sensitive: false, ..MatchOptions::new() };
        self.patterns.iter().any(|pattern| pattern.matches_with(name, options))
    }

    pub(super) fn admits(&self, entry: &Entry) -> bool {
        let is_named = [Some(&entry.name), entry.other_name.as_ref(), entry.topic.as_ref()]
            .into_iter()
            .flatten()
            .any(|name| self.matches(name));
        let is_of_pmu = |wanted: &String| {
            let own = entry.pmu.as_deref().or((entry.kind == Kind::Software).then_some("software"));
            own.is_some_and(|own| {
                own.trim_start_matches("uncore_").eq_ignore_ascii_case(wanted.trim_start_matches("uncore_"))
            })
        };
        (self.is_open() || self.kinds.contains(&entry.kind) || is_named)
            && self.pmu.as_ref().is_none_or(is_of_pmu)
            && (self.deprecated || !entry.is_deprecated)
    }
}
