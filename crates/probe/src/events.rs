//! Events such as `uprobe:./app:parse`, whose probes last for one command.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsStr;

use tachy_events::{EventList, Tracepoint};
use tachy_kernel::Notify;

use crate::spec::Within;
use crate::{
    Error, Finder, Limits, Registry, Remark, Search, Spec, Subject, Target, Temporary, cache, make_unique,
    program_on_path,
};

/// Adds the probes that a list of events names, and makes those names stand for them. `None` if it names none.
///
/// A marker that is not yet a tracepoint is looked for in `program`, and then in the build-id cache.
pub fn place_events(
    events: &mut EventList,
    program: Option<&OsStr>,
    search: &Search,
    notify: Notify<'_>,
    remark: Remark<'_>,
) -> Result<Option<Temporary>, Error> {
    let texts = BTreeSet::from_iter(events.probes().map(String::from));
    if texts.is_empty() {
        return Ok(None);
    }
    let wanted = texts.iter().map(|text| Ok((text, read(text)?))).collect::<Result<Vec<_>, Error>>()?;
    let registry = Registry::open(notify)?;
    let (group, mut taken, mut all) = (Temporary::group(Temporary::FOR_EVENTS), HashSet::new(), Vec::new());
    for (text, (subject, spec)) in wanted {
        let subjects = subject.map_or_else(|| with_marker(text, &spec, program, search, &registry), |it| vec![it]);
        for subject in subjects {
            let target = Target::open(&subject, search)?;
            let spec = Spec { group: Some(group.clone()), event: Some("hit".into()), ..spec.clone() };
            let mut made = Finder::new(&target, Limits::default()).define(&spec, remark)?;
            make_unique(&mut made, &mut taken, true)?;
            made.iter().for_each(|event| events.place(text, event[0].name.clone()));
            all.extend(made.into_iter().flatten());
        }
    }
    (!all.is_empty()).then(|| Temporary::add(&registry, &all)).transpose()
}

/// The files to put a marker's probes in. None if it is a tracepoint already, or is to be reported as an unknown one.
fn with_marker(text: &str, spec: &Spec, program: Option<&OsStr>, search: &Search, registry: &Registry) -> Vec<Subject> {
    let (system, name) = text.split_once(':').unwrap_or_default();
    let name = if name.contains(['*', '?', '[']) { "" } else { name };
    if registry.has(&Tracepoint { system: system.into(), name: name.into() }) {
        return Vec::new();
    }
    let program = program.and_then(program_on_path).map(Subject::Program);
    let program = program.filter(|it| Target::open(it, search).is_ok_and(|target| target.offers(&spec.point)));
    program.map_or_else(|| cache::subjects_offering(&spec.point, search), |program| vec![program])
}

fn unquoted(text: &str) -> &str {
    text.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')).unwrap_or(text)
}

/// The target, unless it is a bare marker, and the probe.
fn read(text: &str) -> Result<(Option<Subject>, Spec), Error> {
    let (kind, rest) = text.split_once(':').unwrap_or_default();
    let (subject, probe) = match kind {
        "kprobe" | "kretprobe" => {
            let is_function = |probe: &&str| probe.starts_with(|first: char| first.is_alphabetic() || first == '_');
            match unquoted(rest).split_once(':').filter(|(module, probe)| !module.contains(' ') && is_function(probe)) {
                Some((module, probe)) => (Subject::Module(module.into()), probe),
                None => (Subject::Kernel, unquoted(rest)),
            }
        }
        "uprobe" | "uretprobe" | "usdt" => {
            let quoted = rest.strip_prefix('\'').and_then(|rest| rest.split_once("':"));
            let form = if kind == "usdt" {
                "write usdt:FILE:PROVIDER:NAME".into()
            } else {
                format!("write {kind}:FILE:FUNCTION")
            };
            let (path, probe) = quoted.or(rest.split_once(':')).ok_or_else(|| Error::syntax(text, form))?;
            (Subject::Program(path.into()), unquoted(probe))
        }
        _ => return Ok((None, Spec::parse(&format!("%{text}"))?)),
    };
    let mut spec = Spec::parse(&if kind == "usdt" { format!("%{probe}") } else { probe.into() })?;
    if spec.group.is_some() || spec.event.is_some() {
        return Err(Error::syntax(
            text,
            "a function is followed by a line, modifiers such as :u, or terms such as /name=calls/",
        ));
    }
    if kind.contains("ret") {
        if !matches!(spec.point.within, Within::Entry | Within::Return) {
            return Err(Error::syntax(text, "only a whole function returns, so leave out the line or offset"));
        }
        spec.point.within = Within::Return;
    }
    Ok((Some(subject), spec))
}
