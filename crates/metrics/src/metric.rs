//! A metric's definition.

use tachy_cpus::RatioWarning;
use tachy_tables::TableMetric;

use crate::Formula;
use crate::language::number_length;

/// When a metric's events are kept in one group.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Grouping {
    #[default]
    Always,
    Never,
    WithoutWatchdog,
    WithoutSmt,
}

impl Grouping {
    /// Reads a table's `MetricConstraint`.
    fn parse(constraint: &str) -> Option<Self> {
        Some(match constraint {
            "GROUP_EVENTS" => Self::Always,
            "NO_GROUP_EVENTS" => Self::Never,
            "NO_GROUP_EVENTS_NMI" | "NO_NMI_WATCHDOG" | "NO_THRESHOLD_AND_NMI" => Self::WithoutWatchdog,
            "NO_GROUP_EVENTS_SMT" => Self::WithoutSmt,
            _ => return None,
        })
    }
}

/// A figure that is worked out from counts.
#[derive(Clone, Debug, Default)]
pub struct Metric {
    /// What `-M` calls it.
    pub name: String,
    /// The metric groups that it is in.
    pub groups: Vec<String>,
    /// Its value, in [`Formula`]'s language.
    pub formula: String,
    /// A formula that is true when the value deserves a look.
    pub threshold: Option<String>,
    /// What the value is multiplied by, then its unit: `100%`, `6.1e-5MiB`.
    pub scale_unit: Option<String>,
    /// What it means, in a sentence.
    pub summary: String,
    /// What it means, at length.
    pub description: Option<String>,
    /// The PMU of the kind of core that it is for, on a hybrid CPU.
    pub core: Option<String>,
    /// It comes from an imported table.
    pub is_imported: bool,
    /// Why it is not what it seems on this CPU.
    pub warning: Option<RatioWarning>,
    pub(crate) grouping: Grouping,
    /// Events that have a name only in its formula, and their terms for the core's PMU.
    pub(crate) own_events: Vec<(&'static str, &'static str)>,
}

impl Metric {
    pub(crate) fn imported(entry: TableMetric) -> Self {
        Self {
            name: on_one_line(&entry.name),
            groups: entry.groups.iter().map(|group| on_one_line(group)).collect(),
            formula: entry.formula,
            threshold: entry.threshold,
            scale_unit: entry.scale_unit.as_deref().map(on_one_line),
            summary: entry.summary,
            description: entry.description,
            core: entry.pmu,
            is_imported: true,
            grouping: entry.constraint.as_deref().and_then(Grouping::parse).unwrap_or_default(),
            ..Self::default()
        }
    }

    /// Fails, with the cause and the fix, if a table's entry is malformed whatever the machine.
    pub fn check(entry: &TableMetric) -> Result<(), String> {
        for (key, text) in [("MetricExpr", Some(&entry.formula)), ("MetricThreshold", entry.threshold.as_ref())] {
            if let Some(mistake) = text.and_then(|text| Formula::parse(text).err()) {
                return Err(format!("its {key} is wrong in {mistake}; correct it"));
            }
        }
        match entry.constraint.as_ref().filter(|constraint| Grouping::parse(constraint).is_none()) {
            Some(constraint) => Err(format!(
                "its MetricConstraint, {constraint:?}, is not known; use NO_GROUP_EVENTS, NO_GROUP_EVENTS_NMI or \
                 NO_GROUP_EVENTS_SMT"
            )),
            None => Ok(()),
        }
    }

    /// Its name, and on a hybrid CPU its kind of core.
    pub fn full_name(&self) -> String {
        full_name(&self.name, self.core.as_deref())
    }

    /// What the formula's value is multiplied by, and the unit of the result.
    pub fn scale_and_unit(&self) -> (f64, &str) {
        let text = self.scale_unit.as_deref().unwrap_or_default().trim();
        let (scale, unit) = text.split_at(number_length(text));
        (scale.parse().ok().filter(|scale: &f64| scale.is_finite()).unwrap_or(1.0), unit)
    }

    /// Whether it is in a group, in any case.
    pub fn is_in(&self, group: &str) -> bool {
        self.groups.iter().any(|own| own.eq_ignore_ascii_case(group))
    }

    /// Its level of top-down analysis, if it has one. AMD's tables call these groups `Pipeline`.
    pub(crate) fn topdown_level(&self) -> Option<u8> {
        self.groups.iter().find_map(|group| {
            let group = group.to_ascii_lowercase();
            ["topdownl", "topdown_l", "pipelinel"].iter().find_map(|prefix| group.strip_prefix(prefix)?.parse().ok())
        })
    }
}

pub(crate) fn full_name(name: &str, core: Option<&str>) -> String {
    core.map_or(name.into(), |core| format!("{name} [{core}]"))
}

/// Names come from tables and files, and end up in messages and columns.
pub(crate) fn on_one_line(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}
