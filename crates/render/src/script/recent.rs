//! Text that was just made and is likely to be needed again: a thread's name and ids, and the lines of its callers.

use std::sync::Arc;

use tachy_analysis::{Frame, Item};
use tachy_format::CpuMode;
use tachy_tasks::Thread;

use super::text::put_start;

const THREADS: usize = 256;
const LINE_BITS: u32 = 11;
/// With its key, a line takes two cache lines. Longer ones are made afresh.
const MAX_LINE: usize = 110;

/// One thread as it was at some time, printed for one event. An address means one thing within it.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct View(u64);

struct Known {
    thread: Arc<Thread>,
    key: (usize, i32, i32),
    view: View,
    text: Box<[u8]>,
}

pub(super) struct RecentThreads {
    slots: Box<[Option<Known>; THREADS]>,
    last_view: View,
}

impl RecentThreads {
    pub fn new() -> Self {
        Self { slots: Box::new([const { None }; THREADS]), last_view: View::default() }
    }

    pub fn forget(&mut self) {
        self.slots.fill_with(|| None);
    }

    /// Appends what `make` would.
    #[inline]
    pub fn put(
        &mut self,
        item: &Item<'_>,
        (pid, tid): (i32, i32),
        out: &mut Vec<u8>,
        make: impl FnOnce(&mut Vec<u8>),
    ) -> View {
        let (key, slot) =
            ((item.event, pid, tid), &mut self.slots[(tid as u32 as usize ^ (item.event * 61)) % THREADS]);
        if let Some(known) = slot.as_ref().filter(|known| Arc::ptr_eq(&known.thread, item.thread) && known.key == key) {
            out.extend_from_slice(&known.text);
            return known.view;
        }
        let start = out.len();
        make(out);
        self.last_view.0 += 1;
        *slot = Some(Known { thread: item.thread.clone(), key, view: self.last_view, text: out[start..].into() });
        self.last_view
    }
}

#[derive(Clone)]
#[repr(align(64))]
struct Line {
    view: View,
    address: u64,
    mode: CpuMode,
    length: u8,
    text: [u8; MAX_LINE],
}

pub(super) struct RecentLines(Vec<Line>);

impl RecentLines {
    pub fn new() -> Self {
        let vacant = Line { view: View::default(), address: 0, mode: CpuMode::Unknown, length: 0, text: [0; MAX_LINE] };
        Self(vec![vacant; 1 << LINE_BITS])
    }

    /// Appends what `make` would.
    #[inline]
    pub fn put(&mut self, view: View, frame: Frame, out: &mut Vec<u8>, make: impl FnOnce(&mut Vec<u8>)) {
        let mixed = frame.address.wrapping_add(view.0).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let line = &mut self.0[(mixed >> (64 - LINE_BITS)) as usize];
        if (line.view == view) & (line.address == frame.address) & (line.mode == frame.mode) {
            return put_start(out, &line.text, line.length.into());
        }
        let start = out.len();
        make(out);
        if let Some(text) = line.text.get_mut(..out.len() - start) {
            text.copy_from_slice(&out[start..]);
            (line.view, line.address, line.mode, line.length) = (view, frame.address, frame.mode, text.len() as u8);
        }
    }
}
