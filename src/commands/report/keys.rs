//! Lists of sort keys and columns. A name that is no key may be a tracepoint's field, which only the recording can say.

use anyhow::{Result, bail, ensure};
use tachy_analysis::Events;
use tachy_analysis::profile::TraceField;
use tachy_render::report::{Field, FieldError};

use crate::config::Config;
use crate::flags::{UsageError, suggestion};

/// More columns than this are no table.
const MAX_TRACE_FIELDS: usize = 1024;

#[derive(Clone)]
enum Name {
    Known(Field),
    Other(String),
}

/// A list as it was typed.
#[derive(Clone)]
pub(crate) struct KeyList {
    /// Names in braces are one level of a hierarchy, and each other name is its own.
    levels: Vec<Vec<Name>>,
    /// It began with `+`, so it adds to the defaults.
    pub adds: bool,
    /// Where a config file has it.
    place: Option<String>,
}

impl KeyList {
    pub fn parse(text: &str) -> Result<Self> {
        let (mut levels, mut is_in_braces) = (Vec::<Vec<Name>>::new(), false);
        for word in text.trim().trim_start_matches('+').split([',', ' ']).filter(|word| !word.is_empty()) {
            if !is_in_braces {
                levels.push(Vec::new());
            }
            is_in_braces = (is_in_braces || word.starts_with('{')) && !word.ends_with('}');
            let name = match word.trim_matches(['{', '}']) {
                "" => continue,
                name => match Field::named(name) {
                    Ok(field) => Name::Known(field),
                    Err(FieldError::Unknown) => Name::Other(name.into()),
                    Err(FieldError::Unsupported(why)) => bail!("perf's key `{name}` is not supported: {why}"),
                },
            };
            levels.last_mut().into_iter().for_each(|level| level.push(name.clone()));
        }
        levels.retain(|level| !level.is_empty());
        ensure!(!levels.is_empty(), "the list is empty");
        Ok(Self { levels, adds: text.trim().starts_with('+'), place: None })
    }

    /// The value of `--fields`, in which `weight` is the mean, as in perf.
    pub fn of_columns(text: &str) -> Result<Self> {
        let mut list = Self::parse(text)?;
        for name in list.levels.iter_mut().flatten() {
            if let Name::Known(field @ Field { name: "weight", .. }) = name {
                *field = Field::named("weight1").unwrap_or(*field);
            }
        }
        Ok(list)
    }

    /// The list that a key of the config file has.
    pub fn configured(config: &Config, key: &str) -> Result<Option<Self>> {
        Ok(config.get(key, Self::parse)?.map(|list| Self { place: config.place(key), ..list }))
    }

    /// Adds a key at the end.
    pub fn push(&mut self, field: Field) {
        self.levels.push(vec![Name::Known(field)]);
    }

    /// Those that are not fields of tracepoints.
    pub fn known(&self) -> impl Iterator<Item = &Field> {
        self.levels.iter().flatten().filter_map(|name| if let Name::Known(field) = name { Some(field) } else { None })
    }
}

/// Finds names among the fields of a recording's tracepoints, and numbers those that it has found.
pub(super) struct TraceFields<'a> {
    pub events: &'a Events,
    /// `--raw-trace`.
    pub are_raw: bool,
    pub found: Vec<(TraceField, Field)>,
}

impl TraceFields<'_> {
    /// The fields of each level of a list.
    pub fn resolve(&mut self, list: &KeyList) -> Result<Vec<Vec<Field>>, UsageError> {
        let mut fields_of = |name: &Name| match name {
            Name::Known(field) => Ok(vec![*field]),
            Name::Other(name) => self.find(name),
        };
        let level = |level: &Vec<Name>| Ok(level.iter().map(&mut fields_of).collect::<Result<Vec<_>, _>>()?.concat());
        list.levels.iter().map(level).collect::<Result<_, _>>().map_err(|UsageError(cause)| match &list.place {
            Some(place) => UsageError(format!("{place}: {cause}")),
            None => UsageError(cause),
        })
    }

    /// `[EVENT.]FIELD[/raw]`, where the field may be `*` or `trace_fields` for all.
    fn find(&mut self, typed: &str) -> Result<Vec<Field>, UsageError> {
        let (name, is_raw) = typed.strip_suffix("/raw").map_or((typed, self.are_raw), |name| (name, true));
        let (event, name) = match name.rsplit_once('.') {
            Some((event, name)) => (Some(self.event_of_field(event)?), name),
            None => (None, name),
        };
        let events = self.events;
        let chosen =
            events.header().events().iter().filter(|it| event.as_ref().is_none_or(|own| *own == events.name(it)));
        let all = || chosen.clone().filter_map(|event| events.format(event)).flat_map(|format| format.fields());
        let is_all = matches!(name, "*" | "trace_fields");
        let matching = all().filter(|field| if is_all { !field.is_common() } else { field.name() == name });
        let asked = matching.map(|field| TraceField { event: event.clone(), name: field.name().into(), is_raw });
        let fields = asked.map(|field| self.number(field)).collect::<Result<Vec<_>, _>>()?;
        if fields.is_empty() && !(is_all && all().next().is_some()) {
            let mut known: Vec<&str> = Field::all().iter().map(|field| field.name).collect();
            for field in all().take(MAX_TRACE_FIELDS) {
                known.extend((!known.contains(&field.name())).then_some(field.name()));
            }
            let (nearest, known) = (suggestion(name, known.iter().copied()), known.join(", "));
            return Err(UsageError(format!("`{typed}` is not a key of this recording{nearest}; the keys are {known}")));
        }
        Ok(fields)
    }

    fn number(&mut self, asked: TraceField) -> Result<Field, UsageError> {
        if let Some((_, field)) = self.found.iter().find(|(known, _)| *known == asked) {
            return Ok(*field);
        }
        if self.found.len() == MAX_TRACE_FIELDS {
            return Err(UsageError(format!(
                "the tracepoints have over {MAX_TRACE_FIELDS} fields; name some with --sort"
            )));
        }
        // Columns are copied freely, and these few names are needed until the process ends.
        let field = Field::of_tracepoint(self.found.len() as u16, asked.name.clone().leak());
        self.found.push((asked, field));
        Ok(field)
    }

    /// An event by its whole name, by a part that only it has, or as `%N` for the Nth.
    fn event_of_field(&self, typed: &str) -> Result<String, UsageError> {
        let names: Vec<String> = self.events.header().events().iter().map(|event| self.events.name(event)).collect();
        let by_number =
            typed.strip_prefix('%').and_then(|number| names.get(number.parse::<usize>().ok()?.checked_sub(1)?));
        let parts: Vec<&String> = names.iter().filter(|name| name.contains(typed)).collect();
        match (by_number.or(names.iter().find(|name| *name == typed)), &parts[..]) {
            (Some(name), _) | (None, &[name]) => Ok(name.clone()),
            (None, []) => Err(UsageError(format!("the recording has no event `{typed}`; `tachy evlist` lists them"))),
            (None, [first, second, ..]) => Err(UsageError(format!("`{typed}` could be `{first}` or `{second}`"))),
        }
    }
}
