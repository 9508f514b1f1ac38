//! One call as text: its name, arguments and result.

mod abi;
mod arguments;
mod constants;
mod pointed;
mod result;
mod signature;

use std::borrow::Cow;
use std::sync::Arc;

pub(crate) use abi::Abi;
pub(crate) use pointed::{escaped, pointed_part};
pub(crate) use result::{error_name, error_of};
pub(crate) use signature::{Kind, Returns, Signature};

/// Bytes that several calls and descriptors may hold.
pub(crate) type Bytes = Arc<[u8]>;

/// A system call as it was entered.
#[derive(Clone, Debug)]
pub(crate) struct Call {
    pub abi: Abi,
    pub number: i64,
    pub signature: Option<&'static Signature>,
    pub values: [u64; 6],
    /// For each argument, what it points to or its descriptor's path, where that is known for sure.
    pub details: [Option<Bytes>; 6],
    /// The strings that arguments once pointed to, and very likely still do.
    pub guesses: [Option<Bytes>; 6],
}

impl Call {
    pub fn new(abi: Abi, number: i64, values: [u64; 6]) -> Self {
        let values = values.map(|value| abi.word(value));
        Self {
            abi,
            number,
            signature: Signature::of(abi, number),
            values,
            details: Default::default(),
            guesses: Default::default(),
        }
    }

    pub fn name(&self) -> Cow<'static, str> {
        self.abi.shown_name(self.number)
    }

    /// The name of the call that it is a variant of, such as `fcntl` for `fcntl64`; empty if its arguments are unknown.
    pub fn family(&self) -> &'static str {
        self.signature.map_or("", |signature| signature.name)
    }

    /// The place and kind of each argument.
    pub fn kinds(&self) -> impl Iterator<Item = (usize, Kind)> + use<> {
        self.signature.into_iter().flat_map(|signature| signature.parameters.iter().map(|it| it.kind).enumerate())
    }

    /// An argument that is a C `int`, whose register's upper half means nothing.
    pub fn int(&self, index: usize) -> i32 {
        self.values[index] as i32
    }

    pub fn returns(&self) -> Returns {
        match self.family() {
            "fcntl" if matches!(self.int(1), libc::F_DUPFD | libc::F_DUPFD_CLOEXEC) => Returns::Descriptor,
            "fcntl" if self.int(1) == libc::F_GETFL => Returns::OpenFlags,
            _ => self.signature.map_or(Returns::Number, |signature| signature.returns),
        }
    }

    pub fn is_exec(&self) -> bool {
        matches!(self.family(), "execve" | "execveat")
    }

    /// Whether a new thread returns from it too.
    pub fn is_fork(&self) -> bool {
        matches!(self.family(), "fork" | "vfork" | "clone" | "clone3")
    }
}

#[cfg(test)]
mod tests;
