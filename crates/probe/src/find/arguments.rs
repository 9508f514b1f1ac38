//! A probe's arguments at each of its places.

use std::collections::BTreeSet;
use std::path::Path;

use tachy_symbols::types::{Storage, Variable};
use tachy_symbols::{Defined, DefinedKind};

use super::fetch::Request;
use super::sites::{Site, some_of};
use super::{Finder, registers};
use crate::function_name::Query;
use crate::naming::{MAX_ARGUMENT_NAME, identifier, numbered};
use crate::spec::{Argument, Source, Step, Within};
use crate::{Error, Remark, Spec};

const KERNEL_TYPES: &str = "/sys/kernel/btf/vmlinux";
/// A kernel's function may start with a landing pad and a call to the tracer, before its parameters are described.
const TRACER_CALLS: [u64; 4] = [4, 5, 8, 9];

/// A name, if the kernel is not to choose it, and what to fetch.
type Fetch = (Option<String>, String);

impl Finder<'_> {
    /// Moves a program's probe from a function's entry past its prologue, if only that puts the parameters where they
    /// are said to be. Returns the entry if so.
    pub(super) fn settle(&mut self, site: &mut Site) -> Option<u64> {
        let function = site.instance.clone().filter(|it| !it.is_inlined && it.entry == site.address)?;
        let debug = self.debug.as_mut().filter(|_| self.target.path().is_some())?;
        let later = debug.after_prologue(&function)?;
        let [now, then] = [site.address, later].map(|address| debug.variables(&function, address));
        let appears =
            |it: &Variable| !it.is_described && then.iter().any(|other| other.name == it.name && other.is_described);
        let must_move = now.iter().any(|it| it.is_parameter && (it.is_in_frame || appears(it)));
        must_move.then(|| std::mem::replace(&mut site.address, later))
    }

    /// The variables of a site's function that are in scope there, without those that others hide.
    pub(super) fn locals(&mut self, site: &Site) -> Vec<Variable> {
        let (Some(debug), Some(function)) = (&mut self.debug, &site.instance) else { return Vec::new() };
        let mut all = debug.variables(function, site.address);
        if self.target.path().is_none() && site.address == function.entry && !function.is_inlined {
            for later in
                TRACER_CALLS.into_iter().flat_map(|distance| debug.variables(function, site.address + distance))
            {
                let is_in_register = later.parts.iter().all(|part| matches!(part.storage, Storage::Is(_)));
                let missing = all.iter_mut().find(|it| it.is_parameter && !it.is_described && it.name == later.name);
                missing.into_iter().filter(|_| is_in_register).for_each(|missing| *missing = later.clone());
            }
        }
        let mut names = BTreeSet::new();
        let mut visible = Vec::from_iter(all.into_iter().rev().filter(|variable| names.insert(variable.name.clone())));
        visible.reverse();
        visible
    }

    /// The arguments of each site. One that only some sites have is left out of the others, with a remark.
    pub(super) fn arguments(
        &mut self,
        spec: &Spec,
        sites: &[Site],
        remark: Remark<'_>,
    ) -> Result<Vec<Vec<String>>, Error> {
        let (mut of_sites, mut said) = (vec![Vec::new(); sites.len()], BTreeSet::new());
        let remark = &mut |message: String| _ = said.insert(message.clone()).then(|| remark(message));
        for argument in &spec.arguments {
            let mut failures = Vec::new();
            for (site, fetches) in sites.iter().zip(&mut of_sites) {
                match self.argument(argument, site, spec.point.within == Within::Return, remark) {
                    Ok(more) => fetches.extend(more),
                    Err(error) => failures.push(error),
                }
            }
            if failures.len() == sites.len() {
                return Err(failures.swap_remove(0));
            }
            failures.iter().for_each(|it| remark(format!("{}, so that place gets an event without it", it.cause())));
        }
        Ok(of_sites.into_iter().map(named).collect())
    }

    pub(super) fn raw(&self, argument: &Argument) -> Fetch {
        let value =
            self.target.arch().map_or_else(|| argument.text.clone(), |arch| registers::respelled(arch, &argument.text));
        (argument.name.clone(), argument.cast.iter().fold(value, |value, cast| format!("{value}:{cast}")))
    }

    fn argument(
        &mut self,
        argument: &Argument,
        site: &Site,
        is_return: bool,
        remark: Remark<'_>,
    ) -> Result<Vec<Fetch>, Error> {
        let Argument { text, cast, is_user, .. } = argument;
        let request = Request { address: site.address, text, cast: cast.as_deref(), is_user: *is_user };
        let has_left = || {
            Error::refused(
                format!("`{text}` is gone once {} returns", site.function),
                "read it at the entry, or read $retval",
            )
        };
        // The running kernel may know its functions' parameters itself.
        let asks_kernel = self.debug.is_none() && self.target.path().is_none() && Path::new(KERNEL_TYPES).exists();
        match &argument.source {
            Source::Raw if text.contains("$retval") && !is_return => {
                Err(Error::refused("$retval exists only when a function returns", "add %return to the function's name"))
            }
            Source::Raw => Ok(vec![self.raw(argument)]),
            Source::All { only_parameters: true } if asks_kernel => Ok(vec![(None, "$arg*".into())]),
            Source::Variable { name, .. } if asks_kernel => {
                Ok(vec![(Some(label(argument, name)), self.raw(argument).1)])
            }
            Source::All { .. } if is_return => Err(has_left()),
            Source::All { only_parameters } => {
                self.described(site, text)?;
                let (mut fetches, mut left_out) = (Vec::new(), Vec::new());
                for variable in self.locals(site).into_iter().filter(|it| it.is_parameter || !only_parameters) {
                    match self.fetch(&variable, &[], Request { text: &variable.name, ..request }, remark) {
                        Ok(fetch) => fetches.push((Some(variable.name), fetch)),
                        Err(_) => left_out.push(variable.name),
                    }
                }
                if !left_out.is_empty() {
                    let (place, names) = (self.target.spell(site.address), some_of(left_out));
                    remark(format!("{text} at {place} leaves out what is optimised out or too large: {names}"));
                }
                Ok(fetches)
            }
            Source::Variable { name, steps } => {
                let (variable, mut path, is_local) = self.look_up(name, site)?;
                if is_local && is_return {
                    return Err(has_left());
                }
                path.extend_from_slice(steps);
                Ok(vec![(Some(label(argument, name)), self.fetch(&variable, &path, request, remark)?)])
            }
        }
    }

    /// Fails unless the DWARF has the variables of the site's function.
    pub(super) fn described(&mut self, site: &Site, text: &str) -> Result<(), Error> {
        self.debug(&format!("`{text}`"))?;
        if site.instance.is_some() && self.target.binary.as_ref().is_some_and(|binary| binary.has_types()) {
            return Ok(());
        }
        let cause = format!("the debug information has no variables for {}", site.function);
        Err(Error::refused(cause, "build it with -g, or with debug = true in Cargo's profile"))
    }

    /// The variable that a name means, the way from it to a member of `this`, and whether it is local.
    fn look_up(&mut self, name: &str, site: &Site) -> Result<(Variable, Vec<Step>, bool), Error> {
        let locals = self.locals(site);
        if let Some(local) = locals.iter().find(|local| local.name == name) {
            return Ok((local.clone(), Vec::new(), true));
        }
        let debug = self.debug(&format!("`{name}`"))?;
        let has_member =
            |it: &&Variable| debug.target(&it.ty).is_some_and(|ty| ty.members().iter().any(|it| it.name == name));
        if let Some(this) = locals.iter().find(|local| local.name == "this").filter(has_member) {
            return Ok((this.clone(), vec![Step::Member(name.into())], true));
        }
        let query = Query::new(name);
        let of_unit =
            site.instance.iter().flat_map(|function| debug.unit_variables(function)).filter(|it| it.is_described);
        let own =
            of_unit.filter_map(|variable| Some((query.fits_name(&variable.name)?, variable))).min_by_key(|it| it.0);
        if let Some(global) = own.map(|it| it.1).or_else(|| self.global(name, site)) {
            return Ok((global, Vec::new(), false));
        }
        self.described(site, name)?;
        let known = some_of(locals.into_iter().map(|local| local.name));
        let fix = if known.is_empty() { "-V lists what is there".into() } else { format!("it has {known}") };
        Err(Error::refused(format!("{} has no variable `{name}` in scope", self.target.spell(site.address)), fix))
    }

    /// A variable of any unit, unless several have the name.
    pub(super) fn global(&mut self, name: &str, site: &Site) -> Option<Variable> {
        let query = Query::new(name);
        let data = self.target.symbols.iter().filter(|symbol| symbol.kind == DefinedKind::Data);
        let mut fits: Vec<(_, &Defined)> =
            data.filter_map(|symbol| Some((query.fits_symbol(&symbol.name)?, symbol))).collect();
        fits.sort();
        let (fit, symbol) = *fits.first()?;
        let is_unique = fits.iter().all(|other| other.0 != fit || other.1.address == symbol.address);
        self.debug.as_mut().filter(|_| is_unique)?.global(symbol, site.instance.as_deref())
    }
}

/// As in perf: the last member, or else the variable with any type that was asked for.
fn label(argument: &Argument, variable: &str) -> String {
    let is_whole = argument.text == variable;
    let by_type = argument.cast.as_ref().filter(|_| is_whole).map(|cast| format!("{variable}_{cast}"));
    argument.name.clone().or(argument.last_member().map(Into::into)).or(by_type).unwrap_or_else(|| variable.into())
}

/// Makes the names valid and distinct.
pub(super) fn named(fetches: Vec<Fetch>) -> Vec<String> {
    const RESERVED: [&str; 5] = ["common_type", "common_flags", "common_preempt_count", "common_pid", "common_tgid"];
    let mut taken = BTreeSet::from(RESERVED.map(String::from));
    let name = |(name, fetch): Fetch| {
        let Some(name) = name else { return fetch };
        let name = numbered(&identifier(&name, "", MAX_ARGUMENT_NAME), MAX_ARGUMENT_NAME, |name| !taken.contains(name));
        taken.insert(name.clone());
        format!("{name}={fetch}")
    };
    fetches.into_iter().map(name).collect()
}
