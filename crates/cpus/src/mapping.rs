//! What the kernel counts for a generic or cache event.

use tachy_format::event_name::{GENERIC_EVENTS, cache_event, cache_events, split_cache_event};

use crate::data::{MEANINGS, hex};
use crate::{Core, Definition};

/// A hardware event, as a raw event would name it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Code {
    /// The raw `config`.
    pub config: u64,
    /// The off-core response filter, or 0.
    pub config1: u64,
}

/// A generic or cache event on one kind of core.
#[derive(Clone, Debug, PartialEq)]
pub struct Mapping {
    /// perf's name for it.
    pub name: String,
    /// The hardware event that the kernel uses. Without one it cannot be opened, if [`Core::is_known`].
    pub code: Option<Code>,
    /// What that counts, or what the name was meant for.
    pub definition: Definition,
}

/// Splits `CODE [FILTER] MEANING`.
fn parse(value: &str) -> Option<(Code, &str)> {
    let (numbers, meaning) = value.rsplit_once(' ')?;
    let (config, config1) = numbers.split_once(' ').unwrap_or((numbers, "0"));
    Some((Code { config: hex(config)?, config1: hex(config1)? }, meaning))
}

impl Core {
    /// The kernel's code for the generic hardware event with a `config`, whose upper half is ignored.
    pub fn generic(&self, config: u64) -> Option<Code> {
        self.code(GENERIC_EVENTS.get(config as u32 as usize)?)
    }

    /// The kernel's code for the cache event with a `config`, whose upper half is ignored.
    pub fn cache(&self, config: u64) -> Option<Code> {
        self.code(&cache_event(config)?)
    }

    /// What Linux 6.1 uses for a generic event, if that differs from the usual code. It may have none.
    pub fn code_in_linux_6_1(&self, name: &str) -> Option<Option<Code>> {
        self.data.get(&format!("linux-6.1.{name}")).map(|value| hex(value).map(|config| Code { config, config1: 0 }))
    }

    fn code(&self, name: &str) -> Option<Code> {
        parse(self.data.get(name)?).map(|(code, _)| code)
    }

    /// The generic or cache event with a name, as perf prints it. Every such name has a definition.
    pub fn event(&self, name: &str) -> Option<Mapping> {
        let intent = intent(name)?;
        let value = self.data.get(name);
        Some(value.and_then(|value| self.mapping(name, value)).unwrap_or_else(|| {
            let advice = value.and_then(|value| value.strip_prefix("none: "));
            Mapping { name: name.into(), code: None, definition: self.unmapped(&intent, advice) }
        }))
    }

    /// Every generic and cache event.
    pub fn events(&self) -> Vec<Mapping> {
        let names = GENERIC_EVENTS.map(String::from).into_iter().chain(cache_events().map(|(_, name)| name));
        names.filter_map(|name| self.event(&name)).collect()
    }

    /// The hardware events that a name can stand for: the usual one, then those that a core without it, or another
    /// kernel, may use.
    pub fn choices(&self, name: &str) -> Vec<Mapping> {
        self.data.nearest(name).filter_map(|value| self.mapping(name, value)).collect()
    }

    /// The definition of a raw code, with the names that count the same on this core.
    pub fn identify(&self, code: Code) -> Option<(Definition, Vec<String>)> {
        let events = self.events().into_iter().filter(|event| event.code == Some(code));
        let additions = self
            .additions()
            .into_iter()
            .filter(|addition| addition.config() == Some(code.config) && addition.scale.is_none());
        let additions = additions.map(|addition| (addition.name.into(), addition.definition()));
        let (names, definitions): (Vec<_>, Vec<_>) =
            events.map(|event| (event.name, event.definition)).chain(additions).unzip();
        let unnamed = || Definition::read(self.data.get(&format!("code.{:#x}", code.config))?, &self.data);
        Some((definitions.into_iter().next().or_else(unnamed)?, names))
    }

    /// The section that defines a generic, cache or added event.
    pub(crate) fn meaning(&self, name: &str) -> Option<&'static str> {
        let mapped = self.data.get(name).and_then(parse).map(|(_, meaning)| meaning);
        mapped.or_else(|| Some(self.addition(name)?.meaning))
    }

    fn mapping(&self, name: &str, value: &str) -> Option<Mapping> {
        let (code, meaning) = parse(value)?;
        let definition = Definition::read(meaning, &self.data).unwrap_or_default();
        Some(Mapping { name: name.into(), code: Some(code), definition })
    }

    fn unmapped(&self, intent: &str, advice: Option<&str>) -> Definition {
        let summary = match self.is_known {
            true => format!("Nothing on {}: the kernel has no event there for {intent}", self.name),
            false => format!("Meant for {intent}; what this CPU counts for it, if anything, is not known"),
        };
        Definition { summary, detail: advice.map(Into::into), ..Definition::default() }
    }
}

/// What the kernel's interface means a name to count.
fn intent(name: &str) -> Option<String> {
    let intents = MEANINGS.layers("intents");
    if GENERIC_EVENTS.contains(&name) {
        return intents.get(name).map(Into::into);
    }
    let (cache, access) = split_cache_event(name)?;
    Some(format!("{} {}", intents.get(access)?, intents.get(cache)?))
}
