//! `--control`, of `record` and `stat`: its value, and what is said of its commands.

use std::fs::File;
use std::io::ErrorKind;
use std::os::fd::BorrowedFd;

use anyhow::{Context, Result, bail, ensure};
use tachy_analysis::Events;
use tachy_format::Header;
use tachy_kernel::{Control, Declined, Listing};
use tachy_recorder::News;
use tachy_render::inspect::{EventDetail, EventListing, write_events};

use crate::flags::number;
use crate::notice::{notice, warning};

pub(crate) fn open(text: Option<&str>) -> Result<Option<Control>> {
    text.map(connect).transpose().context("--control")
}

fn connect(text: &str) -> Result<Control> {
    let (open, names): (fn(&str) -> Result<File>, _) = match text.split_once(':') {
        Some(("fifo", names)) => (fifo, names),
        Some(("fd", numbers)) => (|text| inherited(number(text)?), numbers),
        _ => bail!("`{text}` is not fifo:CTL[,ACK] or fd:CTL[,ACK]"),
    };
    let (commands, acks) = names.split_once(',').unwrap_or((names, ""));
    Ok(Control::new(open(commands)?, (!acks.is_empty()).then(|| open(acks)).transpose()?))
}

fn fifo(path: &str) -> Result<File> {
    match tachy_files::open_fifo(path.as_ref()) {
        Ok(Some(fifo)) => Ok(fifo),
        Ok(None) => bail!("{path} is not a FIFO; make one with mkfifo"),
        Err(error) if error.kind() == ErrorKind::NotFound => {
            bail!("cannot find {path}, which mkfifo would make: {error}")
        }
        Err(error) => bail!("cannot open {path}: {error}"),
    }
}

/// A descriptor that this process was started with.
pub(crate) fn inherited(number: i32) -> Result<File> {
    // SAFETY: the request takes no pointer.
    let flags = unsafe { libc::fcntl(number, libc::F_GETFD) };
    // Those that this process opened are closed on exec.
    ensure!(
        flags >= 0 && flags & libc::FD_CLOEXEC == 0,
        "descriptor {number} is not open; open it in the shell, as in `3>FILE`"
    );
    // SAFETY: it is open, and nothing in this process closes it.
    Ok(unsafe { BorrowedFd::borrow_raw(number) }.try_clone_to_owned()?.into())
}

/// Answers `evlist`, on standard error as perf does.
pub(crate) fn list(header: &Header, listing: Listing) {
    let detail = match listing {
        Listing::Names => EventDetail::Name,
        Listing::Attributes => EventDetail::Attribute,
        Listing::Groups => EventDetail::Group,
        Listing::Rates => EventDetail::Rate,
    };
    let events = Events::new(header.clone().into());
    _ = write_events(&mut std::io::stderr(), &events, EventListing { detail, trace_fields: false });
}

pub(crate) fn decline(reason: &Declined) {
    warning(format_args!("--control: {reason}"));
}

/// What tells of a recording as it goes.
pub(super) fn listener(quiet: bool, verbosity: usize) -> fn(News<'_>) {
    match (quiet, verbosity) {
        (true, _) => answer,
        (_, ..3) => tell,
        _ => tell_all,
    }
}

fn answer(news: News<'_>) {
    if let News::List(header, listing) = news {
        list(header, listing);
    }
}

/// These are perf's words, which scripts wait for.
fn tell(news: News<'_>) {
    let state = |on| if on { "enabled" } else { "disabled" };
    match news {
        News::Switched(None, on) => notice(format_args!("Events {}", state(on))),
        News::Switched(Some(event), on) => notice(format_args!("Event {event} {}", state(on))),
        News::Declined(reason) => decline(reason),
        _ => answer(news),
    }
}

fn tell_all(news: News<'_>) {
    if let News::Started = news { notice("perf record has started") } else { tell(news) }
}
