//! Matching arguments to flag tables.

use std::collections::HashSet;
use std::ffi::OsString;

use anyhow::{Result, anyhow, bail};
use lexopt::{Arg, Parser};

use super::{Description, Help, Table, Takes, Usage, UsageError, help, suggestion};

/// One way to spell a flag.
struct Spelling {
    name: String,
    table: usize,
    index: usize,
    takes: Takes,
    /// False for the opposite of a toggle.
    enabled: bool,
}

/// Applies the flags in `args`, and returns the operands: the first argument that is no flag, and all after it.
/// A name that several tables have is the first one's. Fails with [`UsageError`], or with [`Help`] if that is asked for.
pub(crate) fn parse(usage: &Usage, args: Vec<OsString>, tables: &mut [Box<dyn Table + '_>]) -> Result<Vec<OsString>> {
    let mut described: Vec<Vec<Description>> = tables.iter().map(|table| table.describe()).collect();
    let mut taken = HashSet::new();
    described.iter_mut().flatten().for_each(|flag| flag.names.retain(|name| taken.insert(*name)));
    match apply_all(usage, Parser::from_args(args), &spellings(&described), tables) {
        Ok(Some(operands)) => Ok(operands),
        Ok(None) => Err(Help(help::text(usage, &described.concat())).into()),
        Err(error) => Err(UsageError(format!("{error:#}; see `tachy {} --help`", usage.name)).into()),
    }
}

/// Like [`parse`], for a command whose flags may also follow its operands.
pub(crate) fn parse_anywhere(
    usage: &Usage,
    mut args: Vec<OsString>,
    tables: &mut [Box<dyn Table + '_>],
) -> Result<Vec<OsString>> {
    let last = args.iter().position(|arg| arg == "--").map(|at| args.drain(at..).skip(1).collect::<Vec<_>>());
    let mut operands = Vec::new();
    while !args.is_empty() {
        args = parse(usage, args, tables)?;
        operands.extend(args.drain(..args.len().min(1)));
    }
    Ok([operands, last.unwrap_or_default()].concat())
}

fn spellings(tables: &[Vec<Description>]) -> Vec<Spelling> {
    let mut all = Vec::new();
    for (table, flags) in tables.iter().enumerate() {
        for (index, flag) in flags.iter().enumerate() {
            for name in &flag.names {
                let spelling = |name, enabled| Spelling { name, table, index, takes: flag.takes, enabled };
                all.push(spelling(name.to_string(), true));
                if flag.takes == Takes::NothingOrNo && name.len() > 1 {
                    all.push(spelling(
                        name.strip_prefix("no-").map_or_else(|| format!("no-{name}"), str::to_string),
                        false,
                    ));
                }
            }
        }
    }
    all
}

/// Returns `None` when help is asked for.
fn apply_all(
    usage: &Usage,
    mut parser: Parser,
    spellings: &[Spelling],
    tables: &mut [Box<dyn Table + '_>],
) -> Result<Option<Vec<OsString>>> {
    while let Some(arg) = parser.next()? {
        let (typed, spelling) = match arg {
            Arg::Short('h') | Arg::Long("help") => return Ok(None),
            Arg::Short(letter) => {
                let found = spellings.iter().find(|spelling| spelling.name.chars().eq([letter]));
                (format!("-{letter}"), found.ok_or_else(|| anyhow!("unknown flag `-{letter}`"))?)
            }
            Arg::Long(name) => (format!("--{name}"), find_long(name, spellings)?),
            Arg::Value(first) if usage.operands.is_empty() => bail!("unexpected argument `{}`", first.display()),
            Arg::Value(first) => return Ok(Some(std::iter::once(first).chain(parser.raw_args()?).collect())),
        };
        let value = match spelling.takes {
            Takes::Value(_) => Some(parser.value()?),
            Takes::Attached(_) => parser.optional_value(),
            Takes::Optional(_) => parser
                .optional_value()
                .or_else(|| parser.try_raw_args()?.next_if(|next| !next.as_encoded_bytes().starts_with(b"-"))),
            Takes::Nothing | Takes::NothingOrNo | Takes::Refused => None,
        };
        tables[spelling.table].apply(spelling.index, spelling.enabled, value).map_err(|error| error.context(typed))?;
    }
    Ok(Some(Vec::new()))
}

/// A long flag, by its name or by a start that only it has.
fn find_long<'a>(name: &str, spellings: &'a [Spelling]) -> Result<&'a Spelling> {
    let long = || spellings.iter().filter(|spelling| spelling.name.len() > 1);
    if let Some(exact) = long().find(|spelling| spelling.name == name) {
        return Ok(exact);
    }
    let mut started = long().filter(|spelling| spelling.name.starts_with(name));
    let Some(first) = started.next() else {
        let known: Vec<String> = long().map(|spelling| format!("--{}", spelling.name)).collect();
        bail!("unknown flag `--{name}`{}", suggestion(&format!("--{name}"), known.iter().map(String::as_str)));
    };
    match started.find(|other| (other.table, other.index, other.enabled) != (first.table, first.index, first.enabled)) {
        Some(other) => bail!("`--{name}` could be `--{}` or `--{}`", first.name, other.name),
        None => Ok(first),
    }
}
