//! Standing in for perf: its other commands, and the programs that call it.

#[path = "../support"]
mod support {
    pub mod link;
    pub mod program;
    pub mod recording;
    pub mod vm;
}

mod files;
mod front;
mod manual;
mod probe;
mod reading;
mod recording;
mod sched;
mod selftest;
mod trace;
