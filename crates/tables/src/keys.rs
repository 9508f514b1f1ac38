//! The keys of a list's objects, and what mistyped ones were meant to be.

use serde_json::{Map, Value};

use crate::convert::TERMS;

/// The keys that are read, besides [`TERMS`] and [`DESCRIPTIONS`].
const READ: &str = "ArchStdEvent Compat ConfigCode Counter CounterType Deprecated Errata EventCode EventName EventidCode \
    ExtSel FILTER_VALUE Filter MSRIndex MSRValue MetricConstraint MetricExpr MetricGroup MetricName MetricThreshold \
    PEBScounters PerPkg ScaleUnit Speculative UMask UMaskExt Unit";
const DESCRIPTIONS: [&str; 3] = ["BriefDescription", "PublicDescription", "Description"];
/// Vendors' keys that are not needed, and that look like one that is.
const PASSED_OVER: &str = "CounterHTOff CountersNumFixed CountersNumGeneric MetricgroupNoGroup PEBS";
/// A shorter key is the start of too many.
const LEAST_PREFIX: usize = 4;

fn known() -> impl Iterator<Item = &'static str> {
    READ.split(' ').chain(TERMS.map(|(key, _)| key)).chain(DESCRIPTIONS)
}

/// Gives each key its usual spelling, and tells `complain` of those whose values will not be read.
pub(crate) fn respell(object: Map<String, Value>, complain: &mut dyn FnMut(String)) -> Map<String, Value> {
    let mut respelt = Map::new();
    for (key, value) in object {
        let usual = match known().find(|known| known.eq_ignore_ascii_case(&key)) {
            Some(usual) => usual,
            None => match meant(&key) {
                // Vendors misspell these too, and a wrong guess changes no count.
                Some(usual) if DESCRIPTIONS.contains(&usual) => {
                    respelt.entry(usual).or_insert(value);
                    continue;
                }
                Some(usual) => {
                    complain(format!("its key {key} is not read; did you mean {usual}?"));
                    continue;
                }
                None => {
                    respelt.insert(key, value);
                    continue;
                }
            },
        };
        if value.is_array() || value.is_object() {
            complain(format!("its {usual} is not read; write it as text, a number, true or false"));
        } else if respelt.insert(usual.into(), value).is_some() && !DESCRIPTIONS.contains(&usual) {
            complain(format!("it has {usual} in two spellings; remove one"));
        }
    }
    respelt
}

/// The key that an unknown one is nearly, begins with, is the start of, or is the term for.
fn meant(key: &str) -> Option<&'static str> {
    if PASSED_OVER.split(' ').any(|known| known.eq_ignore_ascii_case(key)) {
        return None;
    }
    let key = key.to_lowercase();
    if let Some((usual, _)) = TERMS.iter().find(|(_, term)| *term == key) {
        return Some(usual);
    }
    let distance = |known: &'static str| {
        let lower = known.to_lowercase();
        let is_part = key.starts_with(&lower) || key.len() >= LEAST_PREFIX && lower.starts_with(&key);
        let reach = if known.len() > 6 { 2 } else { 1 };
        let distance =
            (is_part || key.len().abs_diff(lower.len()) <= reach).then(|| strsim::osa_distance(&key, &lower))?;
        (is_part || distance <= reach).then_some((distance, known))
    };
    known().filter_map(distance).min().map(|(_, known)| known)
}
