//! A sample's fields, in their order.

use std::cell::RefCell;

use tachy_analysis::{Item, SampleRoom};
use tachy_format::{Event, Registers, Sample};
use tachy_tasks::Thread;

use super::branches;
use super::carry::Gap;
use super::fields::Fields;
use super::layout::{EventLayout, Layout};
use super::prefix::Origin;
use super::printer::Parts;
use super::text::{Text, put_hex_row, put_page_size};
use crate::data_source;

/// The `flags` field says what kind of branch a decoded hardware trace saw, so it is blank for ordinary samples.
const FLAGS_WIDTH: usize = 24;

/// One sample, and what is known of it.
pub(super) struct Entry<'a> {
    pub item: &'a Item<'a>,
    pub sample: &'a Sample<'a>,
    pub thread: &'a Thread,
    event: &'a Event,
    style: &'a EventLayout,
    pub layout: &'a Layout,
}

impl Entry<'_> {
    #[inline]
    pub fn has(&self, field: Fields) -> bool {
        self.style.fields.intersects(field)
    }
}

impl Parts<'_> {
    #[inline]
    pub(super) fn put_sample(&mut self, item: &Item<'_>, layout: &Layout, out: &mut Vec<u8>) {
        let mut room = SampleRoom::default();
        let (Some(sample), style, thread) = (item.read_sample(&mut room), &layout.by_event[item.event], &**item.thread)
        else {
            return;
        };
        if !self.options.filter.allows_sample(sample, thread, &mut self.names.resolver) {
            return;
        }
        // A sample that is hidden can still switch others on or off.
        if self.is_routed {
            self.gaps.leave(out, Gap::Start(item.event));
        }
        if !style.is_hidden {
            let event = &layout.events.header().events()[item.event];
            self.put_entry(&Entry { item, sample, thread, event, style, layout }, out);
        }
        if self.is_routed {
            self.gaps.leave(out, Gap::End);
        }
    }

    #[inline]
    fn put_entry(&mut self, entry: &Entry<'_>, out: &mut Vec<u8>) {
        let Entry { item, sample, thread, style, .. } = *entry;
        let Sample { pid, tid, cpu, time, .. } = *sample;
        let origin = Origin { record: item.record, name: &thread.name, pid, tid, cpu, time: time.unwrap_or(0) };
        self.prefix.put(&origin, style, &mut self.gaps, out);
        if entry.has(Fields::PERIOD) {
            self.period.put(sample.period, out, |out| _ = out.unsigned(10, sample.period).put(" "));
        }
        if entry.has(Fields::EVENT) {
            out.put(&style.label);
        }
        if entry.has(Fields::FLAGS) {
            out.spaces(FLAGS_WIDTH);
        }
        if style.is_branch {
            self.put_branch(entry, out);
        } else {
            self.put_data(entry, out);
            self.put_location(entry, out);
            self.put_source_line(entry, out);
            self.put_state(entry, out);
        }
        out.put("\n");
        if entry.has(Fields::SRCCODE) {
            self.put_source_code(entry, &thread.locate(sample.mode(), sample.ip), out);
        }
    }

    fn put_branch(&mut self, entry: &Entry<'_>, out: &mut Vec<u8>) {
        self.put_location(entry, out);
        if entry.has(Fields::ADDR) {
            self.put_address(entry, out.put(" => "));
        }
        self.put_instruction(entry, out);
        self.put_source_line(entry, out);
    }

    /// The fields before the location.
    #[inline]
    fn put_data(&mut self, entry: &Entry<'_>, out: &mut Vec<u8>) {
        let sample = entry.sample;
        if entry.has(Fields::TRACE) {
            self.put_trace(entry, out);
        }
        if entry.has(Fields::ADDR) {
            self.put_address(entry, out);
        }
        if entry.has(Fields::DATA_SRC) {
            let start = out.len();
            data_source::put(sample.data_src, out);
            self.gaps.leave(out, Gap::DataSourcePadding(out.len() - start));
        }
        let (weight, later_parts) = match entry.style.has_weight_parts {
            true => (sample.weight & u64::from(u32::MAX), sample.weight >> 32),
            false => (sample.weight, 0),
        };
        let costs = [
            (Fields::WEIGHT, weight),
            (Fields::INS_LAT, later_parts & 0xffff),
            (Fields::RETIRE_LAT, later_parts >> 16),
        ];
        for (_, cost) in costs.into_iter().filter(|(field, _)| entry.has(*field)) {
            out.decimal(16, cost);
        }
        if entry.has(Fields::CGROUP) {
            self.gaps.leave(out.put(" "), Gap::Cgroup(sample.cgroup));
        }
    }

    fn put_trace(&mut self, entry: &Entry<'_>, out: &mut Vec<u8>) {
        let Some(format) = entry.layout.events.format(entry.event) else { return };
        let (start, names) = (out.len(), RefCell::new(&mut self.names));
        let kernel_symbol = |address| {
            let mut names = names.borrow_mut();
            let place = names.resolver.locate(entry.thread, tachy_format::CpuMode::Kernel, address);
            names.symbol(entry.thread, &place).map(|(name, inside)| (String::from_utf8_lossy(name).into(), inside))
        };
        format.print(entry.sample.raw, &kernel_symbol, out);
        if !out[start..].iter().fold(true, |plain, byte| plain & (b' '..=b'~').contains(byte)) {
            let text = out.split_off(start);
            out.untrusted(&text);
        }
    }

    fn put_address(&mut self, entry: &Entry<'_>, out: &mut Vec<u8>) {
        out.hex_column(entry.sample.addr);
        if entry.style.names_address {
            self.names.put_place(entry.thread, &entry.thread.locate_any(entry.sample.addr), entry.style.fields, out);
        }
    }

    #[inline]
    fn put_location(&mut self, entry: &Entry<'_>, out: &mut Vec<u8>) {
        let Entry { sample, thread, event, style, .. } = *entry;
        if style.has_stack {
            self.frames.load_stack(entry.item, sample, &event.attr, &mut self.names.resolver);
            self.frames.put_stack(thread, style.fields, &mut self.names, out.put("\n"));
        } else if entry.has(Fields::IP) {
            out.put(" ").hex_column(sample.ip);
            if entry.has(Fields::SYM | Fields::DSO) {
                let place = self.names.resolver.locate(thread, sample.mode(), sample.ip);
                self.names.put_place(thread, &place, style.fields, out);
            }
        }
    }

    /// Only for a sample without a stack: frames bring their own.
    #[inline]
    fn put_source_line(&mut self, entry: &Entry<'_>, out: &mut Vec<u8>) {
        if entry.has(Fields::SRCLINE) && !entry.style.has_stack {
            let place = self.names.resolver.locate(entry.thread, entry.sample.mode(), entry.sample.ip);
            self.frames.put_source_line("\n  ", entry.thread, &place, &mut self.names, out);
        }
    }

    /// The fields after the location.
    #[inline]
    fn put_state(&mut self, entry: &Entry<'_>, out: &mut Vec<u8>) {
        let (sample, attr) = (entry.sample, &entry.event.attr);
        if entry.has(Fields::IREGS) {
            put_registers(entry.layout, attr.sample_regs_intr, &sample.intr_regs, out);
        }
        if entry.has(Fields::UREGS) {
            put_registers(entry.layout, attr.sample_regs_user, &sample.user_regs, out);
        }
        if entry.has(Fields::BRANCHES) {
            branches::put(sample, entry.thread, entry.style.fields, &mut self.names, out);
        }
        if entry.has(Fields::BPF_OUTPUT) {
            put_bpf_output(sample.raw, out);
        }
        if entry.has(Fields::INSTRUCTION) {
            self.put_instruction(entry, out);
        }
        if entry.has(Fields::PATH) {
            self.put_path(entry, out);
        }
        if entry.has(Fields::PHYS_ADDR) {
            out.hex_column(sample.phys_addr);
        }
        if entry.has(Fields::DATA_PAGE_SIZE) {
            put_page_size(out.put(" "), sample.data_page_size);
        }
        if entry.has(Fields::CODE_PAGE_SIZE) {
            put_page_size(out.put(" "), sample.code_page_size);
        }
    }
}

fn put_registers(layout: &Layout, mask: u64, registers: &Registers<'_>, out: &mut Vec<u8>) {
    if registers.abi != 0 {
        out.put(" ABI:").decimal(0, registers.abi).put(" ");
        for (name, value) in layout.architecture.named(mask, registers) {
            out.right(5, name).put(":0x").hex(value).put(" ");
        }
    }
}

/// The bytes that a BPF program wrote, and again as a string if that is all they are.
fn put_bpf_output(bytes: &[u8], out: &mut Vec<u8>) {
    out.put("\n");
    for (row, chunk) in bytes.chunks(8).enumerate() {
        out.right(17, if row == 0 { "BPF output:" } else { "" }).format(format_args!(" {:04x}:", row * 8));
        put_hex_row(out, chunk, 8);
    }
    let (text, rest) = bytes.split_at(bytes.iter().take_while(|byte| (b' '..=b'~').contains(byte)).count());
    if !rest.is_empty() && rest.iter().all(|&byte| byte == 0) {
        out.right(17, "BPF string:").put(" \"").put(text).put("\"\n");
    }
}
