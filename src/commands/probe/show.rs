//! Listing probes, and what could be probed.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, BufWriter, Write};

use anyhow::{Result, bail};
use tachy_probe::{Definition, Finder, Listing, Place, Scope, Search, Subject, Target, Visible, cache};
use tachy_render::printable;

use super::entry;
use super::options::Options;

/// Prints lines whose only control characters are tabs.
fn print(lines: impl IntoIterator<Item = String>) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    for line in lines {
        writeln!(out, "{}", Vec::from_iter(line.split('\t').map(printable)).join("\t"))?;
    }
    Ok(out.flush()?)
}

pub(super) fn probes(options: &Options, search: &Search) -> Result<()> {
    let filter = options.filter_or("*")?;
    if options.cache {
        let builds = cache::list(search, &filter).into_iter();
        return print(
            builds.flat_map(|(path, id, probes)| [vec![format!("{} ({id}):", path.display())], probes].concat()),
        );
    }
    let mut by_subject = BTreeMap::<_, Vec<Definition>>::new();
    for probe in
        options.registry()?.list()?.into_iter().filter(|it| filter.accepts(&[&it.name.name, &it.name.to_string()]))
    {
        by_subject.entry(probe.subject()).or_default().push(probe);
    }
    // The kernel has the paths as they are here.
    let (search, mut lines) = (Search { root: None, ..search.clone() }, Vec::new());
    for (subject, probes) in by_subject {
        let target = subject.as_ref().and_then(|subject| Target::open(subject, &search).ok());
        let mut finder = target.as_ref().map(|target| Finder::new(target, options.limits));
        for probe in probes {
            let point = finder.as_mut().and_then(|finder| finder.describe(&probe)).unwrap_or_else(|| probe.point());
            let file = match (&probe.place, &subject) {
                (Place::File { path, .. }, _) | (_, Some(Subject::Module(path))) => Some(path.to_string_lossy()),
                _ => None,
            };
            let line =
                entry(&probe.name, &point, file.as_deref(), &Vec::from_iter(probe.argument_names().map(String::from)));
            lines.push((matches!(probe.place, Place::File { .. }), probe.is_return, probe.name, line));
        }
    }
    lines.sort_by(|a, b| (a.0, a.1, &a.2).cmp(&(b.0, b.1, &b.2)));
    print(lines.into_iter().map(|(.., line)| line))
}

pub(super) fn functions(options: &Options, search: &Search) -> Result<()> {
    let target = Target::open(&options.subject.clone().unwrap_or_default(), search)?;
    let demangles = if target.path().is_some() { !options.keep_mangled } else { options.demangle_kernel };
    // Every mangled name starts with an underscore.
    let functions = target.functions(&options.filter_or("!_* | _Z* | _R*")?, demangles);
    if functions.is_empty() {
        options.remark("no function matches; if the file is stripped, install its debug package");
    }
    print(functions)
}

pub(super) fn lines(options: &Options, search: &Search) -> Result<()> {
    let Some(range) = &options.lines else { bail!("give -L a function or a file") };
    let target = Target::open(&options.subject.clone().unwrap_or_default(), search)?;
    let mut text = Vec::new();
    for Listing { function, path, first, lines } in Finder::new(&target, options.limits).listings(range)? {
        text.push(format!("<{}{}:{first}>", function.map(|name| name + "@").unwrap_or_default(), path.display()));
        for ((line, is_probed), number) in lines.into_iter().zip(first..) {
            text.push(format!("{:>7}  {line}", if is_probed { number.to_string() } else { String::new() }));
        }
    }
    print(text)
}

pub(super) fn variables(options: &Options, search: &Search) -> Result<()> {
    let (filter, mut text) = (options.filter_or("!__k???tab_* & !__crc_*")?, Vec::new());
    for wanted in &options.probes {
        let (point, target) = (&wanted.spec.point, Target::open(&wanted.subject.clone().unwrap_or_default(), search)?);
        let scopes =
            Finder::new(&target, options.limits).scopes(point, options.externs, &mut |it| options.remark(it))?;
        text.push(format!("Available variables at {point}"));
        for Scope { place, function, variables } in scopes {
            let shown = variables.iter().filter(|it| it.is_readable || options.ranges && !it.ranges.is_empty());
            let shown = shown.filter(|variable| filter.accepts(&[&variable.name]));
            let lines = BTreeSet::from_iter(shown.map(|variable| variable_line(variable, &function, options.ranges)));
            text.push(format!("\t@<{place}>"));
            text.extend(lines.is_empty().then(|| "\t\t(No matched variables)".into()));
            text.extend(lines);
        }
    }
    print(text)
}

fn variable_line(variable: &Visible, function: &str, shows_ranges: bool) -> String {
    let declaration = format!("{}\t{}", variable.type_name.replace(" *", "*"), variable.name);
    let ranges = Vec::from_iter(variable.ranges.iter().map(|range| format!("{}-{}", range.start, range.end))).join(",");
    match (shows_ranges, variable.is_external, variable.is_readable) {
        (false, ..) => format!("\t\t{declaration}"),
        (_, true, _) => format!("\t\t[EXT]\t{declaration}"),
        (_, _, true) => format!("\t\t[VAL]\t{declaration}\t@<{function}+[{ranges}]>"),
        (_, _, false) => format!("\t\t[INV]\t{declaration}\t@<{function}+[{ranges}]>"),
    }
}
