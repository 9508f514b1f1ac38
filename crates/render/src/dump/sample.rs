//! Every field of a sample.

use tachy_format::{Attr, BranchStack, Context, Counters, CpuMode, ReadFormat, Registers, Sample, SampleType};
use tachy_tasks::Thread;

use crate::script::branches::{kind_name, speculation_name};
use crate::script::registers::Architecture;
use crate::script::text::{Hex, Text, put_page_size};

/// Appends what follows the record's kind.
pub(super) fn put(sample: &Sample<'_>, attr: &Attr, architecture: &Architecture, out: &mut Vec<u8>) {
    let has = |field| attr.sample_type.intersects(field);
    let Sample { misc, pid, tid, period, ip, addr, .. } = *sample;
    out.format(format_args!("(IP, {misc:#x}): {pid}/{tid}: {} period: {period} addr: {}\n", Hex(ip), Hex(addr)));
    if has(SampleType::CALLCHAIN) {
        put_chains(sample, attr, out);
    }
    if attr.has_branch_call_stack() {
        put_addresses("branch callstack", calls(&sample.branches).collect::<Vec<_>>().into_iter(), out);
    } else if has(SampleType::BRANCH_STACK) {
        put_branches(&sample.branches, out);
    }
    if !sample.branches.counters.is_empty() {
        put_addresses("branch stack counters", sample.branches.counters.iter(), out);
    }
    put_registers("user", attr.sample_regs_user, &sample.user_regs, architecture, out);
    put_registers("intr", attr.sample_regs_intr, &sample.intr_regs, architecture, out);
    if has(SampleType::STACK_USER) {
        out.format(format_args!(
            "... ustack: size {}, offset {:#x}\n",
            sample.user_stack.filled,
            stack_offset(sample, attr)
        ));
    }
    put_memory(sample, attr, out);
    if has(SampleType::READ) {
        put_counters(&sample.counters, attr.read_format, out);
    }
    if has(SampleType::CGROUP) {
        out.format(format_args!("... cgroup: {}\n", sample.cgroup));
    }
    if has(SampleType::AUX) {
        out.format(format_args!("... aux: size {}\n", sample.aux.len()));
    }
}

/// Where in the record the stack's size is: after every field that comes before it.
fn stack_offset(sample: &Sample<'_>, attr: &Attr) -> usize {
    use SampleType as Field;
    let before = Field::from_bits_retain(Field::STACK_USER.bits() - 1) | Field::IDENTIFIER;
    let mut start = Vec::new();
    let attr = Attr { sample_type: attr.sample_type & before, ..attr.clone() };
    sample.encode(&attr, tachy_format::ByteOrder::NATIVE, &mut start).map_or(0, |()| start.len())
}

/// The thread and the file.
pub(super) fn put_place(sample: &Sample<'_>, thread: &Thread, out: &mut Vec<u8>) {
    let place = thread.locate(sample.mode(), sample.ip);
    let file = match (place.dso(), sample.mode()) {
        (Some(dso), _) => &dso.name,
        (None, CpuMode::Hypervisor) => "[hypervisor]",
        (None, _) => "<not found>",
    };
    out.put(" ... thread: ").untrusted(thread.name.as_bytes()).put(":").decimal(0, thread.identity.tid);
    out.put("\n ...... dso: ").untrusted(file.as_bytes()).put("\n");
}

fn put_addresses(title: &str, addresses: impl ExactSizeIterator<Item = u64>, out: &mut Vec<u8>) {
    out.put("... ").put(title).put(": nr:").decimal(0, addresses.len()).put("\n");
    for (index, address) in addresses.enumerate() {
        out.put("..... ").decimal(2, index).put(": ").hex_word(address).put("\n");
    }
}

/// The function that was entered last, then each call that has not returned.
fn calls(branches: &BranchStack<'_>) -> impl Iterator<Item = u64> {
    branches.iter().take(1).map(|branch| branch.to).chain(branches.iter().map(|branch| branch.from))
}

fn put_chains(sample: &Sample<'_>, attr: &Attr, out: &mut Vec<u8>) {
    if attr.has_branch_call_stack()
        && !sample.branches.is_empty()
        && let Some(marker) = sample.callchain.iter().position(|word| word == Context::USER)
    {
        let joined: Vec<u64> = sample.callchain.iter().take(marker + 1).chain(calls(&sample.branches)).collect();
        put_addresses("LBR call chain", joined.into_iter(), out);
    }
    put_addresses("FP chain", sample.callchain.iter(), out);
}

fn put_branches(branches: &BranchStack<'_>, out: &mut Vec<u8>) {
    out.put("... branch stack: nr:").decimal(0, branches.len()).put("\n");
    for (index, branch) in branches.iter().enumerate() {
        let flags = branch.flags;
        out.put("..... ").decimal(2, index).put(": ").hex_word(branch.from).put(" -> ").hex_word(branch.to);
        out.put(" ").decimal(0, flags.cycles()).put(" cycles ");
        let set = [flags.mispredicted(), flags.predicted(), flags.aborted(), flags.in_transaction()];
        out.extend(set.into_iter().zip(*b"MPAT").map(|(is_set, letter)| if is_set { letter } else { b' ' }));
        let reserved = flags.0 >> 33;
        out.put(" ").hex(reserved).put(" ").put(kind_name(flags));
        out.put(" ").put(speculation_name(flags).unwrap_or("")).put("\n");
    }
}

fn put_registers(title: &str, mask: u64, registers: &Registers<'_>, architecture: &Architecture, out: &mut Vec<u8>) {
    let abi = match registers.abi {
        0 => return,
        1 => "32-bit",
        2 => "64-bit",
        _ => "unknown",
    };
    out.format(format_args!("... {title} regs: mask {mask:#x} ABI {abi}\n"));
    for (name, value) in architecture.named(mask, registers) {
        out.put(".... ").put(name).spaces(5usize.saturating_sub(name.len())).put(" 0x").hex_word(value).put("\n");
    }
}

fn put_memory(sample: &Sample<'_>, attr: &Attr, out: &mut Vec<u8>) {
    let (has, weight) = (|field| attr.sample_type.contains(field), sample.weight);
    if has(SampleType::WEIGHT) {
        out.format(format_args!("... weight: {weight}\n"));
    } else if has(SampleType::WEIGHT_STRUCT) {
        out.format(format_args!("... weight: {},{:#x},{:#x}\n", weight as u32, (weight >> 32) as u16, weight >> 48));
    }
    if has(SampleType::DATA_SRC) {
        out.put(" . data_src: 0x").hex(sample.data_src).put("\n");
    }
    if has(SampleType::PHYS_ADDR) {
        out.put(" .. phys_addr: 0x").hex(sample.phys_addr).put("\n");
    }
    for (field, of, size) in [
        (SampleType::DATA_PAGE_SIZE, "data", sample.data_page_size),
        (SampleType::CODE_PAGE_SIZE, "code", sample.code_page_size),
    ] {
        if has(field) {
            put_page_size(out.put(" .. ").put(of).put(" page size: "), size);
            out.put("\n");
        }
    }
    if has(SampleType::TRANSACTION) {
        out.put("... transaction: ").hex(sample.transaction).put("\n");
    }
}

pub(super) fn put_counters(counters: &Counters<'_>, format: ReadFormat, out: &mut Vec<u8>) {
    out.put("... sample_read:\n");
    for (state, time) in [("enabled", counters.time_enabled()), ("running", counters.time_running())] {
        if let Some(time) = time {
            out.put("...... time ").put(state).put(" ").hex_word(time).put("\n");
        }
    }
    if format.contains(ReadFormat::GROUP) {
        out.put(".... group nr ").decimal(0, counters.values().len()).put("\n");
    }
    for counter in counters.values() {
        out.put("..... id ").hex_word(counter.id.unwrap_or(0)).put(", value ").hex_word(counter.value);
        if let Some(lost) = counter.lost {
            out.put(", lost ").decimal(0, lost);
        }
        out.put("\n");
    }
}
