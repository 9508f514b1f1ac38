//! Formatting batches in parallel, and writing them in order.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Write};

use tachy_analysis::{Batch, Item, Worker};

/// The most text of one batch that a worker holds. It formats the rest of such a batch in its turn, writing as it goes.
const MAX_HELD: usize = 8 << 20;
/// The most batches whose text is set aside, whole, while a worker goes on.
const MAX_ASIDE: usize = 2;

/// Makes text of records.
pub(crate) trait Printer: Send {
    /// Called before a batch's records.
    fn begin(&mut self, batch: &Batch);

    /// Called before the first of a batch's records that go into an empty text.
    fn start_text(&mut self) {}

    fn print(&mut self, item: &Item<'_>, out: &mut Vec<u8>);

    /// Fills in what depends on earlier batches, which have all been written by now.
    fn complete(&mut self, _text: &mut Vec<u8>) -> io::Result<()> {
        Ok(())
    }

    /// Whether the batch has nothing of that kind.
    fn is_complete(&self) -> bool {
        true
    }
}

pub(crate) struct InOrder<'a, P> {
    pub printer: P,
    out: &'a File,
    /// That of the latest batch.
    text: Vec<u8>,
    is_emitted: bool,
    /// That of earlier batches whose turn has not come, and buffers to use again.
    aside: VecDeque<Vec<u8>>,
    spare: Vec<Vec<u8>>,
    /// How many of the batch's records are formatted, while not all are.
    paused_at: Option<usize>,
}

impl<'a, P: Printer> InOrder<'a, P> {
    pub fn new(printer: P, out: &'a File) -> Self {
        Self {
            printer,
            out,
            text: Vec::new(),
            is_emitted: true,
            aside: VecDeque::new(),
            spare: Vec::new(),
            paused_at: None,
        }
    }

    fn print_from(&mut self, batch: &Batch, first: usize) {
        self.printer.start_text();
        for (index, item) in batch.items().enumerate().skip(first) {
            if self.text.len() > MAX_HELD {
                self.paused_at = Some(index);
                return;
            }
            self.printer.print(&item, &mut self.text);
        }
    }
}

impl<P: Printer> Worker for InOrder<'_, P> {
    fn process(&mut self, batch: &Batch) {
        if !std::mem::take(&mut self.is_emitted) {
            self.aside.push_back(std::mem::replace(&mut self.text, self.spare.pop().unwrap_or_default()));
        }
        self.printer.begin(batch);
        self.print_from(batch, 0);
    }

    fn emit(&mut self, batch: &Batch) -> io::Result<()> {
        if let Some(mut text) = self.aside.pop_front() {
            self.out.write_all(&text)?;
            text.clear();
            self.spare.push(text);
            return Ok(());
        }
        self.is_emitted = true;
        loop {
            self.printer.complete(&mut self.text)?;
            self.out.write_all(&self.text)?;
            self.text.clear();
            let Some(next) = self.paused_at.take() else { return Ok(()) };
            self.print_from(batch, next);
        }
    }

    fn can_work_ahead(&self) -> bool {
        self.aside.len() < MAX_ASIDE && self.paused_at.is_none() && self.printer.is_complete()
    }
}
