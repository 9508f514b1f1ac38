//! From a PMU's terms to an attribute.

use tachy_format::Attr;

use crate::event::PMU_TYPE_SHIFT;
use crate::format::WORDS;
use crate::syntax::{self, Term, Word};
use crate::terms::COMMON;
use crate::{Alias, Catalogue, Error, Event, Format, Origin, Pmu, generic};

impl Catalogue {
    /// The event `pmu/terms/`, which starts from `alias` or from the event that one of the terms names.
    pub(crate) fn encode<'a>(
        &'a self,
        pmu: &'a Pmu,
        mut alias: Option<Alias<'a>>,
        head: Word<'_>,
        terms: &[Term<'_>],
    ) -> Result<Event, Error> {
        let (mut base, mut fields) = (None, Vec::new());
        for term in terms.iter().filter(|term| !term.is_common()) {
            let name = match term.value {
                Some(value) if term.name.is("event") && !value.text.starts_with(|c: char| c.is_ascii_digit()) => value,
                None if self.format(pmu, term.name.text).is_none() => term.name,
                _ => {
                    fields.push(*term);
                    continue;
                }
            };
            if alias.is_some() || base.is_some() {
                return Err(
                    name.error(format!("{} is no term of {}, and only one event can be named", name.text, pmu.name))
                );
            }
            alias = self.aliases_named(&[pmu], name.text)?.pop();
            if alias.is_none() {
                base = Some(self.nameless_on(pmu, name.text).ok_or_else(|| self.unknown_on(pmu, name))?);
            }
        }
        let mut event = match &alias {
            Some(alias) => self.start_from(alias, head, &fields)?,
            None => base.unwrap_or_else(|| Event::new(pmu.kind, 0, Origin::Written).counted_by(Some(pmu))),
        };
        let is_generic = matches!(event.attr.kind, Attr::HARDWARE | Attr::HW_CACHE);
        set_fields(&mut event, &fields, |name| match self.format(pmu, name.text) {
            Some(_) if is_generic => Err(name.error("a generic event takes none of the PMU's terms; give its code")),
            format => format.ok_or_else(|| self.unknown_on(pmu, name)),
        })?;
        Ok(event)
    }

    /// The event that an alias stands for. It fails if the alias needs a value from the user.
    pub fn event_of(&self, alias: &Alias<'_>) -> Result<Event, Error> {
        let event = self.start_from(alias, Word { text: &alias.name, source: &alias.name, start: 0 }, &[])?;
        Ok(Event { base_name: format!("{}/{}/", alias.pmu.name, alias.name), ..event })
    }

    /// A generic or raw event on one PMU.
    fn nameless_on(&self, pmu: &Pmu, name: &str) -> Option<Event> {
        let attr = generic::find(name).filter(|attr| pmu.is_core() && attr.kind != Attr::SOFTWARE);
        let raw = || Some(Event::new(pmu.kind, generic::raw(name)?, Origin::Written).counted_by(Some(pmu)));
        attr.map(|attr| self.generic_on(pmu, &attr)).or_else(raw)
    }

    pub(crate) fn generic_on(&self, pmu: &Pmu, attr: &Attr) -> Event {
        let is_chosen = self.pmus().cores().len() > 1 && !self.lacks_core_choice;
        let choice = if is_chosen { u64::from(pmu.kind) << PMU_TYPE_SHIFT } else { 0 };
        Event::new(attr.kind, attr.config | choice, Origin::Interface).counted_by(Some(pmu))
    }

    /// An alias as an event. `given` are the user's terms, which fill in any that it leaves open with `?`.
    pub(crate) fn start_from(&self, alias: &Alias<'_>, head: Word<'_>, given: &[Term<'_>]) -> Result<Event, Error> {
        let Alias { name, pmu, terms, .. } = alias;
        let unsuited = |cause: String| head.error(format!("{name} stands for {}/{terms}/, but {cause}", pmu.name));
        let mut event = Event::new(pmu.kind, 0, alias.origin).counted_by(Some(pmu));
        let own = if terms.is_empty() { Ok(Vec::new()) } else { syntax::parse_terms(terms) };
        for term in own.map_err(|error| unsuited(error.problem()))? {
            let key = term.name.text;
            if term.value.is_some_and(|value| value.text == "?") {
                if !given.iter().any(|term| term.name.is(key)) {
                    return Err(unsuited(format!("{key} needs a value; write {name}/{key}=VALUE/")));
                }
            } else if term.name.is("period") {
                event.terms.usual_period = term.up_to(u64::MAX).ok();
            } else if !term.is_common() {
                let format = self.format(pmu, key).or_else(|| self.built_in_format(alias, key));
                let format = format.ok_or_else(|| unsuited(format!("here that PMU has no term {key}")))?;
                let value = term.value.map_or(Ok(1), |_| term.up_to(format.maximum()));
                format.add(&mut event.attr, value.map_err(|error| unsuited(error.problem()))?);
            }
        }
        if let Some(imported) = &alias.imported {
            (event.counters, event.precise_counters) = (imported.counters.clone(), imported.precise_counters.clone());
        }
        Ok(Event { alias: Some(name.clone()), alias_terms: Some(terms.clone()), unit: alias.unit.clone(), ..event })
    }

    fn format(&self, pmu: &Pmu, name: &str) -> Option<Format> {
        let own = pmu.formats().iter().find(|format| format.name.eq_ignore_ascii_case(name));
        own.cloned().or_else(|| Format::whole_word(name))
    }

    /// A virtual machine's PMU lacks some of the hardware's terms. The kernel then refuses the event, and says why.
    fn built_in_format(&self, alias: &Alias<'_>, name: &str) -> Option<Format> {
        let formats = self.cpu().core(&alias.pmu.name).filter(|_| alias.origin == Origin::BuiltIn)?.formats();
        Format::parse(name, formats.iter().find(|format| format.name == name)?.bits)
    }

    fn unknown_on(&self, pmu: &Pmu, name: Word<'_>) -> Error {
        let terms: Vec<&str> = pmu.formats().iter().map(|format| &format.name[..]).collect();
        let advice = match &terms[..] {
            [] => format!("{} takes only config=CODE", pmu.name),
            _ => format!("{} has the terms {}, and the events in `tachy list --unit {0}`", pmu.name, terms.join(", ")),
        };
        let aliases = self.aliases().unwrap_or_default().into_iter().filter(|alias| alias.pmu.name == pmu.name);
        let terms = terms.iter().chain(&COMMON).chain(&WORDS).map(|term| term.to_string());
        let generic = generic::names().filter(|_| pmu.is_core());
        name.unknown("term or event", terms.chain(aliases.map(|alias| alias.name)).chain(generic), &advice)
    }
}

/// Sets the user's terms, each of which takes the place of what its bits held.
pub(crate) fn set_fields(
    event: &mut Event,
    terms: &[Term<'_>],
    format_of: impl Fn(Word<'_>) -> Result<Format, Error>,
) -> Result<(), Error> {
    let mut values = Vec::new();
    for term in terms.iter().filter(|term| !term.is_common()) {
        let format = format_of(term.name)?;
        values.push((term.value.map_or(Ok(1), |_| term.up_to(format.maximum()))?, format));
    }
    // Whole words go first, so that `event=0x3c,config=0x100` keeps both.
    values.sort_by_key(|(_, format)| !WORDS.contains(&&format.name[..]));
    let before = event.attr.clone();
    values.iter().for_each(|(value, format)| format.replace(&mut event.attr, *value));
    if event.attr != before {
        event.origin = Origin::Written;
    }
    // With another code, it is no longer the event that the alias describes.
    if event.attr.config != before.config {
        event.is_altered = true;
    }
    Ok(())
}
