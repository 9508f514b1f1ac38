//! `-G` and `--for-each-cgroup`.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use regex_lite::Regex;
use tachy_events::Group;

use super::options::Options;

/// As in perf, a list with none of these is of plain names.
const PATTERN_MARKS: [char; 11] = ['{', '}', '[', ']', '(', ')', '|', '*', '+', '^', '$'];

/// Limits events to their cgroups, with a copy of them all for each of `--for-each-cgroup`.
pub(super) fn assign(mut groups: Vec<Group>, options: &Options) -> Result<Vec<Group>> {
    if !options.each_cgroup.is_empty() {
        let copy = |name: &String| {
            let mut copy = groups.clone();
            copy.iter_mut().flat_map(|group| &mut group.events).for_each(|event| event.cgroup = Some(name.clone()));
            copy
        };
        return Ok(matching(&options.each_cgroup)?.iter().flat_map(copy).collect());
    }
    let (names, events) = (&options.cgroups, groups.iter_mut().flat_map(|group| &mut group.events).collect::<Vec<_>>());
    ensure!(
        names.len() <= events.len(),
        "each cgroup of -G needs an event of its own, as in `-e cycles,cycles -G a,b`; or use --for-each-cgroup"
    );
    let nth = |index| names.get(if names.len() == 1 { 0 } else { index }).filter(|name| !name.is_empty()).cloned();
    events.into_iter().enumerate().for_each(|(index, event)| event.cgroup = nth(index));
    Ok(groups)
}

fn matching(patterns: &[String]) -> Result<Vec<String>> {
    if !patterns.iter().any(|pattern| pattern.contains(PATTERN_MARKS)) {
        return Ok(patterns.to_vec());
    }
    let (mut all, mut names) = (vec!["/".into()], Vec::new());
    list(&tachy_kernel::find_cgroups()?, "", &mut all);
    all.sort();
    for pattern in patterns {
        let regex =
            Regex::new(pattern).with_context(|| format!("--for-each-cgroup: `{pattern}` is no regular expression"))?;
        let found: Vec<_> = all.iter().filter(|name| regex.is_match(name)).collect();
        ensure!(!found.is_empty(), "--for-each-cgroup: no cgroup matches `{pattern}`; names have no leading /");
        names.extend(found.into_iter().filter(|name| !names.contains(*name)).cloned().collect::<Vec<_>>());
    }
    Ok(names)
}

fn list(folder: &Path, prefix: &str, names: &mut Vec<String>) {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    for entry in entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())) {
        let name = format!("{prefix}{}", entry.file_name().to_string_lossy());
        list(&entry.path(), &format!("{name}/"), names);
        names.push(name);
    }
}
