//! Finding the fastest peer that does a job, and setting tachy against it.
//!
//! A peer does the job if it succeeds and its output agrees with tachy's. Peers take minutes, so each runs once, and is
//! stopped when it has taken longer than the best so far.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::recordings::Recording;
use crate::timing::{Cost, measure, measure_within, on_one_cpu, reading_time};
use crate::{Bench, Comparison};

pub const HEADINGS: &str = "Work | Fastest peer | tachy | Result | Times the file's reading | `--jobs 1` | `--jobs 2` | \
                            `--jobs 1`, one CPU | Agreement | Other peers";
const RUNS: usize = 5;
/// A peer runs again, in turns with tachy, until it has had this many seconds.
const PEERS_SECONDS: f64 = 10.0;

/// A program that tachy is compared with.
pub struct Peer {
    /// With its version.
    pub name: String,
    pub program: PathBuf,
}

/// What is known of a peer.
enum Standing {
    /// It takes longer than this many seconds.
    Over(f64),
    Finished(Cost),
    Out(String),
}

/// The peer that tachy is set against.
pub struct Winner<'a> {
    pub name: &'a str,
    pub command: Command,
    /// Its runs so far.
    pub costs: Vec<Cost>,
    pub agreement: String,
    /// How the other peers did.
    pub others: String,
}

impl Bench {
    /// Prints a row for `args`, which every tool gets, and one for each other way in which tachy answers the same.
    pub fn contest(&self, recording: &Recording, args: &str, compare: Comparison, other_ways: &[&str]) -> Result<()> {
        let reading = reading_time(&recording.path)?;
        let winner = self.fastest_perf(recording, args, compare)?;
        self.print_against(winner, recording, reading, &[&[args], other_ways].concat())
    }

    fn fastest_perf(&self, recording: &Recording, args: &str, compare: Comparison) -> Result<Winner<'_>> {
        let command = |program: &Path| self.reader(program, args, &recording.path);
        let ours = self.save(&self.tachy, args, &recording.path)?;
        let mut standings: Vec<Standing> = self.perfs.iter().map(|_| Standing::Over(0.0)).collect();
        loop {
            for (index, peer) in self.perfs.iter().enumerate() {
                let limit = fastest(&standings).map_or(f64::INFINITY, |(_, cost)| cost.seconds);
                if matches!(standings[index], Standing::Over(seconds) if seconds < limit) {
                    standings[index] = Standing::after(&mut command(&peer.program), limit);
                }
            }
            let (index, cost) = fastest(&standings)
                .with_context(|| format!("no perf does `{args}`: {}", describe(&self.perfs, &standings, None)))?;
            let Peer { name, program } = &self.perfs[index];
            match self.save(program, args, &recording.path).and_then(|theirs| compare(theirs.path(), ours.path())) {
                Ok(agreement) => {
                    let others = describe(&self.perfs, &standings, Some(index));
                    return Ok(Winner { name, command: command(program), costs: vec![cost], agreement, others });
                }
                Err(error) => standings[index] = Standing::Out(format!("takes {:.3} s, but {error}", cost.seconds)),
            }
        }
    }

    /// Times each of tachy's ways, in turns with the winner. `reading` is how long the recording takes to read.
    pub fn print_against(
        &self,
        mut winner: Winner<'_>,
        recording: &Recording,
        reading: f64,
        ways: &[&str],
    ) -> Result<()> {
        let mut costs: Vec<[Vec<Cost>; 4]> = ways.iter().map(|_| Default::default()).collect();
        for round in 0..RUNS {
            if round > 0 && winner.costs.iter().map(|cost| cost.seconds).sum::<f64>() < PEERS_SECONDS {
                winner.costs.push(measure(&mut winner.command)?);
            }
            for (args, [usual, one, two, confined]) in ways.iter().zip(&mut costs) {
                let run =
                    |jobs: &str| measure(&mut self.reader(&self.tachy, &format!("{args} {jobs}"), &recording.path));
                usual.push(run("")?);
                one.push(run("--jobs 1")?);
                two.push(run("--jobs 2")?);
                confined.push(on_one_cpu(|| run("--jobs 1"))?);
            }
        }
        // Of an even number of runs, the peer gets the benefit.
        winner.costs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        let (peer, Winner { name, agreement, others, .. }) = (winner.costs[(winner.costs.len() - 1) / 2], winner);
        for (args, costs) in ways.iter().zip(costs) {
            let [tachy, one, two, confined] = costs.map(|costs| Cost::median(&costs));
            println!(
                "| `{args}`, {recording} | {name}: {peer} | {tachy} | {:.1}x as fast, in {:.0}% of the memory | \
                 {:.1}x of {reading:.4} s; the peer {:.0}x | {:.3} s | {:.3} s | {:.3} s | {agreement} | {others} |",
                peer.seconds / tachy.seconds,
                100.0 * tachy.mebibytes / peer.mebibytes,
                tachy.seconds / reading,
                peer.seconds / reading,
                one.seconds,
                two.seconds,
                confined.seconds,
            );
        }
        Ok(())
    }
}

impl Standing {
    fn after(command: &mut Command, limit: f64) -> Self {
        match measure_within(command, Duration::try_from_secs_f64(limit).unwrap_or(Duration::MAX)) {
            Ok(Some(cost)) => Self::Finished(cost),
            Ok(None) => Self::Over(limit),
            Err(error) => {
                eprintln!("{error:#}");
                Self::Out("fails".into())
            }
        }
    }
}

fn fastest(standings: &[Standing]) -> Option<(usize, Cost)> {
    let finished = standings.iter().enumerate().filter_map(|(index, standing)| match standing {
        Standing::Finished(cost) => Some((index, *cost)),
        _ => None,
    });
    finished.min_by(|a, b| a.1.seconds.total_cmp(&b.1.seconds))
}

fn describe(peers: &[Peer], standings: &[Standing], except: Option<usize>) -> String {
    let others = peers.iter().zip(standings).enumerate().filter(|(index, _)| Some(*index) != except);
    let words = others.map(|(_, (Peer { name, .. }, standing))| match standing {
        Standing::Over(seconds) => format!("{name} takes over {seconds:.3} s"),
        Standing::Finished(cost) => format!("{name} takes {:.3} s", cost.seconds),
        Standing::Out(why) => format!("{name} {why}"),
    });
    words.collect::<Vec<_>>().join("; ")
}
