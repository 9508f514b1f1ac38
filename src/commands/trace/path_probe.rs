//! A kprobe that gives each path as the kernel reads it, wherever the program keeps it.

use tachy_events::Tracepoint;
use tachy_probe::{Definition, Place, Registry, Temporary};

/// The function that copies paths in, and which of its arguments is the program's pointer.
const READER: (&str, u8) = ("getname_flags", 1);
/// Callers that a compiler may give their own copy of its start. No kernel has them all.
const CALLERS: [(&str, u8); 3] = [("getname", 1), ("user_path_at", 2), ("user_path_at_empty", 2)];

/// It is removed when this is dropped.
pub(super) struct PathProbe {
    event: String,
    _probes: Temporary,
}

impl PathProbe {
    /// `None` on a kernel without kprobes, or for a user who may not add them.
    pub fn add() -> Option<Self> {
        let name = Tracepoint { system: Temporary::group(Temporary::FOR_EVENTS), name: "path".into() };
        let define = |(function, argument): (&str, u8)| Definition {
            name: name.clone(),
            is_return: false,
            place: Place::Kernel(function.into()),
            arguments: vec![format!("pointer=$arg{argument}:x64"), format!("text=+0($arg{argument}):ustring")],
        };
        let registry = Registry::open(&mut drop).ok()?;
        let probes = Temporary::add(&registry, &[define(READER)]).ok()?;
        CALLERS.into_iter().for_each(|caller| _ = registry.add(&[define(caller)]));
        Some(Self { event: name.to_string(), _probes: probes })
    }

    pub fn event(&self) -> &str {
        &self.event
    }
}
