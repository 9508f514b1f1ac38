//! The names of sort keys and columns.

use FieldKind::{Count, Key as By, Percent};
use tachy_analysis::profile::{Key, MeasureKind};

/// A column, or a step of an order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    /// Its name on the command line and in JSON.
    pub name: &'static str,
    /// What it shows.
    pub kind: FieldKind,
    pub(super) heading: &'static str,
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
}

/// Why a name is not a [`Field`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldError {
    /// perf has a key of this name, and tachy does not.
    Unsupported(&'static str),
    /// Nobody has.
    Unknown,
}

const fn field(name: &'static str, heading: &'static str, kind: FieldKind) -> Field {
    Field { name, kind, heading }
}

/// A shortened name means the first here that starts with it, so the order is that of perf's choices.
const FIELDS: &[Field] = &[
    field("pid", "    Pid:Command", By(Key::Thread)),
    field("comm", "Command", By(Key::Comm)),
    field("dso", "Shared Object", By(Key::Dso)),
    field("symbol", "Symbol", By(Key::Symbol)),
    field("cpu", "CPU", By(Key::Cpu)),
    field("srcline", "Source:Line", By(Key::SourceLine)),
    field("srcfile", "Source File", By(Key::SourceFile)),
    field("trace", "Trace output", By(Key::Trace)),
    field("time", "Time", By(Key::Time)),
    field("tid", "    Tid:Command", By(Key::Thread)),
    field("tgid", "   Tgid:Command", By(Key::Process)),
    field("symoff", "Symbol Offset", By(Key::Address)),
    field("overhead", "Overhead", Percent(MeasureKind::Own)),
    field("overhead_sys", "sys", Percent(MeasureKind::Kernel)),
    field("overhead_us", "usr", Percent(MeasureKind::User)),
    field("overhead_children", "Children", Percent(MeasureKind::Total)),
    field("sample", "Samples", Count(MeasureKind::Samples)),
    field("period", "Period", Count(MeasureKind::Own)),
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
];

const ALIASES: [(&str, &str); 3] = [("sym_from", "symbol_from"), ("sym_to", "symbol_to"), ("samples", "sample")];

const UNSUPPORTED: &str = "parent socket local_weight weight transaction symbol_size dso_size cgroup cgroup_id ipc_null \
    code_page_size local_ins_lat ins_lat local_p_stage_cyc p_stage_cyc addr local_retire_lat retire_lat simd type \
    typeoff typecln ipc_lbr symbol_daddr symbol_iaddr dso_daddr locked tlb mem snoop dcacheline phys_daddr \
    data_page_size blocked overhead_guest_sys overhead_guest_us weight1 weight2 weight3 trace_fields";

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
        match UNSUPPORTED.split(' ').find(|known| *known == name) {
            Some(known) => Err(FieldError::Unsupported(known)),
            None => FIELDS.iter().find(|field| field.name.starts_with(name)).copied().ok_or(FieldError::Unknown),
        }
    }

    /// Its key, unless it is a figure.
    pub fn key(&self) -> Option<Key> {
        if let By(key) = self.kind { Some(key) } else { None }
    }

    /// Whether it only means something for branches.
    pub fn needs_branches(&self) -> bool {
        FIELDS.iter().skip_while(|field| field.name != "dso_from").any(|field| field == self)
    }
}
