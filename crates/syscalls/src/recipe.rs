//! What the kernel must report for some calls to be shown in full.

use crate::Selection;
use crate::decode::{Abi, Kind, Signature};
use crate::follow::changes_descriptors;

/// The name of a second `raw_syscalls:sys_enter`, whose copy of the stack has what arguments point to.
pub const MEMORY_EVENT: &str = "call_memory";
/// The name of an event in which the kernel gives a call's path: as `text` with its `pointer`, or as `filename`.
pub const PATH_EVENT: &str = "call_path";

/// Filters for `raw_syscalls`. They let a number through if it is wanted in a 64-bit or a 32-bit process.
#[derive(Debug, PartialEq, Eq)]
pub struct Recipe {
    /// For `sys_enter`; `None` if all are wanted.
    pub entries: Option<String>,
    /// For `sys_exit`.
    pub returns: Option<String>,
    /// For [`MEMORY_EVENT`]; `None` if it is not needed.
    pub memory: Option<String>,
}

impl Recipe {
    /// For this machine. With `decodes`, that has the calls which change descriptors; with `has_path_probe`, paths need
    /// no copy of the stack.
    pub fn new(selection: &Selection, decodes: bool, has_path_probe: bool) -> Self {
        let abi = Abi::of_machine(std::env::consts::ARCH);
        let is_wanted = |name: Option<&str>| selection.has(name) || decodes && name.is_some_and(changes_descriptors);
        let numbers = numbers_where(|number| [abi, abi.narrow()].iter().any(|abi| is_wanted(abi.name(number))));
        let is_copied = |kind: &Kind| kind.points_to_input() && !(has_path_probe && matches!(kind, Kind::Path));
        // A 32-bit process's numbers would have common calls of the others copy their stacks.
        let copied = numbers_where(|number| {
            let signature = Signature::of(abi, number).filter(|_| decodes && is_wanted(abi.name(number)));
            signature.is_some_and(|call| call.parameters.iter().any(|it| is_copied(&it.kind)))
        });
        let entries = (numbers.len() < Abi::NUMBERS as usize).then(|| match selection.has(None) {
            true => format!("{}||id>={}", filter(&numbers), Abi::NUMBERS),
            false => filter(&numbers),
        });
        // A call that replaces its thread's registers returns with the number -1.
        let returns = entries.as_ref().map(|entries| format!("{entries}||id<0"));
        Self { entries, returns, memory: (!copied.is_empty()).then(|| filter(&copied)) }
    }
}

fn numbers_where(is_wanted: impl Fn(i64) -> bool) -> Vec<i64> {
    (0..Abi::NUMBERS).filter(|number| is_wanted(*number)).collect()
}

/// Runs are joined, since a filter must fit in a page.
fn filter(numbers: &[i64]) -> String {
    let runs = numbers.chunk_by(|number, next| number + 1 == *next).map(|run| match run {
        [first, _, .., last] => format!("(id>={first}&&id<={last})"),
        _ => Vec::from_iter(run.iter().map(|number| format!("id=={number}"))).join("||"),
    });
    if numbers.is_empty() { "id<0".into() } else { Vec::from_iter(runs).join("||") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[cfg(target_arch = "x86_64")]
    fn a_call_is_let_through_under_its_32_bit_number_too() {
        let mut selection = Selection::default();
        assert!(selection.add("open", false) && selection.add("clos[e]", false));
        let recipe = Recipe::new(&selection, false, false);
        assert_eq!(recipe.entries.unwrap(), "id==2||id==3||id==5||id==6");
        assert_eq!(recipe.memory, None);
    }

    #[test]
    fn all_calls_need_no_filter_and_a_probe_spares_copies() {
        let [without, with] = [false, true].map(|has_probe| Recipe::new(&Selection::default(), true, has_probe));
        assert_eq!((without.entries, without.returns), (None, None));
        assert!(with.memory.unwrap().len() < without.memory.unwrap().len());
    }
}
