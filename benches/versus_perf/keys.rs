//! How soon `report` answers a key, through a pseudo-terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::{FromRawFd, OwnedFd};
use std::process::Command;
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::Bench;
use crate::recordings::Recording;
use crate::timing::median;

/// The busy mark moves ten times a second, so a screen that has been still for this long is finished.
const STILL: Duration = Duration::from_millis(400);
const SIZE: libc::winsize = libc::winsize { ws_col: 160, ws_row: 50, ws_xpixel: 0, ws_ypixel: 0 };

/// Keys that each change the screen: moving, opening rows, searching, sorting, zooming, reshaping, and the flame graph.
const KEYS: &str = "\x1b[B \x1b[B + \x1b[B \x1b[6~ \x1b[F \x1b[H E \x1b[6~ \x1b[6~ \x1b[F C \x1b[H / a l \r d d \x1b o \x1b[B \r \
                    t t R R g \x1b[B \x1b[B \r \x1b / a l \r n u u q ? q";

pub fn report(bench: &Bench, Recording { path, samples }: &Recording) -> Result<()> {
    let (opening, keys) = measure(bench.reader(&bench.tachy, "report --tui", path))?;
    let [mut answers, mut results] = [0, 1].map(|which| keys.iter().map(|times| times[which]).collect::<Vec<_>>());
    let ([answer, result], last) = ([median(&mut answers), median(&mut results)], keys.len() - 1);
    println!(
        "| {} keys in `report`, {samples} samples | not run | answered in {answer:.1} ms, at worst {:.1} ms | \
         finished in {result:.0} ms, at worst {:.0} ms | opened in {:.0} ms, read in {:.0} ms |",
        keys.len(),
        answers[last],
        results[last],
        opening[0],
        opening[1]
    );
    Ok(())
}

/// For the start and for each key, the milliseconds until the screen first changed, and until it last did.
fn measure(mut command: Command) -> Result<([f64; 2], Vec<[f64; 2]>)> {
    let (mut terminal, inside) = pseudo_terminal()?;
    command.stdin(inside.try_clone()?).stdout(inside).env("TERM", "xterm-256color");
    let (mut output, (sender, writes)) = (terminal.try_clone()?, channel());
    std::thread::spawn(move || {
        let mut bytes = vec![0; 1 << 16];
        while output.read(&mut bytes).is_ok_and(|count| count > 0) && sender.send(Instant::now()).is_ok() {}
    });
    let (start, mut child) = (Instant::now(), command.spawn()?);
    let mut press_all = || -> Result<_> {
        let opening = changes(start, &writes).context("report drew nothing")?;
        let press = |key: &str| {
            let start = Instant::now();
            terminal.write_all(key.as_bytes())?;
            changes(start, &writes).with_context(|| format!("the key {key:?} was not answered"))
        };
        Ok((opening, KEYS.split(' ').map(press).collect::<Result<_>>()?))
    };
    let times = press_all();
    child.kill()?;
    child.wait()?;
    times
}

fn changes(start: Instant, writes: &Receiver<Instant>) -> Option<[f64; 2]> {
    let first = writes.recv_timeout(Duration::from_secs(10)).ok()?;
    let last = std::iter::from_fn(|| writes.recv_timeout(STILL).ok()).last().unwrap_or(first);
    Some([first, last].map(|time| 1e3 * time.duration_since(start).as_secs_f64()))
}

fn pseudo_terminal() -> Result<(File, OwnedFd)> {
    let (mut outside, mut inside) = (0, 0);
    // SAFETY: the pointers are null, which is allowed, or to values that outlive the call.
    let status = unsafe { libc::openpty(&mut outside, &mut inside, std::ptr::null_mut(), std::ptr::null(), &SIZE) };
    ensure!(status == 0, "cannot open a pseudo-terminal: {}", std::io::Error::last_os_error());
    // SAFETY: both were just opened, and nothing else has them.
    Ok(unsafe { (File::from_raw_fd(outside), OwnedFd::from_raw_fd(inside)) })
}
