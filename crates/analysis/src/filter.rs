//! Choosing samples.

use std::ops::RangeInclusive;

use tachy_format::Sample;
use tachy_tasks::{Dso, Place, Thread};

use crate::Switches;
use crate::shape::{bare, unversioned};
use crate::symbols::Resolver;

/// Which samples count. An empty list allows everything; a sample must pass every list that is not empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Filter {
    /// Thread names.
    pub comms: Vec<String>,
    /// Process ids.
    pub pids: Vec<i32>,
    /// Thread ids.
    pub tids: Vec<i32>,
    /// CPUs.
    pub cpus: Vec<RangeInclusive<u32>>,
    /// Times, in nanoseconds.
    pub times: Vec<RangeInclusive<u64>>,
    /// Files, by path or by short name.
    pub dsos: Vec<String>,
    /// Functions, by whole name.
    pub symbols: Vec<String>,
    /// Functions, by a part of the name.
    pub symbol_part: Option<String>,
    /// Addresses at which a sample counts, besides the functions of `symbols`. A profile needs it to pass both.
    pub addresses: Vec<RangeInclusive<u64>>,
    /// The stretches between two events. They depend on order, so a [`Delivery`](crate::Delivery) applies them.
    pub switches: Switches,
}

fn allows<T>(list: &[T], matches: impl FnMut(&T) -> bool) -> bool {
    list.is_empty() || list.iter().any(matches)
}

impl Filter {
    /// Whether every list is empty.
    pub fn allows_all(&self) -> bool {
        let lists =
            [self.comms.len(), self.pids.len(), self.tids.len(), self.cpus.len(), self.times.len(), self.dsos.len()];
        lists == [0; 6] && !self.needs_symbols() && self.addresses.is_empty() && self.switches.allows_all()
    }

    /// Whether the time and CPU are wanted. What fails this is left out of totals too.
    #[inline]
    pub fn covers(&self, time: Option<u64>, cpu: Option<u32>) -> bool {
        allows(&self.times, |range| time.is_none_or(|time| time == 0 || range.contains(&time)))
            && allows(&self.cpus, |range| cpu.is_some_and(|cpu| range.contains(&cpu)))
    }

    /// Whether the thread is wanted.
    #[inline]
    pub fn allows_thread(&self, thread: &Thread) -> bool {
        allows(&self.comms, |name| **name == *thread.name)
            && allows(&self.pids, |&pid| pid == thread.pid)
            && allows(&self.tids, |&tid| tid == thread.identity.tid)
    }

    /// Whether code in this file and function is wanted.
    pub fn allows_code(&self, dso: Option<&Dso>, function: Option<&str>) -> bool {
        // A C++ function can be named with or without its return type and parameters, whichever a view shows.
        let is_named = |name: &String| {
            let mut spellings = function.into_iter().chain(function.and_then(unversioned));
            spellings.any(|function| function == name || bare(function) == name || function == bare(name))
        };
        self.allows_file(dso)
            && allows(&self.symbols, is_named)
            && allows(self.symbol_part.as_slice(), |part| function.is_some_and(|function| function.contains(part)))
    }

    #[inline]
    pub(crate) fn allows_address(&self, address: u64) -> bool {
        allows(&self.addresses, |range| range.contains(&address))
    }

    fn allows_file(&self, dso: Option<&Dso>) -> bool {
        allows(&self.dsos, |name| dso.map_or(name == "[unknown]", |dso| *name == dso.short_name || *name == dso.name))
    }

    /// Whether the code at this place is wanted.
    pub fn allows_place(&self, place: &Place<'_>, thread: &Thread, resolver: &mut Resolver) -> bool {
        match (&self.addresses[..], self.allows_address(place.address)) {
            ([_, ..], true) => return self.allows_file(place.dso().map(|dso| &**dso)),
            ([_, ..], false) if self.symbols.is_empty() => return false,
            _ => {}
        }
        let symbol = self.needs_symbols().then(|| resolver.symbol(thread, place)).flatten();
        self.allows_code(place.dso().map(|dso| &**dso), symbol.map(|symbol| resolver.name(&symbol)).as_deref())
    }

    /// Whether a sample passes every list, judged by its own address.
    #[inline]
    pub fn allows_sample(&self, sample: &Sample<'_>, thread: &Thread, resolver: &mut Resolver) -> bool {
        self.covers(sample.time, sample.cpu)
            && self.allows_thread(thread)
            && ((self.dsos.is_empty() && self.addresses.is_empty() && !self.needs_symbols())
                || self.allows_place(&resolver.locate(thread, sample.mode(), sample.ip), thread, resolver))
    }

    pub(crate) fn needs_symbols(&self) -> bool {
        !self.symbols.is_empty() || self.symbol_part.is_some()
    }
}
