//! The recorder behind `top`, which writes to a pipe. It lasts as long as the process, and leaves nothing behind.

use std::fs::File;
use std::os::fd::OwnedFd;
use std::sync::mpsc::{Receiver, channel};
use std::thread::JoinHandle;

use anyhow::{Result, anyhow};
use tachy_format::Recording;
use tachy_kernel::Host;
use tachy_recorder::{Output, Settings};

pub(super) struct Source {
    /// What the recorder has had to say.
    pub notices: Receiver<String>,
    recorder: JoinHandle<Result<()>>,
}

impl Source {
    /// Returns once the events are open.
    pub fn start(settings: Settings) -> Result<(Self, Recording)> {
        let ((reader, writer), (sender, notices)) = (std::io::pipe()?, channel());
        let recorder = std::thread::spawn(move || {
            let output = Output::pipe(OwnedFd::from(writer).into());
            let notify = &mut |notice: tachy_kernel::Notice| _ = sender.send(notice.to_string());
            Ok(tachy_recorder::record(&Host::running()?, &settings, output, None, notify).map(drop)?)
        });
        let source = Self { notices, recorder };
        match Recording::from_recorder(File::from(OwnedFd::from(reader))) {
            Ok(recording) => Ok((source, recording)),
            Err(error) => Err(source.finish().err().unwrap_or_else(|| anyhow!("the recorder's output {error}"))),
        }
    }

    /// Call once the recording has ended, to learn whether it failed.
    pub fn finish(self) -> Result<()> {
        self.recorder.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}
