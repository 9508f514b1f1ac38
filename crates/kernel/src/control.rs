//! perf's `--control`: another program switches counting or sampling on and off.

use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;

use rustix::event::{PollFd, PollFlags, Timespec};

use crate::Error;

/// perf sends the string's NUL too, and clients read all five bytes.
const ACK: &[u8] = b"ack\n\0";
/// No command is nearly this long.
const MAX_COMMAND: usize = 1024;

/// What a client asks for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Order {
    /// `enable` or `disable`.
    Switch {
        /// Which of them.
        on: bool,
        /// The event that it is for, with its group; `None` is all.
        event: Option<String>,
    },
    /// `evlist`.
    List(Listing),
    /// `snapshot`.
    Snapshot,
    /// `stop`.
    Stop,
    /// `ping`.
    Ping,
    /// Anything else.
    Unknown(String),
}

/// What `evlist` shows of each event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Listing {
    /// Its name.
    Names,
    /// `-v`.
    Attributes,
    /// `-g`.
    Groups,
    /// `-F`.
    Rates,
}

impl Order {
    fn parse(line: &str) -> Self {
        let (verb, rest) = line.split_once(char::is_whitespace).map_or((line, ""), |(verb, rest)| (verb, rest.trim()));
        match (&verb.to_ascii_lowercase()[..], rest) {
            (verb @ ("enable" | "disable"), _) => {
                Self::Switch { on: verb == "enable", event: (!rest.is_empty()).then(|| rest.into()) }
            }
            ("evlist", "") => Self::List(Listing::Names),
            ("evlist", "-v") => Self::List(Listing::Attributes),
            ("evlist", "-g") => Self::List(Listing::Groups),
            ("evlist", "-F") => Self::List(Listing::Rates),
            ("snapshot", "") => Self::Snapshot,
            ("stop", "") => Self::Stop,
            ("ping", "") => Self::Ping,
            _ => Self::Unknown(line.into()),
        }
    }
}

/// Why an [`Order`] did nothing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Declined {
    /// It is no command.
    #[error("`{0}` did nothing; send enable [EVENT], disable [EVENT], evlist [-v|-g|-F], snapshot, ping or stop")]
    Unknown(String),
    /// No event that can be switched has this name.
    #[error("there is no event `{0}` to switch; `evlist` lists them")]
    NoEvent(String),
    /// The time that this event's count is scaled by is measured for all events together.
    #[error("`{0}` is pinned or on one kind of core, so it is switched only with all events; leave out its name")]
    NotAlone(String),
    /// Nothing is held for a snapshot.
    #[error("`snapshot` did nothing; it starts another file of `record --switch-output`")]
    NoSnapshot,
}

/// Where commands come from, and where each is acknowledged.
#[derive(Clone, Debug)]
pub struct Control {
    /// `None` once every writer has gone.
    commands: Option<Arc<File>>,
    acks: Option<Arc<File>>,
    unfinished: Vec<u8>,
}

impl Control {
    /// Commands end in a line end or a NUL.
    pub fn new(commands: File, acks: Option<File>) -> Self {
        Self { commands: Some(commands.into()), acks: acks.map(Arc::new), unfinished: Vec::new() }
    }

    /// What becomes readable when a command arrives.
    pub fn descriptor(&self) -> Option<BorrowedFd<'_>> {
        self.commands.as_ref().map(AsFd::as_fd)
    }

    /// The commands that have arrived, without waiting. Each is to be [acknowledged](Self::acknowledge).
    pub fn take(&mut self) -> Result<Vec<Order>, Error> {
        let Some(mut file) = self.commands.as_deref().filter(|file| is_ready(file, PollFlags::IN)) else {
            return Ok(Vec::new());
        };
        let mut bytes = [0; MAX_COMMAND];
        let length = match file.read(&mut bytes) {
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
                return Ok(Vec::new());
            }
            result => result.map_err(Error::system("read a command of --control"))?,
        };
        self.commands.take_if(|_| length == 0);
        Ok(self.split(&bytes[..length]))
    }

    fn split(&mut self, bytes: &[u8]) -> Vec<Order> {
        self.unfinished.extend(bytes);
        let is_end = |byte: &u8| matches!(byte, b'\n' | 0);
        let parse = |line: &[u8]| Order::parse(String::from_utf8_lossy(line).trim());
        let mut whole = self.unfinished.iter().rposition(is_end).map_or(0, |last| last + 1);
        // perf needs no end after a command that is written in one piece.
        let rest = &self.unfinished[whole..];
        let is_command = bytes.len() < MAX_COMMAND && !matches!(parse(rest), Order::Unknown(_));
        if is_command || rest.len() >= MAX_COMMAND || bytes.is_empty() {
            whole = self.unfinished.len();
        }
        let bytes: Vec<_> = self.unfinished.drain(..whole).collect();
        bytes.split(is_end).filter(|line| !line.trim_ascii().is_empty()).map(parse).collect()
    }

    /// A client that has gone, or reads no answers, must not end or stall the measurement.
    pub fn acknowledge(&self) {
        if let Some(mut file) = self.acks.as_deref().filter(|file| is_ready(file, PollFlags::OUT)) {
            _ = file.write_all(ACK);
        }
    }
}

fn is_ready(file: &File, flags: PollFlags) -> bool {
    rustix::event::poll(&mut [PollFd::new(file, flags)], Some(&Timespec::default())) == Ok(1)
}

/// Whether a client means this event. It cannot know of a `:u` that was added for want of privilege.
pub(crate) fn is_named(event: &str, typed: &str) -> bool {
    event.strip_prefix(typed).is_some_and(|added| matches!(added, "" | ":u" | "u"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_may_come_in_pieces_and_with_any_end() {
        let mut control = Control { commands: None, acks: None, unfinished: Vec::new() };
        let switch = |on, event: Option<&str>| Order::Switch { on, event: event.map(Into::into) };
        assert_eq!(
            control.split(b"Enable\r\n\n disable  sched:a \0evl"),
            [switch(true, None), switch(false, Some("sched:a"))]
        );
        assert_eq!(control.split(b"ist -F\nstop"), [Order::List(Listing::Rates), Order::Stop]);
        assert_eq!(control.split(b"evlist -x\nha"), [Order::Unknown("evlist -x".into())]);
        assert_eq!(control.split(b""), [Order::Unknown("ha".into())]);
    }
}
