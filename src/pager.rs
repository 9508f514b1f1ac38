//! Sending output that is bound for a terminal through a pager.
//!
//! Descriptor 1 stays the terminal, so widths and colours follow it; [`input`] gives a pipe to write to in its place.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, PipeReader, PipeWriter};
use std::os::fd::OwnedFd;
use std::process::{Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;

use anyhow::{Context, Result, ensure};

use crate::config::{self, Config};
use crate::{notice, terminal};

/// Quit if the text fits, show colours, do not wrap lines, and leave the text on the screen.
const LESS_FLAGS: &str = "FRSX";
/// The first of these on the path is the default.
const USUAL_PAGERS: [&str; 2] = ["pager", "less"];
/// A shell's statuses for a program that it cannot run or find.
const NOT_RUN: [i32; 2] = [126, 127];

enum State {
    Off,
    Chosen(OsString),
    Started(PipeWriter, JoinHandle<Result<()>>),
}

static STATE: Mutex<State> = Mutex::new(State::Off);

fn state() -> MutexGuard<'static, State> {
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Decides on a pager for a command. `asked` is `--paginate` or `--no-pager`, and `is_usual` is the default.
pub(crate) fn choose(command: &str, asked: Option<bool>, is_usual: bool) {
    if asked != Some(false) && io::stdout().is_terminal() && !is_started() {
        let pager = configured(command, asked, is_usual).filter(|pager| !pager.is_empty() && pager != "cat");
        *state() = pager.map_or(State::Off, State::Chosen);
    }
}

/// `pager.CMD` is on, off or a pager.
fn configured(command: &str, asked: Option<bool>, is_usual: bool) -> Option<OsString> {
    let config = Config::load_silently();
    let text = |key: &str| config.get(key, |text| Ok(text.to_owned())).ok().flatten();
    let own = text(&format!("pager.{command}"));
    let is_on = own.as_deref().map(|text| config::switch(text).unwrap_or(true));
    if !asked.or(is_on).unwrap_or(is_usual) {
        return None;
    }
    let own = own.filter(|text| config::switch(text).is_err()).map(OsString::from);
    let variable = std::env::var_os;
    let named = variable("PERF_PAGER").or(own).or(text("core.pager").map(Into::into)).or_else(|| variable("PAGER"));
    named.or_else(usual)
}

/// On a dumb terminal, less waits for a key before it shows anything.
fn usual() -> Option<OsString> {
    let path = std::env::var_os("PATH").filter(|_| terminal::is_interactive())?;
    let is_installed = |name: &&str| std::env::split_paths(&path).any(|folder| folder.join(name).is_file());
    USUAL_PAGERS.into_iter().find(is_installed).map(Into::into)
}

/// Where to write for the pager, if there is to be one.
pub(crate) fn input() -> io::Result<Option<File>> {
    let mut state = state();
    if let State::Chosen(pager) = &*state {
        let (pager, (reader, writer)) = (pager.clone(), io::pipe()?);
        *state = State::Started(writer, std::thread::spawn(move || page(&pager, reader)));
    }
    let State::Started(writer, _) = &*state else { return Ok(None) };
    Ok(Some(OwnedFd::from(writer.try_clone()?).into()))
}

/// The pager starts with the first byte, so that until then Ctrl-C works as usual, and an error needs no quitting.
fn page(pager: &OsStr, text: PipeReader) -> Result<()> {
    let mut text = BufReader::new(text);
    if text.fill_buf()?.is_empty() {
        return Ok(());
    }
    let failure = || format!("cannot run the pager `{}`; correct it, or give --no-pager first", pager.display());
    let mut command = Command::new("/bin/sh");
    command.arg("-c").arg(pager).stdin(Stdio::piped());
    command.env("LESS", std::env::var_os("LESS").unwrap_or(LESS_FLAGS.into()));
    let mut child = command.spawn().with_context(failure)?;
    // Ctrl-C is the pager's now. If that ends it, our writes fail and we end too.
    // SAFETY: ignoring a signal touches no memory.
    let on_interrupt = unsafe { libc::signal(libc::SIGINT, libc::SIG_IGN) };
    let mut pipe = child.stdin.take().with_context(failure)?;
    std::thread::spawn(move || io::copy(&mut text, &mut pipe));
    let status = child.wait();
    // SAFETY: this is the action that the signal had.
    unsafe { libc::signal(libc::SIGINT, on_interrupt) };
    ensure!(status?.code().is_none_or(|code| !NOT_RUN.contains(&code)), failure());
    Ok(())
}

/// Whether a pager has the terminal, or is about to.
pub(crate) fn is_started() -> bool {
    matches!(*state(), State::Started(..))
}

/// Ends the pager's input, and waits for the user to quit it.
pub(crate) fn finish() -> Result<()> {
    let State::Started(writer, paging) = std::mem::replace(&mut *state(), State::Off) else { return Ok(()) };
    drop(writer);
    let outcome = paging.join().unwrap_or(Ok(()));
    notice::release();
    outcome
}
