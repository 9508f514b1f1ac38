//! A plan's events, open on their target.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::{AsFd, OwnedFd};

use tachy_counts::{Counter, Reading, Setup, Thread};
use tachy_format::{Attr, AttrFlags as Flag, ReadFormat};

use super::plan::{CountPlan, PlannedGroup};
use crate::anchor::Anchors;
use crate::census::Census;
use crate::control::is_named;
use crate::error::errno;
use crate::opening::dummy;
use crate::session::{has_ended, not_opened};
use crate::{Declined, Error, Host, Notice, Notify, Place, Scope, Subject, Task, descriptors, linux, proc};

/// How often attaching starts afresh because the target started a thread meanwhile.
const MAX_ATTACHES: usize = 4;
/// How often a group is opened again when the kernel finds it in the middle of a fork.
const MAX_ATTEMPTS: usize = 100;
/// Events are switched and read one after another, so their times differ a little though none lost its counter.
const SAME_TIME: f64 = 0.99;

/// A group, open on one thread or CPU.
struct OpenGroup {
    group: usize,
    thread: usize,
    cpu: Option<u32>,
    fds: Vec<OwnedFd>,
}

/// A plan's events, open on their target.
pub struct Counters<'a> {
    pub(super) host: &'a Host<'a>,
    pub(super) plan: &'a CountPlan,
    setup: Setup,
    tasks: Vec<Task>,
    open: Vec<OpenGroup>,
    /// For a thread, and a CPU or all of them, a software event whose running time is the thread's time there.
    clocks: BTreeMap<(usize, Option<u32>), OwnedFd>,
    anchors: Anchors,
}

impl<'a> Counters<'a> {
    /// Opens the events, switched off. Those of a held `command` start at its exec, unless the plan is delayed.
    ///
    /// With [`Subject::Command`], 0 stands for the calling thread. [`Subject::Tasks`] that names none stands for every
    /// thread of the machine.
    pub fn open(
        host: &'a Host<'a>,
        plan: &'a CountPlan,
        command: Option<i32>,
        notify: Notify<'_>,
    ) -> Result<Self, Error> {
        let counters = Self::attach(host, plan, command, notify)?;
        if !descriptors::has_spare() {
            return Err(host.without_descriptors_to_count().to("count"));
        }
        counters.anchors.notices().for_each(notify);
        Ok(counters)
    }

    fn attach(
        host: &'a Host<'a>,
        plan: &'a CountPlan,
        command: Option<i32>,
        notify: Notify<'_>,
    ) -> Result<Self, Error> {
        match (&plan.target.subject, command) {
            (Subject::Cpus(_), _) => Self::on_tasks(host, plan, Vec::new()),
            (Subject::Command, Some(pid)) => Self::on_tasks(host, plan, vec![Task { pid, tid: pid }]),
            (Subject::Command, None) => Err(Error::refused("count", "there is nothing to measure", "give a command")),
            (Subject::Tasks { processes, threads }, _) if processes.is_empty() && threads.is_empty() => {
                Self::on_tasks(host, plan, proc::processes().into_iter().flat_map(proc::threads).collect())
            }
            (subject, _) => {
                // A thread that starts meanwhile may or may not inherit events, and so be counted twice or not at all.
                let mut attaches = 1;
                loop {
                    let mut census = Census::new(subject, false)?;
                    let mut tasks = census.newcomers();
                    tasks.sort();
                    let counters = Self::on_tasks(host, plan, tasks)?;
                    if counters.tasks.is_empty() {
                        return Err(Error::refused("attach", "the target has already ended", "check the id with ps"));
                    }
                    let is_settled = census.newcomers().is_empty();
                    if is_settled || attaches == MAX_ATTACHES {
                        (!is_settled).then(|| notify(Notice::AttachUnsettled));
                        return Ok(counters);
                    }
                    attaches += 1;
                }
            }
        }
    }

    fn on_tasks(host: &'a Host<'a>, plan: &'a CountPlan, tasks: Vec<Task>) -> Result<Self, Error> {
        let cpus = if plan.target.is_cpu_wide() { plan.cpus.clone() } else { Vec::new() };
        let setup = Setup { counters: plan.counters.clone(), cpus, threads: Vec::new() };
        let mut counters = Self {
            host,
            plan,
            setup,
            tasks: Vec::new(),
            open: Vec::new(),
            clocks: BTreeMap::new(),
            anchors: Anchors::new(plan.events.iter().map(Some).zip(plan.counters.iter().map(|counter| &counter.attr))),
        };
        for (index, group) in plan.groups.iter().enumerate().filter(|(_, group)| group.is_cpu_wide) {
            let scope = group.cgroup.as_ref().map_or(Scope::Everything, |folder| Scope::Cgroup(folder.as_fd()));
            for cpu in group.cpus.iter().copied().map(Some) {
                let fds = counters.open_group(group, scope, cpu).map_err(|failure| counters.explain(failure, None))?;
                counters.open.push(OpenGroup { group: index, thread: 0, cpu, fds });
            }
        }
        for task in tasks {
            let before = counters.open.len();
            match counters.open_task(task) {
                Err((_, error)) if has_ended(task.tid, &error) => counters.open.truncate(before),
                result => result.map_err(|failure| counters.explain(failure, Some(task.tid)))?,
            }
        }
        Ok(counters)
    }

    fn open_task(&mut self, task: Task) -> Result<(), (usize, io::Error)> {
        let (plan, thread, scope) = (self.plan, self.tasks.len(), Scope::Thread(task.tid));
        self.clocks.retain(|(owner, _), _| *owner != thread);
        for (index, group) in plan.groups.iter().enumerate().filter(|(_, group)| !group.is_cpu_wide) {
            self.open.push(OpenGroup { group: index, thread, cpu: None, fds: self.open_group(group, scope, None)? });
            let leader = &plan.counters[group.members[0]].attr;
            let flags = dummy().flags | leader.flags & (Flag::DISABLED | Flag::ENABLE_ON_EXEC | Flag::INHERIT);
            let clock =
                Attr { flags, sample_period: 0, read_format: leader.read_format - ReadFormat::GROUP, ..dummy() };
            for cpu in self.clocks_of(group) {
                if let std::collections::btree_map::Entry::Vacant(entry) = self.clocks.entry((thread, cpu)) {
                    let place = Place { scope, cpu, leader: None };
                    entry.insert(self.host.open(&clock, place).map_err(|error| (group.members[0], error))?);
                }
            }
        }
        self.anchors.add(self.host, task.tid)?;
        let name =
            proc::name_and_parent(task).map(|(name, _)| String::from_utf8_lossy(&name).into()).unwrap_or_default();
        self.setup.threads.push(Thread { tid: task.tid, name });
        self.tasks.push(task);
        Ok(())
    }

    /// Where a task's time must be measured apart, since a group's own enabled time does not give it: on a hybrid CPU
    /// that is too long, and a pinned group's stops when it finds no counter.
    fn clocks_of(&self, group: &PlannedGroup) -> Vec<Option<u32>> {
        match group.cpus == self.plan.cpus {
            _ if group.is_cpu_wide => Vec::new(),
            true => Vec::from_iter(self.plan.counters[group.members[0]].is_pinned().then_some(None)),
            false => group.cpus.iter().copied().map(Some).collect(),
        }
    }

    fn open_group(
        &self,
        group: &PlannedGroup,
        scope: Scope<'_>,
        cpu: Option<u32>,
    ) -> Result<Vec<OwnedFd>, (usize, io::Error)> {
        let (mut fds, mut attempts) = (Vec::<OwnedFd>::new(), 1);
        while let Some(&member) = group.members.get(fds.len()) {
            let opened = self
                .host
                .open(&self.plan.counters[member].attr, Place { scope, cpu, leader: fds.first().map(AsFd::as_fd) });
            match opened
                .and_then(|fd| linux::set_filter(fd.as_fd(), self.plan.events[member].filter.as_deref()).map(|()| fd))
            {
                Ok(fd) => fds.push(fd),
                // The kernel may have moved the leader to a child of the thread, even one that has ended.
                Err(error)
                    if matches!(errno(&error), libc::EINVAL | libc::ENODEV)
                        && !fds.is_empty()
                        && cpu.is_none()
                        && attempts < MAX_ATTEMPTS =>
                {
                    attempts += 1;
                    fds.clear();
                }
                Err(error) => return Err((member, error)),
            }
        }
        Ok(fds)
    }

    fn explain(&self, (member, error): (usize, io::Error), tid: Option<i32>) -> Error {
        let counter = &self.plan.counters[member];
        if matches!(errno(&error), libc::EMFILE | libc::ENFILE) {
            return self.host.without_descriptors_to_count().to(format!("count {}", counter.name));
        }
        not_opened(self.host, &counter.name, counter.cgroup.is_some(), tid, &error)
    }

    /// What is counted, and where.
    pub fn setup(&self) -> &Setup {
        &self.setup
    }

    /// The tasks that events were opened on; none when whole CPUs are watched.
    pub fn tasks(&self) -> &[Task] {
        &self.tasks
    }

    /// Starts the events that are not waiting for an exec.
    pub fn start(&self) -> Result<(), Error> {
        let is_waiting =
            |group: &PlannedGroup| self.plan.counters[group.members[0]].attr.flags.contains(Flag::ENABLE_ON_EXEC);
        if !self.plan.groups.iter().any(is_waiting) {
            return self.switch(true);
        }
        let mut others = self.open.iter().filter(|open| !is_waiting(&self.plan.groups[open.group]));
        others
            .try_for_each(|open| self.host.kernel.switch(open.fds[0].as_fd(), true))
            .map_err(Error::system("start an event"))
    }

    /// Switches every event on or off.
    pub fn switch(&self, on: bool) -> Result<(), Error> {
        let mut all: Vec<_> = self.open.iter().map(|open| &open.fds[0]).chain(self.clocks.values()).collect();
        // The clocks' time must lie within the events'.
        if !on {
            all.reverse();
        }
        all.iter()
            .try_for_each(|fd| self.host.kernel.switch(fd.as_fd(), on))
            .map_err(Error::system("start or stop an event"))
    }

    /// Switches only the groups that have an event of this name, or says why not.
    pub(super) fn switch_named(&self, name: &str, on: bool) -> Result<Option<Declined>, Error> {
        let has_it = |open: &&OpenGroup| {
            self.plan.groups[open.group].members.iter().any(|member| {
                let Counter { name: own, family, .. } = &self.plan.counters[*member];
                is_named(own, name) || family.as_ref().is_some_and(|family| is_named(&family.name, name))
            })
        };
        let chosen = Vec::from_iter(self.open.iter().filter(has_it));
        if chosen.iter().any(|open| !self.clocks_of(&self.plan.groups[open.group]).is_empty()) {
            return Ok(Some(Declined::NotAlone(name.into())));
        }
        let switch = |open: &&OpenGroup| self.host.kernel.switch(open.fds[0].as_fd(), on);
        chosen.iter().try_for_each(switch).map_err(Error::system("start or stop an event"))?;
        Ok(chosen.is_empty().then(|| Declined::NoEvent(name.into())))
    }

    /// What each event has counted since it was opened.
    ///
    /// On a hybrid CPU, a task's time on another kind of core is not part of an event's enabled time.
    pub fn read(&self) -> Result<BTreeMap<tachy_counts::Place, Reading>, Error> {
        let mut times = BTreeMap::new();
        for (place, clock) in &self.clocks {
            times.insert(*place, self.read_words(clock, 3)?.get(2).copied().unwrap_or(0));
        }
        let mut readings = BTreeMap::new();
        for &OpenGroup { group, thread, cpu, ref fds } in &self.open {
            let (members, clocks) = (&self.plan.groups[group].members, self.clocks_of(&self.plan.groups[group]));
            let is_group = self.plan.counters[members[0]].attr.read_format.contains(ReadFormat::GROUP);
            let words = self.read_words(&fds[0], 3 + members.len())?;
            // A pinned event that has lost its counter reads as nothing.
            let (mut enabled, running) = words.get(1..3).map_or((1, 0), |times| (times[0], times[1]));
            if !clocks.is_empty() {
                let there: u64 = clocks.iter().filter_map(|cpu| times.get(&(thread, *cpu))).sum();
                enabled = if running as f64 >= SAME_TIME * there as f64 { running } else { there };
            }
            for (index, counter) in members.iter().enumerate() {
                let value = match words.get(if is_group { 3 + index } else { 0 }) {
                    None if !words.is_empty() => self.read_apart(&fds[index], members.len(), &words)?,
                    value => value.copied(),
                };
                let reading = value.map_or(Reading { value: 0, enabled, running: 0 }, |value| Reading {
                    value,
                    enabled,
                    running,
                });
                readings.insert(tachy_counts::Place { counter: *counter, thread, cpu }, reading);
            }
        }
        Ok(readings)
    }

    /// The count of a member whose group broke up when its CPU went offline. Older kernels still answer for its leader.
    fn read_apart(&self, member: &OwnedFd, members: usize, of_leader: &[u64]) -> Result<Option<u64>, Error> {
        let words = self.read_words(member, 3 + members)?;
        Ok(words.get(3).copied().filter(|_| words.get(..4) != of_leader.get(..4)))
    }

    fn read_words(&self, fd: &OwnedFd, words: usize) -> Result<Vec<u64>, Error> {
        linux::read_settled(self.host.kernel, fd.as_fd(), words).map_err(Error::system("read a count"))
    }
}
