//! `stat -x`.

use super::{Line, Printer, Stamp, percent_running, seconds};
use crate::printable;

/// The fields that perf leaves empty on a line that has only a metric.
const SKIPPED_FIELDS: usize = 5;

pub(super) fn line(printer: &Printer<'_>, line: &Line<'_>, separator: &str) -> String {
    // perf quotes nothing, and its readers split at the separator. An event's name must stay as it was typed.
    let name = |text: &str| printable(text).into_owned();
    let text = |text: &str| if separator.is_empty() { name(text) } else { name(text).replace(separator, "_") };
    let mut fields = Vec::new();
    match line.stamp {
        Stamp::None => {}
        Stamp::Time(time) => fields.push(seconds(time)),
        Stamp::Summary => fields.push("summary".into()),
    }
    if printer.aggregation != tachy_counts::Aggregation::Global {
        fields.push(text(&printer.label(line.at.site)));
    }
    fields.extend(printer.shows_places().then(|| line.at.places.to_string()));
    let cgroup = line.cgroup.map(text);
    match line.count {
        Some(total) => {
            fields.extend([printer.figure(total), text(printer.unit(total)), name(&total.name)]);
            fields.extend(cgroup);
            fields.extend(total.spread.map(|spread| format!("{:.2}%", 100.0 * spread)));
            fields.extend([total.running.to_string(), format!("{:.2}", percent_running(total))]);
        }
        None => fields.extend(vec![String::new(); SKIPPED_FIELDS + usize::from(cgroup.is_some())]),
    }
    fields.extend(match line.note {
        Some(note) => [format!("{:.*}", note.decimals, note.value), text(&note.label())],
        None => Default::default(),
    });
    fields.join(separator)
}
