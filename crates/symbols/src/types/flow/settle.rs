//! Runs the blocks of a function until nothing changes.

use std::collections::BTreeSet;

use super::state::State;
use super::value::{Base, Origin, Value};
use super::{Analysis, Handovers};
use crate::types::entries::Entry;

/// One round finds what is not known, the next has that, and a third has what follows from it.
const MAX_ROUNDS: usize = 3;
/// How often the average instruction may be visited in a round. Real functions settle within ten.
const MAX_VISITS: usize = 48;

impl Analysis<'_> {
    pub fn run(
        &mut self,
        function: &Entry,
        callers: Option<&mut Handovers>,
        mut visit: impl FnMut(&mut Self, &State, usize),
    ) -> Option<()> {
        self.learn_from_entry_values();
        let mut starts = self.settle()?;
        if let Some(callers) = callers {
            self.learn_from_callers(function, callers);
        }
        for _ in 1..MAX_ROUNDS {
            let conclusions = self.conclusions();
            if conclusions == self.learned {
                break;
            }
            self.learned = conclusions;
            starts = self.settle()?;
        }
        for (block, start) in self.code.blocks.iter().zip(starts) {
            let Some(mut state) = start else { continue };
            for at in block.instructions.clone() {
                self.apply_variables(&mut state, at);
                visit(self, &state, at);
                self.step(&mut state, at);
            }
        }
        Some(())
    }

    /// The state at the start of each block. `None` if it does not settle.
    fn settle(&mut self) -> Option<Vec<Option<State>>> {
        let code = self.code;
        let mut starts: Vec<Option<State>> = vec![None; code.blocks.len()];
        let mut is_final = vec![false; code.blocks.len()];
        let mut visits = MAX_VISITS * code.instructions.len();
        // Exception handlers are reached by no jump, and what they cannot know must not spoil the rest.
        for first in 0..code.blocks.len() {
            if starts[first].is_some() || code.blocks[first].is_padding {
                continue;
            }
            starts[first] = Some(self.fresh_state(code.blocks[first].instructions.start));
            let (mut pending, mut visited) = (BTreeSet::from([first]), Vec::new());
            while let Some(block) = pending.pop_first() {
                let mut state = starts[block].clone()?;
                for at in code.blocks[block].instructions.clone() {
                    visits = visits.checked_sub(1)?;
                    self.apply_variables(&mut state, at);
                    self.step(&mut state, at);
                }
                visited.push(block);
                for &next in code.blocks[block].successors.iter().filter(|&&next| !is_final[next]) {
                    if self.flow_into(&mut starts[next], &state, code.blocks[next].instructions.start, next <= block) {
                        pending.insert(next);
                    }
                }
            }
            visited.into_iter().for_each(|block| is_final[block] = true);
        }
        Some(starts)
    }

    fn fresh_state(&self, at: usize) -> State {
        let mut state = State::new(|register| self.unknown(Origin::before(at, register)));
        let frame = if at == 0 { Value::CFA.plus(-self.code.arch.pushed_by_call()) } else { Value::frame(at) };
        state.set(self.code.arch.sp(), frame);
        state
    }

    /// Whether that changed the state in which the block at `at` starts.
    fn flow_into(&mut self, start: &mut Option<State>, arriving: &State, at: usize, is_loop: bool) -> bool {
        let Some(start) = start else {
            *start = Some(arriving.clone());
            return true;
        };
        let join = if is_loop { Self::join_in_loop } else { Self::join };
        start.merge(arriving, |register, old, new| match register {
            // They differ only after a call that does not return.
            Some(register) if register == self.code.arch.sp() => Some(old),
            Some(register) => Some(join(self, old, new).unwrap_or_else(|| {
                let unknown = self.unknown(Origin::before(at, register));
                [old, new].into_iter().fold(unknown, |sum, value| self.join(sum, value).unwrap_or(sum))
            })),
            None => join(self, old, new),
        })
    }

    /// A value that arises without a type, unless an earlier round found one.
    pub fn unknown(&self, origin: Origin) -> Value {
        self.learned.get(&origin).copied().unwrap_or(Value::exactly(Base::Unknown(origin), 0))
    }
}
