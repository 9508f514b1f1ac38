//! Why counts are missing or estimated.

use tachy_counts::{Absence, Setup, Total};

/// More events than this that share a reason are only counted.
const MAX_NAMED: usize = 8;

/// One line for each reason that some of these totals are less than exact. They are not yet safe for a terminal.
pub fn remarks(setup: &Setup, totals: &[Total], is_scaled: bool) -> Vec<String> {
    let mut reasons: Vec<((&str, &str), Vec<&str>)> = Vec::new();
    for total in totals {
        let Some(reason) = reason(setup, total, is_scaled) else { continue };
        match reasons.iter_mut().find(|(known, _)| *known == reason) {
            Some((_, names)) => names.push(&total.name),
            None => reasons.push((reason, vec![&total.name])),
        }
    }
    let line = |((mark, reason), mut names): ((&str, &str), Vec<&str>)| {
        let mut seen = std::collections::HashSet::new();
        names.retain(|name| seen.insert(*name));
        let more =
            if names.len() > MAX_NAMED { format!(" and {} more", names.len() - MAX_NAMED) } else { String::new() };
        names.truncate(MAX_NAMED);
        format!("{mark}: {}{more}: {reason}", names.join(", "))
    };
    reasons.into_iter().map(line).collect()
}

fn reason<'a>(setup: &'a Setup, total: &Total, is_scaled: bool) -> Option<(&'static str, &'a str)> {
    let counter = &setup.counters[total.counter];
    Some(match total.value {
        // A sum's parts give their own reasons, unless they are not shown.
        Err(Absence::Unsupported) => (
            "not supported",
            counter.unsupported.as_deref().unwrap_or("one of its PMUs cannot count it; -A shows each"),
        ),
        Err(Absence::Idle) if counter.tool.is_some() => ("not counted", "the run gave no figure for it"),
        Err(Absence::Idle) if counter.family.as_ref().is_some_and(|family| family.is_hybrid) && !total.is_sum => {
            ("not counted", "nothing that is measured ran on that kind of core")
        }
        Err(Absence::Idle) => ("not counted", "nothing that is measured ran while counting was on"),
        Err(Absence::NoCounter) => (
            "not counted",
            "no counter was ever free; count fewer events, run for longer, or free the watchdog's counter with \
             `sysctl kernel.nmi_watchdog=0`",
        ),
        Ok(_) if !total.is_estimate() => return None,
        Ok(_) if is_scaled => (
            "estimated",
            "each had a counter for only the share of the time in brackets, and is scaled up; count fewer events for \
             exact figures",
        ),
        Ok(_) => ("incomplete", "each had a counter for only the share of the time in brackets, and is not scaled up"),
    })
}
