//! perf's `--control`: another program switches counting on and off.

use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};

use rustix::event::{PollFd, PollFlags, Timespec};

use crate::Error;

/// perf sends the string's NUL too, and clients read all five bytes.
const ACK: &[u8] = b"ack\n\0";
/// No command is nearly this long.
const MAX_COMMAND: usize = 256;

/// Where commands come from, and where each is acknowledged.
#[derive(Debug)]
pub struct Control {
    /// `None` once every writer has gone.
    commands: Option<File>,
    acks: Option<File>,
    unfinished: Vec<u8>,
}

impl Control {
    /// Commands end in a line end or a NUL.
    pub fn new(commands: File, acks: Option<File>) -> Self {
        Self { commands: Some(commands), acks, unfinished: Vec::new() }
    }

    pub(super) fn descriptor(&self) -> Option<BorrowedFd<'_>> {
        self.commands.as_ref().map(AsFd::as_fd)
    }

    /// The commands that have arrived, without waiting.
    pub(super) fn take(&mut self) -> Result<Vec<String>, Error> {
        let Some(file) = &mut self.commands else { return Ok(Vec::new()) };
        if rustix::event::poll(&mut [PollFd::new(file, PollFlags::IN)], Some(&Timespec::default())) != Ok(1) {
            return Ok(Vec::new());
        }
        let mut bytes = [0; MAX_COMMAND];
        let length = match file.read(&mut bytes) {
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
                return Ok(Vec::new());
            }
            result => result.map_err(Error::system("read a command of --control"))?,
        };
        self.commands.take_if(|_| length == 0);
        self.unfinished.extend(&bytes[..length]);
        let is_end = |byte: &u8| matches!(byte, b'\n' | 0);
        let mut whole = self.unfinished.iter().rposition(is_end).map_or(0, |last| last + 1);
        // perf needs no end after a command that is written in one piece.
        let rest = &self.unfinished[whole..];
        if rest.len() >= MAX_COMMAND || matches!(rest, b"enable" | b"disable" | b"ping" | b"stop") {
            whole = self.unfinished.len();
        }
        let bytes: Vec<_> = self.unfinished.drain(..whole).collect();
        let commands = bytes.split(is_end).map(|line| String::from_utf8_lossy(line).trim().to_owned());
        Ok(commands.filter(|command| !command.is_empty()).collect())
    }

    /// A client that has gone, or reads no answers, must not end or stall the measurement.
    pub(super) fn acknowledge(&mut self) {
        let Some(file) = &mut self.acks else { return };
        if rustix::event::poll(&mut [PollFd::new(file, PollFlags::OUT)], Some(&Timespec::default())) == Ok(1) {
            _ = file.write_all(ACK);
        }
    }
}
