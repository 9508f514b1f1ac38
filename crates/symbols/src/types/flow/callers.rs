//! What a function's callers pass to it, for when its own variables say little, as a thread's `void *` does.

use std::collections::HashMap;
use std::sync::Arc;

use super::Analysis;
use super::objects::Object;
use super::state::State;
use super::value::{Base, Origin, Value};
use crate::instructions::Flow;
use crate::types::describe;
use crate::types::entries::Entry;
use crate::types::graph::Kind;
use crate::types::units::Die;
use crate::unwind::Arch;

/// A function that more than this many others refer to is too general to have one answer.
const MAX_CALLERS: usize = 6;

/// A pointer, in terms that mean the same in any function.
#[derive(Clone)]
pub(super) struct Argument {
    object: Object,
    offset: i64,
    stride: u64,
}

/// One call of a function, or one passing of it as a callback with its argument after it.
pub(in crate::types) struct Handover {
    function: u64,
    is_callback: bool,
    arguments: Vec<Option<Argument>>,
}

/// What each function that has been asked hands over.
pub(in crate::types) type Handovers = HashMap<Die, Arc<[Handover]>>;

fn argument_registers(arch: Arch) -> &'static [u8] {
    match arch {
        Arch::X86_64 => &[5, 4, 1, 2, 8, 9],
        Arch::Aarch64 => &[0, 1, 2, 3, 4, 5, 6, 7],
    }
}

impl Analysis<'_> {
    /// Learns the arguments on which all callers agree.
    pub fn learn_from_callers(&mut self, function: &Entry, known: &mut Handovers) -> Option<()> {
        let is_callback = self.takes_only_a_void_pointer(function);
        let registers = argument_registers(self.code.arch).iter().map(|&register| Origin::before(0, register));
        let is_vague = |origin: &Origin| match self.lessons.get(origin) {
            Some(lessons) => {
                !lessons.iter().filter_map(|it| self.objects.get(*it)).any(|it| describe::is_own_record(&it.ty))
            }
            None => self.dereferenced.contains(origin),
        };
        let wanted =
            registers.enumerate().filter(|(number, origin)| if is_callback { *number == 0 } else { is_vague(origin) });
        let wanted: Vec<_> = wanted.collect();
        // A library's exports have callers that are not here.
        let is_exported = self.program.image.section(".interp").is_none()
            && !self.program.image.has_fixed_addresses()
            && self.graph.units.lineage(function.clone()).iter().any(|entry| entry.flag(gimli::DW_AT_external));
        if wanted.is_empty() || is_exported {
            return None;
        }
        let (entry, callers) = (self.code.instructions.first()?.address, self.callers(known)?);
        let is_ours = |handover: &&Handover| handover.function == entry && (is_callback || !handover.is_callback);
        // One that only stores the address leaves the real callers unknown.
        if !callers.iter().all(|handovers| handovers.iter().any(|it| is_ours(&it))) {
            return None;
        }
        for (number, origin) in wanted {
            let handovers = callers.iter().flat_map(|handovers| handovers.iter().filter(is_ours));
            let values: Vec<_> = handovers.map(|it| Some(self.import(it.arguments.get(number)?.clone()?))).collect();
            let agreed = values.into_iter().reduce(|sum, value| self.join(sum?, value?)).flatten();
            self.suggested.extend(agreed.map(|value| (origin, value)));
        }
        Some(())
    }

    /// What each function that refers to this one hands over. `None` if any is not known.
    fn callers(&mut self, known: &mut Handovers) -> Option<Vec<Arc<[Handover]>>> {
        let (program, mut callers) = (self.program, Vec::new());
        for place in
            program.references.to(self.code.instructions.first()?.address, self.code.arch, program.image, program.got)
        {
            let caller = self.graph.units.function_at(place)?;
            if !callers.contains(&caller) {
                callers.push(caller);
            }
            if callers.len() > MAX_CALLERS {
                return None;
            }
        }
        let mut ask = |caller| super::handovers(program, self.graph.reborrow(), caller).unwrap_or_default().into();
        Some(callers.into_iter().map(|caller| known.entry(caller).or_insert_with(|| ask(caller)).clone()).collect())
    }

    fn takes_only_a_void_pointer(&mut self, function: &Entry) -> bool {
        let declared = self.graph.units.lineage(function.clone()).pop();
        let mut parameters = declared.map(|entry| entry.children()).unwrap_or_default();
        parameters.retain(|child| child.tag() == gimli::DW_TAG_formal_parameter);
        let [only] = &parameters[..] else { return false };
        self.graph.type_of(only).is_some_and(|ty| matches!(ty.kind, Kind::Pointer(None)))
    }

    /// Adds what the instruction at `at` hands over, if it leaves the function.
    pub fn add_handovers(&mut self, state: &State, at: usize, handovers: &mut Vec<Handover>) {
        let target = match self.code.instructions[at].flow {
            Flow::Call(_) | Flow::Indirect => self.target(state, at),
            Flow::Jump(target) | Flow::Branch(target) if self.code.target(at).is_none() => Some(target),
            _ => return,
        };
        let values: Vec<_> = argument_registers(self.code.arch).iter().map(|&register| state.get(register)).collect();
        let arguments: Vec<_> = values.iter().map(|&value| self.export(state, at, value)).collect();
        for (value, next) in values.iter().zip(&arguments[1..]) {
            if let Value { base: Base::Image, offset, stride: 0 } = *value {
                handovers.push(Handover { function: offset as u64, is_callback: true, arguments: vec![next.clone()] });
            }
        }
        handovers.extend(target.map(|function| Handover { function, is_callback: false, arguments }));
    }

    fn export(&mut self, state: &State, at: usize, mut value: Value) -> Option<Argument> {
        value = match value.base {
            Base::Frame(_) => {
                let (region, offset) = self.region_on_stack(state, at, value, false)?;
                let (object, offset) = (region.object.clone(), region.within.wrapping_add(offset));
                self.objects.pointer_into(object, offset).with_stride(value.stride)
            }
            _ => self.as_object(value)?,
        };
        Some(Argument { object: self.objects.get(value)?.clone(), offset: value.offset, stride: value.stride })
    }

    fn import(&mut self, Argument { object, offset, stride }: Argument) -> Value {
        self.objects.pointer_to(object).plus(offset).with_stride(stride)
    }
}
