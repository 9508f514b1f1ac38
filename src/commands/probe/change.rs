//! Adding and removing probes.

use std::collections::{BTreeMap, HashSet};
use std::io::{self, Write};
use std::rc::Rc;

use anyhow::{Result, bail, ensure};
use tachy_probe::{Definition, Finder, Place, Search, Target, cache, make_unique};
use tachy_render::printable;

use super::entry;
use super::options::{Options, Wanted};

/// An event that a probe makes in one target.
struct Event<'a> {
    wanted: &'a Wanted,
    target: Rc<Target>,
    definitions: Vec<Definition>,
}

fn events<'a>(
    options: &'a Options,
    search: &Search,
    mut taken: HashSet<String>,
    may_rename: bool,
) -> Result<Vec<Event<'a>>> {
    let mut aimed = Vec::new();
    for wanted in &options.probes {
        let point = &wanted.spec.point;
        let subjects = match point.is_marker() && (wanted.subject.is_none() || point.marked_file().is_some()) {
            true => cache::subjects_offering(point, search),
            false => vec![wanted.subject.clone().unwrap_or_default()],
        };
        ensure!(!subjects.is_empty(), "no file in the build-id cache has {point}; name its file with -x");
        aimed.extend(subjects.into_iter().map(|subject| (subject, wanted)));
    }
    let mut events = Vec::new();
    for of_subject in aimed.chunk_by(|a, b| a.0 == b.0) {
        let target = Rc::new(Target::open(&of_subject[0].0, search)?);
        let mut finder = Finder::new(&target, options.limits);
        for (subject, wanted) in of_subject {
            let mut made = finder.define(&wanted.spec, &mut |message| options.remark(message))?;
            // Several files may have one marker.
            let is_repeat =
                aimed.iter().find(|it| std::ptr::eq(it.1, *wanted)).is_some_and(|first| first.0 != *subject);
            make_unique(&mut made, &mut taken, may_rename || is_repeat)?;
            events.extend(made.into_iter().map(|definitions| Event { wanted, target: target.clone(), definitions }));
        }
    }
    Ok(events)
}

pub(super) fn define(options: &Options, search: &Search) -> Result<()> {
    let mut lines = Vec::new();
    for Event { definitions, .. } in events(options, search, HashSet::new(), true)? {
        if !options.bootconfig {
            lines.extend(definitions.iter().map(Definition::line).collect::<Result<Vec<_>, _>>()?);
            continue;
        }
        let first = &definitions[0];
        ensure!(matches!(first.place, Place::Kernel(_)), "boot configuration has no uprobes; leave out --bootconfig");
        if first.name.system != "probe" {
            options.remark(format_args!("boot configuration puts {} in the group `kprobes`", first.name));
        }
        let body = |definition: &Definition| {
            let (body, mark) = (definition.body()?, if definition.is_return { "%return" } else { "" });
            let (place, arguments) = body.split_at(body.find(' ').unwrap_or(body.len()));
            ensure!(!body.contains('\''), "boot configuration cannot hold `{body}`; leave out the quote");
            Ok(format!("'{place}{mark}{arguments}'"))
        };
        let bodies = definitions.iter().map(body).collect::<Result<Vec<_>>>()?;
        lines.push(format!("ftrace.event.kprobes.{}.probes = {}", first.name.name, bodies.join(", ")));
    }
    Ok(lines.iter().try_for_each(|line| writeln!(io::stdout(), "{}", printable(line)))?)
}

/// perf's own report of a change, which scripts read from standard error.
fn report(options: &Options, text: &str) {
    _ = (!options.quiet).then(|| io::stderr().write_all(text.as_bytes()));
}

pub(super) fn add(options: &Options, search: &Search) -> Result<()> {
    let registry = options.registry()?;
    let taken = registry.list()?.iter().map(|probe| probe.name.to_string()).collect();
    let events = events(options, search, taken, options.force)?;
    let all = Vec::from_iter(events.iter().flat_map(|event| event.definitions.clone()));
    if let Some(clash) = all.iter().find(|definition| registry.has(&definition.name)) {
        bail!("the tracepoint {} already exists; choose another name, as in GROUP:EVENT=FUNCTION", clash.name);
    }
    all.iter().filter(|_| options.verbose).filter_map(|it| it.line().ok()).for_each(|line| options.remark(line));
    if options.dry_run {
        options.remark("this is a dry run, so nothing is really added");
    } else {
        registry.add(&all)?;
        let keep = |Event { wanted, target, definitions }: &Event<'_>| {
            let is_named = wanted.spec.group.is_some() || wanted.spec.event.is_some();
            let probe = wanted.text.split_once('=').filter(|_| is_named).map_or(&*wanted.text, |(_, probe)| probe);
            cache::keep(target, probe, definitions)
        };
        if let Err(error) =
            events.iter().filter(|it| options.cache && !it.wanted.spec.point.is_marker()).try_for_each(keep)
        {
            events.iter().for_each(|event| _ = registry.remove(&event.definitions[0]));
            return Err(error.into());
        }
    }
    let mut text = format!("Added new event{}:\n", if all.len() > 1 { "s" } else { "" });
    for Event { wanted: Wanted { spec, .. }, target, definitions } in &events {
        let line = entry(&definitions[0].name, &spec.point, target.name().as_deref(), &spec.arguments()) + "\n";
        text += &line.repeat(definitions.len());
    }
    let program = crate::invocation::name();
    if let Some(Definition { name, .. }) = all.last() {
        text += &format!(
            "\nYou can now use it in all perf tools, such as:\n\n\t{program} record -e {name} -aR sleep 1\n\n"
        );
    }
    report(options, &text);
    Ok(())
}

pub(super) fn delete(options: &Options, search: &Search) -> Result<()> {
    let (filter, rules) = (options.filter_or("")?, options.filters.join(" | "));
    let mut failures = Vec::new();
    if options.cache {
        let cached = Vec::from_iter(cache::list(search, &filter).into_iter().flat_map(|(_, _, probes)| probes));
        ensure!(!cached.is_empty(), "\"{rules}\" does not hit any cached event; `-l --cache` lists them");
        (!options.dry_run).then(|| cache::forget(search, &filter)).transpose()?;
        cached.iter().for_each(|probe| report(options, &format!("Removed cached event: {}\n", printable(probe))));
    } else {
        let registry = options.registry()?;
        let all = registry.list()?.into_iter().map(|probe| (probe.name.to_string(), probe));
        let events = BTreeMap::from_iter(all.filter(|(name, probe)| filter.accepts(&[name, &probe.name.name])));
        ensure!(!events.is_empty(), "\"{rules}\" does not hit any event; -l lists them");
        for (name, probe) in events {
            match if options.dry_run { Ok(()) } else { registry.remove(&probe) } {
                Ok(()) => report(options, &format!("Removed event: {}\n", printable(&name))),
                Err(error) => failures.push(error),
            }
        }
    }
    options.dry_run.then(|| options.remark("this is a dry run, so nothing is really removed"));
    let last = failures.pop();
    failures.into_iter().for_each(crate::notice::notice);
    last.map_or(Ok(()), |error| Err(error.into()))
}
