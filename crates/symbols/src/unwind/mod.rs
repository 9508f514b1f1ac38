//! Where a function's caller is: from its unwind tables, or else from what its instructions do to the stack.

mod aarch64;
mod cfi;
mod infer;
mod rule;
mod tables;
mod x86_64;

pub use rule::{Memory, Registers, Rule, Stuck};
pub(crate) use tables::Tables;
pub use tables::rules_in_generated;

/// An architecture whose stacks can be unwound. Registers have their DWARF numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arch {
    /// x86-64.
    X86_64,
    /// 64-bit Arm.
    Aarch64,
}

impl Arch {
    /// The architecture that `uname -m` calls this.
    pub fn named(machine: &str) -> Option<Self> {
        match machine {
            "x86_64" => Some(Self::X86_64),
            "aarch64" | "arm64" => Some(Self::Aarch64),
            _ => None,
        }
    }

    /// The stack pointer.
    #[inline]
    pub const fn sp(self) -> u8 {
        match self {
            Self::X86_64 => 7,
            Self::Aarch64 => 31,
        }
    }

    /// The frame pointer.
    #[inline]
    pub const fn fp(self) -> u8 {
        match self {
            Self::X86_64 => 6,
            Self::Aarch64 => 29,
        }
    }

    /// The column that unwind tables keep the return address in.
    #[inline]
    const fn return_address(self) -> u8 {
        match self {
            Self::X86_64 => 16,
            Self::Aarch64 => 30,
        }
    }

    /// The bytes that a call itself puts on the stack.
    pub(crate) const fn pushed_by_call(self) -> i64 {
        match self {
            Self::X86_64 => 8,
            Self::Aarch64 => 0,
        }
    }

    /// The rule for code that has set up its frame pointer.
    pub fn frame_pointer_rule(self) -> Rule {
        let mut rule = Rule::new(self, self.fp(), 16).saved(self.fp(), -16).saved(self.return_address(), -8);
        // On Arm the two may be anywhere in the frame, so they do not say where it ends.
        rule.loses_stack_pointer = self == Self::Aarch64;
        rule
    }
}

/// The ways to a caller from one address.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Rules {
    /// The tables say, or the code is known.
    Certain(Rule),
    /// These follow from the instructions, the likeliest first. Check what each leads to.
    Guesses(Vec<Rule>),
    /// A thread starts here.
    Outermost,
    /// There is no way.
    Unknown,
}

/// Whether a function is one that only a thread's first frames are in, in the common run times.
pub fn is_thread_entry(name: &[u8]) -> bool {
    const CALLED_BY_NOTHING_BUT_THOSE: [&str; 6] =
        ["main", "__libc_start_main", "__libc_start_call_main", "start_thread", "start", "_dl_start"];
    has_no_caller(name) || CALLED_BY_NOTHING_BUT_THOSE.iter().any(|known| known.as_bytes() == name)
}

fn has_no_caller(name: &[u8]) -> bool {
    const FIRST: [&str; 11] = [
        "_start",
        "_dl_start_user",
        "clone",
        "clone3",
        "__clone",
        "__clone3",
        "__start_context",
        "__startcontext",
        "make_fcontext",
        "runtime.goexit",
        "runtime.goexit.abi0",
    ];
    FIRST.iter().any(|known| known.as_bytes() == name)
}
