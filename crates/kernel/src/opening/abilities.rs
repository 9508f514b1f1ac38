//! What each PMU can do and which events open, for those who ask before they measure.

use std::io;

use tachy_events::{Event, Group, Pmu};
use tachy_format::{Attr, AttrFlags as Flag, BranchSampleType as Branches, SampleType as Field};

use super::remedy::{MAX_PRECISION, MODES};
use super::{Capacity, Feature, Member, Opener, PLAIN_PERIOD, Refusal, Spot};
use crate::error::is_denial;
use crate::{Error, Host, Place};

/// How something was learned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Evidence {
    /// sysfs says so.
    Sysfs,
    /// An event that differed in only this was opened, switched off.
    Probe,
    /// It could not be tried.
    None,
}

/// One thing that a PMU or the kernel can or cannot do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ability {
    /// Such as `sampling`.
    pub name: String,
    /// Such as `yes`; without evidence, why there is none.
    pub answer: String,
    /// How that was learned.
    pub evidence: Evidence,
}

impl Ability {
    fn new(name: &str, answer: impl ToString, evidence: Evidence) -> Self {
        Self { name: name.into(), answer: answer.to_string(), evidence }
    }

    fn tried(name: &str, result: io::Result<()>) -> Self {
        match result {
            Ok(()) => Self::new(name, "yes", Evidence::Probe),
            Err(error) if is_denial(&error) => Self::new(name, "this user may not try it", Evidence::None),
            Err(_) => Self::new(name, "no", Evidence::Probe),
        }
    }
}

/// Tries events out, switched off, and changes nothing.
pub struct Prober<'a>(pub(crate) Opener<'a>);

impl<'a> Prober<'a> {
    /// Fails if no event at all can be opened.
    pub fn new(host: &'a Host<'a>) -> Result<Self, Error> {
        Opener::new(host).map(Self)
    }

    /// Why an event can be neither counted nor sampled here, if so: the cause, and the fix.
    pub fn obstacle(&self, event: &Event) -> Option<(String, String)> {
        let counted = self.settled(event, 0).err().filter(|_| event.tool.is_none())?;
        self.settled(event, PLAIN_PERIOD).is_err().then_some(counted)
    }

    /// The highest precision at which an event opens here; `None` if it cannot be sampled.
    pub fn precision(&self, event: &Event) -> Option<u8> {
        let at = |level: &u8| {
            let mut event = event.clone();
            event.attr.set_precise_ip(*level);
            self.settled(&event, PLAIN_PERIOD).is_ok()
        };
        (0..=MAX_PRECISION).rfind(at)
    }

    /// The attribute that an event opens with.
    pub(crate) fn settled(&self, event: &Event, period: u64) -> Result<Attr, (String, String)> {
        let (opener, quiet) = (&self.0, &mut |_| ());
        let pmu = event.pmu.as_deref().and_then(|name| opener.host.pmus().named(name));
        let cpus = pmu.and_then(|pmu| opener.host.catalogue.cpus_of(pmu)).filter(|cpus| !cpus.is_empty());
        let cpus = cpus.unwrap_or_else(|| opener.host.online_cpus.clone());
        let spot = Spot { is_cpu_wide: event.is_uncore(), is_roaming: true, cpus: &cpus, tasks: &[] };
        if spot.is_cpu_wide {
            opener.support.require_whole_cpus().map_err(Error::cause_and_fix)?;
        }
        let events =
            opener.arrange(Group { events: vec![event.clone()], ..Group::default() }, false, quiet).remove(0).events;
        let mut members: Vec<Member> = Vec::new();
        for mut event in events {
            opener.fit_to_privileges(&mut event, quiet);
            let attr = Attr { sample_period: period, ..event.attr.clone() };
            let mut member = Member::new(event, attr);
            let explained = |refusal: Refusal| (refusal.obstacle().cause.clone(), refusal.obstacle().fix.clone());
            member.probe = Some(Ok(opener
                .open_member(&mut member, members.first(), Flag::empty(), spot, quiet)
                .map_err(explained)?));
            members.push(member);
        }
        Ok(members.swap_remove(members.len() - 1).attr)
    }

    /// What the kernel has, whatever the PMU.
    pub fn kernel_abilities(&self) -> Vec<Ability> {
        Feature::ALL.iter().map(|(feature, name)| Ability::tried(name, self.0.support.try_out(*feature))).collect()
    }

    /// What a PMU can do, as far as opening `example`, one of its events, shows.
    pub fn abilities(&self, pmu: &Pmu, example: Option<&Event>) -> Vec<Ability> {
        let host = self.0.host;
        let Some(example) = example else {
            return vec![Ability::new("events", "it has none to try by name", Evidence::None)];
        };
        let base = match self
            .settled(example, 0)
            .or_else(|counted| self.settled(example, PLAIN_PERIOD).map_err(|_| counted))
        {
            Ok(base) => base,
            Err((cause, _)) => {
                return vec![Ability::new(
                    "events",
                    format!("{} does not open: {cause}", example.name()),
                    Evidence::None,
                )];
            }
        };
        let cpu = host.catalogue.cpus_of(pmu).and_then(|cpus| cpus.first().copied()).unwrap_or(host.online_cpus[0]);
        let home = if example.is_uncore() { Place::whole_cpu(cpu) } else { Place::OWN };
        let open = |place, change: &dyn Fn(&mut Attr)| {
            let mut attr = base.clone();
            change(&mut attr);
            host.open(&attr, place).map(drop)
        };
        let excluding = |name, flags| Ability::tried(name, open(home, &|attr| attr.flags |= flags));
        let sampled = |change: &dyn Fn(&mut Attr)| {
            open(home, &|attr| {
                attr.sample_period = PLAIN_PERIOD;
                change(attr);
            })
        };
        let mut all = vec![
            Ability::tried("counting", open(home, &|attr| attr.sample_period = 0)),
            Ability::tried("sampling", sampled(&|_| ())),
            Ability::tried("following a task", open(Place::OWN, &|_| ())),
            Ability::tried("watching a whole CPU", open(Place::whole_cpu(cpu), &|_| ())),
            excluding("leaving out the kernel", MODES - Flag::EXCLUDE_USER),
            excluding("leaving out guests", Flag::EXCLUDE_GUEST),
            excluding("leaving out idle time", Flag::EXCLUDE_IDLE),
        ];
        if sampled(&|_| ()).is_ok() {
            let level = self.precision(example).unwrap_or(0);
            let is_ignored = self.0.planner().precision_of(example) == tachy_counters::Precision::Ignored;
            let precision =
                if is_ignored && level > 0 { format!("{level} opens, and has no effect") } else { level.to_string() };
            let any_branch = |attr: &mut Attr| {
                (attr.sample_type, attr.branch_sample_type) = (Field::BRANCH_STACK, Branches::ANY | Branches::USER)
            };
            all.extend([
                Ability::new("highest precision", precision, Evidence::Probe),
                Ability::tried("branch stacks", sampled(&any_branch)),
                Ability::tried("a field for weights", sampled(&|attr| attr.sample_type = Field::WEIGHT)),
            ]);
        }
        let capacity = pmu.is_core().then(|| Capacity::measure(host, pmu)).flatten();
        all.extend(capacity.map(|capacity| Ability::new("general counters", capacity.total, Evidence::Probe)));
        all
    }
}
