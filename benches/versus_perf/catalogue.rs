//! What composing the catalogue and looking a name up adds to a command.

use std::time::Instant;

use anyhow::Result;
use tachy_events::{Catalogue, Sources};

use crate::timing::median;
use crate::{Bench, RECORD_RUNS, output};

/// It has the largest table.
const SAPPHIRE_RAPIDS: &str = "GenuineIntel-6-8F-8";

pub fn run(bench: &Bench) -> Result<()> {
    let (data, program) = (bench.folder.path().join("data"), std::env::current_exe()?);
    let mut cases = vec![("a generic event", "cycles"), ("a built-in event", "mem-loads")];
    if let Some(source) = std::env::var_os("TACHY_LINUX_SOURCE") {
        output(bench.command(&bench.tachy, "events import").arg(source).env("XDG_DATA_HOME", &data))?;
        cases.push(("an imported event", "l2_rqsts.miss"));
    }
    for (kind, event) in cases {
        let mut load = bench.command(&program, &format!("load {event}"));
        load.env("XDG_DATA_HOME", &data).env("PERF_CPUID", SAPPHIRE_RAPIDS);
        let mut times =
            (0..RECORD_RUNS).map(|_| Ok(output(&mut load)?.trim().parse()?)).collect::<Result<Vec<f64>>>()?;
        println!("| loading the catalogue for {kind} | | {:.2} ms | | |", 1e3 * median(&mut times));
    }
    Ok(())
}

/// Times itself, in a process of its own so that nothing is warm.
pub fn load(event: &str) -> Result<()> {
    let start = Instant::now();
    Catalogue::new(&Sources::from_environment())?.resolve(event)?;
    println!("{}", start.elapsed().as_secs_f64());
    Ok(())
}
