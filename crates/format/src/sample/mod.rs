//! SAMPLE records, with every field that the kernel can put in one.

mod branch;
mod chain;
mod counters;
mod source;

pub use branch::{Branch, BranchFlags, BranchStack};
pub use chain::{Cut, DEFERRED_DEPTH, Label, UNWOUND_DEPTH, deferred_cookie};
pub use counters::{CounterValue, Counters};
pub use source::{DataSource, Levels, Operation, Snoop, Tlb};

use crate::attr::{Attr, SampleType as Field};
use crate::bytes::{ByteOrder, Cursor, Encoder, Malformed, Parsed, Words};
use crate::record::{CpuMode, RawRecord, RecordKind, frame};

/// One sample, borrowing from its record. Which fields are real is in the event's `sample_type`; the others are
/// empty or zero, except where noted.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sample<'a> {
    /// The record header's `misc` bits.
    pub misc: u16,
    /// The event's id.
    pub id: u64,
    /// The instruction's address.
    pub ip: u64,
    /// The process; -1 when not recorded.
    pub pid: i32,
    /// The thread; -1 when not recorded.
    pub tid: i32,
    /// Nanoseconds on the event's clock.
    pub time: Option<u64>,
    /// The data address.
    pub addr: u64,
    /// The id of the inherited event.
    pub stream_id: u64,
    /// The CPU.
    pub cpu: Option<u32>,
    /// The events that this sample stands for; the event's fixed period when not recorded.
    pub period: u64,
    /// Counter values.
    pub counters: Counters<'a>,
    /// Addresses, leaf first, with [`Context`] markers between them.
    pub callchain: Words<'a>,
    /// A tracepoint's or PMU's own payload.
    pub raw: &'a [u8],
    /// The latest branches, newest first.
    pub branches: BranchStack<'a>,
    /// User-mode registers.
    pub user_regs: Registers<'a>,
    /// A copy of the top of the user stack.
    pub user_stack: UserStack<'a>,
    /// `WEIGHT`, or the three parts of `WEIGHT_STRUCT`: 32, 16 and 16 bits from the low end.
    pub weight: u64,
    /// Where the data came from.
    pub data_src: u64,
    /// Why a transaction aborted.
    pub transaction: u64,
    /// Registers at the interrupt.
    pub intr_regs: Registers<'a>,
    /// The physical data address.
    pub phys_addr: u64,
    /// The cgroup's id.
    pub cgroup: u64,
    /// The size of the data's page.
    pub data_page_size: u64,
    /// The size of the code's page.
    pub code_page_size: u64,
    /// A piece of hardware trace.
    pub aux: &'a [u8],
}

/// Sampled registers: one value for each bit of the attribute's mask, lowest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Registers<'a> {
    /// 0 when there are none, 1 for a 32-bit task, 2 for a 64-bit task.
    pub abi: u64,
    /// The values.
    pub values: Words<'a>,
}

/// A copy of the top of a user stack.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct UserStack<'a> {
    /// The space that the record keeps for the copy.
    pub area: &'a [u8],
    /// How much of the area was filled.
    pub filled: u64,
}

/// A marker in a call chain: the addresses after it are of this mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Context {
    /// The frames of one privilege mode follow.
    Mode(CpuMode),
    /// A cookie follows; the user frames are in a later record that has the same cookie.
    UserDeferred,
    /// A marker that says nothing of the frames after it.
    Other,
}

impl Context {
    /// The marker before kernel frames.
    pub const KERNEL: u64 = -128i64 as u64;
    /// The marker before user frames.
    pub const USER: u64 = -512i64 as u64;
    /// Words from here up are markers, not addresses.
    pub const LOWEST: u64 = -4095i64 as u64;

    /// The marker that a word of a call chain is, if it is not an address.
    #[inline]
    pub fn of(word: u64) -> Option<Self> {
        if word < Self::LOWEST {
            return None;
        }
        Some(match word as i64 {
            -32 => Self::Mode(CpuMode::Hypervisor),
            -128 => Self::Mode(CpuMode::Kernel),
            -512 => Self::Mode(CpuMode::User),
            -640 => Self::UserDeferred,
            -2176 => Self::Mode(CpuMode::GuestKernel),
            -2560 => Self::Mode(CpuMode::GuestUser),
            _ => Self::Other,
        })
    }
}

impl<'a> Sample<'a> {
    /// Decodes a SAMPLE record of the event that has this attribute.
    #[inline]
    pub fn parse(record: RawRecord<'a>, attr: &Attr) -> Result<Self, Malformed> {
        let mut sample = Self::default();
        sample.read(record, attr).map(|()| sample)
    }

    /// The same in place, for loops: moving or clearing a sample costs more than decoding it. The fields that the
    /// event lacks may be left as they are, so this must be a default, or a sample of the same event.
    #[inline(always)]
    pub fn read(&mut self, record: RawRecord<'a>, attr: &Attr) -> Result<(), Malformed> {
        const USUAL: Field = Field::IDENTIFIER
            .union(Field::IP)
            .union(Field::TID)
            .union(Field::TIME)
            .union(Field::ADDR)
            .union(Field::ID)
            .union(Field::STREAM_ID)
            .union(Field::CPU)
            .union(Field::PERIOD)
            .union(Field::READ)
            .union(Field::CALLCHAIN)
            .union(Field::RAW);
        let has = |field| attr.sample_type.intersects(field);
        let mut input = Cursor::new(record.body(), record.byte_order());

        self.misc = record.misc();
        // The fields are in the order of the record, which is not the order of their bits.
        self.id = input.u64_if(has(Field::IDENTIFIER))?.unwrap_or(0);
        self.ip = input.u64_if(has(Field::IP))?.unwrap_or(0);
        (self.pid, self.tid) = if has(Field::TID) { (input.i32()?, input.i32()?) } else { (-1, -1) };
        self.time = input.u64_if(has(Field::TIME))?;
        self.addr = input.u64_if(has(Field::ADDR))?.unwrap_or(0);
        self.id = input.u64_if(has(Field::ID))?.unwrap_or(self.id);
        self.stream_id = input.u64_if(has(Field::STREAM_ID))?.unwrap_or(0);
        if has(Field::CPU) {
            (self.cpu, _) = (Some(input.u32()?), input.u32()?);
        }
        self.period = input.u64_if(has(Field::PERIOD))?.unwrap_or(attr.sample_period);
        if has(Field::READ) {
            // A copy, so that the cursor can stay in registers.
            let mut rest = input;
            (self.counters, input) = (Counters::parse(&mut rest, attr.read_format)?, rest);
        }
        if has(Field::CALLCHAIN) {
            self.callchain = input.u64().and_then(|count| input.words(count))?;
        }
        if has(Field::RAW) {
            self.raw = input.u32().and_then(|size| input.take(size.into()))?;
        }
        if has(!USUAL) { self.read_rest(input, attr) } else { Ok(()) }
    }

    fn read_rest(&mut self, mut input: Cursor<'a>, attr: &Attr) -> Result<(), Malformed> {
        let (has, input) = (|field| attr.sample_type.intersects(field), &mut input);
        let word = |input: &mut Cursor<'_>, field| input.u64_if(has(field)).map(Option::unwrap_or_default);
        self.branches = optional(has(Field::BRANCH_STACK), || BranchStack::parse(input, attr.branch_sample_type))?;
        self.user_regs = optional(has(Field::REGS_USER), || Registers::parse(input, attr.sample_regs_user))?;
        self.user_stack = optional(has(Field::STACK_USER), || UserStack::parse(input))?;
        self.weight = word(input, Field::WEIGHT | Field::WEIGHT_STRUCT)?;
        self.data_src = word(input, Field::DATA_SRC)?;
        self.transaction = word(input, Field::TRANSACTION)?;
        self.intr_regs = optional(has(Field::REGS_INTR), || Registers::parse(input, attr.sample_regs_intr))?;
        self.phys_addr = word(input, Field::PHYS_ADDR)?;
        self.cgroup = word(input, Field::CGROUP)?;
        self.data_page_size = word(input, Field::DATA_PAGE_SIZE)?;
        self.code_page_size = word(input, Field::CODE_PAGE_SIZE)?;
        self.aux = optional(has(Field::AUX), || input.u64().and_then(|size| input.take(size)))?;
        Ok(())
    }

    /// The privilege mode of [`ip`](Self::ip).
    #[inline]
    pub fn mode(&self) -> CpuMode {
        CpuMode::of(self.misc)
    }

    /// Appends the record, with the fields that `attr` asks for. Fails, appending nothing, if it would pass 64 KiB.
    pub fn encode(&self, attr: &Attr, order: ByteOrder, out: &mut Vec<u8>) -> std::io::Result<()> {
        frame(RecordKind::SAMPLE, self.misc, order, out, |out| self.encode_body(attr, out))
    }

    fn encode_body(&self, attr: &Attr, out: &mut Encoder<'_>) {
        let has = |field| attr.sample_type.intersects(field);
        out.u64_if(has(Field::IDENTIFIER), self.id).u64_if(has(Field::IP), self.ip);
        if has(Field::TID) {
            out.i32(self.pid).i32(self.tid);
        }
        out.u64_if(has(Field::TIME), self.time.unwrap_or(0)).u64_if(has(Field::ADDR), self.addr);
        out.u64_if(has(Field::ID), self.id).u64_if(has(Field::STREAM_ID), self.stream_id);
        if has(Field::CPU) {
            out.u32(self.cpu.unwrap_or(0)).u32(0);
        }
        out.u64_if(has(Field::PERIOD), self.period);
        if has(Field::READ) {
            out.words(self.counters.words());
        }
        if has(Field::CALLCHAIN) {
            out.u64(self.callchain.len() as u64).words(self.callchain.iter());
        }
        if has(Field::RAW) {
            let padded = (self.raw.len() + 4).next_multiple_of(8) - 4;
            out.u32(padded as u32).fixed(self.raw, padded);
        }
        if has(Field::BRANCH_STACK) {
            self.branches.encode(attr.branch_sample_type, out);
        }
        if has(Field::REGS_USER) {
            out.u64(self.user_regs.abi).words(self.user_regs.values.iter());
        }
        if has(Field::STACK_USER) {
            let UserStack { area, filled } = self.user_stack;
            out.u64(area.len() as u64).bytes(area).u64_if(!area.is_empty(), filled);
        }
        out.u64_if(has(Field::WEIGHT | Field::WEIGHT_STRUCT), self.weight).u64_if(has(Field::DATA_SRC), self.data_src);
        out.u64_if(has(Field::TRANSACTION), self.transaction);
        if has(Field::REGS_INTR) {
            out.u64(self.intr_regs.abi).words(self.intr_regs.values.iter());
        }
        out.u64_if(has(Field::PHYS_ADDR), self.phys_addr).u64_if(has(Field::CGROUP), self.cgroup);
        out.u64_if(has(Field::DATA_PAGE_SIZE), self.data_page_size);
        out.u64_if(has(Field::CODE_PAGE_SIZE), self.code_page_size);
        if has(Field::AUX) {
            out.u64(self.aux.len() as u64).bytes(self.aux);
        }
    }
}

#[inline]
fn optional<T: Default>(present: bool, parse: impl FnOnce() -> Parsed<T>) -> Parsed<T> {
    if present { parse() } else { Ok(T::default()) }
}

impl<'a> Registers<'a> {
    fn parse(input: &mut Cursor<'a>, mask: u64) -> Parsed<Self> {
        let abi = input.u64()?;
        Ok(Self { abi, values: optional(abi != 0, || input.words(mask.count_ones().into()))? })
    }
}

impl<'a> UserStack<'a> {
    /// The bytes that were copied.
    pub fn bytes(&self) -> &'a [u8] {
        self.area.get(..self.filled as usize).unwrap_or(self.area)
    }

    fn parse(input: &mut Cursor<'a>) -> Parsed<Self> {
        let size = input.u64()?;
        let area = input.take(size)?;
        let filled = input.u64_if(size != 0)?.unwrap_or(0);
        if filled > size { Err(Malformed) } else { Ok(Self { area, filled }) }
    }
}
