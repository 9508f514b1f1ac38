//! From a vendor's JSON object to an event or a metric.

use std::path::Path;

use serde_json::{Map, Value};

use crate::{TableEvent, TableMetric};

/// Keys whose values go into a term as they are.
pub(crate) const TERMS: [(&str, &str); 14] = [
    ("AnyThread", "any"),
    ("CounterMask", "cmask"),
    ("EdgeDetect", "edge"),
    ("EnAllCores", "enallcores"),
    ("EnAllSlices", "enallslices"),
    ("Equal", "eq"),
    ("FCMask", "fc_mask"),
    ("Invert", "inv"),
    ("NodeType", "type"),
    ("PortMask", "ch_mask"),
    ("RdWrMask", "rdwrmask"),
    ("SampleAfterValue", "period"),
    ("SliceId", "sliceid"),
    ("ThreadMask", "threadmask"),
];

/// No scale is written with more characters.
const MAX_SCALE_LENGTH: usize = 64;

/// An object of a vendor's list.
pub(crate) struct Object(pub Map<String, Value>);

/// Why an object gives no event.
pub(crate) enum Unusable {
    /// It is malformed.
    Bad(String),
    /// The table does not hold all of its encoding.
    Incomplete,
}

/// What the map file says of the list that an object is in.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Dialect {
    /// Intel's own, rather than perf's.
    pub is_perfmon: bool,
    /// The kind of core that the whole list is for.
    pub core: Option<&'static str>,
}

impl Object {
    /// A value as text. Lists have several ways to say that there is none.
    pub fn text(&self, key: &str) -> Option<String> {
        let text = match self.0.get(key)? {
            Value::String(text) => text.trim().to_owned(),
            Value::Number(number) => number.to_string(),
            Value::Bool(flag) => u8::from(*flag).to_string(),
            _ => return None,
        };
        (!["", "na", "null", "tbd"].iter().any(|none| text.eq_ignore_ascii_case(none))).then_some(text)
    }

    /// Where it is, for a message: its file, and its name or else its number there.
    pub fn place(&self, file: &Path, index: usize) -> String {
        let name = ["EventName", "MetricName", "ArchStdEvent"].iter().find_map(|key| self.text(key));
        format!("in {}, {}", file.display(), name.unwrap_or_else(|| format!("entry {}", index + 1)))
    }

    /// Fails if its scale would be read as another number than was meant, as `0,5x` is as 0.
    pub fn check_scale(&self) -> Result<(), String> {
        let is_numeric = |c: char| c.is_ascii_digit() || ".,+-".contains(c);
        let Some(text) = self.text("ScaleUnit").filter(|text| text.starts_with(is_numeric)) else { return Ok(()) };
        let split = |at| Some((text.get(..at)?.parse::<f64>().ok()?, &text[at..]));
        match (1..=text.len().min(MAX_SCALE_LENGTH)).rev().find_map(split) {
            Some((scale, unit)) if scale.is_finite() && scale > 0.0 && !unit.starts_with(is_numeric) => Ok(()),
            _ => {
                Err(format!("its ScaleUnit, {text:?}, is not a number above 0 and then a unit; write it as in 0.5MiB"))
            }
        }
    }

    /// A number, or the first of several; 0 if there is none.
    fn number(&self, key: &str) -> Result<u64, Unusable> {
        let Some(text) = self.text(key) else { return Ok(0) };
        // A period is never a list, so `100,003` must not be read as 100.
        if key == "SampleAfterValue" && text.contains(',') {
            return Err(Unusable::Bad(format!("its {key}, {text:?}, has a comma where only digits belong")));
        }
        let first = text.split(',').next().unwrap_or_default().trim().to_ascii_lowercase();
        let number = first.strip_prefix("0x").map_or_else(|| first.parse(), |digits| u64::from_str_radix(digits, 16));
        number.map_err(|_| Unusable::Bad(format!("its {key}, {text:?}, is not a number of at most 64 bits")))
    }

    fn descriptions(&self) -> (String, Option<String>) {
        let long = self.text("PublicDescription").or_else(|| self.text("Description"));
        let summary = self.text("BriefDescription").or_else(|| long.clone()).unwrap_or_default();
        let long = long.filter(|long| !summary.contains(long));
        (summary, long)
    }

    pub fn metric(&self, name: String, dialect: &Dialect) -> Option<TableMetric> {
        let (summary, description) = self.descriptions();
        let groups = self.text("MetricGroup").unwrap_or_default();
        Some(TableMetric {
            name,
            pmu: self.text("Unit").filter(|unit| unit.starts_with("cpu_")).or(dialect.core.map(Into::into)),
            identifier: self.text("Compat"),
            formula: self.text("MetricExpr")?,
            threshold: self.text("MetricThreshold"),
            groups: groups.split(';').map(str::trim).filter(|group| !group.is_empty()).map(Into::into).collect(),
            constraint: self.text("MetricConstraint"),
            scale_unit: self.text("ScaleUnit"),
            summary,
            description,
        })
    }

    pub fn event(&self, name: &str, topic: &str, dialect: &Dialect) -> Result<TableEvent, Unusable> {
        let name = name.to_lowercase().replace(":request=", ".").replace(":response=", ".");
        let name = name.replace("offcore_response_0.", "offcore_response.");
        let (summary, description) = self.descriptions();
        let unit = self
            .text("Unit")
            .map(|unit| if name == "unc_clock.socket" && unit == "NCU" { "clock".into() } else { unit });
        Ok(TableEvent {
            terms: fixed_counter_terms(&name).map_or_else(|| self.terms(dialect), |terms| Ok(terms.into()))?,
            name,
            per_package: self.number("PerPkg")? != 0 || dialect.is_perfmon && unit.is_some(),
            pmu: unit.as_deref().map(pmu_of_unit).or(dialect.core.map(Into::into)),
            identifier: self.text("Compat"),
            summary,
            description,
            topic: topic.into(),
            scale_unit: self.text("ScaleUnit"),
            counters: self.text("Counter"),
            precise_counters: self.text("PEBScounters"),
            errata: self.text("Errata").filter(|errata| errata != "0"),
            is_speculative: self.text("Speculative").map(|flag| flag == "1"),
            is_deprecated: self.number("Deprecated")? != 0,
        })
    }

    fn terms(&self, dialect: &Dialect) -> Result<String, Unusable> {
        let is_uncore = dialect.is_perfmon && self.text("Unit").is_some();
        if is_uncore && self.text("CounterType").as_deref() == Some("FREERUN") {
            return Err(Unusable::Incomplete);
        }
        // The kernel's code for the fixed counter of a box.
        if is_uncore && self.text("Counter").is_some_and(|counter| counter.eq_ignore_ascii_case("fixed")) {
            return Ok("event=0xff".into());
        }
        let mut terms = vec![match (self.text("ConfigCode"), self.text("EventidCode")) {
            (Some(_), _) => format!("config={:#x}", self.number("ConfigCode")?),
            (_, Some(_)) => format!("eventid={:#x}", self.number("EventidCode")?),
            _ => format!("event={:#x}", self.number("EventCode")? | self.number("ExtSel")? << 8),
        }];
        let umask = self.number("UMask")? | self.number("UMaskExt")? << 8;
        // The power controller's occupancy events keep their selector where the others have a umask.
        let is_power = is_uncore && self.text("Unit").as_deref() == Some("PCU");
        let mut values = vec![if is_power { ("occ_sel", umask >> 6) } else { ("umask", umask) }];
        for (key, term) in TERMS {
            values.push((term, self.number(key)?));
        }
        match self.number("MSRIndex")? {
            0 if self.text("MSRIndex").is_none() && self.number("MSRValue")? != 0 => {
                return Err(Unusable::Bad("MSRValue needs an MSRIndex to say which register it is for".into()));
            }
            0 => {}
            0x3f6 => values.push(("ldlat", self.number("MSRValue")?)),
            0x1a6 | 0x1a7 => values.push(("offcore_rsp", self.number("MSRValue")?)),
            0x3f7 => values.push(("frontend", self.number("MSRValue")?)),
            _ => values.push(("config1", self.number("MSRValue")?)),
        }
        match self.text("Filter").filter(|filter| filter != "0") {
            Some(filter) if !dialect.is_perfmon => terms.push(filter),
            Some(filter) if filter == "Filter1" => values.push(("config1", self.number("FILTER_VALUE")? << 32)),
            // Otherwise it names registers that the user is to fill in.
            _ => {}
        }
        terms.extend(values.iter().filter(|(_, value)| *value != 0).map(|(term, value)| format!("{term}={value:#x}")));
        Ok(terms.join(","))
    }
}

/// Intel's lists give these a code for their fixed counters that older kernels do not take.
fn fixed_counter_terms(name: &str) -> Option<&'static str> {
    Some(match name {
        "inst_retired.any" | "inst_retired.any_p" => "event=0xc0,period=2000003",
        "cpu_clk_unhalted.thread" | "cpu_clk_unhalted.core" => "event=0x3c,period=2000003",
        "cpu_clk_unhalted.thread_any" => "event=0x3c,any=1,period=2000003",
        "cpu_clk_unhalted.ref" => "event=0x0,umask=0x3,period=2000003",
        _ => return None,
    })
}

/// The kernel's name for what a vendor calls a unit.
fn pmu_of_unit(unit: &str) -> String {
    let unit = unit.to_lowercase();
    let is_own_name = ["cpu_", "uncore_", "hisi_", "imx", "ali_", "arm_"].iter().any(|start| unit.starts_with(start));
    match &unit[..] {
        _ if is_own_name => unit,
        "l3pmc" => "amd_l3".into(),
        "dfpmc" => "amd_df".into(),
        "umcpmc" => "amd_umc".into(),
        "cbo" | "sbo" => format!("uncore_{unit}x"),
        "imph-u" => "uncore_arb".into(),
        _ => format!("uncore_{}", unit.trim_end_matches(" ll")),
    }
}
