//! Where a sample was taken: its own address or its stack, with source lines and inlined functions.

use hashbrown::HashMap;
use tachy_analysis::{Frame, Item, Resolver, StackReader};
use tachy_format::{Attr, CpuMode, Header, Sample};
use tachy_tasks::{DsoId, Place, Thread};

use super::Options;
use super::fields::Fields;
use super::names::Names;
use super::registers::Architecture;
use super::text::{Text, hex_column};
use crate::printable;

/// When a worker knows the source of more places than this, it forgets them all.
const MAX_SOURCES: usize = 1 << 17;

/// A function at some place, and its line there, as text.
struct Source {
    function: Box<str>,
    line: Box<str>,
}

/// The stack that was last printed for a thread. The next usually shares most of its callers, whose text is then copied.
#[derive(Default)]
struct Printed {
    /// Where the thread is in memory, and the fields.
    of: Option<(usize, Fields)>,
    /// Outermost first, each with the bytes from the start of its text to the end of the stack's.
    frames: Vec<(Frame, usize)>,
    /// Where the text ends.
    end: usize,
}

pub(super) struct Frames<'a> {
    options: &'a Options,
    architecture: Architecture,
    stack: Vec<Frame>,
    /// Where the text of each of those frames starts.
    starts: Vec<usize>,
    /// By thread id.
    printed: [Printed; 32],
    /// Innermost first, and never empty.
    sources: HashMap<(DsoId, u64, bool), Box<[Source]>>,
    reader: StackReader,
}

impl<'a> Frames<'a> {
    pub fn new(options: &'a Options, architecture: Architecture, header: &Header) -> Self {
        let (stack, starts, printed, sources) = Default::default();
        Self { options, architecture, stack, starts, printed, sources, reader: StackReader::new(header) }
    }

    /// Call when the text so far, or its batch, is gone.
    pub fn forget_printed(&mut self) {
        self.printed.iter_mut().for_each(|printed| printed.of = None);
    }

    /// Appends the `srcline` field of a place, after `lead`, unless nothing is mapped there.
    pub fn put_source_line(
        &mut self,
        lead: &str,
        thread: &Thread,
        place: &Place<'_>,
        names: &mut Names<'_>,
        out: &mut Vec<u8>,
    ) {
        if let Some(source) = self.sources(thread, place, false, &mut names.resolver).first() {
            out.put(lead).put(&*source.line);
        }
    }

    #[inline]
    pub fn load_stack(&mut self, item: &Item<'_>, sample: &Sample<'_>, attr: &Attr, resolver: &mut Resolver) {
        self.reader.load((item, sample, attr), resolver, self.options.max_stack.unwrap_or(usize::MAX), &mut self.stack);
        // Where a copied stack cannot be unwound, the registers still say where it ends.
        if sample.user_stack.filled != 0
            && let [inner @ .., Frame::TRUNCATED] = &self.stack[..]
            && inner.last().is_none_or(|frame| frame.mode != CpuMode::User)
            && self.options.max_stack.is_none_or(|limit| inner.len() < limit)
            && let Some(address) = self.architecture.instruction_pointer(attr.sample_regs_user, &sample.user_regs)
        {
            self.stack.insert(inner.len(), Frame { address, mode: CpuMode::User, is_return: false });
        }
    }

    /// Appends a line for each frame of the stack that was loaded.
    #[inline]
    pub fn put_stack(&mut self, thread: &Thread, fields: Fields, names: &mut Names<'_>, out: &mut Vec<u8>) {
        let (slot, of) =
            (thread.identity.tid as usize % self.printed.len(), (std::ptr::from_ref(thread).addr(), fields));
        let last = &mut self.printed[slot];
        if last.of.replace(of) != Some(of) {
            last.frames.clear();
        }
        let shared = last.frames.iter().zip(self.stack.iter().rev()).take_while(|((old, _), new)| old == *new).count();
        last.frames.truncate(shared);
        self.stack.truncate(self.stack.len() - shared);
        let has_ended = self.put_frames(thread, fields, names, out);
        let last = &mut self.printed[slot];
        if has_ended && (shared > 0 || self.starts.len() < self.stack.len()) {
            return last.frames.clear();
        }
        if let Some((_, length)) = last.frames.last() {
            out.extend_from_within(last.end - length..last.end);
        }
        last.end = out.len();
        last.frames.extend(self.stack.iter().zip(&self.starts).rev().map(|(frame, start)| (*frame, out.len() - start)));
    }

    /// Returns whether it stopped at a frame after which no other is printed.
    #[inline]
    fn put_frames(&mut self, thread: &Thread, fields: Fields, names: &mut Names<'_>, out: &mut Vec<u8>) -> bool {
        self.starts.clear();
        let needs_source = self.options.inline || fields.contains(Fields::SRCLINE);
        let is_usual = !needs_source && self.options.stop_at.is_empty() && fields.contains(Fields::SYM | Fields::DSO);
        let mut finder = thread.finder();
        for index in 0..self.stack.len() {
            let frame = self.stack[index];
            self.starts.push(out.len());
            if frame == Frame::TRUNCATED {
                // Whatever the fields, it must not pass for an address.
                out.put("\t").hex_column(0).put(" [truncated]").put(if fields.contains(Fields::DSO) {
                    " ([unknown])\n"
                } else {
                    "\n"
                });
                return true;
            }
            let place = names.resolver.complete(thread, finder.locate(frame.mode, frame.address));
            // Without frame pointers, most frames are words that point nowhere.
            if is_usual && place.mapping.is_none() {
                let mut line = *b"\t0123456789abcdef [unknown] ([unknown])\n";
                line[1..17].copy_from_slice(&hex_column(frame.address));
                out.put(line);
                continue;
            }
            let line = match needs_source {
                true => self.put_inlined(thread, &place, frame.is_return, fields, names, out),
                false => None,
            };
            names.put_place(thread, &place, fields, out.put("\t").hex_column(frame.address));
            if let Some(line) = line {
                out.put("\n  ").put(line);
            }
            out.put("\n");
            let mut is_here =
                |stop: &String| names.symbol(thread, &place).is_some_and(|(name, _)| name == stop.as_bytes());
            if self.options.stop_at.iter().any(&mut is_here) {
                return true;
            }
        }
        false
    }

    /// Appends the inlined functions, if they are wanted, and returns the frame's own `srcline`, if that is.
    fn put_inlined(
        &mut self,
        thread: &Thread,
        place: &Place<'_>,
        is_return: bool,
        fields: Fields,
        names: &mut Names<'_>,
        out: &mut Vec<u8>,
    ) -> Option<&str> {
        let (inline, has) = (self.options.inline, |field| fields.contains(field));
        let sources = self.sources(thread, place, is_return, &mut names.resolver);
        let (own, inlined) = if inline { sources.split_last()? } else { (sources.first()?, &[][..]) };
        for source in inlined {
            out.put("\t").hex_column(place.address);
            if has(Fields::SYM) {
                out.put(" ").put(&*source.function);
                if let Some((_, inside)) = names.symbol(thread, place).filter(|_| has(Fields::SYMOFF)) {
                    out.put("+0x").hex(inside);
                }
            }
            if has(Fields::SRCLINE) {
                out.put("\n  ").put(&*source.line);
            }
            out.put(" (inlined)\n");
        }
        has(Fields::SRCLINE).then_some(&*own.line)
    }

    /// Empty where nothing is mapped.
    fn sources(&mut self, thread: &Thread, place: &Place<'_>, is_return: bool, resolver: &mut Resolver) -> &[Source] {
        let Some(dso) = place.dso() else { return &[] };
        if self.sources.len() > MAX_SOURCES {
            self.sources.clear();
        }
        self.sources.entry((dso.id, place.offset(), is_return)).or_insert_with(|| {
            let address = resolver.link_address(thread, place).unwrap_or(place.offset());
            let source = |function: Option<&str>, line: Option<(&str, u32)>| {
                let line = match line {
                    Some((path, line)) if self.options.full_source_path => format!("{path}:{line}"),
                    Some((path, line)) => format!("{}:{line}", path.rsplit('/').next().unwrap_or(path)),
                    None => format!("{}[{address:x}]", dso.short_name),
                };
                Source { function: printable(function.unwrap_or("[unknown]")).into(), line: printable(&line).into() }
            };
            let frames = resolver.source_frames(thread, place, is_return);
            let known = frames.iter().map(|frame| {
                source(frame.function.as_deref(), frame.file.as_deref().map(|file| (file, frame.line.unwrap_or(0))))
            });
            known.chain(frames.is_empty().then(|| source(None, None))).collect()
        })
    }
}
