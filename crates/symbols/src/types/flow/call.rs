//! What a call destroys, and what it returns.

use super::Analysis;
use super::got::Slot;
use super::objects::{Found, Object};
use super::state::{State, WORD};
use super::value::{Base, Origin, Value};
use crate::instructions::Flow;
use crate::types::graph::Kind;
use crate::types::path::{Path, Probe};

/// The register in which a function returns a pointer, on both architectures.
const RESULT: u8 = 0;
/// How much of the stack a callee is taken to change, from an address that it is given.
const PASSED_BYTES: u64 = 64;

pub(super) struct Call {
    target: Option<u64>,
    returns_to: u64,
}

impl Analysis<'_> {
    pub fn call(&mut self, state: &mut State, at: usize) {
        let instruction = &self.code.instructions[at];
        let call = Call { target: self.target(state, at), returns_to: instruction.end() };
        self.calls.insert(Origin::by(at, RESULT), call);
        for register in (0..32).filter(|&register| instruction.writes(register) && register != self.code.arch.sp()) {
            state.store(state.get(register), PASSED_BYTES, None);
            state.set(register, Value::DEAD);
        }
        state.set(RESULT, self.unknown(Origin::by(at, RESULT)));
    }

    /// The function that a call goes to, directly or by the global offset table.
    pub fn target(&self, state: &State, at: usize) -> Option<u64> {
        let instruction = &self.code.instructions[at];
        if let Flow::Call(Some(target)) = instruction.flow {
            return Some(target);
        }
        let operand = self.sum(state, instruction.memory?.address?).filter(|operand| operand.base == Base::Image)?;
        match self.program.got.slot(self.program.image, operand.offset as u64)? {
            Slot::Address(target) => Some(target),
            Slot::Import(_) => None,
        }
    }

    /// Left until a result is used as a pointer, since it may mean reading another unit.
    pub fn learn_from_callee(&mut self, origin: Origin) -> Option<()> {
        let call = self.calls.remove(&origin)?;
        let callee =
            self.call_sites.get(&call.returns_to).copied().or_else(|| self.graph.units.function_at(call.target?))?;
        let lineage = self.graph.units.entry(callee).map(|entry| self.graph.units.lineage(entry))?;
        let ty = self.graph.type_at(self.graph.units.type_in(&lineage)?)?;
        // C++ may return a small class in memory.
        if !matches!(ty.kind, Kind::Pointer(_)) && (!self.objects.is_rust || ty.size != WORD) {
            return None;
        }
        let path = Path::walk(&ty, Probe { offset: 0, stride: 0, width: WORD });
        let result = Found { object: Object::variable(ty, None), path, is_indexed: false };
        let pointer = self.objects.follow(&mut self.graph, &result)?;
        self.learn(Value::exactly(Base::Unknown(origin), 0), pointer);
        Some(())
    }
}
