//! Finding the flag that was meant: by its name, by an abbreviation, or as the opposite of one.

use anyhow::{Result, anyhow, bail};

use super::perf::PerfFlags;
use super::{Description, Takes, dashed, opposite, suggestion};

/// A flag's table, and its place in that.
pub(super) type Row = (usize, usize);

/// One way to spell a flag.
pub(super) struct Spelling {
    name: String,
    pub row: Row,
    pub takes: Takes,
    /// False for the opposite of a toggle.
    pub enabled: bool,
}

/// What a typed flag asks for.
pub(super) enum Meaning<'a> {
    Apply(&'a Spelling),
    /// The `--no-` form of a flag that is no toggle: these rows count as not given so far.
    TakeBack(Vec<Row>),
}

/// Every spelling of one command's flags.
pub(super) struct Spellings {
    all: Vec<Spelling>,
    perf: PerfFlags,
}

impl Spellings {
    pub fn new(command: &str, tables: &[Vec<Description>]) -> Self {
        let (mut all, mut opposites) = (Vec::new(), Vec::new());
        for (table, flags) in tables.iter().enumerate() {
            for (index, flag) in flags.iter().enumerate() {
                let spelling = |name, enabled| Spelling { name, row: (table, index), takes: flag.takes, enabled };
                all.extend(flag.names.iter().map(|name| spelling(name.to_string(), true)));
                let toggles = flag.names.iter().filter(|name| flag.takes == Takes::NothingOrNo && name.len() > 1);
                opposites.extend(toggles.map(|name| spelling(opposite(name), false)));
            }
        }
        all.append(&mut opposites);
        Self { all, perf: PerfFlags::of(command) }
    }

    pub fn named(&self, name: &str) -> Option<&Spelling> {
        self.all.iter().find(|spelling| spelling.name == name)
    }

    pub fn long_names(&self) -> impl Iterator<Item = &str> {
        self.all.iter().map(|spelling| &spelling.name[..]).filter(|name| name.len() > 1)
    }

    pub fn short(&self, letter: char) -> Result<Meaning<'_>> {
        let name = letter.to_string();
        match self.named(&name) {
            Some(spelling) => Ok(Meaning::Apply(spelling)),
            None if self.perf.named(&name).is_some() => Err(lacking(&name)),
            None => bail!("unknown flag `-{letter}`"),
        }
    }

    /// perf's reading of an abbreviation comes first, so that no flag of tachy's own takes it away.
    pub fn long(&self, typed: &str) -> Result<Meaning<'_>> {
        let whole = |name: &str| self.named(name).filter(|_| name.len() > 1);
        if let Some(spelling) = whole(typed) {
            return Ok(Meaning::Apply(spelling));
        }
        match self.perf.resolve(typed)? {
            Some((name, true)) => whole(name).map(Meaning::Apply).ok_or_else(|| lacking(name)),
            Some((name, false)) => self.opposite_of(name),
            None if whole(&opposite(typed)).is_some() => self.opposite_of(&opposite(typed)),
            None => self.started_by(typed).map(Meaning::Apply),
        }
    }

    fn opposite_of(&self, name: &str) -> Result<Meaning<'_>> {
        if let Some(spelling) = self.named(&opposite(name)) {
            return Ok(Meaning::Apply(spelling));
        }
        let of_perf = self.perf.named(name);
        match self.named(name) {
            Some(refused) if refused.takes == Takes::Refused && of_perf.is_some_and(|it| it.has_own_opposite) => {
                Ok(Meaning::Apply(refused))
            }
            _ if of_perf.is_some_and(|flag| flag.has_own_opposite) => Err(lacking(&opposite(name))),
            _ => {
                let names = of_perf.and_then(|flag| flag.letter).into_iter().chain([name]);
                Ok(Meaning::TakeBack(names.filter_map(|name| Some(self.named(name)?.row)).collect()))
            }
        }
    }

    fn started_by(&self, typed: &str) -> Result<&Spelling> {
        let mut started =
            self.all.iter().filter(|spelling| spelling.name.len() > 1 && spelling.name.starts_with(typed));
        let Some(first) = started.next() else {
            let known: Vec<String> = self.long_names().map(dashed).collect();
            bail!("unknown flag `--{typed}`{}", suggestion(&format!("--{typed}"), known.iter().map(String::as_str)));
        };
        match started.find(|other| (other.row, other.enabled) != (first.row, first.enabled)) {
            Some(other) => bail!("`--{typed}` could be `--{}` or `--{}`", first.name, other.name),
            None => Ok(first),
        }
    }

    /// Fails for a long flag with one dash, such as `-no-inherit`, which would otherwise be read letter by letter.
    pub fn check_dashes(&self, argument: &str) -> Result<()> {
        let Some(typed) = argument.strip_prefix('-').filter(|typed| typed.len() >= 3 && !typed.starts_with('-')) else {
            return Ok(());
        };
        let first = typed.get(..1).and_then(|letter| self.named(letter));
        let has_value =
            first.is_some_and(|it| !matches!(it.takes, Takes::Nothing | Takes::NothingOrNo | Takes::Refused));
        let starts_perfs = || self.perf.iter().filter_map(|flag| flag.long).any(|long| long.starts_with(typed));
        if !has_value && (typed.starts_with("no-") || self.named(typed).is_some() || starts_perfs()) {
            bail!("`{argument}` has one dash (did you mean `-{argument}`?)");
        }
        Ok(())
    }
}

fn lacking(name: &str) -> anyhow::Error {
    anyhow!("{}: not supported: tachy lacks this flag of perf's", dashed(name))
}
