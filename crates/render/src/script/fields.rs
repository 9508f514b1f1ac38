//! Fields, and the `-F` lists that choose them.

use tachy_format::Attr;

macro_rules! fields {
    ($($bit:literal $constant:ident $name:literal,)*) => {
        bitflags::bitflags! {
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
            pub(super) struct Fields: u64 {
                $(const $constant = 1 << $bit;)*
            }
        }

        const NAMES: &[(&str, Fields)] = &[$(($name, Fields::$constant),)*];
    };
}

fields! {
    0 COMM "comm", 1 PID "pid", 2 TID "tid", 3 CPU "cpu", 4 MISC "misc", 5 TOD "tod", 6 TIME "time",
    7 PERIOD "period", 8 EVENT "event", 9 FLAGS "flags", 10 TRACE "trace", 11 ADDR "addr", 12 DATA_SRC "data_src",
    13 WEIGHT "weight", 14 INS_LAT "ins_lat", 15 RETIRE_LAT "retire_lat", 16 CGROUP "cgroup", 17 IP "ip",
    18 SYM "sym", 19 SYMOFF "symoff", 20 DSO "dso", 21 DSOFF "dsoff", 22 SRCLINE "srcline", 23 IREGS "iregs",
    24 UREGS "uregs", 25 BRSTACK "brstack", 26 BRSTACKSYM "brstacksym", 27 BRSTACKOFF "brstackoff",
    28 BPF_OUTPUT "bpf-output", 29 INSNLEN "insnlen", 30 INSN "insn", 31 DISASM "disasm", 32 BRSTACKINSN "brstackinsn",
    33 BRSTACKINSNLEN "brstackinsnlen", 34 BRSTACKDISASM "brstackdisasm", 35 BRCNTR "brcntr", 36 PHYS_ADDR "phys_addr",
    37 DATA_PAGE_SIZE "data_page_size", 38 CODE_PAGE_SIZE "code_page_size", 39 SRCCODE "srccode",
}

/// The names of the fields, in the order in which they are printed.
pub fn field_names() -> impl Iterator<Item = &'static str> {
    NAMES.iter().map(|(name, _)| *name)
}

impl Fields {
    pub const LOCATION: Self = Self::IP.union(Self::SYM).union(Self::SYMOFF).union(Self::DSO);
    pub const BRANCHES: Self = Self::BRSTACK.union(Self::BRSTACKSYM).union(Self::BRSTACKOFF);
    pub const INSTRUCTION: Self = Self::INSNLEN.union(Self::INSN).union(Self::DISASM);
    /// The instructions between a sample's branches.
    pub const PATH: Self = Self::BRSTACKINSN.union(Self::BRSTACKINSNLEN).union(Self::BRSTACKDISASM);

    /// The name of the first of them.
    pub fn name(self) -> &'static str {
        NAMES.iter().find(|(_, field)| self.contains(*field)).map_or("", |(name, _)| name)
    }
}

/// Why a field of perf's is not printed.
fn refusal(name: &str) -> Option<&'static str> {
    Some(match name {
        "synth" | "callindent" | "ipc" | "machine_pid" | "vcpu" => "it needs hardware trace to be decoded",
        "metric" => "it needs metrics; the `period` of a sampled group's members has their counts",
        _ => return None,
    })
}

/// Events of one type share their fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum EventType {
    Hardware,
    Software,
    Tracepoint,
    Cache,
    Raw,
    Breakpoint,
    Other,
}

impl EventType {
    /// In the order of the kernel's numbers for them.
    pub const ALL: [Self; 7] =
        [Self::Hardware, Self::Software, Self::Tracepoint, Self::Cache, Self::Raw, Self::Breakpoint, Self::Other];

    pub fn of(attr: &Attr) -> Self {
        Self::ALL.get(attr.kind as usize).copied().unwrap_or(Self::Other)
    }

    fn with_prefix(prefix: &str) -> Option<Self> {
        Some(match prefix {
            "hw" => Self::Hardware,
            "sw" => Self::Software,
            "trace" => Self::Tracepoint,
            "raw" => Self::Raw,
            "break" => Self::Breakpoint,
            _ => return None,
        })
    }

    fn usual_fields(self) -> Fields {
        let who = Fields::COMM | Fields::TID | Fields::CPU | Fields::TIME | Fields::EVENT;
        let sampled = who | Fields::PERIOD | Fields::LOCATION;
        let data = Fields::ADDR | Fields::DATA_SRC | Fields::PHYS_ADDR;
        let costs = Fields::WEIGHT | Fields::INS_LAT | Fields::RETIRE_LAT;
        match self {
            Self::Tracepoint => who | Fields::TRACE,
            Self::Software => sampled | Fields::BPF_OUTPUT,
            Self::Raw => sampled | data | costs | Fields::DATA_PAGE_SIZE | Fields::CODE_PAGE_SIZE,
            _ => sampled,
        }
    }

    fn can_have(self, field: Fields) -> bool {
        match field {
            Fields::TRACE => self == Self::Tracepoint,
            Fields::BPF_OUTPUT => matches!(self, Self::Software | Self::Tracepoint),
            _ => true,
        }
    }
}

/// Why a `-F` list cannot be used.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum FieldError {
    /// No field has this name.
    #[error("`{0}` is not a field")]
    Unknown(String),
    /// perf has this field and tachy does not, for this reason.
    #[error("the field `{0}` is not supported: {1}")]
    Unsupported(String, &'static str),
    /// No type of event has this prefix.
    #[error("`{0}:` is not a type of event; use hw:, sw:, trace:, raw: or break:")]
    UnknownType(String),
    /// This field does not go with this prefix.
    #[error("`{1}:` events have no `{0}` field")]
    WrongType(String, String),
    /// Some names have a sign and some have none.
    #[error("a list either replaces the fields or changes them: give every name a + or -, or none")]
    Mixed,
    /// There is neither a name nor a prefix.
    #[error("the list is empty")]
    Empty,
}

/// What was chosen for one type of event.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Chosen {
    pub fields: Fields,
    /// Named for all types. The samples must have these.
    pub required: Fields,
    /// Named, with or without a type.
    pub named: Fields,
    pub removed: Fields,
    pub is_changed: bool,
}

/// The fields of each type of event.
#[derive(Clone, Debug, PartialEq)]
pub struct FieldChoice([Chosen; EventType::ALL.len()]);

impl Default for FieldChoice {
    fn default() -> Self {
        let none = Fields::empty();
        Self(EventType::ALL.map(|kind| Chosen {
            fields: kind.usual_fields(),
            required: none,
            named: none,
            removed: none,
            is_changed: false,
        }))
    }
}

impl FieldChoice {
    /// Applies one `-F` list: `comm,ip`, `+pid,-cpu`, `trace:time,trace`, or `sw:` to hide those events.
    pub fn apply(&mut self, text: &str) -> Result<(), FieldError> {
        let text = text.to_ascii_lowercase();
        let (prefix, list) = text.split_once(':').map_or((None, &*text), |(prefix, list)| (Some(prefix.trim()), list));
        let with_prefix = |prefix: &str| EventType::with_prefix(prefix).ok_or(FieldError::UnknownType(prefix.into()));
        let only = prefix.map(with_prefix).transpose()?;
        let words: Vec<&str> = list.split(',').map(str::trim).filter(|word| !word.is_empty()).collect();
        let signed = words.iter().filter(|word| word.starts_with(['+', '-'])).count();
        if words.is_empty() && only.is_none() {
            return Err(FieldError::Empty);
        }
        if signed != 0 && signed != words.len() {
            return Err(FieldError::Mixed);
        }
        let (added, removed) = added_and_removed(&words)?;
        if let (Some(kind), Some(prefix)) = (only, prefix)
            && let Some(field) = added.iter().find(|&field| !kind.can_have(field))
        {
            return Err(FieldError::WrongType(field.name().into(), prefix.into()));
        }
        for kind in EventType::ALL.into_iter().filter(|&kind| only.is_none_or(|only| only == kind)) {
            let possible = |fields: Fields| fields.iter().filter(|&field| kind.can_have(field)).collect::<Fields>();
            self.0[kind as usize].change(possible(added), removed, signed == 0, only.is_none());
        }
        Ok(())
    }

    pub(super) fn of(&self, kind: EventType) -> Chosen {
        self.0[kind as usize]
    }
}

impl Chosen {
    fn change(&mut self, added: Fields, removed: Fields, replaces: bool, is_for_all: bool) {
        self.fields = if replaces { added } else { (self.fields | added) - removed };
        self.named = (self.named | added) & self.fields;
        self.required = (if is_for_all { self.required | added } else { self.required }) & self.fields;
        self.removed = (self.removed - added) | removed;
        self.is_changed = true;
    }
}

fn added_and_removed(words: &[&str]) -> Result<(Fields, Fields), FieldError> {
    let (mut added, mut removed) = (Fields::empty(), Fields::empty());
    for word in words {
        let (name, is_removed) = (word.strip_prefix(['+', '-']).unwrap_or(word), word.starts_with('-'));
        let field = match (NAMES.iter().find(|(known, _)| *known == name), refusal(name)) {
            (Some((_, field)), _) => *field,
            (None, Some(_)) if is_removed => continue,
            (None, Some(why)) => return Err(FieldError::Unsupported(name.into(), why)),
            (None, None) => return Err(FieldError::Unknown(name.into())),
        };
        added.set(field, !is_removed);
        removed.set(field, is_removed);
    }
    Ok((added, removed))
}
