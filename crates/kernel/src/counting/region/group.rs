//! One group of events, running on the calling thread.

use std::io;
use std::os::fd::{AsFd, OwnedFd};

use tachy_counts::Reading;
use tachy_format::{Attr, ReadFormat};

use super::registers::ask_for_access;
use super::user_page::UserPage;
use crate::session::not_opened;
use crate::{CountPlan, Error, Host, Place};

/// The words of a reading before a group's values.
pub(super) const HEAD_WORDS: usize = 3;

#[derive(Debug)]
pub(super) struct OwnGroup {
    /// Their places among the plan's counters, the leader first.
    members: Vec<usize>,
    is_read_as_group: bool,
    /// One for each member, if all can be read directly.
    pages: Option<Vec<UserPage>>,
    fds: Vec<OwnedFd>,
}

impl OwnGroup {
    pub fn start(host: &Host<'_>, plan: &CountPlan, members: &[usize]) -> Result<Self, Error> {
        let attr = |member: &usize| &plan.counters()[*member].attr;
        let asking =
            |member: &usize| ask_for_access(host, attr(member)).filter(|_| plan.events()[*member].is_hardware());
        let direct = members.iter().map(asking).collect::<Option<Vec<_>>>().and_then(|attrs| open(host, &attrs).ok());
        let pages = direct.as_ref().and_then(|fds| fds.iter().map(UserPage::map).collect());
        let explain = |(index, error): (usize, io::Error)| {
            not_opened(host, &plan.counters()[members[index]].name, false, None, &error)
        };
        let fds = direct.map_or_else(|| open(host, members.iter().map(attr)).map_err(explain), Ok)?;
        host.kernel.switch(fds[0].as_fd(), true).map_err(Error::system("start an event"))?;
        let is_read_as_group = attr(&members[0]).read_format.contains(ReadFormat::GROUP);
        Ok(Self { members: members.into(), is_read_as_group, pages, fds })
    }

    /// Reads the counters in user mode, if all of them allow it just now.
    #[inline]
    pub fn read_directly(&self, readings: &mut [Option<Reading>]) -> bool {
        let Some(pages) = &self.pages else { return false };
        pages.iter().zip(&self.members).all(|(page, member)| {
            readings[*member] = page.read();
            readings[*member].is_some()
        })
    }

    /// Reads them through the kernel. `buffer` has room for the whole group.
    pub fn ask_kernel(&self, buffer: &mut [[u8; 8]], readings: &mut [Option<Reading>]) -> Result<(), Error> {
        let length =
            rustix::io::read(&self.fds[0], buffer.as_flattened_mut()).map_err(Error::system("read a count"))?;
        // A pinned event that has lost its counter reads as nothing.
        let word = |index: usize| buffer[..length / 8].get(index).copied().map(u64::from_ne_bytes);
        for (index, member) in self.members.iter().enumerate() {
            let value = word(if self.is_read_as_group { HEAD_WORDS + index } else { 0 });
            readings[*member] = value.and_then(|value| Some(Reading { value, enabled: word(1)?, running: word(2)? }));
        }
        Ok(())
    }
}

fn open<'a>(host: &Host<'_>, attrs: impl IntoIterator<Item = &'a Attr>) -> Result<Vec<OwnedFd>, (usize, io::Error)> {
    let mut fds = Vec::<OwnedFd>::new();
    for attr in attrs {
        let place = Place { leader: fds.first().map(AsFd::as_fd), ..Place::OWN };
        fds.push(host.open(attr, place).map_err(|error| (fds.len(), error))?);
    }
    Ok(fds)
}
