//! Taking the terminal, running the views in it, and giving it back however they end.

mod input;
mod paint;

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crossterm::event::KeyCode;
use crossterm::style::{Attribute, SetAttribute};
use crossterm::{cursor, queue, terminal};
use paint::Painter;
use ratatui_core::buffer::Buffer;
use ratatui_core::layout::Rect;

use crate::app::CONTROL_C;
use crate::background::discard;
use crate::canvas::Canvas;
use crate::feed::{Browser, Message};
use crate::theme::Theme;

const CONTROL_L: KeyCode = KeyCode::Char('\x0c');
const CONTROL_Z: KeyCode = KeyCode::Char('\x1a');
/// A recording that cannot be read usually shows it by then, and the screen is spared a flash.
const GRACE: Duration = Duration::from_millis(60);
/// How often progress and the busy mark move.
const TICK: Duration = Duration::from_millis(100);
/// The longest that waiting keys put off drawing.
const LONGEST_BATCH: Duration = Duration::from_millis(20);
/// For a terminal that does not know its size.
const USUAL_SIZE: (u16, u16) = (80, 24);
const LARGEST_SIZE: (u16, u16) = (2000, 1000);

/// Why a browser ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The user left.
    Quit,
    /// The feed ended it.
    Closed,
    /// This signal came, and the process should end by it. A terminal that was closed counts as `SIGHUP`.
    Signal(i32),
}

/// The terminal could not be used.
#[derive(Debug, thiserror::Error)]
#[error("cannot use the terminal: {0}; --stdio prints text")]
pub struct TerminalError(io::Error);

/// The terminal, and whether it is set up for drawing.
struct Screen {
    out: File,
    is_taken: bool,
}

impl Screen {
    fn take(&mut self) -> io::Result<()> {
        terminal::enable_raw_mode()?;
        self.is_taken = true;
        queue!(self.out, terminal::EnterAlternateScreen, terminal::DisableLineWrap, cursor::Hide)
    }

    fn give_back(&mut self) {
        if std::mem::take(&mut self.is_taken) {
            // These fail if the terminal has gone, and then there is nothing to restore.
            let (reset, leave) = (SetAttribute(Attribute::Reset), terminal::LeaveAlternateScreen);
            let _ = queue!(self.out, reset, terminal::EnableLineWrap, cursor::Show, leave);
            let _ = terminal::disable_raw_mode();
        }
    }

    fn area(&self) -> Rect {
        let size = rustix::termios::tcgetwinsize(&self.out).ok().filter(|size| size.ws_col > 0 && size.ws_row > 0);
        let (width, height) = size.map_or(USUAL_SIZE, |size| (size.ws_col, size.ws_row));
        Rect::new(0, 0, width.min(LARGEST_SIZE.0), height.min(LARGEST_SIZE.1))
    }
}

/// Gives the terminal back when dropped, and before any thread's panic is printed.
struct Lease(Arc<Mutex<Screen>>);

impl Lease {
    fn new(out: File) -> Self {
        let screen = Arc::new(Mutex::new(Screen { out, is_taken: false }));
        let (shared, print) = (screen.clone(), std::panic::take_hook());
        std::panic::set_hook(Box::new(move |panic| {
            // Held until the panic is printed, or the drawing thread could end the process first.
            let mut screen = shared.lock().unwrap_or_else(PoisonError::into_inner);
            screen.give_back();
            print(panic);
        }));
        Self(screen)
    }

    /// Nothing that can panic may be done while this is held.
    fn screen(&self) -> MutexGuard<'_, Screen> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.screen().give_back();
    }
}

impl Browser {
    /// Shows the views on standard output until they end. Keys come from standard input if that is a terminal, and
    /// otherwise from `/dev/tty`. It catches `SIGINT`, `SIGTERM`, `SIGHUP`, `SIGQUIT` and `SIGTSTP` for good, so run one
    /// browser in a process, and end the process soon after.
    pub fn run(mut self) -> Result<Ending, TerminalError> {
        let ending = self.run_in_terminal();
        self.app.leave();
        discard(self);
        match ending {
            Err(error) if error.raw_os_error() == Some(libc::EIO) => Ok(Ending::Signal(libc::SIGHUP)),
            other => other.map_err(TerminalError),
        }
    }

    fn run_in_terminal(&mut self) -> io::Result<Ending> {
        let start = Instant::now();
        while self.app.is_loading()
            && let Some(Ok(message)) = GRACE.checked_sub(start.elapsed()).map(|left| self.messages.recv_timeout(left))
        {
            if let Some(ending) = self.app.handle(message) {
                return Ok(ending);
            }
        }
        let out = File::from(io::stdout().as_fd().try_clone_to_owned()?);
        let lease = Lease::new(out.try_clone()?);
        input::watch_signals(&self.sender)?;
        lease.screen().take()?;
        input::watch_terminal(out, &self.sender);

        let (mut painter, theme) = (Painter::default(), Theme::from_environment());
        loop {
            let mut buffer = Buffer::empty(lease.screen().area());
            self.app.frame(&mut Canvas::new(&mut buffer, theme));
            let bytes = painter.changes(buffer)?;
            match &mut *lease.screen() {
                Screen { out, is_taken: true } => out.write_all(&bytes)?,
                // Another thread has panicked, and said why.
                _ => std::panic::resume_unwind(Box::new(())),
            }
            if let Some(ending) = self.handle_messages(&lease, &mut painter)? {
                return Ok(ending);
            }
        }
    }

    /// Waits for a message, and handles it and those behind it.
    fn handle_messages(&mut self, lease: &Lease, painter: &mut Painter) -> io::Result<Option<Ending>> {
        let mut next =
            if self.app.is_busy() { self.messages.recv_timeout(TICK).ok() } else { self.messages.recv().ok() };
        let start = Instant::now();
        while let Some(message) = next {
            let was_loading = self.app.is_loading();
            match message {
                Message::Key(CONTROL_Z) | Message::Signal(libc::SIGTSTP) => {
                    lease.screen().give_back();
                    input::suspend(matches!(message, Message::Key(_)));
                    lease.screen().take()?;
                    painter.forget();
                }
                Message::Key(CONTROL_L) | Message::Signal(libc::SIGCONT | libc::SIGWINCH) => painter.forget(),
                Message::Key(CONTROL_C) if was_loading && self.app.settings.is_piped => input::interrupt_the_others(),
                message => {
                    if let Some(ending) = self.app.handle(message) {
                        return Ok(Some(ending));
                    }
                }
            }
            // What wrote to the pipe has probably written to the terminal too.
            if was_loading && !self.app.is_loading() {
                painter.forget();
            }
            next = (start.elapsed() < LONGEST_BATCH).then(|| self.messages.try_recv().ok()).flatten();
        }
        Ok(None)
    }
}
