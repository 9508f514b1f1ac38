//! A launched command's own arguments, which exec lays out at the top of its stack.
//!
//! A copy of the stack stops at the first page that was never touched, and on x86 one run in four has such a page
//! below the arguments. The program may have written over them since, so what is found here is never taken for sure.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

use tachy_format::record::Mmap;

use crate::decode::Bytes;

/// The stack ends in a null pointer, after the arguments, the environment and the program's path.
const POINTER_SIZE: usize = size_of::<usize>();

#[derive(Debug, Default)]
pub(crate) struct Arguments {
    /// Each with how far it starts below the program's path.
    words: Vec<(u64, Bytes)>,
    pid: Option<i32>,
    stack_end: Option<u64>,
    path_size: Option<u64>,
}

impl Arguments {
    /// For a command that gets this process's environment.
    pub fn new(command: &[OsString]) -> Self {
        let mut depth: usize = std::env::vars_os().map(|(name, value)| name.len() + value.len() + "=\0".len()).sum();
        // A script's interpreter is given another first word.
        let words = command.iter().skip(1).rev().map(|word| {
            depth += word.len() + 1;
            (depth as u64, word.as_bytes().into())
        });
        Self { words: words.collect(), ..Self::default() }
    }

    /// The first exec is the command's, and its next one replaces the arguments.
    pub fn exec(&mut self, pid: i32) {
        if self.pid == Some(pid) {
            self.words.clear();
        }
        self.pid.get_or_insert(pid);
    }

    pub fn map(&mut self, mmap: &Mmap<'_>) {
        if self.pid == Some(mmap.pid) && mmap.path == b"[stack]" {
            self.stack_end.get_or_insert(mmap.start.saturating_add(mmap.length));
        }
    }

    /// Takes in the path that a process gave to exec.
    pub fn ran(&mut self, pid: i32, path: &[u8]) {
        if self.pid == Some(pid) {
            self.path_size.get_or_insert((path.len() + 1 + POINTER_SIZE) as u64);
        }
    }

    /// The argument that started at this address.
    pub fn at(&self, pid: i32, address: u64) -> Option<Bytes> {
        let depth =
            self.stack_end.filter(|_| self.pid == Some(pid))?.checked_sub(self.path_size?)?.checked_sub(address)?;
        let index = self.words.binary_search_by_key(&depth, |(depth, _)| *depth).ok()?;
        Some(self.words[index].1.clone())
    }
}
