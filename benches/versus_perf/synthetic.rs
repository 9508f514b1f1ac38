//! Recordings that grow in one way, with stacks in the functions of a real program.

#[path = "../../tests/support/recording.rs"]
mod recording;

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};
use recording::Builder;
use tachy_format::features::BuildId;
use tachy_format::{CpuMode, Writer};

const FIRST_PID: i32 = 1000;
/// The samples of each thread, mapping or process.
const SAMPLES_EACH: u64 = 20;
const FUNCTIONS: usize = 2000;
const DISTINCT_STACKS: usize = 2000;
/// How many of those one thread, mapping or process has.
const STACKS_EACH: usize = 4;
const ROUND_BYTES: usize = 512 << 10;
/// From one mapping's start to the next's.
const STRIDE: u64 = 1 << 30;
/// There are fewer mappings than this. It is a prime, so multiples of any smaller number visit every place.
const PLACES: u64 = 100_003;

#[derive(Clone, Copy)]
pub enum Growth {
    /// Of eight threads and the same stacks.
    Samples,
    /// Of one process. Each has a name of its own, and all are alive until the end.
    Threads,
    /// Of one process, at scattered addresses and with samples between them. Every tenth is another file with a build
    /// id, and is followed by a fork, whose child maps something too.
    Mappings,
    /// Each runs a program with five mappings, and ends.
    Processes,
}

impl Growth {
    pub fn samples(self, count: u64) -> u64 {
        if matches!(self, Self::Samples) { count } else { count * SAMPLES_EACH }
    }
}

struct Maker<'a> {
    builder: Builder,
    writer: Writer,
    program: &'a str,
    /// As offsets in the program, leaf first.
    stacks: Vec<Vec<u64>>,
    random: fastrand::Rng,
}

/// Writes a recording with `count` of what grows.
pub fn write(path: &Path, program: &Path, growth: Growth, count: u64) -> Result<()> {
    let (builder, mut random) = (Builder::new(), fastrand::Rng::with_seed(1));
    let (writer, stacks) = (Writer::file(File::create(path)?, &builder.header, None)?, stacks(program, &mut random)?);
    let program = program.to_str().context("the folder's name is not UTF-8")?;
    let mut maker = Maker { builder, writer, program, stacks, random };
    maker.builder.thread(FIRST_PID, FIRST_PID, "main");
    maker.map(FIRST_PID, program, 0);
    match growth {
        Growth::Samples => maker.samples(count),
        Growth::Threads => maker.threads(count),
        Growth::Mappings => maker.mappings(count),
        Growth::Processes => maker.processes(count),
    }?;
    maker.writer.write_records(&maker.builder.records)?;
    Ok(maker.writer.finish(&maker.builder.header).map(drop)?)
}

/// Stacks of 2 to 16 frames, each of which shares its callers with an earlier one.
fn stacks(program: &Path, random: &mut fastrand::Rng) -> Result<Vec<Vec<u64>>> {
    let bytes = std::fs::read(program)?;
    let file = object::File::parse(&*bytes).map_err(anyhow::Error::msg)?;
    let text = file.section_by_name(".text").context("the program has no code")?;
    let start = text.file_range().context("the program's code is not in its file")?.0;
    let is_function = |symbol: &object::Symbol<'_, '_>| {
        symbol.kind() == SymbolKind::Text && symbol.section_index() == Some(text.index()) && symbol.size() > 1
    };
    let offset = |symbol: object::Symbol<'_, '_>| symbol.address() - text.address() + start + 1;
    let functions = random.choose_multiple(file.symbols().filter(is_function).map(offset), FUNCTIONS);
    ensure!(functions.len() == FUNCTIONS, "{} has too few symbols", program.display());
    let mut stacks = vec![functions[..2].to_vec()];
    while stacks.len() < DISTINCT_STACKS {
        let earlier = &stacks[random.usize(..stacks.len())];
        let callers = &earlier[earlier.len().saturating_sub(15)..];
        stacks.push([&[functions[random.usize(..FUNCTIONS)]], callers].concat());
    }
    Ok(stacks)
}

fn start_of(mapping: u64) -> u64 {
    (1 + mapping * 7919 % PLACES) * STRIDE
}

impl Maker<'_> {
    fn map(&mut self, pid: i32, path: &str, mapping: u64) {
        self.builder.mapping(pid, path, start_of(mapping)..start_of(mapping) + STRIDE, 0);
    }

    /// A sample whose stack is in this mapping.
    fn sample(&mut self, (pid, tid): (i32, i32), stack: usize, mapping: u64) -> Result<()> {
        let stack = self.stacks[stack % DISTINCT_STACKS].iter().map(|offset| start_of(mapping) + offset);
        self.builder.sample(pid, tid, &stack.collect::<Vec<_>>());
        if self.builder.records.len() >= ROUND_BYTES {
            self.writer.write_records(&self.builder.records)?;
            self.writer.finish_round()?;
            self.builder.records.clear();
        }
        Ok(())
    }

    fn stack_of(&mut self, owner: u64) -> usize {
        owner as usize * STACKS_EACH + self.random.usize(..STACKS_EACH)
    }

    fn samples(&mut self, count: u64) -> Result<()> {
        (1..8).for_each(|thread| _ = self.builder.fork(FIRST_PID, FIRST_PID, FIRST_PID + thread));
        (0..count).try_for_each(|_| {
            let (tid, stack) = (FIRST_PID + self.random.i32(0..8), self.random.usize(..DISTINCT_STACKS));
            self.sample((FIRST_PID, tid), stack, 0)
        })
    }

    fn threads(&mut self, count: u64) -> Result<()> {
        let tid = |thread: u64| FIRST_PID + 1 + thread as i32;
        for thread in 0..count {
            self.builder.fork(FIRST_PID, FIRST_PID, tid(thread)).thread(
                FIRST_PID,
                tid(thread),
                &format!("pool-{thread}"),
            );
        }
        (0..count * SAMPLES_EACH).try_for_each(|_| {
            let thread = self.random.u64(..count);
            let stack = self.stack_of(thread);
            self.sample((FIRST_PID, tid(thread)), stack, 0)
        })
    }

    fn mappings(&mut self, count: u64) -> Result<()> {
        ensure!(count < PLACES, "there is no room for {count} mappings");
        for mapping in 1..=count {
            let (is_other_file, child) = (mapping % 10 == 0, FIRST_PID + mapping as i32);
            if is_other_file {
                let (path, id) = (format!("/missing/plugin-{mapping}.so"), format!("{mapping:020}").into_bytes());
                self.map(FIRST_PID, &path, mapping);
                let entry = BuildId { path: path.into(), id, mode: CpuMode::User, machine_pid: -1 };
                self.builder.header.features.build_ids.push(entry);
                self.builder.fork(FIRST_PID, child, child);
                self.map(child, self.program, mapping + 1);
            } else {
                self.map(FIRST_PID, self.program, mapping);
            }
            let (pid, stack) = (if is_other_file { child } else { FIRST_PID }, self.stack_of(mapping));
            self.sample((pid, pid), stack, mapping)?;
            for _ in 1..SAMPLES_EACH {
                let earlier = Some(self.random.u64(..=mapping)).filter(|earlier| earlier % 10 != 0).unwrap_or(0);
                let stack = self.stack_of(earlier);
                self.sample((FIRST_PID, FIRST_PID), stack, earlier)?;
            }
        }
        Ok(())
    }

    fn processes(&mut self, count: u64) -> Result<()> {
        for process in 1..=count {
            let pid = FIRST_PID + process as i32;
            self.builder.fork(FIRST_PID, pid, pid).exec(pid, &format!("job-{process}"));
            (0..5).for_each(|mapping| self.map(pid, self.program, process + mapping));
            for sample in 0..SAMPLES_EACH {
                let stack = self.stack_of(process);
                self.sample((pid, pid), stack, process + sample % 5)?;
            }
            self.builder.exit(pid, pid);
        }
        Ok(())
    }
}
