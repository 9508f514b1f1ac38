//! Writing a view to a new file in the current folder.

use std::io::{self, BufWriter, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;

use tachy_files::{ORDINARY, Place};

use crate::background::Waker;
use crate::feed::Message;

/// perf's limit on `perf.hist.N`.
const MOST_FILES: usize = 8192;

/// Writes a view's text.
pub(crate) type Writing = Box<dyn FnOnce(&mut dyn Write) -> io::Result<()> + Send>;

#[derive(Default)]
pub(super) struct Saving {
    job: Option<(JoinHandle<String>, Arc<AtomicBool>)>,
}

impl Saving {
    /// `name` gives the names to try, in turn. No file is replaced.
    pub fn start(&mut self, name: impl Fn(usize) -> String + Send + 'static, writing: Writing, waker: &Waker) {
        self.wait();
        let (waker, is_done) = (waker.clone(), Arc::new(AtomicBool::new(false)));
        let done = is_done.clone();
        let job = std::thread::spawn(move || {
            let message = save(name, writing);
            done.store(true, Ordering::Release);
            let _ = waker.send(Message::Wake);
            message
        });
        self.job = Some((job, is_done));
    }

    pub fn is_busy(&self) -> bool {
        self.job.is_some()
    }

    /// What became of a file, once it is known.
    pub fn collect(&mut self) -> Option<String> {
        self.job.as_ref().is_some_and(|(_, is_done)| is_done.load(Ordering::Acquire)).then(|| self.wait())?
    }

    pub fn wait(&mut self) -> Option<String> {
        self.job.take()?.0.join().ok()
    }
}

fn save(name: impl Fn(usize) -> String, writing: Writing) -> String {
    let place = |name: &str| Place::of(name.as_ref());
    let mut attempts = (0..MOST_FILES).map(name).map(|name| (place(&name).and_then(|it| it.create(ORDINARY)), name));
    match attempts.find(|(file, _)| !file.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::AlreadyExists)) {
        None => format!("There are {MOST_FILES} such files here already; remove some."),
        Some((Err(error), name)) => format!("Cannot create {name}: {error}"),
        Some((Ok(file), name)) => {
            let mut out = BufWriter::new(file);
            match writing(&mut out).and_then(|()| out.flush()) {
                Ok(()) => format!("Wrote {name}"),
                Err(error) => {
                    let _ = place(&name).and_then(|it| it.remove());
                    format!("Cannot write {name}: {error}")
                }
            }
        }
    }
}
