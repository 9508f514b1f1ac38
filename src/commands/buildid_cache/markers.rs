//! The list of a file's SDT markers, from which perf learns of them. tachy reads the file itself.

use std::collections::BTreeMap;
use std::path::Path;

use tachy_probe::{Finder, Limits, Search, Spec, Subject, Target};
use tachy_symbols::Settings;
use tachy_symbols::cache::Part;

/// `None` if the file has none that a probe could use.
pub(super) fn list_of(path: &Path, settings: &Settings) -> Option<Part> {
    let settings = Settings { debuginfod_urls: Vec::new(), ..settings.clone() };
    let search = Search { root: settings.symfs.clone(), settings, ..Search::from_environment() };
    let (target, all) = (Target::open(&Subject::Program(path.into()), &search).ok()?, Spec::parse("%*:*").ok()?);
    let limits = Limits { max_probes: usize::MAX, ..Limits::default() };
    let events = target.offers(&all.point).then(|| Finder::new(&target, limits).define(&all, &mut drop))?.ok()?;
    let mut by_heading = BTreeMap::<String, String>::new();
    for definition in events.iter().flatten() {
        let lines = by_heading.entry(format!("%{}={}\n", definition.name, definition.name.name)).or_default();
        lines.extend(definition.line().map(|line| line + "\n"));
    }
    Some(Part::probes(by_heading.into_iter().map(|(heading, lines)| heading + &lines).collect()))
}
