//! Why counts are missing or estimated.

use tachy_counts::{Absence, Setup, Total};

/// More events than this that share a reason are only counted.
const MAX_NAMED: usize = 8;

/// One line for each reason that some of these totals are less than exact. They are not yet safe for a terminal.
pub fn remarks(setup: &Setup, totals: &[Total], is_scaled: bool) -> Vec<String> {
    let mut reasons: Vec<((&str, String), Vec<&str>)> = Vec::new();
    for total in totals {
        let Some(reason) = reason(setup, total, is_scaled) else { continue };
        match reasons.iter_mut().find(|(known, _)| *known == reason) {
            Some((_, names)) => names.push(&total.name),
            None => reasons.push((reason, vec![&total.name])),
        }
    }
    let line = |((mark, reason), mut names): ((&str, String), Vec<&str>)| {
        let mut seen = std::collections::HashSet::new();
        names.retain(|name| seen.insert(*name));
        let more =
            if names.len() > MAX_NAMED { format!(" and {} more", names.len() - MAX_NAMED) } else { String::new() };
        names.truncate(MAX_NAMED);
        format!("{mark}: {}{more}: {reason}", names.join(", "))
    };
    reasons.into_iter().map(line).collect()
}

fn reason(setup: &Setup, total: &Total, is_scaled: bool) -> Option<(&'static str, String)> {
    let counter = &setup.counters[total.counter];
    let (mark, reason) = match total.value {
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
        Err(Absence::NoCounter) => match counter.rival() {
            Some(rival) => return Some(("not counted", format!("it got no counter: {rival}"))),
            None => (
                "not counted",
                "no counter was ever free; count fewer events, run for longer, or see whether `tachy doctor` finds \
                 counters held by the watchdog or another program",
            ),
        },
        Ok(_) if !total.is_estimate() => return None,
        Ok(_) => {
            let (mark, scaled) = if is_scaled { ("estimated", "scaled") } else { ("incomplete", "not scaled") };
            let fix = counter.rival().unwrap_or("count fewer events for exact figures");
            let share = "each had a counter for only the share of the time in brackets";
            return Some((mark, format!("{share}, and is {scaled} up; {fix}")));
        }
    };
    Some((mark, reason.into()))
}
