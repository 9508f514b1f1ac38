//! `script`: one entry for each sample, in the text of `perf script`.

pub(crate) mod branches;
mod carry;
mod code;
mod fields;
mod frames;
pub(crate) mod in_order;
mod layout;
mod names;
mod options;
mod path;
mod prefix;
mod printer;
pub(crate) mod records;
pub(crate) mod registers;
mod sample;
pub(crate) mod text;

use std::fs::File;
use std::sync::{Mutex, PoisonError};

use carry::Carry;
pub use carry::EventFile;
pub use fields::{FieldChoice, FieldError, field_names};
use in_order::InOrder;
use layout::Layout;
pub use layout::{LayoutError, Remark};
pub use options::{Options, Shown, Times};
use printer::ScriptPrinter;
pub use registers::own_register_names;
use tachy_analysis::{Delivery, Resolver, RunError, Session, Shortfall, Summary};

use fields::Fields;

/// A recording, and what is to be printed of each of its events.
pub struct Script {
    session: Session,
    options: Options,
    layout: Layout,
}

/// What printing found.
pub struct Outcome {
    /// What the pass saw.
    pub summary: Summary,
    /// What is missing from the stacks and tracepoint texts that were printed.
    pub shortfalls: Vec<Shortfall>,
    /// The files that were given, with what was written to each.
    pub files: Vec<EventFile>,
}

impl Script {
    /// Checks the options against what the recording's samples have.
    pub fn new(session: Session, options: Options) -> Result<Self, LayoutError> {
        let mut layout = Layout::new(session.events().clone(), &options);
        layout.error.take().map_or(Ok(()), Err)?;
        Ok(Self { session, options, layout })
    }

    /// The session that will be printed.
    pub fn session(&self) -> &Session {
        &self.session
    }

    /// The fields that will not be printed although they are usual or were asked for.
    pub fn remarks(&self) -> &[Remark] {
        &self.layout.remarks
    }

    /// Prints the recording. The samples of the event with a file's index in `files` go there instead.
    pub fn write(self, out: File, files: Vec<File>) -> Result<Outcome, RunError> {
        let Self { session, options, layout } = self;
        let delivery = Delivery {
            all_records: !options.shown.is_empty() || layout.prints(Fields::CGROUP),
            // Rounds are stretches of the file, so they mean nothing in another order.
            in_file_order: options.shown.contains(Shown::ROUNDS),
            forget_exited: true,
            emit_in_order: true,
            ..Delivery::default()
        };
        let (symbols, carry) = (session.symbols().clone(), Mutex::new(Carry::new(&options, files)));
        let is_routed = carry.lock().is_ok_and(|carry| carry.routes());
        let printer = || ScriptPrinter::new(&options, &layout, Resolver::new(symbols.clone()), &carry, is_routed);
        let (_, summary) = session.run(delivery, || InOrder::new(printer(), &out))?;

        let mut shortfalls = Vec::new();
        if layout.prints(Fields::IP) && !options.hide_call_graph {
            shortfalls.extend(summary.stack_shortfalls());
        }
        if layout.prints(Fields::TRACE) {
            shortfalls.extend(summary.tracepoint_shortfalls());
        }
        let files = carry.into_inner().unwrap_or_else(PoisonError::into_inner).files;
        Ok(Outcome { summary, shortfalls, files })
    }
}
