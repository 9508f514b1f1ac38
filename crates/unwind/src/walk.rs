//! Following a stack from its innermost frame outwards.

use hashbrown::HashMap;
use tachy_format::{CpuMode, Cut, UNWOUND_DEPTH};
use tachy_symbols::Binary;
use tachy_symbols::unwind::{Rule, Rules, Stuck};
use tachy_tasks::{DsoId, DsoKind, Finder, Place, Thread};

use crate::known::{Key, KnownRules};
use crate::{Arch, Memory, Registers};

/// When more addresses than this are known, all are forgotten.
const MAX_KNOWN: usize = 1 << 18;
/// A frame pointer that is further than this from the stack pointer is just a number.
const LARGEST_FRAME: u64 = 16 << 20;
/// Room in a chain for the kernel's frames and the markers.
const MAX_FRAMES: usize = UNWOUND_DEPTH as usize - 1000;

/// The way to the files that code is in.
pub trait Files {
    /// The very build that is mapped at a place.
    fn binary(&mut self, thread: &Thread, place: &Place<'_>) -> Option<&Binary>;

    /// Fills as much of `buffer` as it can with a running thread's code, and returns how much that is.
    fn read_code(&mut self, _thread: &Thread, _address: u64, _buffer: &mut [u8]) -> usize {
        0
    }
}

/// One call that has not returned, or the interrupted function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frame {
    /// Where it goes on.
    pub pc: u64,
    /// A call returns there.
    pub is_return: bool,
    /// Its stack pointer; 0 if that is not known.
    pub sp: u64,
    /// Where on the stack `pc` was found; 0 if it was not.
    pub slot: u64,
}

impl Frame {
    /// An address within the instruction that the frame is at. A call may be its function's last.
    #[inline]
    pub fn address(&self) -> u64 {
        self.pc.wrapping_sub(self.is_return.into())
    }
}

/// A stack, as far as it has been followed.
#[derive(Clone, Debug)]
pub struct Walk {
    /// Innermost first.
    pub frames: Vec<Frame>,
    /// Why it stops before the thread's entry, if it does.
    pub cut: Option<Cut>,
    /// Those of the last frame.
    pub(crate) registers: Registers,
}

impl Default for Walk {
    fn default() -> Self {
        Self { frames: Vec::new(), cut: None, registers: Registers::at(0) }
    }
}

/// Unwinds stacks, and remembers the rule for each address that it has met.
pub struct Unwinder {
    arch: Arch,
    known: KnownRules,
    checks: Checks,
}

/// What is asked of the instructions when a rule is in doubt.
#[derive(Default)]
struct Checks {
    follows_call: HashMap<Key, bool>,
    frame_pointer_heights: HashMap<Key, Option<i64>>,
}

impl Unwinder {
    /// One that knows nothing yet.
    pub fn new(arch: Arch) -> Self {
        Self { arch, known: KnownRules::default(), checks: Checks::default() }
    }

    /// Forgets the rules for these files, whose code may have changed.
    pub fn forget(&mut self, is_stale: impl Fn(DsoId) -> bool) {
        self.known.forget(is_stale);
    }

    /// Its architecture.
    pub fn arch(&self) -> Arch {
        self.arch
    }

    /// Replaces `walk` with the stack of a thread that had these registers.
    pub fn unwind(
        &mut self,
        thread: &Thread,
        registers: Registers,
        memory: Memory<'_>,
        files: &mut impl Files,
        walk: &mut Walk,
    ) {
        walk.frames.clear();
        walk.frames.push(Frame { pc: registers.pc, is_return: false, sp: memory.start, slot: 0 });
        walk.registers = registers;
        self.resume(thread, memory, files, walk);
    }

    /// Goes on from the last frame of a walk, with other memory.
    pub fn resume(&mut self, thread: &Thread, memory: Memory<'_>, files: &mut impl Files, walk: &mut Walk) {
        if self.known.size() + self.checks.follows_call.len() > MAX_KNOWN {
            *self = Self::new(self.arch);
        }
        walk.cut = self.follow(thread, memory, files, walk).err();
    }

    fn follow(
        &mut self,
        thread: &Thread,
        memory: Memory<'_>,
        files: &mut impl Files,
        walk: &mut Walk,
    ) -> Result<(), Cut> {
        let (arch, Walk { frames, registers, .. }) = (self.arch, walk);
        let mut finder = thread.finder();
        let mut place = code_at(&mut finder, frames.last().ok_or(Cut::NoRule)?.address()).ok_or(Cut::NoRule)?;
        while frames.len() < MAX_FRAMES {
            let Some(frame) = frames.last_mut() else { break };
            let key = key_of(&place, frame.is_return);
            let (fp_before, checks) = (registers.get(arch.fp()), &mut self.checks);
            let (rule, slot) = match self.known.at(arch, thread, &place, key, files) {
                Rules::Outermost => return Ok(()),
                Rules::Unknown => return Err(Cut::NoRule),
                Rules::Certain(rule) if fp_before.is_none() && rule.needs_frame_pointer() => {
                    let height = *checks
                        .frame_pointer_heights
                        .entry(key)
                        .or_insert_with(|| files.binary(thread, &place)?.frame_pointer_height(key.1, key.2));
                    registers
                        .set(arch.fp(), height.filter(|_| frame.sp != 0).map(|by| frame.sp.wrapping_add_signed(by)));
                    checks.first_sound(arch, std::slice::from_ref(rule), thread, registers, memory, files)?
                }
                Rules::Certain(rule) => (rule, rule.step(registers, memory).map_err(cut_of)?),
                Rules::Guesses(rules) => checks.first_sound(arch, rules, thread, registers, memory, files)?,
            };
            if registers.pc == 0 {
                return Ok(());
            }
            // The code that ends a signal handler is returned to without a call.
            frame.is_return &= !rule.is_signal_frame;
            let caller = Frame {
                pc: registers.pc,
                is_return: !rule.is_signal_frame,
                sp: registers.get(arch.sp()).unwrap_or(0),
                slot,
            };
            let has_moved_out = match (frame.sp, caller.sp) {
                // The handler may have had a stack of its own.
                _ if rule.is_signal_frame => true,
                (_, 0) => registers.get(arch.fp()) > fp_before || registers.get(arch.fp()) == Some(0),
                (inner, outer) => outer > inner || outer == inner && !frame.is_return,
            };
            place = code_at(&mut finder, caller.address()).filter(|_| has_moved_out).ok_or(Cut::NoRule)?;
            frames.push(caller);
        }
        Err(Cut::DepthLimit)
    }
}

impl Checks {
    /// Steps by the first rule that leads to an address which could be returned to.
    fn first_sound<'r>(
        &mut self,
        arch: Arch,
        rules: &'r [Rule],
        thread: &Thread,
        registers: &mut Registers,
        memory: Memory<'_>,
        files: &mut impl Files,
    ) -> Result<(&'r Rule, u64), Cut> {
        let is_fp_near = registers.get(arch.fp()).is_some_and(|fp| fp.wrapping_sub(memory.start) < LARGEST_FRAME);
        for rule in rules {
            let mut caller = *registers;
            match rule.step(&mut caller, memory) {
                Ok(slot) if self.can_return_to(thread, caller.pc, files) => {
                    *registers = caller;
                    return Ok((rule, slot));
                }
                // A less likely rule must not stand in for one that could not be tried.
                Err(Stuck::NotCopied) if is_fp_near || !rule.needs_frame_pointer() => return Err(Cut::BeyondCopy),
                _ => {}
            }
        }
        Err(Cut::NoRule)
    }

    fn can_return_to(&mut self, thread: &Thread, address: u64, files: &mut impl Files) -> bool {
        let Some(place) = code_at(&mut thread.finder(), address.wrapping_sub(1)) else { return false };
        let key = key_of(&place, true);
        // V8 makes its interpreter's return addresses by hand, inside its own file, so a thread that has generated
        // code is given the benefit of the doubt.
        *self.follows_call.entry(key).or_insert_with(|| {
            files.binary(thread, &place).and_then(|binary| binary.can_return_to(key.1)).unwrap_or(true)
                || thread.mappings.iter().any(|mapping| mapping.dso.kind == DsoKind::Jit)
        })
    }
}

#[inline]
fn code_at<'t>(finder: &mut Finder<'t>, address: u64) -> Option<Place<'t>> {
    Some(finder.locate(CpuMode::User, address)).filter(|place| place.mapping.is_some_and(|mapping| !mapping.is_data))
}

#[inline]
fn key_of(place: &Place<'_>, is_return: bool) -> Key {
    (place.dso().map_or(DsoId(0), |dso| dso.id), place.offset().wrapping_add(is_return.into()), is_return)
}

fn cut_of(stuck: Stuck) -> Cut {
    if stuck == Stuck::NotCopied { Cut::BeyondCopy } else { Cut::NoRule }
}
