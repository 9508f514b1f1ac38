//! The lines of a stored table. Their fields are a stored format: add to them, and rename none.

use serde::{Deserialize, Serialize};

/// An event of an imported table.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TableEvent {
    /// Its name, in lower case. It is the first field, so that a line can be found without being parsed.
    #[serde(rename = "event")]
    pub name: String,
    /// The PMU that counts it, without any number; `None` is every core.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pmu: Option<String>,
    /// A regular expression that the PMU's identifier must match.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub identifier: Option<String>,
    /// Its encoding, such as `event=0xd1,umask=0x20,period=100007`.
    pub terms: String,
    /// The vendor's short description.
    pub summary: String,
    /// The vendor's long one, if it differs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// The name of the file that it came from.
    pub topic: String,
    /// What a count is multiplied by, and then its unit: `64Bytes`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scale_unit: Option<String>,
    /// The counters that can hold it, as the vendor writes them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counters: Option<String>,
    /// The same, for precise sampling.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub precise_counters: Option<String>,
    /// The vendor's numbers for the hardware faults that affect it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub errata: Option<String>,
    /// Whether it counts speculative work, if the vendor says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub is_speculative: Option<bool>,
    /// Every CPU of a package reads the same counter.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub per_package: bool,
    /// The vendor advises against it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_deprecated: bool,
}

impl TableEvent {
    /// Whether a PMU with this `identifier` in sysfs may have it.
    pub fn suits(&self, identifier: impl FnOnce() -> Option<String>) -> bool {
        self.identifier.as_ref().is_none_or(|pattern| identifier().is_some_and(|text| matches_whole(pattern, &text)))
    }
}

/// A metric of an imported table.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TableMetric {
    /// Its name.
    #[serde(rename = "metric")]
    pub name: String,
    /// The kind of core that it is for, on a hybrid CPU.
    pub pmu: Option<String>,
    /// A regular expression that some PMU's identifier must match.
    pub identifier: Option<String>,
    /// Its value, in perf's expression language.
    pub formula: String,
    /// A formula that is true when the value deserves a look.
    pub threshold: Option<String>,
    /// The groups that it is in.
    pub groups: Vec<String>,
    /// When its events should not be grouped.
    pub constraint: Option<String>,
    /// What the value is multiplied by, and then its unit: `100%`.
    pub scale_unit: Option<String>,
    /// The vendor's short description.
    pub summary: String,
    /// The vendor's long one, if it differs.
    pub description: Option<String>,
}

impl TableMetric {
    /// Whether a machine whose PMUs have these identifiers has it.
    pub fn suits(&self, identifiers: &[String]) -> bool {
        self.identifier.as_ref().is_none_or(|pattern| identifiers.iter().any(|text| matches_whole(pattern, text)))
    }
}

pub(crate) fn matches_whole(pattern: &str, text: &str) -> bool {
    regex_lite::Regex::new(&format!("^(?i:{pattern})$")).is_ok_and(|pattern| pattern.is_match(text))
}
