//! Records other than samples: births, ends, programs, mappings and losses.

use std::fmt::{self, Write};

use tachy_analysis::Item;
use tachy_format::Record;
use tachy_tasks::Thread;

use super::Tracer;

impl Tracer {
    pub(super) fn take_record(&mut self, item: &Item<'_>) -> fmt::Result {
        match Record::parse(item.record) {
            Ok(Record::Fork(task)) => {
                self.end_thread(task.tid)?;
                self.lines.names.note(item.thread, Some(task.parent_pid));
                self.processes.fork(&task);
            }
            Ok(Record::Exit(task)) => {
                self.end_thread(task.tid)?;
                self.processes.exit(&task);
            }
            Ok(Record::Comm(comm)) => {
                self.lines.names.note(item.thread, None);
                if comm.is_exec {
                    self.exec(item.thread)?;
                }
            }
            Ok(Record::Mmap(mmap)) => {
                self.arguments.map(&mmap);
                let pending = self.callers.get_mut(&mmap.tid).and_then(|caller| caller.pending.as_mut());
                self.processes.map(&mmap, pending.map(|pending| &mut pending.call));
            }
            Ok(Record::Lost { count, .. }) => self.lose(count)?,
            _ => {}
        }
        Ok(())
    }

    fn end_thread(&mut self, tid: i32) -> fmt::Result {
        let Some(caller) = self.callers.remove(&tid) else { return Ok(()) };
        self.tallies.extend(self.settings.summary.then_some(caller.tally));
        caller.pending.map_or(Ok(()), |pending| self.print_unreturned(pending))
    }

    fn exec(&mut self, thread: &Thread) -> fmt::Result {
        self.processes.exec(thread.pid);
        self.arguments.exec(thread.pid);
        self.caller(thread).is_in_exec = true;
        if self.caller(thread).pending.is_some() {
            return Ok(());
        }
        // Another thread that calls exec takes over the id of the main one, which has exited by then.
        let is_execing = |caller: &super::Caller| {
            caller.tally.who.pid == thread.pid && caller.pending.as_ref().is_some_and(|pending| pending.call.is_exec())
        };
        let Some(tid) = self.callers.iter().find(|(_, caller)| is_execing(caller)).map(|(tid, _)| *tid) else {
            return Ok(());
        };
        self.print_unfinished(u64::MAX)?;
        self.caller(thread).pending = self.callers.get_mut(&tid).and_then(|caller| caller.pending.take());
        self.end_thread(tid)
    }

    /// Nothing from before a loss can be paired with what follows it.
    fn lose(&mut self, count: u64) -> fmt::Result {
        self.print_unfinished(u64::MAX)?;
        self.callers.values_mut().for_each(|caller| (caller.pending, caller.copied) = (None, None));
        self.processes.forget_descriptors();
        self.literals = None;
        if self.settings.omits_lines { Ok(()) } else { writeln!(self.lines.text, "LOST {count} events!") }
    }
}
