//! Looking up what the user wrote in one target.

mod arguments;
mod describe;
mod fetch;
mod listing;
mod markers;
mod registers;
mod sites;
mod visible;

use std::collections::BTreeMap;

use tachy_events::Tracepoint;
use tachy_symbols::Binary;
use tachy_symbols::types::DebugInfo;

pub use self::listing::Listing;
use self::sites::Site;
pub use self::visible::{Scope, Visible};
use crate::function_name::{split_parameters, unmarked};
use crate::naming::{MAX_NAME, identifier};
use crate::spec::{Source, Within};
use crate::{Definition, Error, Remark, Spec, Target};

/// How many places a probe may take.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The most for one [`Spec`].
    pub max_probes: usize,
    /// Inlined copies of a function get none.
    pub skips_inlined: bool,
}

impl Default for Limits {
    fn default() -> Self {
        Self { max_probes: 128, skips_inlined: false }
    }
}

/// Answers questions about a target, by its DWARF if it has any.
pub struct Finder<'a> {
    target: &'a Target,
    debug: Option<DebugInfo<'a>>,
    limits: Limits,
}

impl<'a> Finder<'a> {
    /// Finds the DWARF, and may download it.
    pub fn new(target: &'a Target, limits: Limits) -> Self {
        Self { target, debug: target.binary.as_ref().and_then(Binary::debug_info), limits }
    }

    /// The events that a probe makes, each as a list of definitions. Their names may repeat, or be taken.
    pub fn define(&mut self, spec: &Spec, remark: Remark<'_>) -> Result<Vec<Vec<Definition>>, Error> {
        let definitions = match &spec.point.within {
            Within::Marker { group, name } => self.markers(spec, group.as_deref(), name, remark)?,
            _ => self.on_code(spec, remark)?,
        };
        // The kernel wants the same fields from all the probes of an event.
        let mut events = BTreeMap::<_, Vec<Vec<Definition>>>::new();
        for (owner, mut definition) in definitions {
            definition.name.system = spec.group.clone().unwrap_or(definition.name.system);
            definition.name.name = spec.event.clone().unwrap_or(definition.name.name);
            let of_owner = events.entry(spec.event.is_none().then_some(owner)).or_default();
            match of_owner.iter_mut().find(|event| event[0].is_like(&definition)) {
                Some(event) => event.push(definition),
                None => of_owner.push(vec![definition]),
            }
        }
        // The event with the most arguments keeps the plain name.
        events.values_mut().for_each(|of_owner| of_owner.sort_by_key(|event| !event[0].arguments.len()));
        Ok(events.into_values().flatten().collect())
    }

    /// Each definition, after the name of what its event stands for.
    fn on_code(&mut self, spec: &Spec, remark: Remark<'_>) -> Result<Vec<(String, Definition)>, Error> {
        let mut sites = self.sites(&spec.point, remark)?;
        let is_return = spec.point.within == Within::Return;
        let reads_variables = spec.arguments.iter().any(|argument| argument.source != Source::Raw);
        if reads_variables && spec.point.within == Within::Entry && spec.point.address().is_none() {
            let moved = sites.iter_mut().filter_map(|site| self.settle(site)).min();
            moved.into_iter().for_each(|entry| {
                let entry = self.target.binary.as_ref().and_then(|it| it.location_of(entry)).unwrap_or(entry);
                remark(format!(
                    "the probe is past the prologue, which stores the parameters; {entry:#x} is the very entry"
                ));
            });
        }
        if matches!(spec.point.within, Within::Entry | Within::Return) && spec.point.address().is_none() {
            for site in sites.iter().filter(|site| self.is_in_loop(site)) {
                let (function, place) = (&site.function, self.target.spell(site.address));
                remark(format!(
                    "a loop in {function} jumps back to its start at {place}, so the probe fires on every pass"
                ));
            }
        }
        let arguments = self.arguments(spec, &sites, remark)?;
        let suffix = match spec.point.within {
            Within::Return => "__return".into(),
            Within::Line(line) if spec.point.function.is_some() => format!("_L{line}"),
            _ => String::new(),
        };
        let define = |(site, arguments): (Site, _)| {
            let owner = event_owner(spec, &site);
            let name = Tracepoint { system: self.target.group(), name: identifier(&owner, &suffix, MAX_NAME) };
            // The kernel finds a function's parameters by the name in the definition.
            let place = self.target.place(site.address, is_return || reads_variables && self.debug.is_none())?;
            Ok((owner, Definition { name, is_return, place, arguments }))
        };
        sites.into_iter().zip(arguments).map(define).collect()
    }

    /// The DWARF, which `need` cannot do without.
    fn debug(&mut self, need: &str) -> Result<&mut DebugInfo<'a>, Error> {
        let Self { target, debug, .. } = self;
        debug.as_mut().ok_or_else(|| {
            let fix = match target.path() {
                Some(_) => "build it with -g, install its debug package, or set DEBUGINFOD_URLS",
                None => "install the kernel's debug package, give its vmlinux with -k, or set DEBUGINFOD_URLS",
            };
            let problems = target.binary.iter().flat_map(Binary::problems).filter(|_| target.path().is_some());
            let detail = problems.map(|problem| format!(" ({problem})")).next().unwrap_or_default();
            Error::refused(format!("{need} needs debug information, and {} has none{detail}", target.title()), fix)
        })
    }
}

/// The function as it was typed, or else as it was found.
fn event_owner(spec: &Spec, site: &Site) -> String {
    let name = match (spec.point.address(), &spec.point.function) {
        (Some(address), _) => return format!("abs_{address:x}"),
        (None, Some(typed)) if !site.is_by_glob => split_parameters(typed).0,
        _ => &site.function,
    };
    unmarked(name).into()
}
