//! Opening a plan's events on every thread and CPU of its target.
//!
//! A task that starts while its parent is being attached to inherits all, some or none of the parent's events, and
//! nothing says which. So every such task gets events of its own, and the reader of the rings keeps one stream of
//! records for each: see [`Session::may_repeat`].

use std::collections::HashMap;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::time::Duration;

use tachy_format::AttrFlags;
use tachy_format::hardware::spe::Sources;

use super::descriptor::Descriptor;
use super::trace::Tracer;
use super::{Session, SharedRing};
use crate::anchor::anchor;
use crate::census::Census;
use crate::diagnosis::Obstacle;
use crate::error::{errno, is_denial};
use crate::plan::Start;
use crate::ring::{DEFAULT_RING_SIZE, Ring};
use crate::{Error, Host, Notice, Notify, Place, Plan, PlannedEvent, Scope, Subject, Task, linux, machine, page_size};

/// What all rings together should have when samples are up to 64 KiB each.
const COPY_RINGS_SIZE: usize = 128 << 20;
/// How often the target's tasks are listed, before and after the pause, in the hope of finding none that is new.
const MAX_PASSES: usize = 12;
/// Time for a fork that was under way, and so neither inherited events nor showed in `/proc`, to finish.
const FORK_PAUSE: Duration = Duration::from_millis(10);
/// How often a group is opened afresh on a thread whose events keep moving.
const MAX_GROUP_ATTEMPTS: usize = 100;

enum Failure {
    /// The rings do not fit in the memory that may be locked.
    NoRoom(io::Error),
    Open {
        event: usize,
        tid: Option<i32>,
        error: io::Error,
    },
    Other(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

impl<'p> Session<'p> {
    /// Opens the events. Tasks and mappings are reported from now on, or from the exec of the held `command`.
    ///
    /// Each ring has `ring_size` bytes, a power of two of pages. The default is cut to fit the limit on locked memory.
    pub fn open(
        host: &Host<'_>,
        plan: &'p Plan,
        command: Option<i32>,
        ring_size: Option<usize>,
        notify: Notify<'_>,
    ) -> Result<Self, Error> {
        let usual_size = ring_size.unwrap_or(DEFAULT_RING_SIZE.max(page_size()));
        let for_copies = (COPY_RINGS_SIZE / plan.cpu_count.next_power_of_two()).clamp(2 << 20, 8 << 20);
        let mut size = if ring_size.is_none() && plan.copies_stacks() { for_copies } else { usual_size };
        loop {
            let mut attachment = Attachment { host, session: Self::empty(plan, size), ring_at: HashMap::new() };
            match attachment.attach(command, notify) {
                Ok(()) => {
                    if size < usual_size {
                        notify(Notice::RingsShrunk(size));
                    }
                    return Ok(attachment.session);
                }
                Err(Failure::NoRoom(_)) if ring_size.is_none() && size > page_size() => size /= 2,
                Err(Failure::NoRoom(error)) => return Err(no_room(host, size, &error)),
                Err(Failure::Open { event, tid, error }) => {
                    let PlannedEvent { name, cgroup, .. } = &plan.events[event];
                    return Err(not_opened(host, name, cgroup.is_some(), tid, &error));
                }
                Err(Failure::Other(error)) => return Err(error),
            }
        }
    }
}

struct Attachment<'a, 'p> {
    host: &'a Host<'a>,
    session: Session<'p>,
    /// The ring of each CPU, or of each thread.
    ring_at: HashMap<(Option<u32>, Option<i32>), usize>,
}

impl Attachment<'_, '_> {
    fn attach(&mut self, command: Option<i32>, notify: Notify<'_>) -> Result<(), Failure> {
        match (&self.session.plan.target.subject, command) {
            (Subject::Cpus(_), _) => self.open_all(None),
            (Subject::Command, Some(pid)) => {
                self.session.tasks.push(Task { pid, tid: pid });
                self.open_all(Some(pid))
            }
            (Subject::Command, None) => {
                Err(Error::refused("record", "there is nothing to measure", "give a command").into())
            }
            _ => self.attach_running(notify),
        }
    }

    fn attach_running(&mut self, notify: Notify<'_>) -> Result<(), Failure> {
        let target = &self.session.plan.target;
        let mut census = Census::new(&target.subject, target.inherits())?;
        let mut denied = self.open_tasks(&census.newcomers(), matches!(target.subject, Subject::User(_)))?;
        let mut settled = false;
        for pause in [Duration::ZERO, FORK_PAUSE] {
            std::thread::sleep(pause);
            for _ in 0..MAX_PASSES {
                let (newcomers, before) = (census.newcomers(), self.session.descriptors.len());
                denied += self.open_tasks(&newcomers, true)?;
                self.session.may_repeat |= target.inherits() && self.session.descriptors.len() > before;
                settled = newcomers.is_empty();
                if settled {
                    break;
                }
            }
        }
        if self.session.descriptors.is_empty() {
            return Err(nothing_attached(&target.subject, denied).into());
        }
        let notices = [(denied > 0, Notice::ThreadsDenied(denied)), (!settled, Notice::AttachUnsettled)];
        notices.into_iter().filter(|(applies, _)| *applies).for_each(|(_, notice)| notify(notice));
        Ok(())
    }

    /// Skips tasks that have ended, and counts those that may not be watched if that is no error.
    fn open_tasks(&mut self, tasks: &[Task], may_be_denied: bool) -> Result<usize, Failure> {
        let mut denied = 0;
        for task in tasks {
            let before = self.session.descriptors.len();
            match self.open_all(Some(task.tid)) {
                Err(Failure::Open { error, .. }) if errno(&error) == libc::ESRCH => {}
                Err(Failure::Open { error, .. }) if may_be_denied && is_denial(&error) => denied += 1,
                result => result?,
            }
            if self.session.descriptors.len() > before {
                self.session.tasks.push(*task);
            }
        }
        Ok(denied)
    }

    fn open_all(&mut self, tid: Option<i32>) -> Result<(), Failure> {
        let attrs = self.session.plan.events.iter().map(|event| &event.attr);
        self.session.anchors.extend(tid.and_then(|tid| anchor(self.host, attrs, tid)));
        let plan = self.session.plan;
        let mut first = plan.events.len();
        // Backwards, so that the dummy at the end makes the rings, and not an event that must not yet write to one.
        for group in plan.events.chunk_by(|_, next| next.is_member).rev() {
            first -= group.len();
            let own_cpus = group[0].cpus.iter().copied().map(Some);
            let cpus = if plan.target.has_thread_rings() { vec![None] } else { own_cpus.collect() };
            for cpu in cpus {
                for (index, fd) in self.open_group(group, first, tid, cpu)?.into_iter().enumerate() {
                    let descriptor = Descriptor::new(fd, first + index, cpu, tid);
                    self.connect(descriptor.map_err(Error::system("read an event's id"))?)?;
                }
            }
        }
        Ok(())
    }

    fn open_group(
        &self,
        group: &[PlannedEvent],
        first: usize,
        tid: Option<i32>,
        cpu: Option<u32>,
    ) -> Result<Vec<OwnedFd>, Failure> {
        let (mut fds, mut attempts) = (Vec::<OwnedFd>::new(), 1);
        while let Some(event) = group.get(fds.len()) {
            let whole_cpu = event.cgroup.as_ref().map_or(Scope::Everything, |folder| Scope::Cgroup(folder.as_fd()));
            let place =
                Place { scope: tid.map_or(whole_cpu, Scope::Thread), cpu, leader: fds.first().map(AsFd::as_fd) };
            let filtered = |fd: OwnedFd| linux::set_filter(fd.as_fd(), event.filter.as_deref()).map(|()| fd);
            let mut attr = event.attr.clone();
            if self.session.plan.copies_stacks() && attr.wakeup == 0 {
                // Few such samples fill a ring, so the reader is woken early.
                (attr.flags, attr.wakeup) = (attr.flags | AttrFlags::WATERMARK, (self.session.ring_size / 8) as u32);
            }
            // The trace seldom names its threads, so switches do. They are not passed on.
            attr.flags |= if event.is_traced() { AttrFlags::CONTEXT_SWITCH } else { AttrFlags::empty() };
            match self.host.open(&attr, place).and_then(filtered) {
                Ok(fd) => fds.push(fd),
                // A task can have only one SPE event, and this one has inherited it from a task attached before.
                Err(error) if errno(&error) == libc::EBUSY && event.is_traced() && self.has_other_task(tid) => break,
                // The kernel swaps events between a thread and its child when it switches from one to the other, and
                // then finds the leader on another thread, or on one that has ended. The group is known to open.
                Err(error)
                    if matches!(errno(&error), libc::EINVAL | libc::ENODEV)
                        && tid.is_some()
                        && event.is_member
                        && attempts < MAX_GROUP_ATTEMPTS =>
                {
                    attempts += 1;
                    fds.clear();
                }
                Err(error) => return Err(Failure::Open { event: first + fds.len(), tid, error }),
            }
        }
        Ok(fds)
    }

    fn has_other_task(&self, tid: Option<i32>) -> bool {
        self.session.plan.target.inherits() && self.session.tasks.iter().any(|task| Some(task.tid) != tid)
    }

    /// Gives an event the ring of its CPU or thread, making that if need be.
    fn connect(&mut self, descriptor: Descriptor) -> Result<(), Failure> {
        let Session { plan, descriptors, rings, ring_size, .. } = &mut self.session;
        let key = (descriptor.cpu, descriptor.tid.filter(|_| descriptor.cpu.is_none()));
        let ring = *self.ring_at.entry(key).or_insert(rings.len());
        if let Some(shared) = rings.get_mut(ring) {
            if plan.events[descriptor.event].start != Start::Connect {
                descriptor.share_ring_of(&descriptors[shared.writers[0]]).map_err(Error::system("share a buffer"))?;
            }
            shared.writers.push(descriptors.len());
        } else {
            let ring = Ring::map(&descriptor.fd, *ring_size).map_err(not_mapped)?;
            rings.push(SharedRing { ring, writers: vec![descriptors.len()], ended: 0, tracer: None, readers: None });
        }
        let (SharedRing { ring, tracer, .. }, event) = (&mut rings[ring], &plan.events[descriptor.event]);
        if event.is_traced() {
            let tracer = match tracer {
                Some(tracer) => tracer,
                None => {
                    let sources =
                        Sources::of(machine::midr(self.host, descriptor.cpu.unwrap_or(event.cpus[0])).as_deref());
                    let area = ring.map_trace(&descriptor.fd).map_err(not_mapped)?;
                    tracer.insert(Tracer::new(area, event.attr.clone(), sources))
                }
            };
            tracer.add_writer(descriptor.id);
        }
        descriptors.push(descriptor);
        Ok(())
    }
}

fn not_mapped(error: io::Error) -> Failure {
    match errno(&error) {
        libc::EPERM | libc::ENOMEM => Failure::NoRoom(error),
        _ => Error::system("map a buffer")(error).into(),
    }
}

fn no_room(host: &Host<'_>, size: usize, error: &io::Error) -> Error {
    let action = format!("map buffers of {} KiB", size >> 10);
    if errno(error) == libc::ENOMEM {
        return Error::refused(action, "the kernel has no memory for them", "ask for less with -m");
    }
    let Obstacle { cause, fix } = host.without_locked_memory(size);
    Error::refused(action, format!("they {cause}"), format!("ask for less with -m, or {fix}"))
}

/// Why an event that opened on trial did not open on its target.
pub(crate) fn not_opened(host: &Host<'_>, name: &str, has_cgroup: bool, tid: Option<i32>, error: &io::Error) -> Error {
    let action = format!("open {name}");
    match (errno(error), tid) {
        (libc::EMFILE | libc::ENFILE, _) => host.without_descriptors().to(action),
        (libc::ENOSPC, _) => {
            Error::refused(action, "all of the CPU's watchpoint registers are in use", "watch fewer addresses")
        }
        (_, Some(tid)) if is_denial(error) => Error::refused(
            format!("attach to {tid}"),
            "it is another user's, or has raised its privileges",
            "run as root",
        ),
        (libc::EINVAL, None) if has_cgroup => {
            Error::refused(action, "its cgroup is not its group's", "give all events of a group the same cgroup")
        }
        (libc::ENOENT, _) if has_cgroup => Error::refused(
            format!("{action} in its cgroup"),
            "the perf_event controller is not active there",
            "in version 2, switch any controller on in the root's cgroup.subtree_control, which brings it along",
        ),
        _ if has_cgroup => {
            Error::refused(format!("{action} in its cgroup"), error, "check that the kernel has CONFIG_CGROUP_PERF")
        }
        _ => Error::refused(action, error, "check that the target and its CPUs are still there"),
    }
}

fn nothing_attached(subject: &Subject, denied: usize) -> Error {
    match subject {
        Subject::User(user) if denied > 0 => {
            Error::refused(format!("watch user {user}"), "their processes are closed to you", "run as root")
        }
        Subject::User(user) => {
            Error::refused(format!("watch user {user}"), "they have no processes", "start one first, or use -a")
        }
        _ => Error::refused("attach", "the target has already ended", "check the id with ps"),
    }
}
