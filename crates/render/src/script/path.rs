//! The instructions that ran between a sample's branches, from the oldest branch to the sample itself.

use tachy_format::{Branch, BranchSampleType, Header};
use tachy_tasks::Place;

use super::code::Instruction;
use super::fields::Fields;
use super::printer::Parts;
use super::sample::Entry;
use super::text::Text;

/// No code runs straight for more bytes than this, so a longer stretch has lost its branches.
const LONGEST_STRETCH: u64 = 16384;
/// How far the last stretch is followed when the sample is not ahead of it.
const UNFINISHED_STRETCH: u64 = 128;
/// A branch instruction is padded to this.
const BRANCH_WIDTH: usize = 30;

struct Walker<'w, 'p, 'e> {
    parts: &'w mut Parts<'p>,
    entry: &'w Entry<'e>,
    out: &'w mut Vec<u8>,
    /// Where the function that was named last starts.
    function: Option<u64>,
    cycles: u64,
}

impl Parts<'_> {
    /// Appends `brstackinsn` and the fields that go with it.
    pub(super) fn put_path(&mut self, entry: &Entry<'_>, out: &mut Vec<u8>) {
        let most = self.options.max_blocks.filter(|most| *most > 0).map_or(usize::MAX, |most| most.saturating_add(1));
        let branches: Vec<Branch> = entry.sample.branches.iter().take(most).collect();
        let Some(&newest) = branches.first() else { return };
        let mut walker = Walker { parts: self, entry, out: out.put("\n"), function: None, cycles: 0 };
        for (index, branch) in branches.iter().enumerate().rev() {
            walker.walk_to_branch(branches.get(index + 1).map(|before| before.to), *branch, index);
        }
        if newest.from != entry.sample.ip && !newest.flags.aborted() {
            walker.walk_to_sample(newest.to);
        }
    }
}

impl<'e> Walker<'_, '_, 'e> {
    /// `start` is `None` for the oldest branch, since it is not known how that was reached.
    fn walk_to_branch(&mut self, start: Option<u64>, branch: Branch, index: usize) {
        let (mut address, mut count) = (start.unwrap_or(branch.from), 0);
        if address == 0 || branch.from.wrapping_sub(address) > LONGEST_STRETCH {
            return;
        }
        while address <= branch.from {
            let Some((place, instruction)) = self.begin(address, true) else { break };
            count += 1;
            if address == branch.from {
                self.put_branch(&place, &instruction, (branch, index), start.map(|_| count));
                return self.end(&place);
            }
            self.put_plain(&instruction);
            self.end(&place);
            address = address.saturating_add(instruction.length);
        }
        if count > 0 {
            self.out.put("\tmismatch of LBR data and executable\n");
        }
    }

    fn walk_to_sample(&mut self, start: u64) {
        let own = self.entry.sample.ip;
        let (mut address, length) = match own.checked_sub(start) {
            None => (start, UNFINISHED_STRETCH),
            Some(length) if length > LONGEST_STRETCH => (own, 0),
            Some(length) => (start, length),
        };
        let first = address;
        while address.wrapping_sub(first) <= length
            && let Some((place, instruction)) = self.begin(address, address == first)
        {
            self.put_plain(&instruction);
            self.end(&place);
            // The hardware stops recording a little before the sample is taken.
            if instruction.always_branches && address != own {
                self.out.put("\t... not reaching sample ...\n");
                return;
            }
            address = address.wrapping_add(instruction.length);
        }
    }

    /// Starts an instruction's line, after one for its function if that is wanted and has changed.
    fn begin(&mut self, address: u64, names_function: bool) -> Option<(Place<'e>, std::sync::Arc<Instruction>)> {
        let (thread, Parts { names, frames, code, .. }) = (self.entry.thread, &mut *self.parts);
        let place = thread.locate_any(address);
        let instruction = code.instruction(thread, &place, &mut names.resolver)?;
        if let Some((name, inside)) = names.symbol(thread, &place).filter(|_| names_function)
            && self.function.replace(address.wrapping_sub(inside)) != self.function
        {
            self.out.put("\t").put(name);
            if inside > 0 {
                self.out.put("+").decimal(0, inside);
            }
            self.out.put(":");
            if self.entry.has(Fields::SRCLINE) {
                frames.put_source_line("\t", thread, &place, names, self.out);
            }
            self.out.put("\n");
        }
        self.out.put("\t").hex_word(address).put("\t");
        Some((place, instruction))
    }

    fn end(&mut self, place: &Place<'_>) {
        self.out.put("\n");
        if self.entry.has(Fields::SRCCODE) {
            self.parts.put_source_code(self.entry, place, self.out);
        }
    }

    fn put_text(&mut self, instruction: &Instruction) {
        match self.entry.has(Fields::BRSTACKDISASM) {
            true => self.out.put(&instruction.text),
            false => self.out.put("insn: ").put(&instruction.bytes).put(" "),
        };
    }

    fn put_plain(&mut self, instruction: &Instruction) {
        self.put_text(instruction);
        if self.entry.has(Fields::BRSTACKINSNLEN) {
            self.out.put("\tilen: ").decimal(0, instruction.length);
        }
    }

    /// `count` is the number of instructions since the branch before.
    fn put_branch(
        &mut self,
        place: &Place<'_>,
        instruction: &Instruction,
        (branch, index): (Branch, usize),
        count: Option<u64>,
    ) {
        let (end, entry, flags) = (self.out.len() + BRANCH_WIDTH, self.entry, branch.flags);
        self.put_text(instruction);
        let (out, Parts { names, frames, .. }) = (&mut *self.out, &mut *self.parts);
        out.spaces(end.saturating_sub(out.len())).put("\t");
        if entry.has(Fields::BRSTACKINSNLEN) {
            out.put("ilen: ").decimal(0, instruction.length).put("\t");
        }
        if entry.has(Fields::SRCLINE) {
            frames.put_source_line(" srcline: ", entry.thread, place, names, out);
            out.put("\t");
        }
        if entry.has(Fields::BRCNTR) {
            let counts = entry.sample.branches.counters.get(index).unwrap_or(0);
            put_counts(entry.layout.events.header(), entry.item.event, counts, out.put("br_cntr: "));
            out.put("\t");
        }
        let words = [
            (flags.predicted(), " PRED"),
            (flags.mispredicted(), " MISPRED"),
            (flags.in_transaction(), " INTX"),
            (flags.aborted(), " ABORT"),
        ];
        words.iter().filter(|(is_set, _)| *is_set).fold(out.put("#"), |out, (_, word)| out.put(word));
        if flags.cycles() != 0 {
            self.cycles += u64::from(flags.cycles());
            out.format(format_args!(" {} cycles [{}]", flags.cycles(), self.cycles));
            if let Some(count) = count {
                out.format(format_args!(" {:.2} IPC", count as f64 / f64::from(flags.cycles())));
            }
        }
    }
}

/// Appends a letter for each time that an event of the sample's group happened since the branch before. The events
/// that are counted so are A, B and so on, through the whole recording.
fn put_counts(header: &Header, event: usize, mut counts: u64, out: &mut Vec<u8>) {
    let features = &header.features;
    let mut caps = features.cpu_pmu_caps.iter().flatten().chain(features.pmu_caps.iter().flat_map(|pmu| &pmu.caps));
    let width = caps.find(|(key, _)| key == "branch_counter_width").and_then(|(_, bits)| bits.parse::<u32>().ok());
    let Some(width) = width.filter(|bits| (1..=8).contains(bits)) else { return };
    let mut groups = features.groups.iter().map(|it| it.leader as usize..it.leader as usize + it.members as usize);
    let members = groups.find(|members| members.contains(&event)).unwrap_or(event..event + 1);
    let events = header.events().iter().enumerate();
    let counted = events.filter(|(_, it)| it.attr.branch_sample_type.contains(BranchSampleType::COUNTERS));
    for (_, letter) in counted.zip(b'A'..=b'Z').filter(|((index, _), _)| members.contains(index)) {
        out.extend(std::iter::repeat_n(letter, (counts % (1 << width)) as usize));
        counts >>= width;
    }
}
