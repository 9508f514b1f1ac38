//! `stat -j`.

use tachy_counts::Site;

use super::{Line, Printer, Stamp, percent_running, seconds, site_kind};
use crate::printable;

pub(super) fn line(printer: &Printer<'_>, line: &Line<'_>) -> String {
    let mut fields = Vec::new();
    if let Stamp::Time(time) = line.stamp {
        fields.push(("interval", seconds(time)));
    }
    match line.at.site {
        Site::All => {}
        Site::Cpu(cpu) => fields.push(("cpu", string(&cpu.to_string()))),
        site @ Site::Core(..) => fields.push(("core", string(&printer.label(site)))),
        site => fields.push((site_kind(printer.aggregation), string(&printer.label(site)))),
    }
    fields.extend(printer.shows_places().then(|| ("aggregate-number", line.at.places.to_string())));
    let cgroup = line.cgroup.map(|name| ("cgroup", string(name)));
    if let Some(total) = line.count {
        let value = total.value.map_or_else(|absence| absence.to_string(), |value| format!("{value:.6}"));
        fields.extend([
            ("counter-value", string(&value)),
            ("unit", string(printer.unit(total))),
            ("event", string(&total.name)),
        ]);
        fields.extend(cgroup);
        let percent = |share: f64| format!("{:.2}", if share.is_finite() { 100.0 * share } else { 0.0 });
        fields.extend(total.spread.map(|spread| ("variance", percent(spread))));
        fields.push(("event-runtime", total.running.to_string()));
        fields.push(("pcnt-running", format!("{:.2}", percent_running(total))));
    } else {
        fields.extend(cgroup);
    }
    let (value, unit) = line.note.map_or((0.0, String::new()), |note| (note.value, note.label()));
    fields.extend([("metric-value", string(&format!("{value:.6}"))), ("metric-unit", string(&unit))]);
    let fields: Vec<_> = fields.iter().map(|(key, value)| format!("\"{key}\" : {value}")).collect();
    format!("{{{}}}", fields.join(", "))
}

/// JSON goes to terminals too, so what it would leave raw and they would obey is escaped as well.
pub(super) fn string(text: &str) -> String {
    let escape = |c: char| match c.to_string() {
        plain if printable(&plain) == plain => plain,
        _ => format!("\\u{:04x}", u32::from(c)),
    };
    serde_json::Value::from(text).to_string().chars().map(escape).collect()
}
