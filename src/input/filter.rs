//! Flags that choose samples.

use std::num::NonZeroU64;
use std::ops::RangeInclusive;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use tachy_analysis::profile::socket_of;
use tachy_analysis::{Events, Filter, Switches, time_ranges};
use tachy_format::{Header, SampleType};

use crate::flags::Action::{Toggle, Value};
use crate::flags::{Flag, UsageError, flag, number, suggestion};

#[derive(Default)]
pub(crate) struct FilterOptions {
    pub filter: Filter,
    /// As typed: percentages mean nothing until the recording is open.
    pub time: Option<String>,
    pub socket: Option<u32>,
    pub switches: SwitchOptions,
}

/// The events between which samples count, as typed.
#[derive(Default)]
pub(crate) struct SwitchOptions {
    on: Option<String>,
    off: Option<String>,
    shows_own: bool,
}

/// `--dsos` has no letter here, because `-d` is another flag in `perf script`.
pub(crate) const FILTER_FLAGS: &[Flag<FilterOptions>] = &[
    flag("c comms", Value("NAMES", |o, text| add(&mut o.filter.comms, text, name)), "Only threads with these names"),
    flag("pid", Value("PIDS", |o, text| add(&mut o.filter.pids, text, number)), "Only these processes"),
    flag("tid", Value("TIDS", |o, text| add(&mut o.filter.tids, text, number)), "Only these threads"),
    flag("C cpu", Value("CPUS", |o, text| add(&mut o.filter.cpus, text, cpus)), "Only these CPUs, such as 0,2-3"),
    flag("dsos", Value("FILES", FilterOptions::add_dsos), "Only code in these programs and libraries"),
    flag("S symbols", Value("NAMES", |o, text| add(&mut o.filter.symbols, text, name)), "Only these functions"),
    flag("time", Value("RANGES", set_time), "Only these times: START,STOP in seconds, 10%/2, or 0%-10%"),
];

#[rustfmt::skip]
pub(crate) const SWITCH_FLAGS: &[Flag<SwitchOptions>] = &[
    flag("switch-on", Value("EVENT", |o, text| name(text).map(|it| o.on = Some(it))), "Only samples after one of this event"),
    flag("switch-off", Value("EVENT", |o, text| name(text).map(|it| o.off = Some(it))), "No samples after one of this event, until the next --switch-on"),
    flag("show-on-off-events", Toggle(|o, on| o.shows_own = on), "Keep the samples that switch"),
];

impl FilterOptions {
    pub fn add_dsos(&mut self, text: &str) -> Result<()> {
        add(&mut self.filter.dsos, text, name)
    }

    /// Takes the names of `-S` that are hexadecimal numbers for addresses too, each the first of `bytes`. Those that
    /// do not start with `0x` stay names, since a function may be called `add`.
    pub fn find_addresses(&mut self, bytes: NonZeroU64) {
        let Filter { symbols, addresses, .. } = &mut self.filter;
        symbols.retain(|name| {
            let digits = name.strip_prefix("0x").or(name.strip_prefix("0X"));
            let first = u64::from_str_radix(digits.unwrap_or(name), 16).ok();
            addresses.extend(first.map(|first| first..=first.saturating_add(bytes.get() - 1)));
            digits.is_none() || first.is_none()
        });
    }

    /// The same for a profile, in which names choose rows and addresses choose samples, so that it takes only one kind.
    pub fn find_addresses_of_profile(&mut self) -> Result<(), UsageError> {
        if self.filter.symbols.iter().any(|name| name.starts_with("0x")) {
            self.find_addresses(NonZeroU64::MIN);
            if !self.filter.symbols.is_empty() {
                return Err(UsageError("-S: give either names, or addresses that start with 0x".into()));
            }
        }
        Ok(())
    }

    /// Whether no flag has left out any sample.
    pub fn allows_all(&self) -> bool {
        let is_given = [&self.time, &self.switches.on, &self.switches.off].iter().any(|text| text.is_some());
        self.filter.allows_all() && !is_given && self.socket.is_none()
    }

    /// The filter, checked against what the recording has.
    pub fn for_recording(&self, header: &Arc<Header>) -> Result<Filter> {
        let has = |field| header.events().iter().any(|event| event.attr.sample_type.contains(field));
        let mut filter = self.filter.clone();
        ensure!(
            filter.cpus.is_empty() || has(SampleType::CPU),
            "--cpu: the samples do not say which CPU they are from; record with --sample-cpu"
        );
        if let Some(time) = &self.time {
            ensure!(has(SampleType::TIME), "--time: the samples have no times; record with -T");
            filter.times = time_ranges(time, header.features.sample_times)
                .map_err(|error| UsageError(format!("--time: {error}")))?;
        }
        if let Some(socket) = self.socket {
            ensure!(
                has(SampleType::CPU),
                "--socket-filter: the samples do not say which CPU they are from; record with --sample-cpu"
            );
            filter.cpus = cpus_of_socket(header, socket, &filter)?;
        }
        let index = |flag, name: &Option<String>| name.as_ref().map(|name| event_named(header, name).context(flag));
        let (on, off) = (index("--switch-on", &self.switches.on), index("--switch-off", &self.switches.off));
        filter.switches = Switches::new(on.transpose()?, off.transpose()?, self.switches.shows_own);
        Ok(filter)
    }
}

/// Those of a socket's CPUs that the filter wants.
fn cpus_of_socket(header: &Header, socket: u32, filter: &Filter) -> Result<Vec<RangeInclusive<u32>>> {
    let count = header.features.cpu_topology.as_ref().map_or(0, |topology| topology.cpus.len() as u32);
    ensure!(count > 0, "--socket-filter: the recording does not say which CPU is in which socket; use --cpu");
    let wanted = (0..count).filter(|&cpu| socket_of(header, cpu) == Some(socket) && filter.covers(None, Some(cpu)));
    let cpus: Vec<_> = wanted.map(|cpu| cpu..=cpu).collect();
    ensure!(
        !cpus.is_empty(),
        "--socket-filter: socket {socket} has none of the CPUs; `report --header-only -I` lists them"
    );
    Ok(cpus)
}

/// The index of the event with this name, which may lack its modifiers and terms.
fn event_named(header: &Arc<Header>, name: &str) -> Result<usize> {
    let events = Events::new(header.clone());
    let names: Vec<String> = header.events().iter().map(|event| events.name(event)).collect();
    let is_short = |known: &String| known.strip_prefix(name).is_some_and(|rest| rest.starts_with([':', '/']));
    let mut short = (0..names.len()).filter(|&index| is_short(&names[index]));
    let found = names.iter().position(|known| known == name).or(short.next().filter(|_| short.next().is_none()));
    found.with_context(|| {
        let nearest = suggestion(name, names.iter().map(String::as_str));
        format!("the recording has no event `{name}`{nearest}; `tachy evlist` lists them")
    })
}

fn set_time(options: &mut FilterOptions, text: &str) -> Result<()> {
    options.time = Some(text.into());
    Ok(())
}

fn name(text: &str) -> Result<String> {
    Ok(text.into())
}

fn cpus(text: &str) -> Result<RangeInclusive<u32>> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let range = number(first)?..=number(last)?;
    ensure!(!range.is_empty(), "`{text}` ends before it starts");
    Ok(range)
}

/// Adds the items of a list. As in perf, `file://PATH` stands for the lines of that file.
pub(super) fn add<T>(list: &mut Vec<T>, text: &str, parse: fn(&str) -> Result<T>) -> Result<()> {
    let before = list.len();
    for item in tachy_analysis::shape::split_list(text) {
        for item in crate::list_file::expand(item.trim().as_ref())? {
            list.push(parse(&item.to_string_lossy())?);
        }
    }
    if list.len() == before {
        bail!("the list is empty");
    }
    Ok(())
}
