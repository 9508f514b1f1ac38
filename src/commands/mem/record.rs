//! `tachy mem record` and `tachy c2c record`.

use std::ffi::OsString;

use anyhow::{Result, bail};
use tachy_format::{Operation, SampleType as Field};
use tachy_kernel::{Host, Mechanism, MemoryRequest, MemorySampling, Mode, Target};
use tachy_recorder::{Estimate, Settings, Waiting};

use super::Purpose;
use crate::commands::record::{Options, OwnFlags, run_adjusted};
use crate::exit::Exit;
use crate::flags::Action::{Switch, Value};
use crate::flags::{Flag, Help, Usage, UsageError, flag, number, table};
use crate::notice::notice;

const BOTH: Operation = Operation::LOAD.union(Operation::STORE);

const USAGE: Usage =
    Usage { name: "mem record", operands: "[COMMAND...]", summary: "Record which data a program waits for" };
const C2C_USAGE: Usage =
    Usage { name: "c2c record", operands: "[COMMAND...]", summary: "Record which cache lines threads share" };

/// perf's names for what each mechanism samples.
const EVENT_NAMES: [(&str, Mechanism, Operation); 6] = [
    ("ldlat-loads", Mechanism::Pebs, Operation::LOAD),
    ("ldlat-stores", Mechanism::Pebs, Operation::STORE),
    ("mem-ldst", Mechanism::Ibs, BOTH),
    ("spe-load", Mechanism::Spe, Operation::LOAD),
    ("spe-store", Mechanism::Spe, Operation::STORE),
    ("spe-ldst", Mechanism::Spe, BOTH),
];

/// The same for an estimate.
const ESTIMATE_NAMES: [(&str, Operation); 2] = [("timer-loads", Operation::LOAD), ("timer-stores", Operation::STORE)];

/// What the flags that `record` lacks said.
#[derive(Default)]
struct Choice {
    request: MemoryRequest,
    lists_events: bool,
    software: bool,
    allocations: bool,
}

#[rustfmt::skip]
fn flags(purpose: Purpose) -> Vec<Flag<Choice>> {
    let (kind, ldlat) = if purpose == Purpose::Memory { ("t type", "ldlat") } else { ("type", "l ldlat") };
    vec![
        flag("software", Switch(|o| o.software = true), "estimate from a timer (default without PEBS, IBS or SPE)"),
        flag("allocations", Switch(|o| o.allocations = true), "name heap objects by the stacks that allocated them"),
        flag(kind, Value("load,store", Choice::add_types), "which accesses to sample (default: both)"),
        flag::<Choice>("e event", Value("NAME,...|list", Choice::add_events), "the same by perf's names, such as ldlat-loads").differs("without hardware for it, the list has timer-loads and timer-stores, which are estimates"),
        flag(ldlat, Value("CYCLES", |o, v| number(v).map(|cycles| o.request.min_latency = Some(cycles))), "sample only loads this slow (default: 30; on IBS, all)"),
        flag("l3missonly", Switch(|o| o.request.l3_misses_only = true), "sample only accesses that miss L3 (IBS)"),
        flag("f force", Switch(|_| ()), "replace the output without asking (always so)"),
    ]
}

/// The letters that mean something else here than in `record`, as in perf.
fn respellings(purpose: Purpose) -> &'static [(&'static str, Option<&'static str>)] {
    match purpose {
        Purpose::Memory => &[
            ("e event", None),
            ("wall", None),
            ("t tid", Some("tid")),
            ("p pid", Some("pid")),
            ("phys-data", Some("p phys-data")),
            ("all-user", Some("U all-user")),
            ("all-kernel", Some("K all-kernel")),
        ],
        Purpose::Sharing => &[
            ("e event", None),
            ("wall", None),
            ("u uid", Some("uid")),
            ("k clockid", Some("clockid")),
            ("all-user", Some("u all-user")),
            ("all-kernel", Some("k all-kernel")),
        ],
    }
}

pub(super) fn run(purpose: Purpose, args: Vec<OsString>) -> Result<Exit> {
    let mut choice = Choice::default();
    let own = OwnFlags { table: table(flags(purpose).leak(), &mut choice), respellings: respellings(purpose) };
    let options = Options::parse_beside(if purpose == Purpose::Memory { &USAGE } else { &C2C_USAGE }, args, Some(own))?;
    if choice.lists_events {
        return Err(Help(event_list(&Host::running()?)?).into());
    }
    let is_id = |word: &OsString| word.to_str().is_some_and(|word| word.split(',').all(|id| id.parse::<u32>().is_ok()));
    if purpose == Purpose::Memory && options.command.first().is_some_and(is_id) {
        return Err(UsageError("here -p is --phys-data, as in perf; attach to a process with --pid".into()).into());
    }
    let quiet = options.quiet;
    let tell = |message: String| _ = (!quiet).then(|| notice(message));
    run_adjusted(options, &|host, settings| choice.apply(purpose, host, settings, &tell))
}

fn event_list(host: &Host<'_>) -> Result<String> {
    let hardware = match MemorySampling::find(host, &Target::default())? {
        Ok(hardware) => hardware,
        Err(error) => {
            let line = |(name, _)| format!("{name:13}: available, as an estimate from a timer\n");
            let cause = error.cause_and_fix().0;
            return Ok(format!(
                "{}# no PEBS, IBS or SPE to measure with: {cause}\n",
                ESTIMATE_NAMES.map(line).concat()
            ));
        }
    };
    let line = |(name, mechanism, operations): (&str, Mechanism, Operation)| {
        let request = MemoryRequest { operations: Some(operations), ..MemoryRequest::default() };
        let events = hardware.events(host, request, &Target::default()).ok()?;
        (mechanism == hardware.mechanism).then(|| format!("{name:13}: available, as {}\n", events.join(",")))
    };
    Ok(EVENT_NAMES.into_iter().filter_map(line).collect())
}

impl Choice {
    fn add(&mut self, operations: Operation) {
        *self.request.operations.get_or_insert(operations) |= operations;
    }

    fn add_types(&mut self, text: &str) -> Result<()> {
        for name in text.split(',') {
            self.add(match &name.trim().to_lowercase()[..] {
                "load" => Operation::LOAD,
                "store" => Operation::STORE,
                _ => bail!("`{name}` is neither load nor store; to attach to a thread, use --tid"),
            });
        }
        Ok(())
    }

    /// As in perf, any part of a name will do.
    fn add_events(&mut self, text: &str) -> Result<()> {
        if text == "list" {
            self.lists_events = true;
            return Ok(());
        }
        for part in text.split(',') {
            if let Some((_, operations)) = ESTIMATE_NAMES.into_iter().find(|(name, _)| *name == part) {
                self.software = true;
                self.add(operations);
                continue;
            }
            let named = EVENT_NAMES.iter().filter(|(name, ..)| !part.is_empty() && name.contains(part));
            match named.map(|(.., operations)| *operations).reduce(Operation::union) {
                Some(operations) => self.add(operations),
                None => {
                    bail!("`{part}` is not among those of `-e list`; other events go after `--`, as in `-- -e cycles`")
                }
            }
        }
        Ok(())
    }

    fn apply(&self, purpose: Purpose, host: &Host<'_>, settings: &mut Settings, tell: &dyn Fn(String)) -> Result<()> {
        if settings.waiting == Some(Waiting::Together) {
            return Err(UsageError("--wall samples time, not accesses; use --off-cpu".into()).into());
        }
        if settings.sampling.omit_samples || settings.sampling.omit_periods {
            return Err(UsageError("accesses are samples with periods; leave out -n and --no-period".into()).into());
        }
        settings.names_allocations = self.allocations;
        let found = if self.software { None } else { Some(MemorySampling::find(host, &settings.target)?) };
        match (found, self.needs_hardware(settings)) {
            (Some(Ok(hardware)), _) => return self.measure(&hardware, host, settings, tell),
            (None, Some(flag)) => {
                return Err(
                    UsageError(format!("{flag} needs the hardware's sampling; leave out that or --software")).into()
                );
            }
            (Some(Err(error)), Some(flag)) => {
                let (cause, fix) = error.cause_and_fix();
                bail!("{flag} needs the hardware's sampling, but {cause}; leave it out for an estimate, or {fix}");
            }
            (Some(Err(error)), None) => {
                let (cause, fix) = error.cause_and_fix();
                tell(format!(
                    "no PEBS, IBS or SPE to sample memory with: {cause}; so the result is an estimate from a timer \
                     (--software). For measured latencies: {fix}"
                ));
            }
            (None, None) => {}
        }
        let operations = self.request.operations.unwrap_or(BOTH);
        if purpose == Purpose::Sharing && operations != BOTH {
            return Err(
                UsageError("an estimate of sharing needs loads and stores; leave out --type and -e".into()).into()
            );
        }
        settings.estimate = Some(Estimate { operations, watches: purpose == Purpose::Sharing });
        Ok(())
    }

    /// A flag that an estimate cannot honour.
    fn needs_hardware(&self, Settings { sampling, events, .. }: &Settings) -> Option<&'static str> {
        let flags = [
            (self.request.min_latency.is_some(), "--ldlat"),
            (self.request.l3_misses_only, "--l3missonly"),
            (sampling.fields.contains(Field::PHYS_ADDR), "--phys-data"),
            (sampling.fields.contains(Field::DATA_PAGE_SIZE), "--data-page-size"),
            (sampling.fields.contains(Field::WEIGHT), "--weight"),
            (sampling.fields.contains(Field::TRANSACTION), "--transaction"),
            (sampling.only_mode == Some(Mode::Kernel), "--all-kernel"),
            (!events.is_empty(), "another event beside the accesses"),
        ];
        flags.into_iter().find_map(|(is_given, flag)| is_given.then_some(flag))
    }

    fn measure(
        &self,
        hardware: &MemorySampling<'_>,
        host: &Host<'_>,
        settings: &mut Settings,
        tell: &dyn Fn(String),
    ) -> Result<()> {
        settings.events.push_front(hardware.events(host, self.request, &settings.target)?.join(","));
        MemorySampling::add_fields(&mut settings.sampling);
        if self.request.operations.is_none() && hardware.operations() != BOTH {
            tell("this CPU samples only loads, so stores are left out; --software estimates both".into());
        }
        for core in hardware.cores_left_out() {
            tell(format!("{core} cannot sample accesses, so what runs there is left out; keep off it with taskset"));
        }
        Ok(())
    }
}
