//! From names to encodings.

use std::path::PathBuf;

use tachy_format::{Attr, AttrFlags};

use crate::syntax::{self, Item};
use crate::{Error, Event, Group, Modifiers, Pmus, Tracefs, Tracepoint, generic};

/// What a [`Catalogue`] is composed from.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    /// A sysfs tree that stands in for `/sys`.
    pub sysfs: Option<PathBuf>,
    /// A CPU that stands in for the running one, such as `GenuineIntel-6-4F-1`.
    pub cpuid: Option<String>,
    /// The folder of imported tables.
    pub tables: Option<PathBuf>,
}

impl Sources {
    /// This machine and user, or the machine that `SYSFS_PATH` and `PERF_CPUID` stand in.
    pub fn from_environment() -> Self {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        let cpuid = variable("PERF_CPUID").map(|id| id.to_string_lossy().into());
        Self { sysfs: variable("SYSFS_PATH").map(Into::into), cpuid, tables: None }
    }

    /// Where sysfs is.
    pub fn sysfs_root(&self) -> PathBuf {
        self.sysfs.clone().unwrap_or_else(|| "/sys".into())
    }
}

/// The events that can be named on a machine.
#[derive(Clone, Debug, Default)]
pub struct Catalogue {
    /// Where tracepoints are looked up. Without it, naming one gives [`Error::NoTracefs`].
    pub tracefs: Option<Tracefs>,
    /// The kernel cannot aim a generic event at one kind of core, so a hybrid CPU gets one event, not a copy for each.
    pub lacks_core_choice: bool,
    pmus: Pmus,
}

impl Catalogue {
    /// Composes the catalogue of a machine.
    pub fn new(sources: &Sources) -> Result<Self, Error> {
        Ok(Self { pmus: Pmus::read(&sources.sysfs_root()), ..Self::default() })
    }

    /// The machine's PMUs.
    pub fn pmus(&self) -> &Pmus {
        &self.pmus
    }

    /// Resolves the text of one `-e`. A glob outside braces gives a group for each tracepoint that it matches.
    pub fn resolve(&self, text: &str) -> Result<Vec<Group>, Error> {
        let mut groups = Vec::new();
        for Item { group_name, members, letters } in syntax::split(text)? {
            let mut events = Vec::new();
            for member in members {
                events.extend(self.resolve_member(member, letters)?);
            }
            let Some(name) = group_name else {
                groups.extend(events.into_iter().map(|event| Group { events: vec![event], ..Group::default() }));
                continue;
            };
            for member in events.iter_mut().skip(1) {
                if member.letters.contains(['D', 'e']) {
                    return Err(Error::syntax(text, "only a whole group or its first event can have :D or :e"));
                }
                member.attr.flags -= AttrFlags::PINNED | AttrFlags::EXCLUSIVE;
            }
            groups.push(Group { name: (!name.is_empty()).then(|| name.into()), events, ..Group::default() });
        }
        let cores = if self.lacks_core_choice { Vec::new() } else { self.pmus.cores() };
        Ok(groups.into_iter().flat_map(|group| group.for_each_core(&cores)).collect())
    }

    fn resolve_member(&self, text: &str, group_letters: &str) -> Result<Vec<Event>, Error> {
        let event = |base_name, mut attr, tracepoint, letters: &str| {
            let modifiers = Modifiers::parse(text, &[letters, group_letters].concat())?;
            modifiers.apply(&mut attr);
            Ok(Event { attr, modifiers, tracepoint, base_name, letters: letters.into(), ..Event::default() })
        };
        let (head, rest) = text.split_once(':').unwrap_or((text, ""));
        if let Some(attr) = generic::find(head) {
            return Ok(vec![event(head.into(), attr, None, rest)?]);
        }
        if head == "mem" {
            let (form, instead) = ("watchpoints", "sample page-faults with -d to see which addresses are touched");
            return Err(Error::Unsupported { text: text.into(), form, instead });
        }
        if Modifiers::could_be(rest) {
            return Err(Error::unknown(head, generic::names()));
        }
        let (name, letters) = rest.split_once(':').unwrap_or((rest, ""));
        let tracefs = self.tracefs.as_ref().ok_or_else(|| Error::NoTracefs(text.into()))?;
        let of_tracepoint = |tracepoint: Tracepoint| {
            let attr = Attr { kind: Attr::TRACEPOINT, config: tracefs.id(&tracepoint)?, ..Attr::default() };
            event(tracepoint.to_string(), attr, Some(tracepoint), letters)
        };
        tracefs.find(head, name)?.into_iter().map(of_tracepoint).collect()
    }
}
