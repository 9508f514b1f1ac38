//! How much a recorder slows a workload down.

use std::hint::black_box;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Instant;

use anyhow::Result;

use crate::timing::median;
use crate::{Bench, RECORD_RUNS, output};

/// With the run time's own frames, about 30.
const DEPTH: u32 = 22;

/// The cells of perf and of tachy, when they record at 999 Hz with these flags, as this user or else the caller.
pub fn measure(bench: &Bench, flags: &str, user: Option<u32>) -> Result<[String; 2]> {
    // Another user may not be able to reach the build's folder.
    let folder = tempfile::tempdir()?;
    std::fs::set_permissions(folder.path(), PermissionsExt::from_mode(0o777))?;
    let [tachy, program, file] = ["tachy", "workload", "slow.data"].map(|name| folder.path().join(name));
    std::fs::copy(&bench.tachy, &tachy)?;
    let perf = if bench.perf.is_absolute() { folder.path().join("perf") } else { bench.perf.clone() };
    if perf != bench.perf {
        std::fs::copy(&bench.perf, &perf)?;
    }
    std::fs::copy(std::env::current_exe()?, &program)?;
    let seconds = |command: &mut Command| -> Result<f64> {
        if let Some(user) = user {
            command.uid(user).gid(user).env("HOME", folder.path()).env_remove("PERF_BUILDID_DIR");
        }
        Ok(output(command.arg("workload").current_dir(folder.path()))?.trim().parse()?)
    };

    // New kernels refuse a normal user's stacks unless kernel frames are left out too. tachy infers that from `:u`.
    let perf_only = if flags.contains(":u") { "--user-callchains" } else { "" };
    let flags = [format!("{flags} {perf_only}"), flags.into()];
    let (mut slowdowns, mut lost) = ([Vec::new(), Vec::new()], [0; 2]);
    for round in 0..RECORD_RUNS {
        // Each is compared with a bare run next to it, and goes first in turn, since the machine's speed drifts.
        for index in [round % 2, 1 - round % 2] {
            let bare = seconds(&mut Command::new(&program))?;
            let mut record = bench.command([&perf, &tachy][index], &format!("record -q -N {} -F 999 -o", flags[index]));
            slowdowns[index].push(100.0 * (seconds(record.arg(&file).arg(&program))? / bare - 1.0));
            lost[index] += bench.trust(&file)?.figure("/lost")?;
            std::fs::remove_file(&file)?;
        }
    }
    Ok([0, 1].map(|index| {
        let percents = &mut slowdowns[index];
        let (middle, lost) = (median(percents), lost[index]);
        let (low, high) = (percents[RECORD_RUNS / 4], percents[3 * RECORD_RUNS / 4]);
        format!("{middle:.1}% (middle half {low:.1} to {high:.1}), {lost} samples lost")
    }))
}

/// A fixed amount of work that times itself, so that the recorder's start and end do not count.
pub fn workload() {
    let start = Instant::now();
    black_box(descend(black_box(DEPTH)));
    println!("{}", start.elapsed().as_secs_f64());
}

#[inline(never)]
fn descend(depth: u32) -> u64 {
    let mix = |state: u64, step| (state ^ state >> 7).wrapping_mul(0x9e37_79b9) ^ step;
    match depth {
        0 => (0..black_box(400_000_000u64)).fold(1, mix),
        _ => black_box(descend(depth - 1)),
    }
}
