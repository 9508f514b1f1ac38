//! From a list of events to groups that the kernel can open, each on one PMU.

use tachy_format::AttrFlags;

use crate::syntax::{self, Item, Member, Word};
use crate::{Catalogue, Error, Event, Group, Pmu, parse_cpu_list};

impl Catalogue {
    /// Resolves the text of one `-e`.
    ///
    /// Outside braces, a glob or a wildcard gives a group for each match. Braces give a group for each PMU.
    pub fn resolve(&self, text: &str) -> Result<Vec<Group>, Error> {
        let mut groups = Vec::new();
        for item in syntax::parse(text)? {
            match item {
                Item::Lone(member) => {
                    groups.extend(self.resolve_member(&member, None)?.into_iter().map(|event| self.group(vec![event])));
                }
                Item::Group { name, members, letters } => {
                    let (name, is_weak) = ((!name.is_empty()).then(|| name.to_owned()), letters.text.contains('W'));
                    let parts = self.braced(&members, letters)?.into_iter();
                    groups.extend(parts.map(|events| Group { name: name.clone(), is_weak, ..self.group(events) }));
                }
            }
        }
        Ok(groups)
    }

    fn braced(&self, members: &[Member<'_>], letters: Word<'_>) -> Result<Vec<Vec<Event>>, Error> {
        if let Some((member, at)) =
            members.iter().skip(1).find_map(|member| Some((member, member.letters.text.find(['D', 'e'])?)))
        {
            return Err(member.letters.skip(at).error("only a whole group or its first event can have :D or :e"));
        }
        let resolved = members.iter().map(|member| self.resolve_member(member, Some(letters)));
        let resolved: Vec<Vec<Event>> = resolved.collect::<Result<_, _>>()?;
        let of_leader = resolved[0][0].attr.flags & (AttrFlags::PINNED | AttrFlags::EXCLUSIVE);
        let mut homes: Vec<&str> = resolved.iter().flatten().filter_map(home).collect();
        homes.sort_unstable();
        homes.dedup();
        // In a group that is opened on few CPUs, a software event would count only part of the work.
        let keeps_software = homes.len() <= 1 && !resolved.iter().flatten().any(Event::is_uncore);
        let is_whole =
            |copies: &Vec<Event>| copies[0].tool.is_some() || copies.iter().filter_map(home).count() == homes.len();
        let was_regrouped = !keeps_software && !resolved.iter().all(is_whole);
        let mut parts: Vec<Vec<Event>> = Vec::new();
        for mut event in resolved.into_iter().flatten() {
            event.was_regrouped = was_regrouped;
            event.attr.flags -= AttrFlags::PINNED | AttrFlags::EXCLUSIVE;
            let takes = |leader: &Event| {
                leader.tool.or(event.tool).is_none() && (keeps_software || home(leader) == home(&event))
            };
            match parts.iter_mut().find(|part| takes(&part[0])) {
                Some(part) => part.push(event),
                None => {
                    event.attr.flags |= of_leader;
                    parts.push(vec![event]);
                }
            }
        }
        Ok(parts)
    }

    fn group(&self, events: Vec<Event>) -> Group {
        let cpus = events.iter().find_map(home).and_then(|name| self.cpus_of(self.pmus().named(name)?));
        Group { events, cpus, ..Group::default() }
    }

    /// The only CPUs that a PMU's events can be opened on, if there is such a limit.
    pub fn cpus_of(&self, pmu: &Pmu) -> Option<Vec<u32>> {
        match &pmu.cpus {
            Some(cpus) => parse_cpu_list(cpus).filter(|_| self.pmus().cores().len() > 1),
            None => pmu.cpumask(),
        }
    }
}

/// The PMU that an event ties its group to.
fn home(event: &Event) -> Option<&str> {
    event.pmu.as_deref().filter(|_| event.is_core || event.is_uncore)
}
