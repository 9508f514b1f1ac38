//! From the events that were asked for to those that open.

use tachy_events::{Event, Group, Pace};
use tachy_format::event_name::BLOCKED_TIME;
use tachy_format::{Attr, AttrFlags as Flag, ReadFormat, SampleType as Field, features};

use super::tagging::is_spe;
use super::{CallGraph, Mode, Plan, PlannedEvent, Sampling, Start, TRACKING};
use crate::mounts::open_cgroup;
use crate::opening::{Feature, Member, Opener, Spot, dummy, once_each};
use crate::{Error, Host, Notice, Notify, Subject, Target};

const CONTEXT_SWITCHES: u64 = 3;

impl Plan {
    /// Finds how to open the events, by trying them switched off. Raises the limit on open files, so launch any
    /// command first.
    pub fn negotiate(host: &Host<'_>, request: Request<'_>, notify: Notify<'_>) -> Result<Self, Error> {
        let Request { groups, default_cgroup, sampling, target, delayed, cycles_may_fall_back } = request;
        crate::descriptors::raise_limit();
        let (opener, notify, cpus) = (Opener::new(host)?, &mut once_each(notify), host.cpus_of(target)?);
        if target.is_cpu_wide() {
            opener.support.require_whole_cpus()?;
        }
        if sampling.call_graph == Some(CallGraph::Deferred) && !opener.support.has(Feature::DeferredChains) {
            let (cause, fix) = ("this kernel cannot; that came in Linux 6.19", "use --call-graph fp or dwarf");
            return Err(Error::refused("defer user call chains", cause, fix));
        }
        if sampling.namespaces {
            opener.support.require_records(Flag::NAMESPACES, "namespaces")?;
        }
        if sampling.fields.contains(Field::CGROUP) {
            opener.support.require_records(Flag::CGROUP, "cgroups")?;
        }
        let (events, probes, cpu_count) = (Vec::new(), Vec::new(), cpus.len());
        let plan = Self {
            target: target.clone(),
            events,
            cpu_count,
            may_multiplex: false,
            apart: None,
            deputy: None,
            groups: Vec::new(),
            waits: None,
            probes,
        };
        let starts_at_exec = target.subject == Subject::Command && !delayed;
        let mut negotiation = Negotiation { opener, sampling, cpus, starts_at_exec, plan };
        if groups.is_empty() {
            negotiation.add_default(default_cgroup, notify)?;
        }
        for copies in
            groups.chunk_by(|first, next| first.events[0].is_copy_of(&next.events[0]) && first.cpus != next.cpus)
        {
            match &copies[0].events[..] {
                [event]
                    if cycles_may_fall_back
                        && event.generic_name().as_deref() == Some("cycles")
                        && event.attr.precise_ip() == 0 =>
                {
                    negotiation.add_or_time(copies.to_vec(), notify)?;
                }
                _ => negotiation.add_copies(copies.to_vec(), notify).map_err(|failure| failure.error)?,
            }
        }
        negotiation.check_tracers()?;
        Ok(negotiation.finish())
    }
}

/// What a [`Plan`] is made from.
#[derive(Debug)]
pub struct Request<'a> {
    /// The events. With none, the default is cycles at the best precision, or else a timer.
    pub groups: Vec<Group>,
    /// The cgroup that the default event is limited to.
    pub default_cgroup: Option<String>,
    /// How to sample them.
    pub sampling: &'a Sampling,
    /// What to measure.
    pub target: &'a Target,
    /// A command's events wait for [`Session::start`](crate::Session::start), not for its exec.
    pub delayed: bool,
    /// A lone `cycles` that names no precision becomes a timer where it cannot be sampled, as callers of perf expect.
    pub cycles_may_fall_back: bool,
}

struct Failure {
    error: Error,
    /// The machine cannot sample the event in any way.
    is_absent: bool,
}

impl<E: Into<Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self { error: error.into(), is_absent: false }
    }
}

struct Negotiation<'a> {
    opener: Opener<'a>,
    sampling: &'a Sampling,
    cpus: Vec<u32>,
    starts_at_exec: bool,
    plan: Plan,
}

impl Negotiation<'_> {
    fn add_default(&mut self, cgroup: Option<String>, notify: Notify<'_>) -> Result<(), Error> {
        let mut cycles = self.opener.host.catalogue.resolve("cycles:P")?;
        cycles.iter_mut().for_each(|group| group.events[0].cgroup.clone_from(&cgroup));
        self.add_or_time(cycles, notify)
    }

    /// Adds `cycles` on each kind of core, or else a timer with its modifiers and terms.
    fn add_or_time(&mut self, cycles: Vec<Group>, notify: Notify<'_>) -> Result<(), Error> {
        let (first, mut held_back) = (self.plan.events.len(), Vec::new());
        let timer = Group { events: vec![cycles[0].events[0].as_timer()], ..Group::default() };
        match self.add_copies(cycles, &mut |notice| held_back.push(notice)) {
            Err(Failure { is_absent: true, .. }) => self.plan.events.truncate(first),
            result => {
                held_back.into_iter().for_each(notify);
                return result.map_err(|failure| failure.error);
            }
        }
        notify(Notice::TimerInsteadOfCycles);
        self.add_copies(vec![timer], notify).map_err(|failure| failure.error)?;
        // perf names the stand-in for its default event after the attribute.
        if self.plan.events[first].attr.precise_ip() > 0 {
            self.plan.events[first].name = self.plan.events[first].attr.generic_name();
        }
        Ok(())
    }

    /// Adds the groups that one name gave, but for those of a kind of core that is not watched.
    fn add_copies(&mut self, copies: Vec<Group>, notify: Notify<'_>) -> Result<(), Failure> {
        let (name, before) = (copies[0].events[0].name(), self.plan.events.len());
        for group in copies {
            let mut cpus = self.cpus.clone();
            cpus.retain(|cpu| group.cpus.as_ref().is_none_or(|own| own.contains(cpu)));
            if !cpus.is_empty() {
                for group in self.opener.arrange(group, self.sampling.fields.contains(Field::DATA_SRC), notify) {
                    self.add(group, &cpus, notify)?;
                }
            }
        }
        if self.plan.events.len() == before {
            let cause = "none of the CPUs that are watched has its PMU";
            return Err(Error::refused(format!("sample {name}"), cause, "`tachy list --pmus` shows which do").into());
        }
        Ok(())
    }

    fn add(&mut self, group: Group, cpus: &[u32], notify: Notify<'_>) -> Result<(), Failure> {
        let any_reads = group.events.iter().any(|event| event.modifiers.reads_counters());
        let mut members = self.members(group.events, notify)?;
        let target = &self.plan.target;
        let tasks = match &target.subject {
            Subject::Tasks { processes, threads } => [&processes[..], threads].concat(),
            _ => Vec::new(),
        };
        let spot =
            Spot { is_cpu_wide: target.is_cpu_wide(), is_roaming: target.has_thread_rings(), cpus, tasks: &tasks };
        self.opener.settle(&mut members, spot, group.is_weak, notify)?;
        let mut leader = 0;
        for Member { event, mut attr, leads, probe } in members {
            let probe =
                probe.transpose().map_err(|refusal| Failure { error: refusal.into_error(), is_absent: true })?;
            self.plan.probes.extend(probe.filter(|_| event.tracepoint.is_some()));
            let index = self.plan.events.len();
            match self.plan.groups.last_mut() {
                _ if leads => leader = index as u32,
                Some(last) if last.leader == leader => last.members += 1,
                _ => {
                    let name = group.name.clone().unwrap_or_else(|| "{anon_group}".into());
                    self.plan.groups.push(features::Group { name, leader, members: 2 });
                }
            }
            attr.flags.set(Flag::ENABLE_ON_EXEC, leads && self.starts_at_exec);
            let is_copy = |other: &PlannedEvent| {
                other.cpus != cpus && other.event.as_ref().is_some_and(|other| other.is_copy_of(&event))
            };
            self.plan.events.push(PlannedEvent {
                name: event.name(),
                // SPE cannot run without its buffer, so it cannot be left on until it is given one.
                start: self.choose_start(&mut attr, any_reads || is_spe(&event)),
                attr,
                cpus: cpus.to_vec(),
                first_copy: self.plan.events.iter().position(is_copy).unwrap_or(index),
                filter: event.filter.clone(),
                is_member: !leads,
                cgroup: event.cgroup.as_deref().map(open_cgroup).transpose()?,
                event: Some(event),
            });
        }
        Ok(())
    }

    /// The attributes that a group is asked for with.
    fn members(&self, mut events: Vec<Event>, notify: Notify<'_>) -> Result<Vec<Member>, Error> {
        let (Opener { host, support, .. }, size) = (&self.opener, events.len());
        // `slots` and `mem-loads-aux` have to lead, and yet it is the next event that takes the samples.
        let sampler = usize::from(size > 1 && self.opener.is_helper(&events[0], &events));
        events[..sampler].iter_mut().for_each(|helper| helper.terms.pace = Some(Pace::Period(0)));
        let may_inherit = !self.plan.target.per_thread && !self.plan.target.is_cpu_wide();
        let mut inherit =
            events.iter().find_map(|event| event.terms.inherit).unwrap_or(self.plan.target.inherit) && may_inherit;
        if inherit
            && events.iter().any(|event| event.modifiers.reads_counters())
            && !support.has(Feature::InheritedCounters)
        {
            inherit = false;
            notify(Notice::CountersNotInherited);
        }
        let mut members = Vec::new();
        for mut event in events {
            if self.sampling.only_mode.is_none() {
                self.opener.fit_to_privileges(&mut event, notify);
            }
            let mut attr = self.sampling.attr(host, &event, support, notify)?;
            attr.sample_type |= self.cpu_field();
            attr.flags.set(Flag::INHERIT, inherit);
            if event.modifiers.reads_counters() {
                attr.sample_type |= Field::READ;
                attr.read_format.set(ReadFormat::GROUP, size > 1);
            }
            if attr.is_schedulers() && attr.flags.contains(Flag::EXCLUDE_KERNEL) {
                notify(Notice::NeverInUserMode(event.name()));
            }
            members.push(Member::new(event, attr));
        }
        let (reads, sampled) = (members[sampler].event.modifiers.reads_counters(), members[sampler].attr.clone());
        for (_, member) in
            members.iter_mut().enumerate().filter(|(index, _)| *index != sampler && (reads || *index < sampler))
        {
            only_count(&mut member.attr, &sampled, member.event.is_hardware());
        }
        Ok(members)
    }

    /// Takes an attribute that is off if it leads its group, as it was for its probe.
    fn choose_start(&self, attr: &mut Attr, must_wait: bool) -> Start {
        let is_leader = attr.flags.contains(Flag::DISABLED);
        if self.starts_at_exec {
            return Start::Nothing;
        }
        // Counter values must not include what happened before the start.
        let Sampling { thread_counts, is_switched, .. } = *self.sampling;
        if !attr.flags.contains(Flag::INHERIT) || must_wait || thread_counts || is_switched {
            return if is_leader { Start::Enable } else { Start::Nothing };
        }
        let is_held = self.plan.target.subject == Subject::Command;
        attr.flags.set(Flag::DISABLED | Flag::ENABLE_ON_EXEC, is_leader && is_held);
        Start::Connect
    }

    /// A ring has one trace area, and SPE takes one user at a time.
    fn check_tracers(&self) -> Result<(), Error> {
        let traced: Vec<_> = self.plan.events.iter().filter(|event| event.is_traced()).collect();
        let mut cpus: Vec<u32> = traced.iter().flat_map(|event| event.cpus.iter().copied()).collect();
        cpus.sort_unstable();
        if cpus.windows(2).any(|pair| pair[0] == pair[1]) || traced.len() > 1 && self.plan.target.has_thread_rings() {
            let cause = "a CPU, or with --per-thread a thread, can have only one";
            return Err(Error::refused("record several SPE events", cause, "give one event all the filters"));
        }
        Ok(())
    }

    fn cpu_field(&self) -> Field {
        if self.plan.target.is_cpu_wide() { Field::CPU } else { Field::empty() }
    }

    /// Whether the events of some kind of core cannot all be on its counters at once, or may not.
    fn may_multiplex(&self) -> bool {
        let with_precision = |planned: &PlannedEvent| {
            let mut event = planned.event.clone().filter(Event::is_hardware)?;
            event.attr.set_precise_ip(planned.attr.precise_ip());
            Some(event)
        };
        let mut events: Vec<Event> = self.plan.events.iter().filter_map(with_precision).collect();
        events.sort_by_key(|event| event.pmu.clone());
        events
            .chunk_by(|a, b| a.pmu == b.pmu)
            .any(|events| events.len() > 1 && self.opener.planner().fit(events).is_err())
    }

    /// Chooses the events that report tasks, mappings and switches.
    fn finish(mut self) -> Plan {
        self.plan.may_multiplex = self.may_multiplex();
        if self.sampling.waits {
            self.plan.waits = Some(self.plan.events.len());
            self.plan.events.push(self.waits_event());
        }
        let everywhere = |event: &PlannedEvent| {
            event.cpus == self.cpus && event.attr.flags.contains(Flag::INHERIT) == self.plan.target.inherits()
        };
        // SPE is switched off for a moment whenever its trace is fetched.
        let first_sees_all = self.plan.events.first().is_some_and(|first| everywhere(first) && !first.is_traced());
        let first_tracks = first_sees_all && self.starts_at_exec && !self.sampling.is_switched;
        if !first_tracks {
            self.plan.events.push(self.tracker());
        }
        let last = self.plan.events.len() - 1;
        let tracker = if first_tracks { 0 } else { last };
        self.sampling.set_tracking(&mut self.plan.events[tracker].attr, &self.opener.support);
        let switcher = &mut self.plan.events[self.plan.waits.unwrap_or(if first_sees_all { 0 } else { last })];
        switcher.attr.flags.set(Flag::CONTEXT_SWITCH, self.sampling.switch_events || self.sampling.waits);
        let Sampling { thread_counts, running_times, fields, .. } = *self.sampling;
        let has_times = thread_counts || running_times || self.plan.events.iter().any(PlannedEvent::needs_counter);
        let has_identifier = last > 0 || fields.contains(Field::IDENTIFIER);
        for PlannedEvent { attr, .. } in &mut self.plan.events {
            // These times show contention. Some readers want one format for all events.
            attr.read_format.set(ReadFormat::TOTAL_TIME_ENABLED | ReadFormat::TOTAL_TIME_RUNNING, has_times);
            // Readers need the id to tell events apart, and perf needs it beside counter values.
            attr.sample_type.set(Field::IDENTIFIER, has_identifier);
            attr.sample_type.set(Field::ID, !has_identifier && attr.sample_type.contains(Field::READ));
        }
        // Deferred chains come through the same event, and are as many as samples.
        if self.sampling.tracks_apart && self.sampling.call_graph != Some(CallGraph::Deferred) {
            self.plan.deputy = first_tracks.then_some(last + 1);
            self.plan.events.extend(first_tracks.then(|| self.deputy()));
            self.plan.apart = Some(self.plan.events.len() - 1);
        }
        self.plan
    }

    /// A dummy whose records cannot be told from those of the first event.
    fn deputy(&self) -> PlannedEvent {
        let (mut deputy, first) = (self.tracker(), &self.plan.events[0].attr);
        let trailer = Field::TID | Field::TIME | Field::ID | Field::STREAM_ID | Field::CPU | Field::IDENTIFIER;
        deputy.attr.sample_type = first.sample_type & trailer;
        deputy.attr.flags |= first.flags & TRACKING;
        deputy
    }

    /// Context switches happen in the kernel, so only those who may sample that get their stacks from it.
    fn waits_event(&self) -> PlannedEvent {
        let mut attr = dummy();
        if self.opener.support.has(Feature::KernelMode) {
            (attr.config, attr.flags) = (CONTEXT_SWITCHES, Flag::empty());
            self.sampling.copy_stacks(&mut attr, None);
            attr.flags.set(
                Flag::EXCLUDE_CALLCHAIN_KERNEL,
                [self.sampling.only_mode, self.sampling.chain_mode].contains(&Some(Mode::User)),
            );
        }
        self.sampling.set_common(&mut attr, &self.opener.support);
        attr.sample_type |= self.cpu_field();
        attr.flags |= Flag::DISABLED;
        attr.flags.set(Flag::INHERIT, self.plan.target.inherits());
        attr.flags.set(Flag::ENABLE_ON_EXEC, self.starts_at_exec);
        let (name, cpus, first_copy) = (BLOCKED_TIME.into(), self.cpus.clone(), self.plan.events.len());
        let start = self.choose_start(&mut attr, false);
        PlannedEvent { name, attr, cpus, event: None, first_copy, filter: None, is_member: false, cgroup: None, start }
    }

    /// An event that is on before the others and on every CPU, since a mapping made anywhere may be sampled later.
    fn tracker(&self) -> PlannedEvent {
        let mut attr = dummy();
        self.sampling.set_common(&mut attr, &self.opener.support);
        attr.sample_type |= self.cpu_field();
        attr.flags.set(Flag::INHERIT, self.plan.target.inherits());
        attr.flags.set(Flag::DISABLED | Flag::ENABLE_ON_EXEC, self.plan.target.subject == Subject::Command);
        let (name, cpus) = ("dummy:u".into(), self.opener.host.online_cpus.clone());
        let (first_copy, start) = (self.plan.events.len(), Start::Nothing);
        PlannedEvent { name, attr, cpus, event: None, first_copy, filter: None, is_member: false, cgroup: None, start }
    }
}

/// Makes a member one whose value is read with its leader's samples, and that takes none itself.
fn only_count(member: &mut Attr, leader: &Attr, is_hardware: bool) {
    member.sample_period = 0;
    member.flags -= Flag::FREQ | Flag::PRECISE_IP;
    // perf shows each value as a sample of the member, and expects the leader's fields in it.
    member.sample_type = leader.sample_type;
    member.read_format = leader.read_format;
    // The kernel refuses a field of registers that names none.
    (member.sample_regs_user, member.sample_stack_user) = (leader.sample_regs_user, leader.sample_stack_user);
    let of_chains = Flag::EXCLUDE_CALLCHAIN_KERNEL | Flag::EXCLUDE_CALLCHAIN_USER;
    member.flags = (member.flags - of_chains) | leader.flags & of_chains;
    member.sample_type.set(Field::BRANCH_STACK, is_hardware && !leader.branch_sample_type.is_empty());
    member.branch_sample_type = if is_hardware { leader.branch_sample_type } else { Default::default() };
}
