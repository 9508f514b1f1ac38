//! The names of sort keys and columns.

use FieldKind::{Average, Count, Key as By, Percent};
use tachy_analysis::profile::{Cell, DataKey, Key, MeasureKind};

/// A column, or a step of an order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    /// Its name on the command line and in JSON.
    pub name: &'static str,
    /// What it shows.
    pub kind: FieldKind,
    pub(crate) heading: &'static str,
}

/// What a [`Field`] shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldKind {
    /// A row's cell.
    Key(Key),
    /// A figure, as a percentage.
    Percent(MeasureKind),
    /// A figure, as it is.
    Count(MeasureKind),
    /// A figure in thousandths, with one decimal.
    Average(MeasureKind),
}

/// Why a name is not a [`Field`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldError {
    /// perf has a key of this name, and tachy does not, for this reason.
    Unsupported(&'static str),
    /// Nobody has.
    Unknown,
}

const fn field(name: &'static str, heading: &'static str, kind: FieldKind) -> Field {
    Field { name, kind, heading }
}

const fn data(name: &'static str, heading: &'static str, key: DataKey) -> Field {
    field(name, heading, By(Key::Data(key)))
}

/// A shortened name means the first here that starts with it, so the order is that of perf's choices.
const FIELDS: &[Field] = &[
    field("pid", "    Pid:Command", By(Key::Thread)),
    field("comm", "Command", By(Key::Comm)),
    field("dso", "Shared Object", By(Key::Dso)),
    field("symbol", "Symbol", By(Key::Symbol)),
    field("parent", "Parent symbol", By(Key::Parent)),
    field("cpu", "CPU", By(Key::Cpu)),
    field("srcline", "Source:Line", By(Key::SourceLine)),
    field("srcfile", "Source File", By(Key::SourceFile)),
    field("trace", "Trace output", By(Key::Trace)),
    field("time", "Time", By(Key::Time)),
    field("tid", "    Tid:Command", By(Key::Thread)),
    field("tgid", "   Tgid:Command", By(Key::Process)),
    field("symoff", "Symbol Offset", By(Key::Address)),
    field("socket", "Socket", By(Key::Socket)),
    field("transaction", "Transaction", By(Key::Transaction)),
    field("symbol_size", "Symbol size", By(Key::SymbolSize)),
    field("dso_size", "DSO size", By(Key::DsoSize)),
    field("cgroup", "Cgroup", By(Key::Cgroup)),
    field("cgroup_id", "cgroup id (dev/inode)", By(Key::CgroupNamespace)),
    data("local_weight", "Local Weight", DataKey::Weight(0)),
    data("weight", "Weight", DataKey::Weight(0)),
    data("local_ins_lat", "Local INSTR Latency", DataKey::Weight(1)),
    data("ins_lat", "INSTR Latency", DataKey::Weight(1)),
    data("local_p_stage_cyc", "Local Retire Latency", DataKey::Weight(2)),
    data("p_stage_cyc", "Retire Latency", DataKey::Weight(2)),
    data("local_retire_lat", "Local Retire Latency", DataKey::Weight(2)),
    data("retire_lat", "Retire Latency", DataKey::Weight(2)),
    data("code_page_size", "Code Page Size", DataKey::CodePageSize),
    data("addr", "Address", DataKey::CodeAddress),
    data("type", "Data Type", DataKey::Type),
    data("typeoff", "Data Type Offset", DataKey::TypeOffset),
    data("typecln", "Data Type Cacheline", DataKey::TypeLine),
    field("overhead", "Overhead", Percent(MeasureKind::Own)),
    field("overhead_sys", "sys", Percent(MeasureKind::Kernel)),
    field("overhead_us", "usr", Percent(MeasureKind::User)),
    field("overhead_guest_sys", "guest sys", Percent(MeasureKind::GuestKernel)),
    field("overhead_guest_us", "guest usr", Percent(MeasureKind::GuestUser)),
    field("overhead_children", "Children", Percent(MeasureKind::Total)),
    field("sample", "Samples", Count(MeasureKind::Samples)),
    field("period", "Period", Count(MeasureKind::Own)),
    field("weight1", "Weight1", Average(MeasureKind::Average(0))),
    field("weight2", "Weight2", Average(MeasureKind::Average(1))),
    field("weight3", "Weight3", Average(MeasureKind::Average(2))),
    field("dso_from", "Source Shared Object", By(Key::DsoFrom)),
    field("dso_to", "Target Shared Object", By(Key::Dso)),
    field("symbol_from", "Source Symbol", By(Key::SymbolFrom)),
    field("symbol_to", "Target Symbol", By(Key::Symbol)),
    field("mispredict", "Branch Mispredicted", By(Key::Mispredicted)),
    field("in_tx", "Branch in transaction", By(Key::InTransaction)),
    field("abort", "Transaction abort", By(Key::Aborted)),
    field("cycles", "Basic Block Cycles", By(Key::Cycles)),
    field("srcline_from", "From Source:Line", By(Key::SourceLineFrom)),
    field("srcline_to", "To Source:Line", By(Key::SourceLine)),
    field("addr_from", "Source Address", By(Key::AddressFrom)),
    field("addr_to", "Target Address", By(Key::Address)),
    data("symbol_daddr", "Data Symbol", DataKey::Address),
    field("symbol_iaddr", "Code Symbol", By(Key::Address)),
    data("dso_daddr", "Data Object", DataKey::Mapping),
    data("locked", "Locked", DataKey::Locked),
    data("tlb", "TLB access", DataKey::Tlb),
    data("mem", "Memory access", DataKey::Level),
    data("snoop", "Snoop", DataKey::Snoop),
    data("dcacheline", "Data Cacheline", DataKey::Line),
    data("phys_daddr", "Data Physical Address", DataKey::Physical),
    data("data_page_size", "Data Page Size", DataKey::PageSize),
    data("blocked", "Blocked", DataKey::Blocked),
    data("op", "Operation", DataKey::Operation),
    data("mem_region", "Memory Region", DataKey::HardwareRegion),
    data("variable", "Variable", DataKey::Variable),
    data("data_page", "Data Page", DataKey::Page),
    data("data_node", "Data Node", DataKey::Node),
];

const ALIASES: [(&str, &str); 3] = [("sym_from", "symbol_from"), ("sym_to", "symbol_to"), ("samples", "sample")];

/// perf's keys that are not here, and why.
const UNSUPPORTED: [(&str, &str); 3] = [
    ("ipc_null", "it is a column of dashes that perf adds for itself"),
    ("ipc_lbr", "it is a column that perf adds for itself; --total-cycles shows what branches measured"),
    ("simd", "the vector flags of a hardware trace are not decoded"),
];

impl Field {
    /// Every field.
    pub fn all() -> &'static [Self] {
        FIELDS
    }

    /// The field with this name, or with a name that starts so, in either case.
    pub fn named(name: &str) -> Result<Self, FieldError> {
        let name = name.to_ascii_lowercase();
        let name = ALIASES.iter().find(|(alias, _)| *alias == name).map_or(name.as_str(), |(_, name)| name);
        if let Some(exact) = FIELDS.iter().find(|field| field.name == name) {
            return Ok(*exact);
        }
        match UNSUPPORTED.iter().find(|(known, _)| *known == name) {
            Some((_, why)) => Err(FieldError::Unsupported(why)),
            None => FIELDS.iter().find(|field| field.name.starts_with(name)).copied().ok_or(FieldError::Unknown),
        }
    }

    /// The column of the query's tracepoint field with this index.
    pub fn of_tracepoint(index: u16, name: &'static str) -> Self {
        field(name, name, By(Key::TraceField(index)))
    }

    /// Its key, unless it is a figure.
    pub fn key(&self) -> Option<Key> {
        if let By(key) = self.kind { Some(key) } else { None }
    }

    /// Whether it only means something for branches.
    pub fn needs_branches(&self) -> bool {
        self.is_from("dso_from") && !self.needs_memory()
    }

    /// Whether it only means something for accesses to memory.
    pub fn needs_memory(&self) -> bool {
        self.is_from("symbol_daddr")
    }

    fn is_from(&self, first: &str) -> bool {
        FIELDS.iter().skip_while(|field| field.name != first).any(|field| field == self)
    }

    /// A row's cell, if this is a weight that is shown summed over the row's samples.
    pub(super) fn scale(&self, cell: &Cell, samples: u64) -> Option<Cell> {
        match (self.kind, cell) {
            (By(Key::Data(DataKey::Weight(_))), Cell::Number(each)) if !self.name.starts_with("local") => {
                Some(Cell::Number(each.saturating_mul(samples)))
            }
            _ => None,
        }
    }
}
