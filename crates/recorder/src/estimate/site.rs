//! What the code around a sampled address says of the access that came before it.

use tachy_format::Operation;
use tachy_symbols::instructions::{Access, Flow, Function, Instruction};
use tachy_unwind::{Arch, Registers};

use super::rewind::rewind;

/// How many instructions are followed back.
const LONGEST_TRAIL: usize = 12;

/// Why a sample was taken.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Trigger {
    /// An interrupt waits for the oldest instruction to finish, so it lands just after a slow one.
    Timer,
    /// x86 traps after the access, and Arm before it.
    Watchpoint,
}

/// An access that a sample may be of.
pub(super) struct Candidate {
    /// The file's own address of its instruction.
    pub at: u64,
    pub access: Access,
    /// The instructions that ran before the sample, latest first, and how many of them ran since it began.
    trail: Vec<Instruction>,
    depth: usize,
}

/// One sampled address.
pub(super) struct Site {
    /// As the file has it.
    pub address: u64,
    /// The likeliest first.
    pub candidates: Vec<Candidate>,
    /// The instructions that probably ran last, latest first, as far back as the earliest store among them.
    lead_up: Vec<Instruction>,
}

impl Candidate {
    pub fn operation(&self) -> Operation {
        let kinds = [(self.access.reads, Operation::LOAD), (self.access.writes, Operation::STORE)];
        kinds.into_iter().filter(|(applies, _)| *applies).map(|(_, kind)| kind).collect()
    }

    /// Its data's address, given the sample's registers and how far above its own addresses the file is loaded.
    pub fn address(&self, now: &Registers, bias: u64) -> Option<u64> {
        let address = self.access.address?;
        let since = &self.trail[..self.depth];
        let unchanged = |register| now.get(register).filter(|_| !since.iter().any(|it| it.writes(register)));
        address.evaluate(bias, unchanged).or_else(|| {
            let before = rewind(now, &self.trail, bias)[self.depth];
            address.evaluate(bias, |register| before.get(register))
        })
    }
}

impl Site {
    /// `None` if no instruction starts at the address.
    pub fn new(function: &Function, address: u64, trigger: Trigger) -> Option<Self> {
        let (code, at) = (Code(function), function.index_of(address)?);
        let is_own = code.get(at).memory.is_some_and(|access| access.is_repeated);
        let own = is_own.then(Vec::new);
        let ways: Vec<Vec<usize>> = match (trigger, function.arch()) {
            (Trigger::Timer, _) => own.or_else(|| code.likely_way(at)).into_iter().collect(),
            (Trigger::Watchpoint, Arch::Aarch64) => vec![Vec::new()],
            (Trigger::Watchpoint, Arch::X86_64) => code.ways(at).chain(own).collect(),
        };
        let candidates = ways.into_iter().filter_map(|way| {
            let (instruction, depth) = (code.get(way.last().copied().unwrap_or(at)), way.len());
            let trail = code.trail(at, way, Code::only_predecessor);
            Some(Candidate { at: instruction.address, access: instruction.memory?, trail, depth })
        });
        let mut lead_up = code.trail(at, Vec::new(), |code, at| code.loop_end(at).or(code.only_predecessor(at)));
        lead_up.truncate(lead_up.iter().rposition(is_store).map_or(0, |earliest| earliest + 1));
        Some(Self { address, candidates: candidates.collect(), lead_up })
    }

    /// Where the stores just before the last instruction probably went.
    ///
    /// A store waits in a buffer, and holds up only some later instruction, so it may never be sampled itself.
    pub fn recent_stores(&self, now: &Registers, bias: u64) -> impl Iterator<Item = u64> {
        let states = rewind(now, &self.lead_up, bias).into_iter().skip(1);
        let stores = self.lead_up.iter().zip(states).skip(1).filter(|(instruction, _)| is_store(instruction));
        stores.filter_map(move |(store, before)| store.memory?.address?.evaluate(bias, |register| before.get(register)))
    }
}

fn is_store(instruction: &Instruction) -> bool {
    instruction.memory.is_some_and(|access| access.writes)
}

/// A function's instructions, by their indexes.
#[derive(Clone, Copy)]
struct Code<'a>(&'a Function);

impl Code<'_> {
    fn get(self, index: usize) -> Instruction {
        self.0.instructions()[index]
    }

    /// After a call, what ran last is in another function.
    fn is_call(self, index: usize) -> bool {
        matches!(self.get(index).flow, Flow::Call(_))
    }

    fn only_predecessor(self, at: usize) -> Option<usize> {
        only(self.0.predecessors(at)).filter(|before| !self.is_call(*before))
    }

    /// The branch that closes a loop which starts here. It is taken far more often than the loop is entered.
    fn loop_end(self, at: usize) -> Option<usize> {
        // Code that is moved out of line also jumps back, but from beyond a return or a jump.
        let closes = |end: &usize| *end >= at && (at..=*end).all(|index| self.get(index).flow.falls_through());
        only(self.0.predecessors(at).filter(closes))
    }

    /// The instructions from this one back to an access that ends with it.
    fn way_through(self, last: usize) -> Option<Vec<usize>> {
        let instruction = self.get(last);
        if matches!(instruction.flow, Flow::Branch(_)) {
            // A comparison with memory and its branch finish as one.
            let is_fused = |first: &usize| self.get(*first).can_fuse && self.get(*first).memory.is_some();
            return last.checked_sub(1).filter(is_fused).map(|first| vec![last, first]);
        }
        (instruction.memory.is_some() && !self.is_call(last)).then(|| vec![last])
    }

    /// Every way here from an access.
    fn ways(self, at: usize) -> impl Iterator<Item = Vec<usize>> {
        self.0.predecessors(at).filter_map(move |last| self.way_through(last))
    }

    fn likely_way(self, at: usize) -> Option<Vec<usize>> {
        self.loop_end(at).map_or_else(|| only(self.ways(at)), |end| self.way_through(end))
    }

    /// Extends a way to `at` further back.
    fn trail(self, at: usize, mut way: Vec<usize>, before: fn(Self, usize) -> Option<usize>) -> Vec<Instruction> {
        while way.len() < LONGEST_TRAIL
            && let Some(earlier) = before(self, way.last().copied().unwrap_or(at)).filter(|it| !way.contains(it))
        {
            way.push(earlier);
        }
        way.into_iter().map(|index| self.get(index)).collect()
    }
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}

#[cfg(test)]
mod tests {
    use super::*;

    const BIAS: u64 = 0x7000_0000;

    /// The offset and data address of the access that a timer's sample at the `|` is given. Register n holds n << 12.
    fn tick(arch: Arch, code: &str) -> Option<(u64, Option<u64>)> {
        let (site, registers) = site(arch, code, Trigger::Timer);
        site.candidates.first().map(|candidate| (candidate.at, candidate.address(&registers, BIAS)))
    }

    fn site(arch: Arch, code: &str, trigger: Trigger) -> (Site, Registers) {
        let (digits, mut registers) = (code.replace(' ', ""), Registers::at(0));
        let (at, digits) = (digits.find('|').unwrap() as u64 / 2, digits.replace('|', ""));
        let byte = |at| u8::from_str_radix(&digits[at..at + 2], 16).unwrap();
        let function = Function::decode(arch, 0, &Vec::from_iter((0..digits.len()).step_by(2).map(byte)));
        (0..32).for_each(|register| registers.set(register, Some(u64::from(register) << 12)));
        (Site::new(&function, at, trigger).unwrap(), registers)
    }

    #[test]
    fn x86_samples_go_back_to_their_access() {
        let cases = [
            ("mov rax,[rdi+8]", "488b4708 | c3", Some((0, Some(0x5008)))),
            ("mov eax,[rip+16]", "8b0510000000 | c3", Some((0, Some(BIAS + 22)))),
            ("mov rax,[rdi]; inc rax", "488b07 48ffc0 | c3", None),
            ("mov rdi,[rdi+8]", "488b7f08 | c3", Some((0, None))),
            (
                "mov rax,rsi; shl rax,4; add rax,rdi; mov rax,[rax]",
                "4889f0 48c1e004 4801f8 488b00 | c3",
                Some((10, Some(0x45000))),
            ),
            ("mov rdx,rdi; mov rdi,[rdi+8]", "4889fa 488b7f08 | c3", Some((3, Some(0x1008)))),
            ("lea rax,[rdi+8]; inc rdi; mov eax,[rax]", "488d4708 48ffc7 8b00 | c3", Some((7, Some(0x5007)))),
            ("cmp [rdi],eax; jne: not taken", "3907 7501 | 90 c3", Some((0, Some(0x5000)))),
            ("cmp [rdi],eax; jne: taken", "3907 7501 c3 | c3", Some((0, Some(0x5000)))),
            ("a load, then a loop that spins on memory", "8b06 | 3907 75fc c3", Some((2, Some(0x5000)))),
            ("a load, then a loop that counts", "8b06 | ffc8 75fc c3", None),
            ("a store that a branch skips", "85c0 7402 8907 | c3", Some((4, Some(0x5000)))),
            ("either of two accesses", "3906 7402 8907 | c3", None),
            ("push rbx", "53 | c3", Some((0, Some(0x7000)))),
            ("pop rbx", "5b | c3", Some((0, Some(0x6ff8)))),
            ("call [rax]", "ff10 | c3", None),
            ("within rep stosb", "90 | f3aa c3", Some((1, Some(0x5000)))),
            ("mov rax,fs:[40]", "64488b042528000000 | c3", Some((0, None))),
        ];
        for (text, code, expected) in cases {
            assert_eq!(tick(Arch::X86_64, code), expected, "{text}");
        }
    }

    #[test]
    fn arm_samples_go_back_to_their_access() {
        let cases = [
            ("ldr x0,[x1],#8", "208440f8 | c0035fd6", Some((0, Some(0xff8)))),
            ("ldr x0,[x1,#8]!", "208c40f8 | c0035fd6", Some((0, Some(0x1000)))),
            ("adrp x0,0; ldr x0,[x0,#16]", "00000090 000840f9 | c0035fd6", Some((4, Some(BIAS + 16)))),
            ("ldr x0,[x1]; cbz x0", "200040f9 400000b4 | 1f2003d5 c0035fd6", None),
        ];
        for (text, code, expected) in cases {
            assert_eq!(tick(Arch::Aarch64, code), expected, "{text}");
        }
        let (site, registers) = site(Arch::Aarch64, "200040f9 | 400000f9", Trigger::Watchpoint);
        assert_eq!((site.candidates[0].at, site.candidates[0].address(&registers, BIAS)), (4, Some(0x2000)));
    }

    #[test]
    fn a_store_in_the_last_turn_of_a_loop_is_remembered() {
        // mov [rsi],eax; then the sample; mov [rdi+8],eax; dec ecx; jne
        let (site, registers) = site(Arch::X86_64, "90 8906 | 894708 ffc9 75f7 c3", Trigger::Timer);
        assert_eq!(Vec::from_iter(site.recent_stores(&registers, BIAS)), [0x5008]);
    }
}
