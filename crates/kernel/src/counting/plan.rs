//! From the events that were asked for to those that can be counted.

use std::os::fd::OwnedFd;

use tachy_counts::{Counter, Family};
use tachy_events::{Event, Group, Tool};
use tachy_format::{Attr, AttrFlags as Flag, ReadFormat, SampleType as Field};

use crate::mounts::open_cgroup;
use crate::opening::{Member, Opener, Spot, once_each};
use crate::{Error, Host, Mode, Notice, Notify, Subject, Target};

/// No core has counters for more events, so the planner need not be asked.
const MOST_THAT_FIT: usize = 32;

/// What a [`CountPlan`] is made from.
#[derive(Debug)]
pub struct CountRequest<'a> {
    /// The events.
    pub groups: Vec<Group>,
    /// What to measure.
    pub target: &'a Target,
    /// A command's events wait for [`Counters::switch`](crate::Counters::switch), not for its exec.
    pub delayed: bool,
    /// The one mode that every event counts in.
    pub only_mode: Option<Mode>,
}

/// Events that are opened together.
#[derive(Debug)]
pub(super) struct PlannedGroup {
    /// Their places among the counters, the leader first.
    pub members: Vec<usize>,
    /// It watches whole CPUs, whatever the target.
    pub is_cpu_wide: bool,
    /// The CPUs that can count it.
    pub cpus: Vec<u32>,
    pub cgroup: Option<OwnedFd>,
}

/// The events to count on a target.
#[derive(Debug)]
pub struct CountPlan {
    pub(super) target: Target,
    pub(super) cpus: Vec<u32>,
    pub(super) counters: Vec<Counter>,
    pub(super) events: Vec<Event>,
    pub(super) groups: Vec<PlannedGroup>,
    /// The probes of tracepoints and software events stay open, since the first open and the last close of one patch
    /// the kernel's code. For a tracepoint that takes tens of milliseconds.
    probes: Vec<OwnedFd>,
}

impl CountPlan {
    /// Finds how to open the events, by trying them switched off. One that the machine lacks stays in the plan, with
    /// the reason. Raises the limit on open files, so launch any command first.
    pub fn negotiate(host: &Host<'_>, request: CountRequest<'_>, notify: Notify<'_>) -> Result<Self, Error> {
        let mut events = request.groups.iter().flat_map(|group| &group.events);
        events.try_for_each(|event| check_cpu_time(event, request.target))?;
        crate::descriptors::raise_limit();
        Self::negotiate_within_limits(host, request, notify)
    }

    /// The same in a process that is not ours to change.
    pub(super) fn negotiate_within_limits(
        host: &Host<'_>,
        request: CountRequest<'_>,
        notify: Notify<'_>,
    ) -> Result<Self, Error> {
        let CountRequest { groups, target, delayed, only_mode } = request;
        let (opener, notify) = (Opener::new(host)?, &mut once_each(notify));
        if target.is_cpu_wide() || groups.iter().flat_map(|group| &group.events).any(Event::is_uncore) {
            opener.support.require_whole_cpus()?;
        }
        let (target, cpus) = (target.clone(), host.cpus_of(target)?);
        let mut plan =
            Self { target, cpus, counters: Vec::new(), events: Vec::new(), groups: Vec::new(), probes: Vec::new() };
        for group in groups {
            for group in opener.arrange(group, false, notify) {
                plan.add(&opener, group, only_mode, notify)?;
            }
        }
        let starts_at_exec = plan.target.subject == Subject::Command && !delayed;
        for group in plan.groups.iter().filter(|group| !group.is_cpu_wide) {
            plan.counters[group.members[0]].attr.flags.set(Flag::ENABLE_ON_EXEC, starts_at_exec);
        }
        plan.name_families();
        plan.find_room(&opener);
        Ok(plan)
    }

    /// Each event as it will be opened, in the order given, after any leader that it needed.
    pub fn counters(&self) -> &[Counter] {
        &self.counters
    }

    /// The event that each of [`Self::counters`] comes from.
    pub fn events(&self) -> &[Event] {
        &self.events
    }

    /// Whether every CPU can count this counter.
    pub(super) fn runs_anywhere(&self, counter: usize) -> bool {
        self.groups.iter().any(|group| group.members.contains(&counter) && group.cpus == self.cpus)
    }

    fn add(
        &mut self,
        opener: &Opener<'_>,
        group: Group,
        only_mode: Option<Mode>,
        notify: Notify<'_>,
    ) -> Result<(), Error> {
        let is_uncore = group.events.iter().any(Event::is_uncore);
        let mut cpus = self.cpus.clone();
        cpus.retain(|cpu| group.cpus.as_ref().is_none_or(|own| own.contains(cpu)));
        if is_uncore && cpus.is_empty() {
            cpus = group.cpus.clone().unwrap_or_default();
        }
        let is_cpu_wide = self.target.is_cpu_wide() || is_uncore;
        let members = group.events.into_iter().map(|event| self.member(opener, event, only_mode, notify));
        let mut members: Vec<Member> = members.collect::<Result<_, _>>()?;
        if members[0].event.tool.is_some() || cpus.is_empty() {
            for member in members {
                let reason =
                    member.event.tool.is_none().then(|| "none of the CPUs that are watched has its PMU".into());
                self.push(member, &[], reason);
            }
            return Ok(());
        }
        if members.len() > 1 {
            members.iter_mut().for_each(|member| member.attr.read_format |= ReadFormat::GROUP);
        }
        opener.settle(
            &mut members,
            Spot { is_cpu_wide, is_roaming: true, cpus: &cpus, tasks: &[] },
            group.is_weak,
            notify,
        )?;
        for mut member in members {
            let reason = match member.probe.take() {
                Some(Ok(probe)) => {
                    if member.leads {
                        let cgroup =
                            member.event.cgroup.as_deref().filter(|_| !is_uncore).map(open_cgroup).transpose()?;
                        self.groups.push(PlannedGroup { members: Vec::new(), is_cpu_wide, cpus: cpus.clone(), cgroup });
                    }
                    if is_uncore && (!self.target.is_cpu_wide() || member.event.cgroup.is_some()) {
                        notify(Notice::CountsEveryone(member.event.base_name().into()));
                    }
                    self.groups.last_mut().into_iter().for_each(|group| group.members.push(self.counters.len()));
                    let is_patched =
                        matches!(member.attr.kind, Attr::TRACEPOINT | Attr::SOFTWARE) && !member.attr.is_clock();
                    self.probes.extend(is_patched.then_some(probe));
                    None
                }
                other => other.and_then(Result::err).map(|refusal| refusal.reason()),
            };
            self.push(member, if is_cpu_wide { &cpus } else { &[] }, reason);
        }
        Ok(())
    }

    fn member(
        &self,
        opener: &Opener<'_>,
        mut event: Event,
        only_mode: Option<Mode>,
        notify: Notify<'_>,
    ) -> Result<Member, Error> {
        if let Some(term) = event.terms.sampling_term() {
            let cause = format!("its term {term} is about samples, and counting takes none");
            return Err(Error::refused(
                format!("count {}", event.name()),
                cause,
                "leave it out, or use `tachy record`",
            ));
        }
        only_mode.map_or(Ok(()), |mode| mode.check(&event, "count"))?;
        if only_mode.is_none() && event.tool.is_none() {
            opener.fit_to_privileges(&mut event, notify);
        }
        let read_format = ReadFormat::TOTAL_TIME_ENABLED | ReadFormat::TOTAL_TIME_RUNNING;
        let mut attr = Attr { read_format, sample_type: Field::IDENTIFIER, ..event.attr.clone() };
        attr.size = attr.portable_size() as u32;
        attr.flags.set(Flag::INHERIT, event.terms.inherit.unwrap_or(self.target.inherit));
        only_mode.inspect(|mode| mode.apply(&mut attr));
        if attr.is_schedulers() && attr.flags.contains(Flag::EXCLUDE_KERNEL) {
            notify(Notice::AlwaysZero(event.name()));
        }
        Ok(Member::new(event, attr))
    }

    /// Marks the hardware events that nothing in this plan competes with for a counter.
    fn find_room(&mut self, opener: &Opener<'_>) {
        let mut open: Vec<_> = self.groups.iter().flat_map(|group| group.members.iter().copied()).collect();
        open.retain(|index| self.events[*index].is_hardware());
        open.sort_by_key(|index| &self.events[*index].pmu);
        for rivals in open.chunk_by(|a, b| self.events[*a].pmu == self.events[*b].pmu) {
            let fit = || {
                let events: Vec<_> = rivals.iter().map(|index| self.events[*index].clone()).collect();
                events.iter().all(|event| !event.attr.flags.contains(Flag::EXCLUSIVE))
                    && opener.planner().fit(&events).is_ok()
            };
            let has_room = rivals.len() == 1 || rivals.len() <= MOST_THAT_FIT && fit();
            rivals.iter().for_each(|index| self.counters[*index].has_room = has_room);
        }
    }

    fn push(&mut self, Member { event, attr, leads, .. }: Member, cpus: &[u32], unsupported: Option<String>) {
        self.counters.push(Counter {
            name: event.name(),
            attr,
            unit: event.unit.clone(),
            cpus: cpus.to_vec(),
            cgroup: event.cgroup.clone(),
            pmu: event.pmu.clone(),
            family: None,
            tool: event.tool,
            is_member: !leads && unsupported.is_none() && event.tool.is_none(),
            per_core: event.terms.per_core,
            metric_id: event.terms.metric_id.clone(),
            unsupported,
            has_room: false,
        });
        self.events.push(event);
    }

    /// Marks the events that one name gave on several PMUs.
    fn name_families(&mut self) {
        for (counter, event) in self.counters.iter_mut().zip(&self.events) {
            if self.events.iter().any(|other| other.is_copy_of(event) && other.pmu != event.pmu) {
                counter.family = Some(Family { name: event.family_name(), is_hybrid: event.is_hardware() });
                counter.name = event.name_with_pmu();
            }
        }
    }
}

/// The kernel's accounts of CPU time are of whole CPUs, of running threads, or of a command with its children.
fn check_cpu_time(event: &Event, target: &Target) -> Result<(), Error> {
    let is_alone = !target.inherit && target.subject == Subject::Command;
    let cause = match event.tool {
        None | Some(Tool::Duration) => return Ok(()),
        _ if event.cgroup.is_some() => "it is read for whole CPUs, and would include other cgroups",
        _ if is_alone || event.terms.inherit == Some(false) => "it always includes new threads and children",
        _ => return Ok(()),
    };
    Err(Error::refused(format!("count {}", event.name()), cause, "count task-clock, which has both modes"))
}
