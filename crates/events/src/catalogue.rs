//! From names to encodings.

use tachy_format::{Attr, AttrFlags};

use crate::syntax::{self, Item};
use crate::{Error, Event, Group, Modifiers, Tracefs, Tracepoint, generic};

/// The events that can be named on a machine.
#[derive(Clone, Debug, Default)]
pub struct Catalogue {
    /// Where tracepoints are looked up. Without it, naming one gives [`Error::NoTracefs`].
    pub tracefs: Option<Tracefs>,
}

impl Catalogue {
    /// Resolves the text of one `-e`. A glob outside braces gives a group for each tracepoint that it matches.
    pub fn resolve(&self, text: &str) -> Result<Vec<Group>, Error> {
        let mut groups = Vec::new();
        for Item { group_name, members, letters } in syntax::split(text)? {
            let mut events = Vec::new();
            for member in members {
                events.extend(self.resolve_member(member, letters)?);
            }
            let Some(name) = group_name else {
                groups.extend(events.into_iter().map(|event| Group { name: None, events: vec![event], cpus: None }));
                continue;
            };
            for member in events.iter_mut().skip(1) {
                if member.letters.contains(['D', 'e']) {
                    return Err(Error::syntax(text, "only a whole group or its first event can have :D or :e"));
                }
                member.attr.flags -= AttrFlags::PINNED | AttrFlags::EXCLUSIVE;
            }
            groups.push(Group { name: (!name.is_empty()).then(|| name.into()), events, cpus: None });
        }
        Ok(groups)
    }

    fn resolve_member(&self, text: &str, group_letters: &str) -> Result<Vec<Event>, Error> {
        let event = |base_name, mut attr, tracepoint, letters: &str| {
            let modifiers = Modifiers::parse(text, &[letters, group_letters].concat())?;
            modifiers.apply(&mut attr);
            Ok(Event { attr, modifiers, tracepoint, cgroup: None, base_name, letters: letters.into(), pmu_name: None })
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
