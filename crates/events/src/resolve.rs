//! From one event as it was written to the events that it stands for.

use tachy_format::Attr;

use crate::encode::set_fields;
use crate::format::WORDS;
use crate::syntax::{self, Head, Member, Term, Word};
use crate::terms::COMMON;
use crate::{Catalogue, Error, Event, Format, Modifiers, Origin, Pmu, Terms, Tracepoint, generic};

/// The bits of `bp_type`.
const ACCESSES: [(char, u32); 3] = [('r', 1), ('w', 2), ('x', EXECUTE)];
const EXECUTE: u32 = 4;
const MAX_WATCHED_BYTES: u64 = 8;
/// The events that stand in for Intel's `mem-loads` and `mem-stores`.
const OTHER_MEMORY_SAMPLING: [(&str, &str); 2] = [
    ("mem-ldst", "AMD samples loads and stores through IBS: use mem-ldst, which is ibs_op//"),
    ("spe-load", "Arm samples loads and stores through SPE: see `tachy explain spe-load spe-store`"),
];

impl Catalogue {
    /// A copy for each PMU or tracepoint that it matches.
    pub(crate) fn resolve_member(&self, member: &Member<'_>, group: Option<Word<'_>>) -> Result<Vec<Event>, Error> {
        let terms = member.terms.as_deref().unwrap_or_default();
        let mut events = match member.head {
            Head::Name(name) => self.named(name, member.terms.as_deref())?,
            Head::Probe(probe) => with_words(self.probe(probe)?, terms)?,
            Head::Pair(first, second) if self.is_placed(first.through(second)) => {
                with_words(self.probe(first.through(second))?, terms)?
            }
            Head::Pair(first, second) => with_words(self.pair(first, second)?, terms)?,
            Head::Watchpoint { address, length, access } => {
                with_words(vec![watchpoint(address, length, access)?], terms)?
            }
        };
        let (modifiers, (own_terms, new_name)) = (Modifiers::parse(member.letters, group)?, Terms::parse(terms)?);
        let is_hybrid = events.iter().filter(|event| event.is_core).count() > 1;
        for event in &mut events {
            modifiers.apply(&mut event.attr);
            event.modifiers = modifiers.clone();
            event.terms = Terms { usual_period: event.terms.usual_period, ..own_terms.clone() };
            // A probe keeps the name that was typed, not that of its temporary tracepoint.
            let typed = Some(event.base_name.clone()).filter(|typed| !typed.is_empty());
            let tracepoint = event.tracepoint.as_ref().map(|point| typed.unwrap_or_else(|| point.to_string()));
            event.base_name = new_name.map(Into::into).or(tracepoint).unwrap_or_else(|| member.whole.text.into());
            event.is_renamed = new_name.is_some();
            event.letters = if event.is_renamed { String::new() } else { member.letters.text.into() };
            event.shows_pmu = is_hybrid && event.is_core;
        }
        Ok(events)
    }

    fn named(&self, name: Word<'_>, terms: Option<&[Term<'_>]>) -> Result<Vec<Event>, Error> {
        if let Some(terms) = terms {
            let pmus = self.pmus_matching(name)?;
            if !pmus.is_empty() {
                return on_those_that_can(pmus.into_iter().map(|pmu| self.encode(pmu, None, name, terms)));
            }
        }
        let given = terms.unwrap_or_default();
        let mut events = match self.generic(name)? {
            Some(events) => with_words(events, given)?,
            None => {
                let aliases = self.aliases_named(&Vec::from_iter(self.pmus().all()), name.text)?;
                let encoded = aliases.into_iter().map(|alias| self.encode(alias.pmu, Some(alias), name, given));
                on_those_that_can(encoded)?
            }
        };
        if events.is_empty() {
            let code = generic::raw(name.text).ok_or_else(|| self.unknown(name, terms.is_some()))?;
            events = with_words(self.on_each_core(&Attr { kind: Attr::RAW, config: code, ..Attr::default() }), given)?;
        }
        Ok(events)
    }

    fn generic(&self, name: Word<'_>) -> Result<Option<Vec<Event>>, Error> {
        if let Some((_, tool)) = generic::TOOLS.iter().find(|(own, _)| name.is(own)) {
            let mut event = Event::new(Attr::SOFTWARE, generic::DUMMY, Origin::Interface);
            (event.tool, event.unit.name) = (Some(*tool), "ns".into());
            return Ok(Some(vec![event]));
        }
        let Some(attr) = generic::find(name.text) else { return Ok(None) };
        if attr.kind != Attr::SOFTWARE {
            return Ok(Some(self.on_each_core(&attr)));
        }
        let mut event = Event::new(attr.kind, attr.config, Origin::Interface);
        if attr.is_clock() {
            (event.unit.name, event.unit.scale) = ("msec".into(), Some(1e-6));
        }
        Ok(Some(vec![event]))
    }

    fn on_each_core(&self, attr: &Attr) -> Vec<Event> {
        let origin = if attr.kind == Attr::RAW { Origin::Written } else { Origin::Interface };
        match &self.pmus().cores()[..] {
            [only] => vec![Event::new(attr.kind, attr.config, origin).counted_by(Some(only))],
            cores if cores.is_empty() || self.lacks_core_choice => vec![Event::new(attr.kind, attr.config, origin)],
            cores if attr.kind == Attr::RAW => {
                cores.iter().map(|pmu| Event::new(pmu.kind, attr.config, origin).counted_by(Some(pmu))).collect()
            }
            cores => cores.iter().map(|pmu| self.generic_on(pmu, attr)).collect(),
        }
    }

    fn pmus_matching(&self, name: Word<'_>) -> Result<Vec<&Pmu>, Error> {
        if let Some(pmu) = self.pmus().named(name.text) {
            return Ok(vec![pmu]);
        }
        let glob = name.glob()?;
        let matches =
            |pmu: &&Pmu| pmu.answers_to(name.text) || glob.matches(&pmu.name) || glob.matches(pmu.short_name());
        let found: Vec<_> = self.pmus().all().iter().filter(matches).collect();
        // `cpu` means the cores, whatever they are called here.
        Ok(if found.is_empty() && name.is("cpu") { self.pmus().cores() } else { found })
    }

    /// `type:config`, or tracepoints.
    fn pair(&self, first: Word<'_>, second: Word<'_>) -> Result<Vec<Event>, Error> {
        if let Some(kind) = syntax::number(first.text) {
            let kind = kind.try_into().map_err(|_| first.error("a PMU's type has at most 32 bits"))?;
            let pmu = self.pmus().listed().find(|pmu| pmu.kind == kind);
            return Ok(vec![Event::new(kind, second.number()?, Origin::Written).counted_by(pmu)]);
        }
        if second.text.chars().all(char::is_alphanumeric) && self.named(first, None).is_ok() {
            Modifiers::parse(second, None)?;
        }
        let tracefs = self.tracefs.as_ref().ok_or_else(|| Error::NoTracefs(first.through(second).text.into()))?;
        let event = |tracepoint: Tracepoint| {
            let event = Event::new(Attr::TRACEPOINT, tracefs.id(&tracepoint)?, Origin::Tracefs);
            Ok(Event { tracepoint: Some(tracepoint), ..event })
        };
        tracefs.find(first, second)?.into_iter().map(event).collect()
    }

    fn unknown(&self, name: Word<'_>, has_terms: bool) -> Error {
        if self.pmus().named(name.text).is_some() {
            return name.error(format!("{0} is a PMU; name one of its events, as in {0}/EVENT/", name.text));
        }
        let aliases: Vec<_> = self.aliases().unwrap_or_default().into_iter().map(|alias| alias.name).collect();
        let other_way = OTHER_MEMORY_SAMPLING.iter().find(|(own, _)| aliases.iter().any(|alias| alias == own));
        if let Some((_, advice)) = other_way.filter(|_| name.is("mem-loads") || name.is("mem-stores")) {
            return name.lacking(advice);
        }
        let events = generic::names().chain(aliases);
        if has_terms {
            let pmus = self.pmus().all().iter().map(|pmu| pmu.name.clone());
            return name.unknown("PMU or event", pmus.chain(events), "`tachy list --pmus` shows this machine's PMUs");
        }
        let advice = match self.tables().is_ok_and(|tables| tables.name().is_some()) {
            true => "`tachy list` shows this machine's events",
            false => "`tachy list` shows this machine's events, and `tachy events import` adds the vendor's",
        };
        name.unknown("event", events, advice)
    }
}

/// The events of those PMUs that know every name. If none does, the first one's complaint.
fn on_those_that_can(results: impl Iterator<Item = Result<Event, Error>>) -> Result<Vec<Event>, Error> {
    let (mut events, mut unknown) = (Vec::new(), None);
    for result in results {
        match result {
            Err(error @ Error::Unknown { .. }) => unknown = unknown.or(Some(error)),
            result => events.push(result?),
        }
    }
    unknown.filter(|_| events.is_empty()).map_or(Ok(events), Err)
}

/// Applies terms to events that belong to no PMU's list.
fn with_words(mut events: Vec<Event>, terms: &[Term<'_>]) -> Result<Vec<Event>, Error> {
    let advice = "only an event that is written as PMU/TERMS/ takes a PMU's terms";
    let known = || COMMON.iter().chain(&WORDS).map(|term| term.to_string());
    for event in &mut events {
        set_fields(event, terms, |name| {
            Format::whole_word(name.text).ok_or_else(|| name.unknown("term", known(), advice))
        })?;
    }
    Ok(events)
}

fn watchpoint(address: Word<'_>, length: Option<Word<'_>>, access: Option<Word<'_>>) -> Result<Event, Error> {
    let mut event = Event::new(Attr::BREAKPOINT, 0, Origin::Written);
    let attr = &mut event.attr;
    attr.config1 = address.number()?;
    for (at, letter) in access.map_or("rw", |access| access.text).char_indices() {
        let bit = ACCESSES.iter().find(|(own, bit)| *own == letter && attr.bp_type & bit == 0).map(|(_, bit)| bit);
        let complaint = || access.unwrap_or(address).skip(at).error("the access is r, w, rw or x");
        attr.bp_type |=
            bit.filter(|bit| attr.bp_type == 0 || (attr.bp_type | *bit) & EXECUTE == 0).ok_or_else(complaint)?;
    }
    attr.config2 = match length {
        Some(length) => Some(length.number()?)
            .filter(|bytes| (1..=MAX_WATCHED_BYTES).contains(bytes))
            .ok_or_else(|| length.error("a watchpoint covers 1 to 8 bytes"))?,
        // x86 wants a word's length for an instruction, and Arm the instruction's own.
        None if attr.bp_type == EXECUTE && cfg!(target_arch = "x86_64") => 8,
        None => 4,
    };
    Ok(event)
}
