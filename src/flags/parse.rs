//! Matching arguments to flag tables.

use std::collections::HashSet;
use std::ffi::OsString;

use anyhow::{Result, bail};
use lexopt::{Arg, Parser};

use super::help::{self, Question};
use super::spellings::{Meaning, Spelling, Spellings};
use super::{Description, Table, Takes, Usage, UsageError};

/// Applies the flags in `args`, and returns the operands: the first argument that is no flag, and all after it.
/// A name that several tables have is the first one's. Fails with [`UsageError`], or with [`Help`](super::Help) if
/// that is asked for.
pub(crate) fn parse(usage: &Usage, args: Vec<OsString>, tables: &mut [Box<dyn Table + '_>]) -> Result<Vec<OsString>> {
    parse_until(usage, args, tables, true)
}

/// Like [`parse`], for a command whose flags may also follow its operands.
pub(crate) fn parse_anywhere(
    usage: &Usage,
    args: Vec<OsString>,
    tables: &mut [Box<dyn Table + '_>],
) -> Result<Vec<OsString>> {
    parse_until(usage, args, tables, false)
}

fn parse_until(
    usage: &Usage,
    args: Vec<OsString>,
    tables: &mut [Box<dyn Table + '_>],
    stops_at_operand: bool,
) -> Result<Vec<OsString>> {
    let mut described: Vec<Vec<Description>> = tables.iter().map(|table| table.describe()).collect();
    let mut taken = HashSet::new();
    described.iter_mut().flatten().for_each(|flag| flag.names.retain(|name| taken.insert(*name)));
    let spellings = Spellings::new(usage.name, &described);
    let misuse = |error: anyhow::Error| UsageError(format!("{error:#}; see `{} --help`", usage.command_line()));
    let line = Line::read(usage, Parser::from_args(args), &spellings, stops_at_operand).map_err(misuse)?;
    if let Some(question) = line.question {
        return Err(help::answer(&question, usage, described));
    }
    for Given { typed, spelling: &Spelling { row: (table, index), enabled, .. }, value } in line.flags {
        tables[table].apply(index, enabled, value).map_err(|error| misuse(error.context(typed)))?;
    }
    Ok(line.operands)
}

struct Given<'a> {
    typed: String,
    spelling: &'a Spelling,
    value: Option<OsString>,
}

/// A command line that is read but not yet applied, since a later `--no-` flag may take an earlier flag back.
#[derive(Default)]
struct Line<'a> {
    flags: Vec<Given<'a>>,
    operands: Vec<OsString>,
    question: Option<Question>,
}

impl<'a> Line<'a> {
    fn read(usage: &Usage, mut parser: Parser, spellings: &'a Spellings, stops_at_operand: bool) -> Result<Self> {
        let mut line = Self::default();
        loop {
            if let Some(mut rest) = parser.try_raw_args() {
                if rest.next_if(|next| next == "--").is_some() {
                    return line.end(usage, rest);
                }
                spellings.check_dashes(rest.peek().and_then(|next| next.to_str()).unwrap_or_default())?;
            }
            let (typed, meaning) = match parser.next()? {
                None => return Ok(line),
                Some(Arg::Short('h') | Arg::Long("help")) => {
                    parser.optional_value();
                    let about = parser.raw_args()?.take_while(|arg| arg != "--");
                    return Ok(Self::asking(Question::Help(about.map(|arg| arg.to_string_lossy().into()).collect())));
                }
                Some(Arg::Long("help-all")) => return Ok(Self::asking(Question::HelpAll)),
                Some(Arg::Long("list-opts")) => return Ok(Self::asking(Question::Flags)),
                Some(Arg::Long("list-cmds")) => return Ok(Self::asking(Question::Subcommands)),
                Some(Arg::Short(letter)) => (format!("-{letter}"), spellings.short(letter)?),
                Some(Arg::Long(name)) => (format!("--{name}"), spellings.long(name)?),
                Some(Arg::Value(first)) if stops_at_operand || usage.operands.is_empty() => {
                    return line.end(usage, std::iter::once(first).chain(parser.raw_args()?));
                }
                Some(Arg::Value(operand)) => {
                    line.operands.push(operand);
                    continue;
                }
            };
            let spelling = match meaning {
                Meaning::Apply(spelling) => spelling,
                Meaning::TakeBack(rows) => {
                    line.flags.retain(|given| !rows.contains(&given.spelling.row));
                    continue;
                }
            };
            let value = value(&mut parser, spelling.takes, !typed.starts_with("--"))?;
            line.flags.push(Given { typed, spelling, value });
            // Applying it fails, and what follows may be its value.
            if spelling.takes == Takes::Refused {
                return Ok(line);
            }
        }
    }

    fn asking(question: Question) -> Self {
        Self { question: Some(question), ..Self::default() }
    }

    fn end(mut self, usage: &Usage, operands: impl Iterator<Item = OsString>) -> Result<Self> {
        self.operands.extend(operands);
        match self.operands.first() {
            Some(first) if usage.operands.is_empty() => bail!("unexpected argument `{}`", first.display()),
            _ => Ok(self),
        }
    }
}

fn value(parser: &mut Parser, takes: Takes, is_letter: bool) -> Result<Option<OsString>> {
    Ok(match takes {
        Takes::Value(_) => Some(match parser.optional_value() {
            // In `-x=`, the sign is the value.
            Some(attached) if attached.is_empty() && is_letter => "=".into(),
            Some(attached) => attached,
            None => parser.value()?,
        }),
        Takes::Attached(_) => parser.optional_value(),
        Takes::Optional(_) => parser
            .optional_value()
            .or_else(|| parser.try_raw_args()?.next_if(|next| !next.as_encoded_bytes().starts_with(b"-"))),
        Takes::Nothing | Takes::NothingOrNo | Takes::Refused => None,
    })
}
