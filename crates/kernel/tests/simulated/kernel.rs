//! A kernel with four CPUs and one task, which opens events and puts them on counters as Linux does.

use std::io::{self, Read};
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::Mutex;
use std::time::Duration;

use tachy_format::{Attr, AttrFlags as Flag, ReadFormat, SampleType as Field};
use tachy_kernel::{PerfEventOpen, Place, Scope};

use crate::rules::{Model, SPE, Seat};

const TICK_NS: u64 = 250_000;
/// Events that do not all fit take turns this often.
const TURN_NS: u64 = 1_000_000;

struct Open {
    attr: Attr,
    seat: Option<Seat>,
    is_task: bool,
    cpu: Option<u32>,
    leader: usize,
    is_on: bool,
    enabled: u64,
    running: u64,
    /// Groups with a lower number go first.
    turn: u64,
    inode: u64,
    /// The other end of the descriptor, which shows when that is closed.
    peer: UnixStream,
}

impl Open {
    fn is_open(&self) -> bool {
        (&self.peer).read(&mut [0]).is_err()
    }
}

#[derive(Default)]
struct State {
    events: Vec<Open>,
    now: u64,
    turns: u64,
}

pub struct Kernel {
    model: Model,
    is_privileged: bool,
    /// Sample fields that came after this kernel.
    pub unknown_fields: Field,
    state: Mutex<State>,
}

fn fit(seats: &[Seat], used: u64) -> bool {
    let Some((first, rest)) = seats.split_first() else { return true };
    // Without this, finding that one too many do not fit tries every order of the rest.
    if (seats.iter().fold(0, |all, seat| all | seat.counters) & !used).count_ones() < seats.len() as u32 {
        return false;
    }
    (0..64)
        .map(|counter| 1 << counter)
        .any(|counter| first.counters & !used & counter != 0 && fit(rest, used | counter))
}

fn inode(fd: BorrowedFd<'_>) -> u64 {
    rustix::fs::fstat(fd).unwrap().st_ino
}

impl State {
    fn find(&self, fd: BorrowedFd<'_>) -> usize {
        self.events.iter().rposition(|event| event.inode == inode(fd)).unwrap()
    }

    fn group(&self, leader: usize) -> Vec<usize> {
        (leader..self.events.len())
            .filter(|at| self.events[*at].leader == leader && self.events[*at].is_open())
            .collect()
    }

    fn seats(&self, leader: usize) -> Vec<Seat> {
        self.group(leader).into_iter().filter_map(|member| self.events[member].seat).collect()
    }

    fn tick(&mut self, model: Model, task_cpu: u32) {
        self.now += TICK_NS;
        let mut leaders: Vec<usize> = (0..self.events.len()).collect();
        leaders.retain(|at| self.events[*at].leader == *at && self.events[*at].is_on && self.events[*at].is_open());
        leaders.sort_by_key(|at| {
            (!self.events[*at].attr.flags.contains(Flag::PINNED), self.events[*at].is_task, self.events[*at].turn)
        });
        let mut placed: Vec<(u32, usize)> = Vec::new();
        let mut left_out = Vec::new();
        for &leader in &leaders {
            let Open { is_task, cpu: own_cpu, .. } = self.events[leader];
            let (cpu, seats) = (if is_task { task_cpu } else { own_cpu.unwrap() }, self.seats(leader));
            let is_there =
                own_cpu.is_none_or(|own| own == cpu) && seats.iter().all(|seat| model.has_pmu_on(seat.pmu, cpu));
            let others = placed.iter().filter(|(on, _)| *on == cpu).flat_map(|(_, other)| self.seats(*other));
            let rivals: Vec<_> = others.filter(|other| seats.iter().any(|seat| seat.pmu == other.pmu)).collect();
            let runs = is_there && fit(&[rivals, seats].concat(), 0);
            placed.extend(runs.then_some((cpu, leader)));
            left_out.extend((is_there && !runs).then_some((cpu, is_task)));
            for member in self.group(leader) {
                self.events[member].enabled += TICK_NS;
                self.events[member].running += if runs { TICK_NS } else { 0 };
            }
        }
        // Only the kind of user that was left out takes turns, so a task never gets past a system-wide user.
        for (cpu, leader) in placed.into_iter().filter(|_| self.now.is_multiple_of(TURN_NS)) {
            if left_out.contains(&(cpu, self.events[leader].is_task)) && self.events[leader].seat.is_some() {
                self.turns += 1;
                self.events[leader].turn = self.turns;
            }
        }
    }
}

impl Kernel {
    pub fn new(model: Model, is_privileged: bool) -> Self {
        Self { model, is_privileged, unknown_fields: Field::empty(), state: Mutex::default() }
    }

    /// The times for which an event that was asked for none has been enabled and running.
    pub fn times(&self, event: BorrowedFd<'_>) -> (u64, u64) {
        let state = self.state.lock().unwrap();
        let event = &state.events[state.find(event)];
        (event.enabled, event.running)
    }

    fn check(&self, state: &State, attr: &Attr, place: Place<'_>) -> Result<Option<Seat>, i32> {
        let is_task = matches!(place.scope, Scope::Thread(_));
        if attr.sample_type.intersects(self.unknown_fields)
            || attr.sample_type.contains(Field::WEIGHT | Field::WEIGHT_STRUCT)
        {
            return Err(libc::EINVAL);
        }
        let is_physical = attr.sample_type.contains(Field::PHYS_ADDR) || attr.kind == SPE && attr.config & 0b110 != 0;
        if !(self.is_privileged || is_task && attr.flags.contains(Flag::EXCLUDE_KERNEL) && !is_physical) {
            return Err(libc::EACCES);
        }
        let mut seats = place.leader.map(|leader| state.seats(state.find(leader))).unwrap_or_default();
        let codes: Vec<u64> = seats.iter().map(|seat| seat.code).collect();
        let Some(seat) = self.model.seat(attr, is_task, &codes)? else { return Ok(None) };
        if place.cpu.is_some_and(|cpu| !self.model.has_pmu_on(seat.pmu, cpu)) {
            return Err(libc::ENOENT);
        }
        seats.push(seat);
        // A group is checked against an empty PMU.
        if seats.iter().all(|other| other.pmu == seat.pmu) && fit(&seats, 0) {
            Ok(Some(seat))
        } else {
            Err(libc::EINVAL)
        }
    }
}

impl PerfEventOpen for Kernel {
    fn open(&self, attr: &Attr, place: Place<'_>) -> io::Result<OwnedFd> {
        let mut state = self.state.lock().unwrap();
        let seat = self.check(&state, attr, place).map_err(io::Error::from_raw_os_error)?;
        let (own, peer) = UnixStream::pair()?;
        peer.set_nonblocking(true)?;
        let own = OwnedFd::from(own);
        state.turns += 1;
        let event = Open {
            attr: attr.clone(),
            seat,
            is_task: matches!(place.scope, Scope::Thread(_)),
            cpu: place.cpu,
            leader: place.leader.map_or(state.events.len(), |leader| state.find(leader)),
            is_on: !attr.flags.contains(Flag::DISABLED),
            enabled: 0,
            running: 0,
            turn: state.turns,
            inode: inode(std::os::fd::AsFd::as_fd(&own)),
            peer,
        };
        state.events.push(event);
        Ok(own)
    }

    fn switch(&self, event: BorrowedFd<'_>, on: bool) -> io::Result<()> {
        let mut state = self.state.lock().unwrap();
        let at = state.find(event);
        state.events[at].is_on = on;
        Ok(())
    }

    /// Every event counts one for each nanosecond that it runs.
    fn read(&self, event: BorrowedFd<'_>, _: usize) -> io::Result<Vec<u64>> {
        let state = self.state.lock().unwrap();
        let at = state.find(event);
        let Open { ref attr, enabled, running, .. } = state.events[at];
        let members = state.group(at).len();
        Ok(match attr.read_format.contains(ReadFormat::GROUP) {
            true => [vec![members as u64, enabled, running], vec![running; members]].concat(),
            false => vec![running, enabled, running],
        })
    }

    fn own_cpu(&self, among: &[u32]) -> Option<u32> {
        among.first().copied()
    }

    fn keep_busy(&self, cpu: Option<u32>, time: Duration) {
        let mut state = self.state.lock().unwrap();
        (0..time.as_nanos() as u64 / TICK_NS).for_each(|_| state.tick(self.model, cpu.unwrap_or(0)));
    }
}
