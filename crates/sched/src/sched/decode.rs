//! The payloads of the scheduler's tracepoints.

use tachy_analysis::Events;
use tachy_format::SampleType;
use tachy_tracepoint::FieldReader;

use crate::Error;
use crate::tracepoints::Tracepoint;

const SWITCH: &str = "sched:sched_switch";

/// A task's state as it leaves its CPU, by the kernel's letter.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct State(pub char);

impl State {
    pub const RUNNABLE: Self = Self('R');
    pub const UNINTERRUPTIBLE: Self = Self('D');
}

/// A task, as a payload names it.
pub(super) struct Named<'a> {
    pub tid: i32,
    pub name: &'a [u8],
}

/// What happened, to tasks that are given as `T`.
#[derive(Clone, Copy)]
pub(super) enum Change<T> {
    Switch(Switch<T>),
    Wakeup(T),
    Ran { task: T, nanoseconds: u64 },
    Migration { task: T, from: i32, to: i32 },
}

#[derive(Clone, Copy)]
pub(super) struct Switch<T> {
    pub leaving: T,
    pub leaving_priority: i32,
    pub state: State,
    pub coming: T,
    pub coming_priority: i32,
}

pub(super) struct TaskFields {
    tid: FieldReader,
    name: FieldReader,
}

pub(super) struct SwitchFields {
    tasks: [TaskFields; 2],
    priorities: [FieldReader; 2],
    state: FieldReader,
    /// Kernels differ in what the bits of a state mean, so their letters come from the print format.
    letters: Vec<(u64, char)>,
}

/// Where one event's fields are.
pub(super) enum Fields {
    Switch(Box<SwitchFields>),
    Wakeup(TaskFields),
    Ran(TaskFields, FieldReader),
    Migration(TaskFields, [FieldReader; 2]),
}

/// The fields by the index of the event, and the one that says in all of them which task was running.
pub(super) fn fields(events: &Events) -> Result<(Vec<Option<Fields>>, FieldReader), Error> {
    let mut all = Vec::from_iter(events.header().events().iter().map(|_| None));
    let find = |name| {
        let found = Tracepoint::find(events, name)?;
        found.iter().try_for_each(|found| found.require(SampleType::CPU)).map(|()| found)
    };
    let switch = find(SWITCH)?.ok_or(Error::NotRecorded { tracepoint: SWITCH, command: "sched" })?;
    all[switch.index] = Some(Fields::Switch(Box::new(SwitchFields::new(&switch)?)));
    // Both tell of the same wake-up: `waking` as it starts, and `wakeup` when the task is on a queue.
    let wakeup = find("sched:sched_waking")?.map_or_else(|| find("sched:sched_wakeup"), |waking| Ok(Some(waking)))?;
    for event in wakeup.into_iter().chain(find("sched:sched_wakeup_new")?) {
        all[event.index] = Some(Fields::Wakeup(TaskFields::new(&event, "")?));
    }
    if let Some(event) = find("sched:sched_stat_runtime")? {
        all[event.index] = Some(Fields::Ran(TaskFields::new(&event, "")?, event.field("runtime")?));
    }
    if let Some(event) = find("sched:sched_migrate_task")? {
        let cpus = [event.field("orig_cpu")?, event.field("dest_cpu")?];
        all[event.index] = Some(Fields::Migration(TaskFields::new(&event, "")?, cpus));
    }
    Ok((all, switch.field("common_pid")?))
}

/// Whether switches have their stacks.
pub(super) fn has_stacks(events: &Events) -> bool {
    matches!(Tracepoint::find(events, SWITCH), Ok(Some(switch)) if switch.require(SampleType::CALLCHAIN).is_ok())
}

impl TaskFields {
    fn new(event: &Tracepoint<'_>, prefix: &str) -> Result<Self, Error> {
        Ok(Self { tid: event.field(&format!("{prefix}pid"))?, name: event.field(&format!("{prefix}comm"))? })
    }

    fn read<'a>(&self, raw: &'a [u8]) -> Option<Named<'a>> {
        Some(Named { tid: self.tid.number(raw)? as i32, name: self.name.text(raw)? })
    }
}

impl SwitchFields {
    fn new(event: &Tracepoint<'_>) -> Result<Self, Error> {
        let no_states = || Error::Format(SWITCH.into(), "its print format does not name the states of tasks".into());
        let letter = |name: &[u8]| name.first().filter(|byte| byte.is_ascii_graphic()).map_or('?', |&byte| byte.into());
        let names = event.format.flag_names().ok_or_else(no_states)?;
        Ok(Self {
            tasks: [TaskFields::new(event, "prev_")?, TaskFields::new(event, "next_")?],
            priorities: [event.field("prev_prio")?, event.field("next_prio")?],
            state: event.field("prev_state")?,
            letters: names.iter().map(|(mask, name)| (*mask, letter(name))).collect(),
        })
    }

    /// The bit that says a task was preempted has no letter.
    fn state(&self, bits: u64) -> State {
        self.letters.iter().find(|(mask, _)| bits & mask != 0).map_or(State::RUNNABLE, |(_, letter)| State(*letter))
    }
}

impl Fields {
    /// `None` if the payload is too short. `identify` is called for each task that it names.
    pub fn read<T>(&self, raw: &[u8], mut identify: impl FnMut(Named<'_>) -> T) -> Option<Change<T>> {
        let int = |field: &FieldReader| field.number(raw).map(|number| number as i32);
        Some(match self {
            Self::Switch(fields) => Change::Switch(Switch {
                leaving_priority: int(&fields.priorities[0])?,
                coming_priority: int(&fields.priorities[1])?,
                state: fields.state(fields.state.number(raw)?),
                leaving: identify(fields.tasks[0].read(raw)?),
                coming: identify(fields.tasks[1].read(raw)?),
            }),
            Self::Wakeup(task) => Change::Wakeup(identify(task.read(raw)?)),
            Self::Ran(task, time) => Change::Ran { nanoseconds: time.number(raw)?, task: identify(task.read(raw)?) },
            Self::Migration(task, [from, to]) => {
                Change::Migration { from: int(from)?, to: int(to)?, task: identify(task.read(raw)?) }
            }
        })
    }
}
