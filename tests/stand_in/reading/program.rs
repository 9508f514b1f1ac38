//! A real program, and a recording of the branches that its loop takes.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use tachy_format::record::{FileIdentity, Mmap, MmapDetails};
use tachy_format::{Attr, AttrFlags, BranchSampleType, BranchStack, ByteOrder, Record, Sample, SampleType, Words};
use tachy_symbols::disassembly::Syntax;
use tachy_symbols::instructions::{Flow, Instruction};
use tachy_symbols::{Loader, RecordedKernel, Request, Settings};
use tempfile::TempDir;

use crate::support::recording::{Builder, Outcome, Saved, event, mmap};

pub const SAMPLES: u64 = 20;
/// How many turns of the loop each sample's branches cover.
pub const TURNS: u64 = 4;
/// The cycles before the call, the return and the jump back.
pub const CYCLES: [u64; 3] = [2, 7, 1];
const PREDICTED: u64 = 2;
const PAGE: u64 = 4096;

pub struct Program {
    _folder: TempDir,
    pub path: PathBuf,
}

impl Program {
    pub fn build() -> Self {
        let folder = TempDir::new().unwrap();
        let (source, path) = (folder.path().join("workload.c"), folder.path().join("workload"));
        fs::write(&source, include_str!("workload.c")).unwrap();
        let flags = ["-O1", "-g", "-no-pie", "-Wl,--build-id", "-o"];
        Outcome::of(Command::new("cc").arg(&source).args(flags).arg(&path)).success();
        Self { _folder: folder, path }
    }

    /// A function's offset in the file, and its instructions.
    pub fn function(&self, name: &str) -> (u64, Vec<Instruction>) {
        let loader = Loader::new(Settings::default(), RecordedKernel::default());
        let binary = loader.load(Request::File { path: &self.path, build_id: None }).unwrap();
        let mut symbols = (0..fs::metadata(&self.path).unwrap().len()).filter_map(|at| binary.symbol_at(at));
        let start = symbols.find(|symbol| binary.name(symbol.id) == name).unwrap().start;
        let code = binary.disassemble(binary.extent_at(start).unwrap(), Syntax::Att).unwrap();
        (start, code.function.instructions().to_vec())
    }

    /// The call, the return and the jump back of one turn, each from and to.
    pub fn turn(&self) -> [(u64, u64); 3] {
        let ((_, spin), (_, step)) = (self.function("spin"), self.function("step"));
        let call = spin.iter().find(|it| matches!(it.flow, Flow::Call(_))).unwrap();
        let back =
            spin.iter().find_map(|it| if let Flow::Branch(to) = it.flow { Some((it.address, to)) } else { None });
        [(call.address, step[0].address), (step.last().unwrap().address, call.end()), back.unwrap()]
    }

    /// Samples at the loop's call, as hardware with branch stacks would take them.
    pub fn with_branches(&self) -> Saved {
        let mut builder = self.start(SampleType::BRANCH_STACK);
        builder.header.features.branch_stack = true;
        let turn = self.turn();
        let newest_first = turn.iter().zip(CYCLES).rev().cycle().take(3 * TURNS as usize);
        let words = newest_first.flat_map(|(&(from, to), cycles)| [from, to, PREDICTED | cycles << 4]);
        let bytes: Vec<u8> = words.flat_map(u64::to_ne_bytes).collect();
        let branches = BranchStack { entries: Words::new(&bytes, ByteOrder::NATIVE), ..BranchStack::default() };
        for _ in 0..SAMPLES {
            builder.sample_with(&[turn[0].0], Sample { pid: 10, tid: 10, period: 1000, branches, ..Sample::default() });
        }
        builder.file()
    }

    /// Maps its code in process 10, for samples without stacks.
    pub fn start(&self, more: SampleType) -> Builder {
        let mut cycles = event("cycles:u", 0);
        cycles.attr.kind = Attr::HARDWARE;
        cycles.attr.flags |= AttrFlags::MMAP | AttrFlags::MMAP2 | AttrFlags::COMM;
        cycles.attr.sample_type = (cycles.attr.sample_type - SampleType::CALLCHAIN) | more;
        cycles.attr.branch_sample_type.set(BranchSampleType::ANY, more.contains(SampleType::BRANCH_STACK));
        let (mut builder, (offset, step)) = (Builder::with_events([cycles]), self.function("step"));
        let (offset, start) = (offset / PAGE * PAGE, step[0].address / PAGE * PAGE);
        let file = FileIdentity::Inode { major: 8, minor: 1, inode: 77, generation: 0 };
        let details = Some(MmapDetails { file, protection: 5, flags: 2 });
        let mapping = Mmap { details, ..mmap(10, self.path.to_str().unwrap(), start..start + PAGE, offset) };
        builder.exec(10, "workload").record((10, 10), Record::Mmap(mapping));
        builder
    }
}
