//! Why a view cannot be made, and why one that was made may be short.

use tachy_analysis::RunError;

/// Why a recording cannot give a view. The text follows the recording's name.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// It was not made for this.
    #[error("does not have the tracepoint {tracepoint}; make a recording with `tachy {command} record`")]
    NotRecorded {
        /// What is needed.
        tracepoint: &'static str,
        /// `sched` or `lock`.
        command: &'static str,
    },
    /// The samples lack something.
    #[error("has samples of {event} without {what}; record with {flag}")]
    Lacks {
        /// The tracepoint.
        event: String,
        /// What they lack.
        what: &'static str,
        /// The flag that records it.
        flag: &'static str,
    },
    /// Only some hits were recorded.
    #[error("has only some hits of {0}, and pairing them needs all; record without -F or -c")]
    Sampled(String),
    /// The tracepoint is not as kernels define it.
    #[error("has no usable format for {0}: {1}")]
    Format(String, String),
    /// Reading or writing failed.
    #[error(transparent)]
    Run(#[from] RunError),
}

/// A way in which a view says less than happened.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Doubt {
    /// Events were lost, and some waits were under way then.
    #[error(
        "{events} events were lost while recording, so counts and totals are too low; {waits} waits that spanned a loss \
         are left out, since their ends may belong to others. Record with a larger -m"
    )]
    Lost {
        /// How many events.
        events: u64,
        /// How many waits.
        waits: u64,
    },
    /// Switches are missing between those that are there.
    #[error(
        "{broken} of {all} context switches do not follow from the one before on their CPU, so some runs and delays are \
         not measured; events were lost or filtered, or only some tasks were recorded (`sched record` watches all)"
    )]
    BrokenSwitches {
        /// How many took a task off a CPU that was not known to be on it.
        broken: u64,
        /// How many there are.
        all: u64,
    },
    /// The tracepoints and the other records number tasks differently.
    #[error(
        "this was recorded in a PID namespace: thread ids are the host's, and processes and parents are not known; \
         record on the host to have them"
    )]
    Namespace,
    /// Lock events came in an order that no lock goes through.
    #[error(
        "{0} lock events do not follow from the one before, and their waits are left out; events were lost or filtered"
    )]
    Unpaired(u64),
    /// Payloads could not be read.
    #[error(
        "{0} samples are too short for their tracepoint or name no real CPU, and were skipped; the recording is damaged"
    )]
    Unreadable(u64),
    /// There are no events.
    #[error("the recording has no {0}")]
    Empty(&'static str),
    /// There are events, but none is shown.
    #[error("nothing passes the filters; check the names, ids and times that were given")]
    NoMatch,
}
