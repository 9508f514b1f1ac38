//! A line for each sample, as `perf mem report -D` has it.

use std::io::{self, Write};
use std::sync::{Mutex, PoisonError};

use tachy_analysis::memory::{Mechanism, MemoryEvent};
use tachy_analysis::{Batch, Delivery, Filter, Resolver, RunError, Session, Summary, Worker};
use tachy_format::{DataSource, Operation};

use crate::printable;
use crate::report::{page_size, separated};

/// Which samples are listed, and with what.
#[derive(Clone, Debug, Default)]
pub struct DumpOptions {
    /// Which samples.
    pub filter: Filter,
    /// Only accesses of these kinds, unless there are none.
    pub kinds: Operation,
    /// Leave out code that is in no known function.
    pub hide_unresolved: bool,
    /// Add physical addresses.
    pub physical: bool,
    /// Add page sizes.
    pub page_sizes: bool,
    /// What goes between columns, in place of padding.
    pub separator: Option<String>,
}

/// Writes a heading, and then the samples in order.
pub fn write_dump<W: Write + Send>(session: Session, options: &DumpOptions, mut out: W) -> Result<Summary, RunError> {
    let physical = if options.physical { "PHYS ADDR, " } else { "" };
    let page_size = if options.page_sizes { "DATA PAGE SIZE, " } else { "" };
    let mechanisms = Vec::from_iter(MemoryEvent::all(session.header()).iter().map(|event| event.mechanism));
    if mechanisms.contains(&Mechanism::Estimate) {
        writeln!(out, "# {}", super::words::ESTIMATE).map_err(RunError::Output)?;
    }
    writeln!(out, "# PID, TID, IP, ADDR, {physical}{page_size}LOCAL WEIGHT, DSRC, SYMBOL").map_err(RunError::Output)?;
    let (out, symbols) = (&Mutex::new(out), session.symbols().clone());
    let lister = || Lister {
        options,
        mechanisms: &mechanisms,
        out,
        resolver: Resolver::new(symbols.clone()),
        text: String::new(),
    };
    session
        .run(Delivery { emit_in_order: true, switches: options.filter.switches, ..Delivery::default() }, lister)
        .map(|(_, summary)| summary)
}

struct Lister<'a, W> {
    options: &'a DumpOptions,
    /// Each event's. The hits of watchpoints are no samples of cost, so they are left out.
    mechanisms: &'a [Mechanism],
    out: &'a Mutex<W>,
    resolver: Resolver,
    text: String,
}

impl<W: Write + Send> Worker for Lister<'_, W> {
    fn process(&mut self, batch: &Batch) {
        let (options, resolver) = (self.options, &mut self.resolver);
        resolver.follow(batch.header());
        self.text.clear();
        for (item, sample) in batch.items().filter_map(|item| Some((item, item.sample()?))) {
            let place = resolver.locate(item.thread, sample.mode(), sample.ip);
            let name = resolver.symbol(item.thread, &place).map(|symbol| resolver.name(&symbol));
            let is_wanted = (options.kinds.is_empty()
                || DataSource(sample.data_src).operation().intersects(options.kinds))
                && self.mechanisms.get(item.event) != Some(&Mechanism::Watch)
                && (name.is_some() || !options.hide_unresolved)
                && options.filter.allows_sample(&sample, item.thread, resolver);
            if !is_wanted {
                continue;
            }
            let width = |padded: usize| if options.separator.is_some() { 0 } else { padded };
            let has_three =
                batch.header().events()[item.event].attr.sample_type.contains(tachy_format::SampleType::WEIGHT_STRUCT);
            let weight = if has_three { sample.weight & u64::from(u32::MAX) } else { sample.weight };
            let code = format!("{}:{}", place.dso().map_or("???", |dso| &dso.name), name.as_deref().unwrap_or("???"));
            let code = printable(&code);
            let cells = [
                Some(format!("{:1$}", sample.pid, width(5))),
                Some(format!("{:1$}", sample.tid, width(5))),
                Some(format!("0x{:01$x}", sample.ip, width(16))),
                Some(format!("0x{:01$x}", sample.addr, width(16))),
                options.physical.then(|| format!("{:#018x}", sample.phys_addr)),
                options.page_sizes.then(|| page_size(sample.data_page_size)),
                Some(format!("{weight:0$}", width(5))),
                Some(format!("0x{:01$x}", sample.data_src, width(6))),
                Some(
                    options
                        .separator
                        .as_ref()
                        .map_or_else(|| code.to_string(), |separator| separated(&code, separator)),
                ),
            ];
            self.text +=
                &cells.into_iter().flatten().collect::<Vec<_>>().join(options.separator.as_deref().unwrap_or(" "));
            self.text.push('\n');
        }
    }

    fn emit(&mut self, _: &Batch) -> io::Result<()> {
        self.out.lock().unwrap_or_else(PoisonError::into_inner).write_all(self.text.as_bytes())
    }
}
