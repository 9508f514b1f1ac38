//! From the events that were asked for to those that open.

use std::io;
use std::os::fd::{AsFd, OwnedFd};

use tachy_events::{Event, Group};
use tachy_format::{Attr, AttrFlags as Flag, ReadFormat, SampleType as Field, features};

use super::refusal::Refusal;
use super::support::{Support, dummy};
use super::{Plan, PlannedEvent, Sampling, Start};
use crate::error::errno;
use crate::mounts::open_cgroup;
use crate::{Error, Host, Notice, Notify, Place, Scope, Subject, Target};

/// The `config` of context switches, migrations and cgroup switches.
const SCHEDULER_EVENTS: [u64; 3] = [3, 4, 11];

impl Plan {
    /// Finds how to open the events, by trying them switched off. Raises the limit on open files, so launch any
    /// command first.
    pub fn negotiate(host: &Host<'_>, request: Request<'_>, notify: Notify<'_>) -> Result<Self, Error> {
        let Request { groups, default_cgroup, sampling, target, delayed } = request;
        crate::session::raise_descriptor_limit();
        let mut told = Vec::new();
        let notify = &mut |notice: Notice| {
            if !told.contains(&notice) {
                told.push(notice.clone());
                notify(notice);
            }
        };
        let mut negotiation = Negotiation {
            host,
            sampling,
            cpus: cpus_of(host, target)?,
            support: Support::probe(host, target.is_cpu_wide())?,
            frequency: sampling.frequency(notify)?,
            starts_at_exec: target.subject == Subject::Command && !delayed,
            plan: Self { target: target.clone(), events: Vec::new(), groups: Vec::new(), probes: Vec::new() },
        };
        if groups.is_empty() {
            negotiation.add_default(default_cgroup, notify)?;
        }
        for group in groups {
            negotiation.add(group, notify).map_err(|failure| failure.error)?;
        }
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
}

fn cpus_of(host: &Host<'_>, target: &Target) -> Result<Vec<u32>, Error> {
    let Subject::Cpus(Some(cpus)) = &target.subject else { return Ok(host.online_cpus.clone()) };
    match cpus.iter().find(|cpu| !host.online_cpus.contains(cpu)) {
        Some(cpu) => Err(Error::refused(
            format!("watch CPU {cpu}"),
            "it is offline or does not exist",
            "choose from those in /sys/devices/system/cpu/online",
        )),
        None => Ok(cpus.clone()),
    }
}

struct Failure {
    error: Error,
    /// The machine cannot sample the event in any way.
    is_absent: bool,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, is_absent: false }
    }
}

struct Negotiation<'a> {
    host: &'a Host<'a>,
    sampling: &'a Sampling,
    support: Support,
    cpus: Vec<u32>,
    frequency: u64,
    starts_at_exec: bool,
    plan: Plan,
}

impl Negotiation<'_> {
    fn add_default(&mut self, cgroup: Option<String>, notify: Notify<'_>) -> Result<(), Error> {
        let named = |name| -> Result<Vec<Group>, Error> {
            let mut groups = self.host.catalogue.resolve(name)?;
            groups.iter_mut().for_each(|group| group.events[0].cgroup.clone_from(&cgroup));
            Ok(groups)
        };
        let mut held_back = Vec::new();
        let (cycles, timer) = (named("cycles:P")?, named("cpu-clock:P")?.remove(0));
        match cycles.into_iter().try_for_each(|group| self.add(group, &mut |notice| held_back.push(notice))) {
            Err(Failure { is_absent: true, .. }) => self.plan.events.clear(),
            result => {
                held_back.into_iter().for_each(notify);
                return result.map_err(|failure| failure.error);
            }
        }
        notify(Notice::TimerInsteadOfCycles);
        self.add(timer, notify).map_err(|failure| failure.error)?;
        // perf names its own stand-in after the attribute.
        self.plan.events[0].name = self.plan.events[0].attr.generic_name();
        Ok(())
    }

    fn add(&mut self, group: Group, notify: Notify<'_>) -> Result<(), Failure> {
        let mut cpus = self.cpus.clone();
        cpus.retain(|cpu| group.cpus.as_ref().is_none_or(|own| own.contains(cpu)));
        if cpus.is_empty() { Ok(()) } else { self.add_on(group, &cpus, notify) }
    }

    fn add_on(&mut self, group: Group, cpus: &[u32], notify: Notify<'_>) -> Result<(), Failure> {
        let (first, members) = (self.plan.events.len(), group.events.len());
        let (first_probe, leader_reads) = (self.plan.probes.len(), group.events[0].modifiers.reads_counters());
        let any_reads = group.events.iter().any(|event| event.modifiers.reads_counters());
        let inherit = self.plan.target.inherits() && (!any_reads || self.support.inherited_counters);
        if inherit != self.plan.target.inherits() {
            notify(Notice::CountersNotInherited);
        }
        for (index, mut event) in group.events.into_iter().enumerate() {
            let mut attr = self.attr_of(&mut event, notify);
            attr.flags.set(Flag::INHERIT, inherit);
            attr.flags.set(Flag::DISABLED, index == 0);
            attr.flags.set(Flag::ENABLE_ON_EXEC, index == 0 && self.starts_at_exec);
            if event.modifiers.reads_counters() {
                attr.sample_type |= Field::READ;
                attr.read_format.set(ReadFormat::GROUP, members > 1);
            }
            if leader_reads && index > 0 {
                only_count(&mut attr, &self.plan.events[first].attr);
            }
            let place = Place {
                scope: if self.plan.target.is_cpu_wide() { Scope::Everything } else { Scope::Thread(0) },
                cpu: cpus.first().copied().filter(|_| !self.plan.target.has_thread_rings()),
                leader: self.plan.probes.get(first_probe).map(AsFd::as_fd),
            };
            let probe = self.open_best(&event, &mut attr, place, notify).map_err(|error| {
                let refusal = Refusal::isolate(self.host, &attr, place, error);
                Failure { is_absent: refusal.is_absent(), error: refusal.explain(self.host, &event.name(), &attr) }
            })?;
            self.plan.probes.push(probe);
            let (name, cgroup) = (event.name(), event.cgroup.as_deref().map(open_cgroup).transpose()?);
            let (cpus, tracepoint, is_member) = (cpus.to_vec(), event.tracepoint, index > 0);
            let start = self.choose_start(&mut attr, any_reads);
            self.plan.events.push(PlannedEvent { name, attr, cpus, tracepoint, is_member, cgroup, start });
        }
        if members > 1 {
            let name = group.name.unwrap_or_else(|| "{anon_group}".into());
            self.plan.groups.push(features::Group { name, leader: first as u32, members: members as u32 });
        }
        Ok(())
    }

    fn attr_of(&self, event: &mut Event, notify: Notify<'_>) -> Attr {
        if !self.support.kernel_mode && !event.modifiers.names_modes() && self.sampling.only_mode.is_none() {
            event.limit_to_user_mode();
            notify(Notice::UserModeOnly);
        }
        let mut attr = self.sampling.attr(event, self.frequency, &self.support, notify);
        attr.sample_type |= self.cpu_field();
        let is_schedulers = attr.kind == Attr::SOFTWARE && SCHEDULER_EVENTS.contains(&attr.config);
        if is_schedulers && attr.flags.contains(Flag::EXCLUDE_KERNEL) {
            notify(Notice::NeverInUserMode(event.name()));
        }
        attr
    }

    /// Takes an attribute that is off if it leads its group, as it was for its probe.
    fn choose_start(&self, attr: &mut Attr, group_reads_counters: bool) -> Start {
        let is_leader = attr.flags.contains(Flag::DISABLED);
        if self.starts_at_exec {
            return Start::Nothing;
        }
        // Counter values must not include what happened before the start.
        if !attr.flags.contains(Flag::INHERIT) || group_reads_counters {
            return if is_leader { Start::Enable } else { Start::Nothing };
        }
        let is_held = self.plan.target.subject == Subject::Command;
        attr.flags.set(Flag::DISABLED | Flag::ENABLE_ON_EXEC, is_leader && is_held);
        Start::Connect
    }

    fn cpu_field(&self) -> Field {
        if self.plan.target.is_cpu_wide() { Field::CPU } else { Field::empty() }
    }

    /// Settles the two things that the user left open: the level of `:P`, and whether guests are counted.
    fn open_best(&self, event: &Event, attr: &mut Attr, place: Place<'_>, notify: Notify<'_>) -> io::Result<OwnedFd> {
        let least = attr.precise_ip();
        let open = |attr: &mut Attr| {
            let most = if event.modifiers.wants_best_precision() && attr.sample_period != 0 { 3 } else { least };
            for level in (least + 1..=most).rev() {
                attr.set_precise_ip(level);
                if let Ok(probe) = self.host.kernel.open(attr, place) {
                    return Ok(probe);
                }
            }
            attr.set_precise_ip(least);
            self.host.kernel.open(attr, place)
        };
        let error = match open(attr) {
            Err(error) if errno(&error) == libc::EOPNOTSUPP && !event.modifiers.names_machines() => error,
            result => return result,
        };
        let mut host_only = Attr { flags: attr.flags | Flag::EXCLUDE_GUEST, ..attr.clone() };
        let probe = open(&mut host_only).map_err(|_| error)?;
        *attr = host_only;
        notify(Notice::HostOnly(event.name()));
        Ok(probe)
    }

    /// Chooses the events that report tasks, mappings and switches.
    fn finish(mut self) -> Plan {
        let everywhere = |event: &PlannedEvent| {
            event.cpus == self.cpus && event.attr.flags.contains(Flag::INHERIT) == self.plan.target.inherits()
        };
        let first_sees_all = self.plan.events.first().is_some_and(everywhere);
        if !(first_sees_all && self.starts_at_exec) {
            self.plan.events.push(self.tracker());
        }
        let last = self.plan.events.len() - 1;
        let tracker = if first_sees_all && self.starts_at_exec { 0 } else { last };
        self.sampling.set_tracking(&mut self.plan.events[tracker].attr, &self.support);
        let switcher = &mut self.plan.events[if first_sees_all { 0 } else { last }];
        switcher.attr.flags.set(Flag::CONTEXT_SWITCH, self.sampling.switch_events);
        for PlannedEvent { attr, .. } in &mut self.plan.events {
            // Readers need the id to tell events apart, and perf needs it beside counter values.
            attr.sample_type.set(Field::IDENTIFIER, last > 0);
            attr.sample_type.set(Field::ID, last == 0 && attr.sample_type.contains(Field::READ));
        }
        self.plan
    }

    /// An event that is on before the others and on every CPU, since a mapping made anywhere may be sampled later.
    fn tracker(&self) -> PlannedEvent {
        let mut attr = dummy();
        self.sampling.set_common(&mut attr, &self.support);
        attr.sample_type |= self.cpu_field();
        attr.flags.set(Flag::INHERIT, self.plan.target.inherits());
        attr.flags.set(Flag::DISABLED | Flag::ENABLE_ON_EXEC, self.plan.target.subject == Subject::Command);
        let (name, cpus) = ("dummy:u".into(), self.host.online_cpus.clone());
        PlannedEvent { name, attr, cpus, tracepoint: None, is_member: false, cgroup: None, start: Start::Nothing }
    }
}

/// Makes a member one whose value is read with its leader's samples, and that takes none itself.
fn only_count(member: &mut Attr, leader: &Attr) {
    member.sample_period = 0;
    member.flags -= Flag::FREQ;
    // perf shows each value as a sample of the member, and expects the leader's fields in it.
    member.sample_type = leader.sample_type;
    member.branch_sample_type = leader.branch_sample_type;
}
