//! Pairing entries with returns.

use std::fmt;

use tachy_analysis::{Batch, Item};
use tachy_format::Sample;
use tachy_tasks::Thread;
use tachy_tracepoint::Value;

use super::Tracer;
use crate::decode::{Abi, Call, Kind, Returns, error_of, pointed_part};
use crate::print::Who;

/// The number of a return from a call that replaced its thread's registers, as `rt_sigreturn` does.
const FORGOTTEN: i64 = -1;

/// A call that has been entered.
pub(super) struct Pending {
    pub call: Call,
    pub time: u64,
    who: Who,
    is_shown: bool,
    /// How many details its line had, if it has one already.
    printed_details: Option<usize>,
}

fn details(call: &Call) -> usize {
    call.details.iter().flatten().count()
}

fn is_same(a: &Call, b: &Call) -> bool {
    (a.number, a.values) == (b.number, b.values)
}

fn add_details(call: &mut Call, other: Call) {
    call.details.iter_mut().zip(other.details).for_each(|(own, other)| *own = own.take().or(other));
}

impl Tracer {
    pub(super) fn enter(&mut self, batch: &Batch, item: &Item<'_>, sample: &Sample<'_>, is_shown: bool) -> fmt::Result {
        let (thread, time) = (&**item.thread, sample.time.unwrap_or(0));
        let is_narrow = self.processes.is_narrow(thread.pid);
        let Some(mut call) = self.source.entered(item.event, sample, is_narrow) else {
            self.gaps.malformed += 1;
            return Ok(());
        };
        self.abandon(thread.identity.tid)?;
        let is_shown = is_shown && self.wants(&call);
        if is_shown {
            self.count(thread, sample);
        }
        if self.processes.is_unconfirmed(thread.pid) {
            let own = batch.items().filter(|other| other.thread.pid == thread.pid);
            let calls = own.filter_map(|other| self.source.entered(other.event, &other.sample()?, is_narrow));
            self.processes.confirm(thread.pid, calls);
        }
        if let Some(copied) = self.caller(thread).copied.take().filter(|copied| is_same(copied, &call)) {
            add_details(&mut call, copied);
        }
        if !self.settings.omits_lines {
            self.read_stack(item, sample, &mut call);
            self.read_literals(thread, &mut call);
            for (index, _) in call.kinds().filter(|(_, kind)| kind.is_string()) {
                call.guesses[index] = self.arguments.at(thread.pid, call.values[index]);
            }
            self.processes.enter(thread.pid, &mut call, time);
        }
        let pending = Pending { call, time, who: Who::of(thread), is_shown, printed_details: None };
        if pending.call.returns() == Returns::Never {
            return self.print_unreturned(pending);
        }
        if is_shown && self.shows_starts() {
            self.unprinted.insert((time, thread.identity.tid));
        }
        self.caller(thread).pending = Some(pending);
        Ok(())
    }

    pub(super) fn leave(
        &mut self,
        item: &Item<'_>,
        sample: &Sample<'_>,
        (number, result): (i64, i64),
        is_shown: bool,
    ) -> fmt::Result {
        let (thread, time, tid) = (&**item.thread, sample.time.unwrap_or(0), item.thread.identity.tid);
        let caller = self.caller(thread);
        let is_in_exec = std::mem::take(&mut caller.is_in_exec);
        caller.copied = None;
        // A program of the other width returns with its own number for `execve`.
        let pending = caller.pending.take_if(|Pending { call, .. }| {
            number == call.number || number == FORGOTTEN || call.is_exec() && is_in_exec
        });
        self.abandon(tid)?;
        let abi = self.source.abi_of(sample, self.processes.is_narrow(thread.pid));
        let unseen;
        let call = match &pending {
            Some(pending) => &pending.call,
            None => {
                let exec = || (0..Abi::NUMBERS).find(|number| abi.name(*number) == Some("execve"));
                let number = Some(number).filter(|number| *number != FORGOTTEN).or_else(|| is_in_exec.then(exec)?);
                let Some(number) = number else { return Ok(()) };
                // No argument of an unseen entry can pass for a descriptor or a command.
                unseen = Call::new(abi, number, [u64::MAX; 6]);
                &unseen
            }
        };
        let result = error_of(call.abi.signed(result as u64)).map_or(result, |error| (-error).into());
        self.processes.leave(thread.pid, call, result);
        let entry = pending.as_ref().filter(|pending| pending.is_shown);
        let start = entry.map(|entry| entry.time);
        start.inspect(|start| _ = self.unprinted.remove(&(*start, tid)));
        if entry.is_none() && !(is_shown && self.wants(call)) {
            return Ok(());
        }
        let duration = start.map(|start| time.saturating_sub(start));
        let tally = self.count(thread, sample);
        // The parent made that call, and has counted it.
        if !(start.is_none() && call.is_fork() && result == 0) {
            tally.add(call, result, duration);
        }
        let is_passed_over = self.settings.omits_lines
            || self.settings.least_duration.is_some_and(|least| duration.is_none_or(|duration| duration < least))
            || self.settings.only_failures && error_of(result).is_none();
        if is_passed_over || !self.load_stack(item, sample, self.settings.kernel_frames) {
            return Ok(());
        }
        self.print_return(&Who::of(thread), call, entry, Some((time, result)))?;
        self.conclude(thread)
    }

    /// Takes in what a call's arguments point to in a copy of the stack, which comes just before or after its entry.
    pub(super) fn take_copy(&mut self, item: &Item<'_>, sample: &Sample<'_>) {
        let is_narrow = self.processes.is_narrow(item.thread.pid);
        let Some(mut call) = self.source.entered(item.event, sample, is_narrow) else { return };
        self.read_stack(item, sample, &mut call);
        let caller = self.caller(item.thread);
        match caller.pending.as_mut().filter(|pending| is_same(&pending.call, &call)) {
            Some(pending) => add_details(&mut pending.call, call),
            None => caller.copied = Some(call),
        }
    }

    pub(super) fn take_path(&mut self, thread: &Thread, text: Option<Value<'_>>, pointer: Option<i64>) {
        // A probe that could not read the string gives an empty one.
        let Some(Value::Text(text @ [_, ..])) = text else { return };
        if pointer.is_none() {
            self.arguments.ran(thread.pid, text);
        }
        let Some(Pending { call, .. }) = &mut self.caller(thread).pending else { return };
        let paths = Vec::from_iter(call.kinds().filter(|(_, kind)| matches!(kind, Kind::Path)).map(|(index, _)| index));
        // The kernel makes up its own name for the program of `execveat`.
        let is_only_path = paths.len() == 1 && call.family() != "execveat";
        for index in paths {
            if pointer.map_or(is_only_path, |pointer| call.values[index] == pointer as u64) {
                call.details[index].get_or_insert_with(|| text.into());
            }
        }
    }

    fn read_stack(&self, item: &Item<'_>, sample: &Sample<'_>, call: &mut Call) {
        for (index, kind) in call.kinds().filter(|(_, kind)| kind.points_to_input()) {
            let memory = self.source.stack_from(item.event, sample, call.values[index]);
            if let Some(part) = memory.and_then(|memory| pointed_part(call, index, kind, memory)) {
                call.details[index] = Some(part.into());
            }
        }
    }

    fn read_literals(&mut self, thread: &Thread, call: &mut Call) {
        let Some(literals) = self.literals.as_mut().filter(|_| self.source.has_all_mappings) else { return };
        for (index, kind) in call.kinds().filter(|(_, kind)| kind.points_to_input()) {
            if call.details[index].is_none()
                && let Some(memory) = literals.read(thread, call.values[index])
            {
                call.details[index] = pointed_part(call, index, kind, &memory).map(Into::into);
            }
        }
    }

    fn wants(&self, call: &Call) -> bool {
        self.settings.calls.as_ref().is_some_and(|calls| calls.has(call.abi.name(call.number)))
    }

    /// Whether a call is known to be shown before it has returned.
    fn shows_starts(&self) -> bool {
        let settings = &self.settings;
        !settings.omits_lines
            && !settings.only_failures
            && settings.least_duration.is_none()
            && settings.least_frames == 0
    }

    /// Gives a line to each call that was entered before `time`, so that lines stay in order.
    pub(super) fn print_unfinished(&mut self, time: u64) -> fmt::Result {
        while let Some(&(start, tid)) = self.unprinted.first().filter(|(start, _)| *start < time) {
            self.unprinted.pop_first();
            if let Some(pending) = self.callers.get_mut(&tid).and_then(|caller| caller.pending.as_mut()) {
                pending.printed_details = Some(details(&pending.call));
                self.lines.begin(Some(start), Some(None), &pending.who)?;
                self.lines.unfinished(&pending.call)?;
            }
        }
        Ok(())
    }

    /// Gives up waiting for the return of a thread's call.
    pub(super) fn abandon(&mut self, tid: i32) -> fmt::Result {
        let Some(Pending { time, .. }) = self.callers.get(&tid).and_then(|caller| caller.pending.as_ref()) else {
            return Ok(());
        };
        self.print_unfinished(time.saturating_add(1))?;
        self.callers.entry(tid).and_modify(|caller| caller.pending = None);
        Ok(())
    }

    /// Shows a call in which its thread ended.
    pub(super) fn print_unreturned(&mut self, pending: Pending) -> fmt::Result {
        self.unprinted.remove(&(pending.time, pending.who.tid));
        if pending.is_shown && self.shows_starts() {
            self.print_return(&pending.who, &pending.call, Some(&pending), None)?;
            self.shown += 1;
        }
        Ok(())
    }

    fn print_return(
        &mut self,
        who: &Who,
        call: &Call,
        entry: Option<&Pending>,
        end: Option<(u64, i64)>,
    ) -> fmt::Result {
        let (start, (time, result)) = (entry.map(|entry| entry.time), end.unzip());
        let is_whole = entry.is_some_and(|entry| entry.printed_details.is_none());
        self.print_unfinished(start.filter(|_| is_whole).or(time).unwrap_or(u64::MAX))?;
        self.lines.begin(start, Some(time.zip(start).map(|(time, start)| time.saturating_sub(start))), who)?;
        for (index, _) in
            call.kinds().filter(|(index, kind)| entry.is_some() && kind.is_string() && call.values[*index] != 0)
        {
            match (&call.details[index], &call.guesses[index]) {
                (Some(_), _) => self.read_strings += 1,
                (None, Some(_)) => self.gaps.unsure_strings += 1,
                (None, None) => self.gaps.unread_strings += 1,
            }
        }
        if is_whole {
            return self.lines.finished(call, result);
        }
        let has_news = entry.and_then(|entry| entry.printed_details).is_some_and(|printed| printed < details(call));
        self.lines.continued(call, has_news, result)
    }
}
