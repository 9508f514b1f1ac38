//! Opening a plan's events on every thread and CPU of its target.
//!
//! A task that starts while its parent is being attached to inherits all, some or none of the parent's events, and
//! nothing says which. So every such task gets events of its own, and the reader of the rings keeps one stream of
//! records for each: see [`Session::may_repeat`].

use std::collections::HashMap;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::time::Duration;

use tachy_format::hardware::spe::Sources;
use tachy_format::{Attr, AttrFlags};

use super::descriptor::Descriptor;
use super::failure::{has_ended, no_room, not_opened, nothing_attached};
use super::layout::Layout;
use super::losses::Told;
use super::trace::Tracer;
use super::{Session, SharedRing};
use crate::census::Census;
use crate::error::{errno, is_denial};
use crate::opening::dummy;
use crate::plan::Start;
use crate::ring::Ring;
use crate::{
    Error, Host, Notice, Notify, Place, Plan, PlannedEvent, Scope, Subject, Task, descriptors, linux, machine,
};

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
        let mut choices = Layout::choices(host, plan, ring_size).into_iter().peekable();
        while let Some(layout) = choices.next() {
            let (size, has_dormant) = (layout.size, !layout.dormant_cpus.is_empty());
            let mut attachment = Attachment { host, session: Self::empty(plan, layout), ring_at: HashMap::new() };
            match attachment.attach(command) {
                Ok(notices) => {
                    let Attachment { session, .. } = attachment;
                    let all = notices.into_iter().chain(session.layout.notices(plan)).chain(session.anchors.notices());
                    all.for_each(notify);
                    return Ok(session);
                }
                // Some PMUs refuse an offline CPU, and its descriptors may be too many.
                Err(_) if has_dormant => {}
                Err(Failure::NoRoom(_)) if choices.peek().is_some() => {}
                Err(Failure::NoRoom(error)) => return Err(no_room(host, size, &error)),
                // It may have been an event of the recorder's own, whose name would mean nothing to the user.
                Err(Failure::Open { error, .. }) if matches!(errno(&error), libc::EMFILE | libc::ENFILE) => {
                    return Err(host.without_descriptors().to("record"));
                }
                Err(Failure::Open { event, tid, error }) => {
                    let event = if plan.deputy == Some(event) { 0 } else { event };
                    let PlannedEvent { name, cgroup, .. } = &plan.events[event];
                    return Err(not_opened(host, name, cgroup.is_some(), tid, &error));
                }
                Err(Failure::Other(error)) => return Err(error),
            }
        }
        unreachable!("the last layout has no offline CPU, so its failure is returned")
    }
}

struct Attachment<'a, 'p> {
    host: &'a Host<'a>,
    session: Session<'p>,
    /// The rings of each CPU, or of each thread: of samples, and of tasks and mappings.
    ring_at: HashMap<(Option<u32>, Option<i32>, bool), usize>,
}

impl Attachment<'_, '_> {
    fn attach(&mut self, command: Option<i32>) -> Result<Vec<Notice>, Failure> {
        let mut notices = Vec::new();
        match (&self.session.plan.target.subject, command) {
            (Subject::Cpus(_), _) => self.open_all(None)?,
            (Subject::Command, Some(pid)) => {
                self.session.tasks.push(Task { pid, tid: pid });
                self.open_all(Some(pid))?;
            }
            (Subject::Command, None) => {
                return Err(Error::refused("record", "there is nothing to measure", "give a command").into());
            }
            _ => notices = self.attach_running()?,
        }
        if descriptors::has_spare() { Ok(notices) } else { Err(self.host.without_descriptors().to("record").into()) }
    }

    fn attach_running(&mut self) -> Result<Vec<Notice>, Failure> {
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
        Ok(notices.into_iter().filter_map(|(applies, notice)| applies.then_some(notice)).collect())
    }

    /// Skips tasks that have ended, and counts those that may not be watched if that is no error.
    fn open_tasks(&mut self, tasks: &[Task], may_be_denied: bool) -> Result<usize, Failure> {
        let mut denied = 0;
        for task in tasks {
            let before = self.session.descriptors.len();
            match self.open_all(Some(task.tid)) {
                Err(Failure::Open { error, .. }) if has_ended(task.tid, &error) => {}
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
        let anchored = tid.map_or(Ok(()), |tid| self.session.anchors.add(self.host, tid));
        anchored.map_err(|(event, error)| Failure::Open { event, tid, error })?;
        let plan = self.session.plan;
        let mut first = plan.events.len();
        // Backwards, so that the dummy at the end makes the rings, and not an event that must not yet write to one.
        for group in plan.events.chunk_by(|_, next| next.is_member).rev() {
            first -= group.len();
            let own_cpus = group[0].cpus.iter().chain(&self.session.layout.dormant_cpus).copied().map(Some);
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
            let attr = self.session.layout.opened(self.session.plan, first + fds.len());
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
        let Session { plan, descriptors, rings, layout, .. } = &mut self.session;
        let side_band = layout.side_band_of(plan, descriptor.event);
        let key = (descriptor.cpu, descriptor.tid.filter(|_| descriptor.cpu.is_none()), side_band.is_some());
        let ring = *self.ring_at.entry(key).or_insert(rings.len());
        let must_wait = plan.events[descriptor.event].start == Start::Connect;
        if let Some(shared) = rings.get_mut(ring) {
            if !must_wait {
                shared.connect(&descriptor, descriptors).map_err(Error::system("share a buffer"))?;
            }
            shared.writers.push(descriptors.len());
        } else {
            let holder =
                must_wait.then(|| open_holder(self.host, &layout.opened(plan, descriptor.event), descriptor.cpu));
            let holder =
                holder.transpose().map_err(|error| Failure::Open { event: descriptor.event, tid: None, error })?;
            let owner = holder.as_ref().unwrap_or(&descriptor.fd);
            let ring = Ring::map(owner, side_band.unwrap_or(layout.size)).map_err(not_mapped)?;
            let (told, writers) = (Told::new(side_band.is_some()), vec![descriptors.len()]);
            rings.push(SharedRing { ring, holder, told, writers, ended: 0, tracer: None, readers: None });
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

/// An event that writes nothing, and whose ring suits one that is `like` this.
fn open_holder(host: &Host<'_>, like: &Attr, cpu: Option<u32>) -> io::Result<OwnedFd> {
    let flags = dummy().flags | AttrFlags::DISABLED | like.flags & (AttrFlags::USE_CLOCKID | AttrFlags::WATERMARK);
    let attr = Attr { flags, clockid: like.clockid, wakeup: like.wakeup, ..dummy() };
    host.open(&attr, Place { cpu, ..Place::OWN })
}

fn not_mapped(error: io::Error) -> Failure {
    match errno(&error) {
        libc::EPERM | libc::ENOMEM => Failure::NoRoom(error),
        _ => Error::system("map a buffer")(error).into(),
    }
}
