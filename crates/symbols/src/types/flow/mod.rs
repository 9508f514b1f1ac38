//! Follows pointers through one function, from where the DWARF names them to where they are used.
//!
//! Each register holds a [`Value`]: an object, an offset into it, and the stride of whatever index was added. Values
//! flow forwards until they settle. One of unknown type remembers where it arose, so that what a variable says of it
//! later holds from there in the next round.

mod bind;
mod call;
mod code;
mod extra;
mod factors;
mod got;
mod locate;
mod objects;
mod scopes;
mod state;
mod step;
mod value;
mod variables;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

pub(super) use self::got::Got;

use self::call::Call;
use self::code::Code;
use self::objects::Objects;
use self::scopes::Contents;
use self::state::State;
use self::value::{Base, Origin, Value};
use self::variables::Variables;
use super::globals::Variable;
use super::graph::{Graph, Type};
use super::outline::Language;
use super::units::{Die, Unit};
use super::{Accessed, describe};
use crate::Binary;
use crate::elf::Elf;

/// One round finds what is not known, the next has that, and a third has what follows from it.
const MAX_ROUNDS: usize = 3;
/// How often the average instruction may be visited in a round. Real functions settle within ten.
const MAX_VISITS: usize = 48;

/// What each instruction accesses, by its address.
pub(super) type Accesses = HashMap<u64, (Accessed, Arc<Type>)>;

/// The binary that a function is in.
#[derive(Clone, Copy)]
pub(super) struct Program<'a> {
    pub binary: &'a Binary,
    /// The file that has its code.
    pub image: &'a Elf,
    pub got: &'a Got,
    /// How far the symbol table's addresses are above the code's.
    pub shift: u64,
}

struct Analysis<'a> {
    program: Program<'a>,
    graph: Graph<'a>,
    unit: Arc<Unit>,
    code: &'a Code,
    variables: &'a Variables,
    objects: Objects,
    /// What values of unknown type have turned out to be. `None` where the evidence disagrees.
    learned: HashMap<Origin, Option<Value>>,
    /// The same, for the next round.
    lessons: HashMap<Origin, Option<Value>>,
    /// What each call goes to, until its result is used as a pointer.
    calls: HashMap<Origin, Call>,
    /// By the address that the call returns to.
    call_sites: HashMap<u64, Die>,
    globals: HashMap<u64, Option<Variable>>,
    /// The outcomes of `bind`, which is asked the same again and again.
    bound: HashMap<(Value, Value, bool), Value>,
}

/// `None` if its code is missing, is for another architecture, or is too large.
pub(super) fn analyse<'a>(program: Program<'a>, mut graph: Graph<'a>, function: Die) -> Option<Accesses> {
    let function = graph.units.entry(function)?;
    let code = Code::decode(program.image, &super::entries::ranges(&function.unit, &function.raw))?;
    let mut objects = Objects::new(function.unit.outline().language == Language::Rust);
    let contents = Contents::of(&mut graph, &function, objects.is_rust);
    let variables = Variables::read(&mut graph, &mut objects, &function, contents.variables, &code);
    let mut analysis = Analysis {
        program,
        graph: Graph { units: graph.units, cache: graph.cache },
        unit: function.unit,
        code: &code,
        variables: &variables,
        objects,
        learned: HashMap::new(),
        lessons: HashMap::new(),
        calls: HashMap::new(),
        call_sites: contents.callees,
        globals: HashMap::new(),
        bound: HashMap::new(),
    };
    analysis.learn_from_entry_values();
    let mut starts = Vec::new();
    for round in 0..MAX_ROUNDS {
        if round > 0 && analysis.learned == analysis.lessons {
            break;
        }
        analysis.learned = analysis.lessons.clone();
        starts = analysis.settle()?;
    }
    Some(analysis.accesses(starts))
}

impl Analysis<'_> {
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
    fn unknown(&self, origin: Origin) -> Value {
        self.learned.get(&origin).copied().flatten().unwrap_or(Value::exactly(Base::Unknown(origin), 0))
    }

    fn accesses(&mut self, starts: Vec<Option<State>>) -> Accesses {
        let mut accesses = Accesses::new();
        for (block, mut state) in self.code.blocks.iter().zip(starts).filter_map(|(block, start)| Some((block, start?)))
        {
            for at in block.instructions.clone() {
                self.apply_variables(&mut state, at);
                if let Some(found) = self.locate_access(&state, at) {
                    let accessed = describe::accessed(&found.path.steps, found.object.name.as_deref());
                    accesses.insert(self.code.instructions[at].address, accessed);
                }
                self.step(&mut state, at);
            }
        }
        accesses
    }
}
