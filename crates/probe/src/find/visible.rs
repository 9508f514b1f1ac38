//! The variables that a probe could read.

use std::ops::Range;

use tachy_symbols::types::{Storage, Variable};

use super::Finder;
use super::fetch::Request;
use crate::function_name::Spelled;
use crate::spec::Within;
use crate::{Error, Point, Remark};

/// One place of a probe, with its variables.
pub struct Scope {
    /// As `function+offset`.
    pub place: String,
    /// The function whose code it is in.
    pub function: String,
    /// In the order of their definitions.
    pub variables: Vec<Visible>,
}

/// A variable that is in scope.
pub struct Visible {
    /// What a probe calls it.
    pub name: String,
    /// Its type.
    pub type_name: String,
    /// Whether a probe here can read it, or a part of it.
    pub is_readable: bool,
    /// Whether it is defined outside the function.
    pub is_external: bool,
    /// The offsets in the function at which the compiler describes it.
    pub ranges: Vec<Range<i64>>,
}

impl Finder<'_> {
    /// The variables at each place of a point.
    pub fn scopes(&mut self, point: &Point, with_externals: bool, remark: Remark<'_>) -> Result<Vec<Scope>, Error> {
        if point.is_marker() {
            return Err(Error::refused("a marker has arguments rather than variables", "-D shows them"));
        }
        self.debug("listing variables")?;
        let mut scopes = Vec::new();
        for mut site in self.sites(point, remark)? {
            self.described(&site, &point.to_string())?;
            let (place, symbol) = (self.target.spell(site.address), self.target.symbol_at(site.address));
            if point.within == Within::Entry && point.address().is_none() {
                self.settle(&mut site);
            }
            let locals = if point.within == Within::Return { Vec::new() } else { self.locals(&site) };
            let mut externals = Vec::new();
            if let Some(function) = site.instance.as_ref().filter(|_| with_externals) {
                for variable in self.debug("--externs")?.unit_variables(function) {
                    let name = variable.name.clone();
                    let defined = if variable.is_described { Some(variable) } else { self.global(&name, &site) };
                    externals.extend(defined.map(|variable| Variable { name, ..variable }));
                }
            }
            let start = symbol.map_or(site.address, |symbol| symbol.address);
            let visible = |(variable, is_external): (Variable, bool)| {
                let request = Request { address: site.address, text: "", cast: None, is_user: false };
                let is_readable = variable.parts.iter().any(|part| match &part.storage {
                    Storage::Is(address) if variable.ty.is_pointer() => {
                        self.notation(&Storage::At(address.clone()), request).is_some()
                    }
                    storage => self.notation(storage, request).is_some(),
                });
                let offset = |address: u64| address.wrapping_sub(start) as i64;
                let ranges = variable.ranges.iter().map(|range| offset(range.start)..offset(range.end)).collect();
                Visible { type_name: variable.ty.name().into(), name: variable.name, is_readable, is_external, ranges }
            };
            let all = locals.into_iter().map(|it| (it, false)).chain(externals.into_iter().map(|it| (it, true)));
            let function = symbol.map_or(site.function.clone(), |symbol| Spelled::of(&symbol.name).path);
            scopes.push(Scope { place, function, variables: all.map(visible).collect() });
        }
        Ok(scopes)
    }
}
