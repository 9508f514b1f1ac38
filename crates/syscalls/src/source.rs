//! What each event of a recording is to a trace, and reading the payloads of calls.

use std::sync::Arc;

use tachy_analysis::Events;
use tachy_format::{Attr, AttrFlags, ByteOrder, Event, Header, Sample};
use tachy_tracepoint::{EventFormat, Field, Value};

use crate::decode::{Abi, Call};
use crate::{MEMORY_EVENT, PATH_EVENT, Settings};

/// Software events, as `perf_event.h` numbers them.
const ANY_FAULTS: u64 = 2;
const MINOR_FAULTS: u64 = 5;
const MAJOR_FAULTS: u64 = 6;
/// Sampled registers, as `asm/perf_regs.h` numbers them.
const X86_CX: u32 = 2;
const X86_SP: u32 = 7;
const X86_IP: u32 = 8;
const ARM_SP: u32 = 31;
const REGISTERS_32: u64 = 1;

#[derive(Clone, Debug)]
pub(crate) enum Role {
    Enter {
        number: Field,
        values: Field,
    },
    Exit {
        number: Field,
        result: Field,
    },
    /// An entry again, with a copy of the stack.
    Memory {
        number: Field,
        values: Field,
    },
    /// A path that the kernel has read. Without a pointer, it is that of a call which takes only one.
    Path {
        text: Field,
        pointer: Option<Field>,
    },
    Runtime {
        nanoseconds: Field,
    },
    /// With the word that its lines start with.
    Fault(&'static str),
    Other,
    Ignored,
}

/// The events of one header.
pub(crate) struct Source {
    pub events: Events,
    pub roles: Vec<Role>,
    pub names: Vec<String>,
    pub abi: Abi,
    /// Every mapping is reported, so an address is never taken for that of an earlier one.
    pub has_all_mappings: bool,
}

/// Whether an event's name, with or without its terms and modifiers, fits a glob.
pub fn is_same_event(glob: &str, name: &str) -> bool {
    let bare = name.split('/').next().unwrap_or(name);
    let plain = bare.rsplit_once(':').map_or(bare, |(plain, _)| plain);
    glob == name || glob::Pattern::new(glob).is_ok_and(|glob| [name, bare, plain].iter().any(|name| glob.matches(name)))
}

/// Whether a recording has system calls, other tracepoints or page faults.
pub fn has_something_to_trace(header: &Header) -> bool {
    header.events().iter().any(|event| event.attr.kind == Attr::TRACEPOINT || fault_word(&event.attr).is_some())
}

fn fault_word(attr: &Attr) -> Option<&'static str> {
    match (attr.kind, attr.config) {
        (Attr::SOFTWARE, MAJOR_FAULTS) => Some("majfault"),
        (Attr::SOFTWARE, MINOR_FAULTS) => Some("minfault"),
        (Attr::SOFTWARE, ANY_FAULTS) => Some("fault"),
        _ => None,
    }
}

impl Source {
    pub fn new(header: Arc<Header>, settings: &Settings) -> Self {
        let events = Events::new(header.clone());
        let names = Vec::from_iter(header.events().iter().map(|event| events.name(event)));
        let mut roles = Vec::new();
        for (event, name) in header.events().iter().zip(&names) {
            let own = events.format(event).and_then(|format| own_role(format, name, settings));
            // The user may have asked for one of ours as a plain event too.
            let is_first = |role: &Role| {
                matches!(role, Role::Path { .. })
                    || !roles.iter().any(|known| std::mem::discriminant(known) == std::mem::discriminant(role))
            };
            roles.push(own.filter(is_first).unwrap_or_else(|| plain_role(event, name, settings)));
        }
        let abi = Abi::of_machine(header.features.arch.as_deref().unwrap_or(std::env::consts::ARCH));
        let has_all_mappings = header.events().iter().any(|event| event.attr.flags.contains(AttrFlags::MMAP_DATA));
        Self { events, roles, names, abi, has_all_mappings }
    }

    pub fn attr(&self, event: usize) -> &Attr {
        &self.events.header().events()[event].attr
    }

    pub fn format(&self, event: usize) -> Option<&EventFormat> {
        self.events.format(self.events.header().events().get(event)?)
    }

    pub fn value<'a>(&self, event: usize, field: &Field, sample: &Sample<'a>) -> Option<Value<'a>> {
        self.format(event)?.value(field, sample.raw)
    }

    pub fn number(&self, event: usize, field: &Field, sample: &Sample<'_>) -> Option<i64> {
        match self.value(event, field, sample)? {
            Value::Signed(number) => Some(number),
            Value::Unsigned(number) => Some(number as i64),
            _ => None,
        }
    }

    /// The call that a sample enters. `is_narrow` is what its process's mappings suggest.
    pub fn entered(&self, event: usize, sample: &Sample<'_>, is_narrow: bool) -> Option<Call> {
        let (Role::Enter { number, values } | Role::Memory { number, values }) = self.roles.get(event)? else {
            return None;
        };
        let Value::Bytes(bytes @ [_, _, _, _, _, _, ..]) = self.value(event, values, sample)? else { return None };
        let append = |value: u64, byte: &u8| value << 8 | u64::from(*byte);
        let mut words = bytes.chunks_exact(bytes.len() / 6).map(|word| match self.events.header().byte_order {
            ByteOrder::Little => word.iter().rev().fold(0, append),
            ByteOrder::Big => word.iter().fold(0, append),
        });
        // The `syscall` instruction leaves its return address in rcx. Any other way in has the 32-bit numbers.
        let [cx, ip] = [X86_CX, X86_IP].map(|register| self.register(event, sample, register));
        let is_old_way = self.abi == Abi::X86_64 && cx.zip(ip).is_some_and(|(cx, ip)| cx != ip);
        let abi = if is_old_way { Abi::X86 } else { self.abi_of(sample, is_narrow) };
        Some(Call::new(abi, self.number(event, number, sample)?, std::array::from_fn(|_| words.next().unwrap_or(0))))
    }

    pub fn abi_of(&self, sample: &Sample<'_>, is_narrow: bool) -> Abi {
        let is_narrow = if sample.user_regs.abi == 0 { is_narrow } else { sample.user_regs.abi == REGISTERS_32 };
        if is_narrow { self.abi.narrow() } else { self.abi }
    }

    /// The sample's copy of its stack, from an address on.
    pub fn stack_from<'a>(&self, event: usize, sample: &Sample<'a>, address: u64) -> Option<&'a [u8]> {
        let start = self.register(event, sample, if self.abi.is_arm() { ARM_SP } else { X86_SP })?;
        sample.user_stack.bytes().get(usize::try_from(address.checked_sub(start)?).ok()?..)
    }

    fn register(&self, event: usize, sample: &Sample<'_>, register: u32) -> Option<u64> {
        let mask = Some(self.attr(event).sample_regs_user).filter(|mask| mask >> register & 1 != 0)?;
        sample.user_regs.values.get((mask & ((1 << register) - 1)).count_ones() as usize)
    }
}

/// The role of a tracepoint that is not shown as itself.
fn own_role(format: &EventFormat, name: &str, settings: &Settings) -> Option<Role> {
    let field = |name| format.field(name).cloned();
    Some(match (format.system(), format.name(), name) {
        ("sched", "sched_stat_runtime", _) if settings.runtime => Role::Runtime { nanoseconds: field("runtime")? },
        (_, _, MEMORY_EVENT) => Role::Memory { number: field("id")?, values: field("args")? },
        (_, _, PATH_EVENT) => Role::Path { text: field("text").or(field("filename"))?, pointer: field("pointer") },
        _ if settings.calls.is_none() => return None,
        ("raw_syscalls", "sys_enter", _) => Role::Enter { number: field("id")?, values: field("args")? },
        ("raw_syscalls", "sys_exit", _) => Role::Exit { number: field("id")?, result: field("ret")? },
        // perf's users add this probe by hand.
        ("probe", probe, _) if probe.starts_with("vfs_getname") => {
            Role::Path { text: field("pathname")?, pointer: None }
        }
        _ => return None,
    })
}

fn plain_role(event: &Event, name: &str, settings: &Settings) -> Role {
    let is_shown = settings.events.as_ref().is_none_or(|globs| globs.iter().any(|glob| is_same_event(glob, name)));
    if is_shown { fault_word(&event.attr).map_or(Role::Other, Role::Fault) } else { Role::Ignored }
}
