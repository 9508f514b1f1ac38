//! Counts the events of a loop, and of nothing else in the program.
//!
//! `cargo run --release --example count_region -- [EVENTS [TURNS...]]`

use std::error::Error;
use std::hint::black_box;
use std::process::ExitCode;

fn main() -> ExitCode {
    count().inspect_err(|error| eprintln!("{error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn count() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let events = arguments.next().unwrap_or_else(|| "task-clock,cycles,instructions".into());
    let lengths: Vec<u64> = arguments.map(|turns| turns.parse()).collect::<Result<_, _>>()?;

    let counters = tachy::Counters::open(&events)?;
    counters.notices().for_each(|notice| eprintln!("{notice}"));
    // The empty region shows what reading the counters adds.
    for turns in if lengths.is_empty() { vec![0, 1_000_000] } else { lengths } {
        let region = counters.start()?;
        (0..turns).for_each(|turn| _ = black_box(turn));
        let counts = region.stop()?;
        println!("{turns} turns:\n{counts}");
    }
    Ok(())
}
