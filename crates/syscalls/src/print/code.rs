//! Addresses as names: call stacks, page faults, and the kernel's text for tracepoints.

use std::cell::RefCell;
use std::fmt::{self, Write};

use tachy_analysis::{Frame, Item, Resolver, StackReader};
use tachy_format::{Attr, CpuMode, Label, Sample, SampleType};
use tachy_render::printable;
use tachy_tasks::Thread;
use tachy_tracepoint::EventFormat;

/// The column of a stack's frames.
const INDENT: usize = 39;

pub(crate) struct Code {
    pub resolver: Resolver,
    pub stacks: StackReader,
    /// Those of the last sample that was loaded.
    pub frames: Vec<Frame>,
}

impl Code {
    pub fn load_stack(&mut self, item: &Item<'_>, sample: &Sample<'_>, attr: &Attr, keeps_kernel: bool) {
        self.frames.clear();
        if attr.sample_type.contains(SampleType::CALLCHAIN) {
            self.stacks.load((item, sample, attr), &mut self.resolver, usize::MAX, &mut self.frames);
            self.frames.retain(|frame| keeps_kernel || frame.mode == CpuMode::User);
        }
    }

    pub fn write_stack(&mut self, thread: &Thread, most: Option<usize>, out: &mut String) -> fmt::Result {
        for frame in self.frames.iter().take(most.unwrap_or(usize::MAX)) {
            if *frame == Frame::TRUNCATED {
                writeln!(out, "{:INDENT$}{}", "", Label::Truncated.name())?;
                continue;
            }
            let place = self.resolver.locate(thread, frame.mode, frame.address.saturating_sub(frame.is_return.into()));
            let name = self.resolver.symbol(thread, &place).map(|symbol| self.resolver.name(&symbol));
            let name = name.unwrap_or_else(|| format!("[{:#x}]", frame.address));
            let file = place.dso().map_or("[unknown]", |dso| &dso.name);
            writeln!(out, "{:INDENT$}{} ({})", "", printable(&name), printable(file))?;
        }
        Ok(())
    }

    /// Appends the code that faulted, and what it touched.
    pub fn write_fault(&mut self, thread: &Thread, sample: &Sample<'_>, attr: &Attr, out: &mut String) -> fmt::Result {
        let code = self.resolver.locate(thread, sample.mode(), sample.ip);
        match self.resolver.symbol(thread, &code) {
            Some(symbol) => {
                let (name, inside) = (self.resolver.name(&symbol), code.offset().wrapping_sub(symbol.start));
                write!(out, " [{}+{inside:#x}] => ", printable(&name))?;
            }
            None => write!(out, " [{:#x}] => ", sample.ip)?,
        }
        let data = thread.locate(CpuMode::User, sample.addr);
        let kind = match data.mapping {
            _ if !attr.sample_type.contains(SampleType::ADDR) => write!(out, "?").map(|()| '?'),
            Some(mapping) => write!(out, "{}@{:#x}", printable(&mapping.dso.name), data.offset())
                .map(|()| if mapping.is_data { 'd' } else { 'x' }),
            None => write!(out, "{:#x}", sample.addr).map(|()| '?'),
        }?;
        writeln!(out, " ({kind}{})", if sample.mode() == CpuMode::Kernel { 'k' } else { '.' })
    }

    pub fn write_kernel_text(&mut self, thread: &Thread, format: &EventFormat, raw: &[u8], out: &mut String) {
        let (resolver, mut text) = (RefCell::new(&mut self.resolver), Vec::new());
        format.print(raw, &|address| resolver.borrow_mut().kernel_function(thread, address), &mut text);
        out.push_str(&printable(&String::from_utf8_lossy(&text)));
    }
}
