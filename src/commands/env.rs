//! `tachy env`.

use std::ffi::OsString;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};
use serde_json::json;
use tachy_format::configuration::{DURATION, HAS_SETTINGS, differences};
use tachy_format::{Header, Tags};
use tachy_kernel::{Configuration, Host, machine};
use tachy_render::configuration::{configuration_json, differences_json, write_configuration, write_differences};
use tachy_render::json::document;
use tachy_render::printable;

use crate::exit::Exit;
use crate::flags::Action::{Path, Switch, Value};
use crate::flags::{self, Flag, Usage, UsageError, flag, suggestion, table};
use crate::input::{FORCE_HELP, Input, output_failure, standard_output};
use crate::notice::warning;

pub(crate) const USAGE: Usage = Usage {
    name: "env",
    operands: "[FILE [FILE]]",
    summary: "Show the configuration of this machine or a recording, or how two differ",
};

#[derive(Default)]
struct Options {
    files: Vec<PathBuf>,
    key: Option<String>,
    all: bool,
    json: bool,
    is_forced: bool,
}

#[rustfmt::skip]
const FLAGS: &[Flag<Options>] = &[
    flag("i input", Path("FILE", |o, path| o.files.push(path)), "A recording, as an operand is; - is standard input"),
    flag("get", Value("KEY", |o, key| { o.key = Some(key.into()); Ok(()) }), "Print only this key's value, such as tag.commit"),
    flag("all", Switch(|o| o.all = true), "With two files, also list times, ids, and what only one stores"),
    flag("f force", Switch(|o| o.is_forced = true), FORCE_HELP),
    flag("j json", Switch(|o| o.json = true), "Print JSON"),
];

/// A configuration, and where it is from.
struct Side {
    name: String,
    keys: Tags,
    /// What it lacks.
    warnings: Vec<String>,
    is_incomplete: bool,
}

pub(crate) fn run(args: Vec<OsString>) -> Result<Exit> {
    let mut options = Options::default();
    let operands = flags::parse_anywhere(&USAGE, args, &mut [table(FLAGS, &mut options)])?;
    options.files.extend(operands.into_iter().map(Into::into));
    options.check().map_err(|error| UsageError(error.to_string()))?;
    let sides = match &options.files[..] {
        [] => vec![Side::of_machine()?],
        files => files
            .iter()
            .map(|path| Side::of_file(Input::at(path.clone()).forced(options.is_forced)))
            .collect::<Result<_>>()?,
    };
    let mut out = BufWriter::new(standard_output()?);
    let warnings: Vec<_> = sides.iter().flat_map(|side| &side.warnings).collect();
    let written = match &options.key {
        Some(key) => sides[0].value(key).map(|value| write_value(&mut out, value)),
        None => Ok(write(&mut out, &sides, &warnings, &options)),
    };
    let written = written.map(|written| written.and_then(|()| out.flush()));
    warnings.iter().for_each(warning);
    written?.map_err(output_failure)?;
    Ok(if sides.iter().any(|side| side.is_incomplete) { Exit::INCOMPLETE } else { Exit::SUCCESS })
}

fn write(out: &mut dyn Write, sides: &[Side], warnings: &[&String], options: &Options) -> io::Result<()> {
    let first = &sides[0];
    let json = match sides.get(1).map(|second| (second, differences(&first.keys, &second.keys))) {
        None if options.json => json!({ "configuration": configuration_json(first.keys.iter()), "warnings": warnings }),
        None => return write_configuration(out, &first.keys),
        Some((second, found)) if options.json => json!({
            "first": first.name,
            "second": second.name,
            "differences": differences_json(&found),
            "warnings": warnings,
        }),
        Some((second, found)) => return write_differences(out, [&first.name, &second.name], &found, options.all),
    };
    out.write_all(document(json).as_bytes())
}

/// A script gets the value as it is, but a terminal must not act on it.
fn write_value(out: &mut dyn Write, value: &str) -> io::Result<()> {
    match io::stdout().is_terminal() {
        true => value.split('\n').try_for_each(|line| writeln!(out, "{}", printable(line))),
        false => writeln!(out, "{value}"),
    }
}

impl Options {
    fn check(&self) -> Result<()> {
        match (&self.files[..], &self.key) {
            ([_, _, _, ..], _) => bail!("give one recording to show, or two to compare"),
            ([first, second], _) if first == "-" && second == "-" => bail!("only one recording can be standard input"),
            ([_, _], Some(_)) => bail!("--get prints one value; give one recording"),
            (_, Some(_)) if self.json => bail!("--get prints a bare value; leave out that or --json"),
            ([] | [_], _) if self.all => bail!("--all is about differences; give two recordings, or leave it out"),
            _ => Ok(()),
        }
    }
}

impl Side {
    fn of_machine() -> Result<Self> {
        let host = Host::running()?;
        let mut features = machine::describe(&host);
        features.tags = Configuration::of_machine(&host);
        let keys = Header::new([], features).configuration();
        Ok(Self { name: "this machine".into(), keys, warnings: Vec::new(), is_incomplete: false })
    }

    fn of_file(mut input: Input) -> Result<Self> {
        let (mut recording, name) = (input.open()?, input.name());
        recording.read_last_tags().map_err(|error| anyhow!("{name} cannot be read: {error}"))?;
        let (features, damage) = (&recording.header().features, recording.damage());
        let is_cut = damage.iter().any(|damage| damage.is_loss());
        let has_no_end = features.tags.get(HAS_SETTINGS).is_some() && features.tags.get(DURATION).is_none();
        let lack = match features.tags.get(HAS_SETTINGS) {
            _ if features.has_newer_tags() => Some("has tags in a layout of a newer tachy; read it with that version"),
            _ if has_no_end => {
                Some("lacks the end of its run, so settings may have changed unnoticed; record it again")
            }
            None if !is_cut => Some("has only perf's own header, without settings or tags; `tachy record` stores them"),
            _ => None,
        };
        let problems = damage.iter().map(ToString::to_string).chain(lack.map(Into::into));
        let warnings = problems.map(|problem| format!("{name} {problem}")).collect();
        Ok(Self { keys: recording.header().configuration(), warnings, is_incomplete: is_cut || has_no_end, name })
    }

    fn value(&self, key: &str) -> Result<&str> {
        self.keys.get(key).ok_or_else(|| {
            let own = format!("tag.{key}");
            let nearest = suggestion(self.keys.get(&own).map_or(key, |_| &own), self.keys.iter().map(|(key, _)| key));
            anyhow!("{} has no key `{key}`{nearest}; without --get, every key is listed", self.name)
        })
    }
}
