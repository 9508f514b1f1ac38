//! Follows pointers through one function, from where the DWARF names them to where they are used.
//!
//! Each register holds a [`Value`]: an object, an offset into it, and the stride of whatever index was added. Values
//! flow forwards until they settle. One of unknown type remembers where it arose, so that what a variable says of it
//! later holds from there in the next round.

mod bind;
mod call;
mod callers;
mod code;
mod extra;
mod factors;
mod got;
mod join;
mod learn;
mod locate;
mod objects;
mod references;
mod scopes;
mod settle;
mod state;
mod step;
mod value;
mod variables;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

pub(super) use self::callers::Handovers;
pub(super) use self::got::Got;
pub(super) use self::references::References;

use self::call::Call;
use self::callers::Handover;
use self::code::Code;
use self::objects::Objects;
use self::scopes::Contents;
use self::state::State;
use self::value::{Origin, Value};
use self::variables::Variables;
use super::entries;
use super::globals::Variable;
use super::graph::{Graph, Type};
use super::outline::Language;
use super::units::{Die, Unit};
use super::{Accessed, describe};
use crate::Binary;
use crate::elf::Elf;

/// What each instruction accesses, by its address.
pub(super) type Accesses = HashMap<u64, (Accessed, Arc<Type>)>;

/// The binary that a function is in.
#[derive(Clone, Copy)]
pub(super) struct Program<'a> {
    pub binary: &'a Binary,
    /// The file that has its code.
    pub image: &'a Elf,
    pub got: &'a Got,
    pub references: &'a References,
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
    /// What values of unknown type are taken to be in this round.
    learned: HashMap<Origin, Value>,
    /// What the function shows them to be, and what its callers do.
    lessons: HashMap<Origin, Vec<Value>>,
    suggested: HashMap<Origin, Value>,
    /// Those that are used as addresses.
    dereferenced: HashSet<Origin>,
    /// What each call goes to, until its result is used as a pointer.
    calls: HashMap<Origin, Call>,
    /// By the address that the call returns to.
    call_sites: HashMap<u64, Die>,
    globals: HashMap<u64, Option<Variable>>,
    /// The outcomes of `bind`, which is asked the same again and again.
    bound: HashMap<(Value, Value, bool), Value>,
}

/// `None` if its code is missing, is for another architecture, or is too large.
pub(super) fn accesses(
    program: Program<'_>,
    graph: Graph<'_>,
    function: Die,
    callers: &mut Handovers,
) -> Option<Accesses> {
    let mut accesses = Accesses::new();
    follow(program, graph, function, Some(callers), |analysis, state, at| {
        if let Some(found) = analysis.locate_access(state, at) {
            let accessed = describe::accessed(&found.path.steps, found.object.name.as_deref());
            accesses.insert(analysis.code.instructions[at].address, accessed);
        }
    })?;
    Some(accesses)
}

/// Its own callers are not asked, so one question never spreads through the program.
fn handovers(program: Program<'_>, graph: Graph<'_>, function: Die) -> Option<Vec<Handover>> {
    let mut handovers = Vec::new();
    follow(program, graph, function, None, |analysis, state, at| analysis.add_handovers(state, at, &mut handovers))?;
    Some(handovers)
}

/// Calls `visit` with the final state before each instruction.
fn follow(
    program: Program<'_>,
    mut graph: Graph<'_>,
    function: Die,
    callers: Option<&mut Handovers>,
    visit: impl FnMut(&mut Analysis<'_>, &State, usize),
) -> Option<()> {
    let function = graph.units.entry(function)?;
    let code = Code::decode(program.image, &entries::ranges(&function.unit, &function.raw))?;
    let mut objects = Objects::new(function.unit.outline().language == Language::Rust);
    let contents = Contents::of(&mut graph, &function, objects.is_rust);
    let variables = Variables::read(&mut graph, &mut objects, &function, contents.variables, &code);
    let mut analysis = Analysis {
        program,
        graph: graph.reborrow(),
        unit: function.unit.clone(),
        code: &code,
        variables: &variables,
        objects,
        learned: HashMap::new(),
        lessons: HashMap::new(),
        suggested: HashMap::new(),
        dereferenced: HashSet::new(),
        calls: HashMap::new(),
        call_sites: contents.callees,
        globals: HashMap::new(),
        bound: HashMap::new(),
    };
    analysis.run(&function, callers, visit)
}
