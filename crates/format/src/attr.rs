//! `perf_event_attr`: what an event counts and what its samples carry.

use crate::bytes::{ByteOrder, Cursor, Encoder, Malformed, Parsed, mirror_bit_fields};

bitflags::bitflags! {
    /// The attribute's bit-fields, numbered as a little-endian machine lays them out.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct AttrFlags: u64 {
        /// Starts switched off.
        const DISABLED = 1 << 0;
        /// Follows new threads and children.
        const INHERIT = 1 << 1;
        /// Must always be on a counter.
        const PINNED = 1 << 2;
        /// Must be alone on the PMU.
        const EXCLUSIVE = 1 << 3;
        /// Leaves out user mode.
        const EXCLUDE_USER = 1 << 4;
        /// Leaves out kernel mode.
        const EXCLUDE_KERNEL = 1 << 5;
        /// Leaves out the hypervisor.
        const EXCLUDE_HV = 1 << 6;
        /// Leaves out the idle task.
        const EXCLUDE_IDLE = 1 << 7;
        /// Reports executable mappings.
        const MMAP = 1 << 8;
        /// Reports thread names.
        const COMM = 1 << 9;
        /// `sample_period` is a frequency.
        const FREQ = 1 << 10;
        /// Keeps counts for each task.
        const INHERIT_STAT = 1 << 11;
        /// Switches on at the next exec.
        const ENABLE_ON_EXEC = 1 << 12;
        /// Reports forks and exits.
        const TASK = 1 << 13;
        /// `wakeup` is in bytes, not samples.
        const WATERMARK = 1 << 14;
        /// The two bits of [`Attr::precise_ip`].
        const PRECISE_IP = 3 << 15;
        /// Reports data mappings.
        const MMAP_DATA = 1 << 17;
        /// Every record ends in a [`SampleId`](crate::SampleId).
        const SAMPLE_ID_ALL = 1 << 18;
        /// Leaves out the host.
        const EXCLUDE_HOST = 1 << 19;
        /// Leaves out guests.
        const EXCLUDE_GUEST = 1 << 20;
        /// Leaves kernel frames out of call chains.
        const EXCLUDE_CALLCHAIN_KERNEL = 1 << 21;
        /// Leaves user frames out of call chains.
        const EXCLUDE_CALLCHAIN_USER = 1 << 22;
        /// Reports mappings with their file's identity.
        const MMAP2 = 1 << 23;
        /// Marks name changes that come from an exec.
        const COMM_EXEC = 1 << 24;
        /// Times come from `clockid`.
        const USE_CLOCKID = 1 << 25;
        /// Reports context switches.
        const CONTEXT_SWITCH = 1 << 26;
        /// Fills the ring from its end.
        const WRITE_BACKWARD = 1 << 27;
        /// Reports namespaces.
        const NAMESPACES = 1 << 28;
        /// Reports kernel code that is made at run time.
        const KSYMBOL = 1 << 29;
        /// Reports BPF programs.
        const BPF_EVENT = 1 << 30;
        /// Writes to the hardware trace area.
        const AUX_OUTPUT = 1 << 31;
        /// Reports cgroups.
        const CGROUP = 1 << 32;
        /// Reports changes to kernel code.
        const TEXT_POKE = 1 << 33;
        /// Mappings carry build ids.
        const BUILD_ID = 1 << 34;
        /// Follows threads but not children.
        const INHERIT_THREAD = 1 << 35;
        /// Ends at an exec.
        const REMOVE_ON_EXEC = 1 << 36;
        /// Signals the task on overflow.
        const SIGTRAP = 1 << 37;
        /// User frames may come later, in a record of their own.
        const DEFER_CALLCHAIN = 1 << 38;
        /// Receives the deferred call chains.
        const DEFER_OUTPUT = 1 << 39;
    }

    /// The fields that each sample carries.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct SampleType: u64 {
        /// The instruction's address.
        const IP = 1 << 0;
        /// Process and thread ids.
        const TID = 1 << 1;
        /// The time.
        const TIME = 1 << 2;
        /// The data address.
        const ADDR = 1 << 3;
        /// Counter values.
        const READ = 1 << 4;
        /// The call chain.
        const CALLCHAIN = 1 << 5;
        /// The event's id.
        const ID = 1 << 6;
        /// The CPU.
        const CPU = 1 << 7;
        /// The events that this sample stands for.
        const PERIOD = 1 << 8;
        /// The id of the inherited event.
        const STREAM_ID = 1 << 9;
        /// A tracepoint's or PMU's own payload.
        const RAW = 1 << 10;
        /// The latest branches.
        const BRANCH_STACK = 1 << 11;
        /// User-mode registers.
        const REGS_USER = 1 << 12;
        /// A copy of the user stack.
        const STACK_USER = 1 << 13;
        /// A cost, usually a latency.
        const WEIGHT = 1 << 14;
        /// Where the data came from.
        const DATA_SRC = 1 << 15;
        /// The event's id, at a fixed place.
        const IDENTIFIER = 1 << 16;
        /// Why a transaction aborted.
        const TRANSACTION = 1 << 17;
        /// Registers at the interrupt.
        const REGS_INTR = 1 << 18;
        /// The physical data address.
        const PHYS_ADDR = 1 << 19;
        /// A piece of hardware trace.
        const AUX = 1 << 20;
        /// The cgroup's id.
        const CGROUP = 1 << 21;
        /// The size of the data's page.
        const DATA_PAGE_SIZE = 1 << 22;
        /// The size of the code's page.
        const CODE_PAGE_SIZE = 1 << 23;
        /// Three costs, in the place of `WEIGHT`.
        const WEIGHT_STRUCT = 1 << 24;
    }

    /// What comes with a counter's value.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct ReadFormat: u64 {
        /// How long the event was switched on.
        const TOTAL_TIME_ENABLED = 1 << 0;
        /// How long it was on a counter.
        const TOTAL_TIME_RUNNING = 1 << 1;
        /// The event's id.
        const ID = 1 << 2;
        /// Every member of the group.
        const GROUP = 1 << 3;
        /// The records that did not fit in the ring.
        const LOST = 1 << 4;
    }

    /// Which branches a branch stack holds, and what is said of them.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct BranchSampleType: u64 {
        /// To user mode.
        const USER = 1 << 0;
        /// To kernel mode.
        const KERNEL = 1 << 1;
        /// To the hypervisor.
        const HV = 1 << 2;
        /// Every kind.
        const ANY = 1 << 3;
        /// Calls.
        const ANY_CALL = 1 << 4;
        /// Returns.
        const ANY_RETURN = 1 << 5;
        /// Indirect calls.
        const IND_CALL = 1 << 6;
        /// Transaction aborts.
        const ABORT_TX = 1 << 7;
        /// Inside a transaction.
        const IN_TX = 1 << 8;
        /// Outside a transaction.
        const NO_TX = 1 << 9;
        /// Conditional branches.
        const COND = 1 << 10;
        /// Calls that have not yet returned.
        const CALL_STACK = 1 << 11;
        /// Indirect jumps.
        const IND_JUMP = 1 << 12;
        /// Direct calls.
        const CALL = 1 << 13;
        /// Without prediction flags.
        const NO_FLAGS = 1 << 14;
        /// Without cycle counts.
        const NO_CYCLES = 1 << 15;
        /// With the kind of branch.
        const TYPE_SAVE = 1 << 16;
        /// With the hardware's ring position.
        const HW_INDEX = 1 << 17;
        /// With the privilege level.
        const PRIV_SAVE = 1 << 18;
        /// With event counts for each branch.
        const COUNTERS = 1 << 19;
    }
}

/// An event's attribute. Fields that an older recording lacks are zero.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Attr {
    /// The PMU's type number: `type` in the kernel's header.
    pub kind: u32,
    /// The size that the attribute had when it was read; ignored when writing.
    pub size: u32,
    /// The event within its PMU.
    pub config: u64,
    /// Events between samples or, with [`AttrFlags::FREQ`], samples a second.
    pub sample_period: u64,
    /// The fields of a sample.
    pub sample_type: SampleType,
    /// What comes with a counter's value.
    pub read_format: ReadFormat,
    /// The bit-fields.
    pub flags: AttrFlags,
    /// Samples or, with [`AttrFlags::WATERMARK`], bytes between wake-ups.
    pub wakeup: u32,
    /// A watchpoint's kind of access.
    pub bp_type: u32,
    /// More configuration, or a watchpoint's address.
    pub config1: u64,
    /// More configuration, or a watchpoint's length.
    pub config2: u64,
    /// Which branches are kept.
    pub branch_sample_type: BranchSampleType,
    /// A bit for each user-mode register in a sample.
    pub sample_regs_user: u64,
    /// Bytes of user stack in a sample.
    pub sample_stack_user: u32,
    /// The clock, with [`AttrFlags::USE_CLOCKID`].
    pub clockid: i32,
    /// A bit for each register taken at the interrupt.
    pub sample_regs_intr: u64,
    /// Bytes of hardware trace between wake-ups.
    pub aux_watermark: u32,
    /// The most frames in a call chain; 0 is the kernel's limit.
    pub sample_max_stack: u16,
    /// Bytes of hardware trace in a sample.
    pub aux_sample_size: u32,
    /// How the event pauses and resumes a hardware trace.
    pub aux_action: u32,
    /// The value passed with [`AttrFlags::SIGTRAP`]'s signal.
    pub sig_data: u64,
    /// More configuration.
    pub config3: u64,
    /// More configuration.
    pub config4: u64,
}

/// The size of the first attribute that the kernel had; the oldest files write 0 for it.
const FIRST_SIZE: u32 = 64;
const LARGEST_KNOWN_SIZE: usize = 144;
const PRECISE_IP_SHIFT: u32 = 15;

impl Attr {
    /// `kind` of the generic hardware events.
    pub const HARDWARE: u32 = 0;
    /// `kind` of the events that the kernel counts itself.
    pub const SOFTWARE: u32 = 1;
    /// `kind` of tracepoints.
    pub const TRACEPOINT: u32 = 2;
    /// `kind` of the generic cache events.
    pub const HW_CACHE: u32 = 3;
    /// `kind` of the core PMU's own encodings.
    pub const RAW: u32 = 4;
    /// `kind` of watchpoints.
    pub const BREAKPOINT: u32 = 5;

    /// How little skid is asked for, from 0 (any) to 3 (none).
    pub fn precise_ip(&self) -> u8 {
        ((self.flags & AttrFlags::PRECISE_IP).bits() >> PRECISE_IP_SHIFT) as u8
    }

    /// Sets [`precise_ip`](Self::precise_ip); levels above 3 become 3.
    pub fn set_precise_ip(&mut self, level: u8) {
        let bits = AttrFlags::from_bits_retain(u64::from(level.min(3)) << PRECISE_IP_SHIFT);
        self.flags = (self.flags - AttrFlags::PRECISE_IP) | bits;
    }

    /// Whether this is the software event that counts nothing and only carries other records.
    pub fn is_dummy(&self) -> bool {
        self.kind == Self::SOFTWARE && self.config == 9
    }

    /// Whether it is context switches, migrations or cgroup switches, which happen only in the kernel.
    pub fn is_schedulers(&self) -> bool {
        self.kind == Self::SOFTWARE && [3, 4, 11].contains(&self.config)
    }

    /// Whether this is one of the two timers, whose periods are nanoseconds.
    pub fn is_clock(&self) -> bool {
        self.kind == Self::SOFTWARE && self.config <= 1
    }

    /// Whether a sample stands for several occurrences, so that not each of them is recorded.
    pub fn skips_occurrences(&self) -> bool {
        self.sample_period > 1 || self.flags.contains(AttrFlags::FREQ)
    }

    /// Whether `kind` is a number that the kernel gave a PMU when it registered, and not one of the fixed types.
    pub fn has_dynamic_kind(&self) -> bool {
        self.kind > Self::BREAKPOINT
    }

    /// Whether the branch stack holds the user call stack rather than the latest branches.
    pub fn has_branch_call_stack(&self) -> bool {
        self.sample_type.contains(SampleType::BRANCH_STACK)
            && self.branch_sample_type.contains(BranchSampleType::CALL_STACK)
    }

    /// The smallest size that holds this attribute, and at least 128. perf refuses files whose attributes are larger
    /// than its own.
    pub fn portable_size(&self) -> usize {
        match (self.config3, self.config4) {
            (0, 0) => 128,
            (_, 0) => 136,
            _ => LARGEST_KNOWN_SIZE,
        }
    }

    /// The attribute as the kernel and perf.data lay it out, cut or padded to `size` bytes.
    pub fn to_bytes(&self, order: ByteOrder, size: usize) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(LARGEST_KNOWN_SIZE);
        let mut out = Encoder::new(&mut bytes, order);
        out.u32(self.kind).u32(size as u32).u64(self.config).u64(self.sample_period);
        out.u64(self.sample_type.bits()).u64(self.read_format.bits()).u64(order_flags(self.flags.bits(), order, false));
        out.u32(self.wakeup).u32(self.bp_type).u64(self.config1).u64(self.config2).u64(self.branch_sample_type.bits());
        out.u64(self.sample_regs_user).u32(self.sample_stack_user).i32(self.clockid).u64(self.sample_regs_intr);
        out.u32(self.aux_watermark).u16(self.sample_max_stack).u16(0).u32(self.aux_sample_size).u32(self.aux_action);
        out.u64(self.sig_data).u64(self.config3).u64(self.config4);
        bytes.resize(size, 0);
        bytes
    }

    /// Reads an attribute of the size that it states itself.
    pub(crate) fn parse(input: &mut Cursor<'_>) -> Parsed<Self> {
        let mut peek = *input;
        let (_kind, stated) = (peek.u32()?, peek.u32()?);
        let size = if stated == 0 { FIRST_SIZE } else { stated };
        Self::parse_sized(input, size.into())
    }

    /// Reads an attribute that takes `size` bytes, whatever it states.
    pub(crate) fn parse_sized(input: &mut Cursor<'_>, size: u64) -> Parsed<Self> {
        if size < FIRST_SIZE.into() {
            return Err(Malformed);
        }
        let bytes = input.take(size)?;
        let mut padded = [0; LARGEST_KNOWN_SIZE];
        let known = bytes.len().min(LARGEST_KNOWN_SIZE);
        padded[..known].copy_from_slice(&bytes[..known]);
        let mut fields = Cursor::new(&padded, input.order);
        Ok(Self {
            kind: fields.u32()?,
            size: fields.u32()?,
            config: fields.u64()?,
            sample_period: fields.u64()?,
            sample_type: SampleType::from_bits_retain(fields.u64()?),
            read_format: ReadFormat::from_bits_retain(fields.u64()?),
            flags: AttrFlags::from_bits_retain(order_flags(fields.u64()?, input.order, true)),
            wakeup: fields.u32()?,
            bp_type: fields.u32()?,
            config1: fields.u64()?,
            config2: fields.u64()?,
            branch_sample_type: BranchSampleType::from_bits_retain(fields.u64()?),
            sample_regs_user: fields.u64()?,
            sample_stack_user: fields.u32()?,
            clockid: fields.i32()?,
            sample_regs_intr: fields.u64()?,
            aux_watermark: fields.u32()?,
            sample_max_stack: fields.section(4)?.u16()?,
            aux_sample_size: fields.u32()?,
            aux_action: fields.u32()?,
            sig_data: fields.u64()?,
            config3: fields.u64()?,
            config4: fields.u64()?,
        })
    }
}

fn order_flags(word: u64, order: ByteOrder, reading: bool) -> u64 {
    match order {
        ByteOrder::Little => word,
        ByteOrder::Big => {
            mirror_bit_fields(word, (0..63).map(|field| 1 + u32::from(field == PRECISE_IP_SHIFT)), reading)
        }
    }
}
