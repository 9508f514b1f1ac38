//! Keys, signals and the terminal's closing, each as a message.

use std::fs::File;
use std::io;
use std::sync::mpsc::Sender;

use crossterm::event::{self, Event, KeyCode, KeyModifiers};
use libc::{SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGWINCH};
use rustix::event::{PollFd, PollFlags, poll};
use signal_hook::iterator::Signals;

use crate::feed::Message;

pub(super) fn watch_signals(sender: &Sender<Message>) -> io::Result<()> {
    let (mut signals, sender) =
        (Signals::new([SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGCONT, SIGWINCH])?, sender.clone());
    std::thread::spawn(move || signals.forever().try_for_each(|signal| sender.send(Message::Signal(signal))).is_ok());
    Ok(())
}

pub(super) fn watch_terminal(terminal: File, sender: &Sender<Message>) {
    let (keys, closing) = (sender.clone(), sender.clone());
    std::thread::spawn(move || {
        while let Ok(event) = event::read() {
            if key_of(event).is_some_and(|key| keys.send(Message::Key(key)).is_err()) {
                return;
            }
        }
        let _ = keys.send(Message::Signal(SIGHUP));
    });
    // crossterm reads a closed terminal for ever, and SIGHUP comes only if a shell passes it on.
    std::thread::spawn(move || {
        while poll(&mut [PollFd::new(&terminal, PollFlags::empty())], None) == Err(rustix::io::Errno::INTR) {}
        let _ = closing.send(Message::Signal(SIGHUP));
    });
}

/// Ctrl and a letter is that control character.
fn key_of(event: Event) -> Option<KeyCode> {
    let Event::Key(key) = event else { return None };
    match key.code {
        KeyCode::Char(letter @ 'a'..='z') if key.modifiers == KeyModifiers::CONTROL => {
            Some(KeyCode::Char((letter as u8 & 0x1f).into()))
        }
        KeyCode::Char(_) if key.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT) => None,
        code => Some(code),
    }
}

/// Stops until the job is continued. Ctrl-Z stops all of a pipeline, as it would if the terminal were not raw.
pub(super) fn suspend(with_the_others: bool) {
    if with_the_others {
        signal_the_others(SIGTSTP);
    }
    // SAFETY: raising a signal touches no memory.
    with_action(SIGTSTP, libc::SIG_DFL, || unsafe { libc::raise(SIGTSTP) });
}

/// Gives the rest of the pipeline the Ctrl-C that the raw terminal kept from it.
pub(super) fn interrupt_the_others() {
    signal_the_others(SIGINT);
}

fn signal_the_others(signal: i32) {
    // SAFETY: sending a signal touches no memory.
    with_action(signal, libc::SIG_IGN, || unsafe { libc::kill(0, signal) });
}

fn with_action(signal: i32, action: libc::sighandler_t, during: impl FnOnce() -> i32) {
    // SAFETY: all zeros is a valid `sigaction`; the new action runs no code, and the old one is put back as it was.
    unsafe {
        let (mut new, mut old): (libc::sigaction, libc::sigaction) = std::mem::zeroed();
        new.sa_sigaction = action;
        libc::sigaction(signal, &new, &mut old);
        during();
        libc::sigaction(signal, &old, std::ptr::null_mut());
    }
}
