//! Asking `/proc` what the kernel's records do not say of threads that wait.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::time::{Duration, Instant};

use hashbrown::HashSet;
use tachy_format::Record;
use tachy_kernel::machine::time_on;
use tachy_kernel::{Task, peek};

use crate::batch::{Capture, Content, Entry};
use crate::refine::waits::LOOK_EVERY;

const READ_DELAYS_EVERY: Duration = Duration::from_millis(50);
/// The most stacks that are read at one look, so that the rings are not kept waiting.
const MAX_CAPTURES: usize = 64;
const STACK_SIZE: usize = 256 << 10;

pub(super) struct Blocked {
    /// The kernel samples each thread as it leaves its CPU.
    are_exact: bool,
    clock: i32,
    /// The threads that are blocked and whose stacks are not known, by thread id.
    unseen: BTreeMap<i32, Task>,
    /// The threads that have taken a CPU since their delays were last read.
    woken: HashSet<Task>,
    /// The threads whose last sample had a stack that is deeper than its copy.
    deep: HashSet<i32>,
    /// When sampling last started, if it is on.
    started: Option<u64>,
    /// The threads that have been born since the events were opened, and are still there.
    born: HashSet<Task>,
    next_look: Instant,
    next_delays: Instant,
    stack: Vec<u8>,
}

impl Blocked {
    pub fn new(are_exact: bool, clock: i32) -> Self {
        let ((unseen, woken, deep, started, born), now) = (Default::default(), Instant::now());
        let stack = vec![0; STACK_SIZE];
        Self { are_exact, clock, unseen, woken, deep, started, born, next_look: now, next_delays: now, stack }
    }

    pub fn is_on(&self) -> bool {
        self.started.is_some()
    }

    /// Sampling pauses, or starts at this time. These threads too may have been blocked since before that.
    pub fn switch(&mut self, started: Option<u64>, attached: &[Task]) {
        self.started = started;
        self.unseen.clear();
        if self.is_on() {
            self.born.clone().iter().chain(attached).for_each(|task| self.expect(*task));
        }
    }

    fn expect(&mut self, task: Task) {
        self.unseen.insert(task.tid, task);
        self.woken.insert(task);
    }

    /// Takes note of whether a sample's copy of the stack is full.
    pub fn sampled(&mut self, tid: i32, is_deep: bool) {
        _ = if is_deep { self.deep.insert(tid) } else { self.deep.remove(&tid) };
    }

    pub fn longest_wait(&self) -> Duration {
        let next = if self.are_exact && self.unseen.is_empty() { self.next_delays } else { self.next_look };
        next.saturating_duration_since(Instant::now())
    }

    /// Takes in the next record, given a way to the thread that wrote it.
    pub fn follow(&mut self, record: &Record<'_>, writer: impl FnOnce() -> Option<(i32, i32)>) {
        match record {
            Record::Switch(switch) if self.is_on() => {
                let Some((pid, tid @ 1..)) = writer() else { return };
                self.unseen.remove(&tid);
                let lacks_stack = switch.out && !switch.preempted && (!self.are_exact || self.deep.contains(&tid));
                self.unseen.extend(lacks_stack.then_some((tid, Task { pid, tid })));
                self.woken.extend((!switch.out).then_some(Task { pid, tid }));
            }
            Record::Fork(born) if !born.is_preexisting => {
                let task = Task { pid: born.pid, tid: born.tid };
                self.born.insert(task);
                if self.started.is_some_and(|started| born.time < started) {
                    self.expect(task);
                }
            }
            Record::Exit(task) => {
                self.unseen.remove(&task.tid);
                self.deep.remove(&task.tid);
                self.born.remove(&Task { pid: task.pid, tid: task.tid });
            }
            _ => {}
        }
    }

    /// What is due to be read now.
    pub fn look(&mut self, may_capture: bool, is_last: bool) -> Vec<Entry> {
        let (mut found, now, clock) = (Vec::new(), Instant::now(), self.clock);
        let mut add = |content| found.push(Entry { time: time_on(clock).unwrap_or(0), content });
        if now >= self.next_look {
            // At uneven times, so as not to fall in step with a thread that wakes regularly.
            self.next_look = now + Duration::from_nanos(fastrand::u64(LOOK_EVERY / 2..LOOK_EVERY * 3 / 2));
            // From anywhere in the list, so that no thread is always last.
            let highest = self.unseen.last_key_value().map_or(0, |(tid, _)| *tid);
            let first = fastrand::i32(self.unseen.first_key_value().map_or(0, |(tid, _)| *tid)..=highest);
            let chosen = self.unseen.range(first..).chain(self.unseen.range(..first)).map(|(_, task)| *task);
            for task in chosen.take(if may_capture { MAX_CAPTURES } else { 0 }).collect::<Vec<_>>() {
                self.unseen.remove(&task.tid);
                self.capture(task).into_iter().for_each(|capture| add(Content::Blocked(Box::new(capture))));
            }
        }
        if now >= self.next_delays || is_last {
            self.next_delays = now + READ_DELAYS_EVERY;
            self.woken.drain().for_each(|task| add(Content::RunDelay(task.tid, peek::run_delay(task))));
        }
        found
    }

    fn capture(&mut self, task: Task) -> Option<Capture> {
        let began = time_on(self.clock)?;
        let state = match peek::blocked_at(task) {
            Ok(state) => {
                let (sp, pc) = state?;
                Some((
                    sp,
                    pc,
                    peek::read_memory(task.tid, sp, &mut self.stack)
                        .map_or(Vec::new(), |size| self.stack[..size].to_vec()),
                ))
            }
            Err(error) if error.kind() == ErrorKind::PermissionDenied && peek::is_blocked(task) => None,
            Err(_) => return None,
        };
        Some(Capture { task, began, state })
    }
}
