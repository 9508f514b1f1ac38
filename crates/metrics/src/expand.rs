//! From a metric to all that it rests on: other metrics, facts and events.

use std::collections::BTreeMap;

use tachy_cpus::CpuId;
use tachy_events::{Event, Origin};

use crate::{Constant, Error, Formula, Library, Machine, Metric};

/// How long a chain of metrics may be. Vendors' longest has about ten.
const MAX_DEPTH: usize = 64;
/// How many metrics and events one metric may rest on. Vendors' largest have about two hundred.
const MAX_PARTS: usize = 1024;

/// All that a metric rests on, on one machine. Branches that the machine rules out are left out.
#[derive(Clone, Debug)]
pub struct Expansion<'a> {
    /// The metrics that it names, each after those that it needs, and then itself.
    pub formulas: Vec<(&'a Metric, Formula)>,
    /// The facts that the formulas name, or why one has no value.
    pub constants: BTreeMap<String, Result<f64, String>>,
    /// The events, in the order in which they are first named.
    pub operands: Vec<Operand>,
}

/// An event that a formula names.
#[derive(Clone, Debug)]
pub struct Operand {
    /// Its name there, without backslashes.
    pub name: String,
    /// The events whose sum it is, one for each PMU; or why this machine has none.
    pub events: Result<Vec<Event>, String>,
}

impl Expansion<'_> {
    /// Why it cannot be measured here, as far as is known without opening anything.
    pub fn obstacle(&self) -> Option<String> {
        let warnings = self.formulas.iter().filter_map(|(metric, _)| metric.warning.as_ref());
        let meaningless =
            warnings.filter(|warning| warning.is_meaningless).map(|warning| format!("on this CPU, {warning}"));
        let facts = self.constants.values().filter_map(|value| value.clone().err());
        let events = self.operands.iter().filter_map(|operand| operand.events.as_ref().err().cloned());
        meaningless.chain(events).chain(facts).next()
    }
}

impl Library<'_> {
    /// What a metric rests on. It fails only if the definitions are at fault.
    pub fn expand<'s>(&'s self, metric: &'s Metric, machine: &Machine) -> Result<Expansion<'s>, Error> {
        let found = Expansion { formulas: Vec::new(), constants: BTreeMap::new(), operands: Vec::new() };
        let mut walk = Walk { library: self, machine, root: metric, path: Vec::new(), found };
        walk.visit(metric)?;
        Ok(walk.found)
    }

    fn resolve(&self, text: &str) -> Result<Vec<Event>, String> {
        let resolve = || match self.catalogue.resolve(text) {
            Ok(groups) => Ok(groups.into_iter().flat_map(|group| group.events).collect()),
            Err(tachy_events::Error::Unknown { what, name, .. }) => {
                Err(format!("it needs {text}, and this machine has no {what} {name:?}"))
            }
            Err(error) => Err(format!("it needs {text}: {error}")),
        };
        self.resolved.borrow_mut().entry(text.into()).or_insert_with(resolve).clone()
    }
}

struct Walk<'a, 'm> {
    library: &'a Library<'a>,
    machine: &'m Machine,
    root: &'a Metric,
    /// The metrics whose formulas are being read.
    path: Vec<&'a Metric>,
    found: Expansion<'a>,
}

impl<'a> Walk<'a, '_> {
    fn visit(&mut self, metric: &'a Metric) -> Result<(), Error> {
        if let Some(start) = self.path.iter().position(|other| std::ptr::eq(*other, metric)) {
            return Err(Error::Cycle(self.path[start..].iter().chain([&metric]).map(|one| one.name.clone()).collect()));
        }
        if self.found.formulas.iter().any(|(done, _)| std::ptr::eq(*done, metric)) {
            return Ok(());
        }
        let formula = Formula::parse(&metric.formula);
        let formula = formula.map_err(|mistake| Error::Formula { metric: metric.name.clone(), mistake })?;
        let nothing = BTreeMap::new();
        let facts: BTreeMap<_, _> =
            formula.needs(&nothing).constants.iter().map(|fact| (fact.to_string(), self.answer(fact))).collect();
        let needs = formula.needs(&known(&facts));
        self.found.constants.extend(needs.constants.iter().filter_map(|fact| {
            facts.get_key_value(&fact.to_string()).map(|(name, value)| (name.clone(), value.clone()))
        }));
        self.path.push(metric);
        for name in needs.names {
            if self.path.len() > MAX_DEPTH || self.found.formulas.len() + self.found.operands.len() > MAX_PARTS {
                return Err(Error::TooInvolved(self.root.name.clone()));
            }
            if let Some(other) = self.metric_named(name, metric) {
                self.visit(other)?;
            } else if self.found.operands.iter().all(|operand| operand.name != name) {
                self.found.operands.push(Operand { name: name.into(), events: self.events(name) });
            }
        }
        self.path.pop();
        self.found.formulas.push((metric, formula));
        Ok(())
    }

    /// A built-in formula never means an imported metric, whatever a table calls its own.
    fn metric_named(&self, name: &str, user: &Metric) -> Option<&'a Metric> {
        let mut named = self.library.named(name);
        named.retain(|other| user.is_imported || !other.is_imported);
        let on = |core: &Option<String>| named.iter().find(|other| other.core == *core).copied();
        on(&self.root.core).or_else(|| on(&None))
    }

    fn events(&self, name: &str) -> Result<Vec<Event>, String> {
        let core = self.root.core.as_deref();
        let text = match self.root.own_events.iter().find(|(own, _)| *own == name) {
            Some((_, terms)) => format!("{}/{terms},name={name}/", core.unwrap_or("cpu")),
            None => name.replace('@', "/"),
        };
        let mut events = self.library.resolve(&text)?;
        if core.is_some() && events.iter().any(|event| event.pmu.as_deref() == core) {
            events.retain(|event| event.pmu.as_deref() == core);
        }
        Ok(events)
    }

    fn answer(&self, fact: &Constant) -> Result<f64, String> {
        let catalogue = self.library.catalogue;
        let is_present = |event: &Event| {
            let has_code =
                event.origin() != Origin::Interface || !event.is_hardware() || catalogue.encoding(event).is_some();
            has_code && catalogue.absence(event).is_none()
        };
        match fact {
            Constant::Literal(name) => self.machine.literal(name, catalogue),
            Constant::HasEvent(name) => Ok(self.events(name).is_ok_and(|events| events.iter().all(is_present)).into()),
            Constant::IsCpu(id) => Ok(catalogue.cpu().id.as_ref().is_some_and(|cpu| is_cpu(cpu, id)).into()),
        }
    }
}

/// The facts that have a value.
pub(crate) fn known(facts: &BTreeMap<String, Result<f64, String>>) -> BTreeMap<String, f64> {
    facts.iter().filter_map(|(name, value)| Some((name.clone(), *value.as_ref().ok()?))).collect()
}

/// An Arm id stands for its own revision of a core and the later ones, and an x86 id without a stepping for all.
fn is_cpu(cpu: &CpuId, id: &str) -> bool {
    const REVISION: u64 = 0xf0_000f;
    match (cpu, CpuId::parse(id)) {
        (CpuId::Arm { midr }, Ok(CpuId::Arm { midr: first })) => {
            midr & !REVISION == first & !REVISION && midr & REVISION >= first & REVISION
        }
        (_, Ok(id)) => format!("{cpu}-").starts_with(&format!("{id}-")),
        (_, Err(_)) => false,
    }
}
