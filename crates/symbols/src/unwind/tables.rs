//! All that one file says of its functions' callers, the surest source first.

use std::ops::Range;

use object::elf;

use super::cfi::{Cfi, Found};
use super::infer::Code;
use super::{Arch, Rule, Rules, aarch64, has_no_caller, x86_64};
use crate::elf::Elf;
use crate::go::{Frame, GoTable};

/// How far from an address its function's instructions are read.
const REACH: u64 = 32 << 10;
/// More than the code at a program's entry point takes.
const ENTRY_SIZE: u64 = 128;
/// Where the system call is in the code that returns from a signal handler.
const SIGNAL_RETURN_CALL: [(Arch, u64); 2] = [(Arch::X86_64, 7), (Arch::Aarch64, 4)];

/// A function's addresses and name, by its symbol.
pub(crate) type Function<'a> = (Range<u64>, &'a [u8]);

pub(crate) struct Tables {
    arch: Arch,
    go: Option<GoTable>,
    sections: Vec<Cfi>,
}

impl Tables {
    /// `None` for an architecture that cannot be unwound.
    pub fn new(image: &Elf, debug: Option<&Elf>) -> Option<Self> {
        let arch = match (image.machine, image.is_64, image.endian) {
            (elf::EM_X86_64, true, _) => Arch::X86_64,
            (elf::EM_AARCH64, true, object::Endianness::Little) => Arch::Aarch64,
            _ => return None,
        };
        let for_debuggers = [Some(image), debug].into_iter().flatten().find_map(|file| Cfi::debug_frame(arch, file));
        let sections = Cfi::eh_frame(arch, image).into_iter().chain(for_debuggers).collect();
        Some(Self { arch, go: GoTable::of(image), sections })
    }

    /// The rules at an address. One that a call returns to may be past the end of its function.
    pub fn rules<'a>(
        &self,
        image: &Elf,
        address: u64,
        is_return: bool,
        function_at: impl Fn(u64) -> Option<Function<'a>>,
    ) -> Rules {
        let within = address.saturating_sub(is_return.into());
        let found = self.find(within);
        if found.as_ref().is_none_or(|found| self.may_be_signal_return(found, address))
            && let Some(rule) = self.signal_rule(image, address, is_return)
        {
            return Rules::Certain(rule);
        }
        // A coroutine's first function is made to return to the very start of another.
        let starts_here = |(addresses, name): Function<'_>| addresses.start == address && has_no_caller(name);
        match found {
            Some(found) if found.function.end != address => return found.rules,
            _ if is_return && function_at(address).is_some_and(starts_here) => return Rules::Outermost,
            Some(found) => return found.rules,
            None => {}
        }
        let function = function_at(within);
        let is_at_entry = image.entry != 0 && (image.entry..image.entry.saturating_add(ENTRY_SIZE)).contains(&within);
        match &function {
            Some((_, name)) if is_return && has_no_caller(name) => return Rules::Outermost,
            Some((addresses, _)) if addresses.start == image.entry => return Rules::Outermost,
            None if is_at_entry => return Rules::Outermost,
            _ => {}
        }
        let (start, bytes) = image.code_around(within, REACH);
        guesses(Code { arch: self.arch, start, bytes: &bytes }, function.map(|(addresses, _)| addresses.start), address)
    }

    /// Addresses around this one, and the one answer that [`rules`](Self::rules) gives for each of them and for a return
    /// from a call at each. `None` where that is not simple to say.
    pub fn row(&self, address: u64) -> Option<(Range<u64>, Rules)> {
        let Found { function, rules, row } = self.find(address)?;
        // A return from the function's last byte is into whatever follows it.
        let row = row.start.max(function.start)..row.end.min(function.end.saturating_sub(1));
        (row.contains(&address) && matches!(&rules, Rules::Certain(rule) if !rule.is_signal_frame))
            .then_some((row, rules))
    }

    /// The rules in a file that `inject` made of one generated function, which may be entered anywhere.
    pub fn rules_as_generated(&self, image: &Elf, address: u64, is_return: bool) -> Option<Rules> {
        let text = image.section(".text")?;
        let (code, offset) = (image.data(text).ok()?, address.checked_sub(text.address)?);
        let table = image.section(".eh_frame").and_then(|section| image.data(section).ok()).unwrap_or_default();
        let (first, next) = (&code[..code.len().min(REACH as usize)], code.get(offset as usize..)?);
        Some(rules_in_generated(self.arch, &table, [first, next], offset, is_return))
    }

    /// How far above the stack pointer the frame pointer is at an address.
    pub fn frame_pointer_height(&self, image: &Elf, address: u64, is_return: bool) -> Option<i64> {
        let function = self.find(address.saturating_sub(is_return.into()))?.function;
        let (start, bytes) = image.code_around(function.start, REACH);
        Code { arch: self.arch, start, bytes: &bytes }.frame_pointer_height(function.start, address)
    }

    /// Whether a return address could be this one.
    pub fn can_return_to(&self, image: &Elf, address: u64) -> bool {
        let (start, bytes) = image.code_around(address.saturating_sub(1), 16);
        let before = bytes.get(..address.wrapping_sub(start) as usize).unwrap_or_default();
        let ends_in_call = if self.arch == Arch::X86_64 { x86_64::ends_in_call } else { aarch64::ends_in_call };
        ends_in_call(before) || self.signal_rule(image, address, true).is_some()
    }

    fn find(&self, address: u64) -> Option<Found> {
        let Some((function, frame)) = self.go.as_ref().and_then(|go| go.frame_at(address)) else {
            return self.sections.iter().find_map(|section| section.find(address));
        };
        let (arch, ra) = (self.arch, self.arch.return_address());
        let rules = match (frame, arch) {
            (Frame::Outermost, _) => Rules::Outermost,
            (Frame::SwitchesStacks, _) => Rules::Unknown,
            (Frame::Size(size), Arch::X86_64) => Rules::Certain(Rule::new(arch, arch.sp(), size + 8).saved(ra, -8)),
            (Frame::Size(0), Arch::Aarch64) => Rules::Certain(Rule::new(arch, arch.sp(), 0)),
            (Frame::Size(size), Arch::Aarch64) => Rules::Certain(Rule::new(arch, arch.sp(), size).saved(ra, -size)),
        };
        Some(Found { function, rules, row: 0..0 })
    }

    /// The C library's tables for it are right on x86. On Arm, they lack most registers, where there are any.
    fn may_be_signal_return(&self, found: &Found, address: u64) -> bool {
        let is_marked = matches!(&found.rules, Rules::Certain(rule) if rule.is_signal_frame);
        found.function.end == address || is_marked && self.arch == Arch::Aarch64
    }

    fn signal_rule(&self, image: &Elf, address: u64, is_return: bool) -> Option<Rule> {
        let (start, bytes) = image.code_around(address, 16);
        let inside = SIGNAL_RETURN_CALL.iter().filter(|(arch, _)| *arch == self.arch && !is_return).map(|(_, at)| *at);
        let rule = if self.arch == Arch::X86_64 { x86_64::signal_rule } else { aarch64::signal_rule };
        [0].into_iter()
            .chain(inside)
            .find_map(|back| rule(bytes.get(address.checked_sub(start)?.checked_sub(back)? as usize..)?))
    }
}

/// The rules at `offset` in a generated function, given its unwind table, its first bytes, and the bytes from `offset`
/// on. Any of those may be empty.
pub fn rules_in_generated(arch: Arch, table: &[u8], [first, next]: [&[u8]; 2], offset: u64, is_return: bool) -> Rules {
    let listed = match Cfi::of_lone_function(arch, table, offset.saturating_sub(is_return.into())) {
        Some(Rules::Certain(rule)) => Some(rule),
        _ => None,
    };
    let (first, next) = (Code { arch, start: 0, bytes: first }, Code { arch, start: offset, bytes: next });
    // A run time may enter a function anywhere, or have a stub build its frame, so how it returns says more.
    let to_return = next.rule_from_return(offset).or_else(|| first.rule_from_return(offset));
    let from_entry = (offset < first.bytes.len() as u64).then(|| first.rule_from_entry(0, offset)).flatten();
    Rules::Guesses([listed, to_return, from_entry].into_iter().flatten().chain([arch.frame_pointer_rule()]).collect())
}

fn guesses(code: Code<'_>, entry: Option<u64>, address: u64) -> Rules {
    let inferred = [entry.and_then(|entry| code.rule_from_entry(entry, address)), code.rule_from_return(address)];
    Rules::Guesses(inferred.into_iter().flatten().chain([code.arch.frame_pointer_rule()]).collect())
}
