//! The flags of `diff`.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use tachy_analysis::Filter;
use tachy_analysis::diff::{Method, Settings};
use tachy_analysis::profile::Key;
use tachy_render::diff::{Layout, is_comparable};
use tachy_render::report::Field;

use crate::commands::report::separator;
use crate::config::Config;
use crate::flags::Action::{Path, Refused, Switch, Toggle, Value};
use crate::flags::{Flag, flag, number, suggestion};

const USUAL_KEYS: &str = "dso,symbol";

#[derive(Default)]
pub(super) struct Options {
    pub json: bool,
    pub html: Option<PathBuf>,
    relative: Option<bool>,
    pub dumps: bool,
    pub quiet: bool,
    pub is_forced: bool,
    pub verbose: bool,
    /// Arguments for the tables that other commands share, which have other letters here.
    pub for_filter: Vec<String>,
    pub for_input: Vec<String>,
    method: Option<Method>,
    order: Option<usize>,
    keys: Option<Vec<Field>>,
    separator: Option<String>,
    only_matched: bool,
    hides_noise: bool,
    periods: bool,
    formulas: bool,
    all_settings: bool,
}

#[rustfmt::skip]
pub(super) const FLAGS: &[Flag<Options>] = &[
    flag("c compute", Value("HOW", set_method), "delta, delta-abs, ratio, or wdiff:OLD-WEIGHT,NEW-WEIGHT [delta-abs]")
        .differs("`cycles` is refused: `diff` compares samples, not the blocks between branches"),
    flag("s sort", Value("KEYS", set_keys), "What tells rows apart [dso,symbol]")
        .differs("keys that cannot match between recordings, and those of branches and memory, are refused"),
    flag("o order", Value("N", set_order), "Order rows by file N's figures; 0 is the baseline's shares [1]"),
    flag("b baseline-only", Toggle(|o, on| o.only_matched = on), "Only rows that the baseline and another file both have"),
    flag("hide-noise", Toggle(|o, on| o.hides_noise = on), "Only rows that differ by more than sampling noise"),
    flag("p period", Toggle(|o, on| o.periods = on), "Add columns of event counts"),
    flag("F formula", Toggle(|o, on| o.formulas = on), "Add how each figure is worked out"),
    flag("t field-separator", Value("TEXT", set_separator), "Put this between columns, unpadded")
        .differs("a last column says whether the difference is noise"),
    flag("percentage", Value("HOW", set_percentage), "absolute (of all samples) or relative (of those that pass the filters)"),
    flag("all", Switch(|o| o.all_settings = true), "Also list times, ids, and settings that only one file stores"),
    flag("json", Switch(|o| o.json = true), "Print JSON"),
    flag("html", Path("FILE", |o, path| o.html = Some(path)), "Write a page with a differential flame graph"),
    flag("q quiet", Switch(|o| o.quiet = true), "Print only rows, and warn only of damage"),
    flag("v verbose", Switch(|o: &mut Options| o.verbose = true), "Name every missing file")
        .differs("it names every missing file, and adds no addresses to rows"),
    flag("D dump-raw-trace", Switch(|o: &mut Options| o.dumps = true), "Show every record of each file, in place of the table")
        .differs("no table follows the records"),
    flag("f force", Switch(|o| o.is_forced = true), crate::input::FORCE_HELP),
    flag("jobs", Value("N", |o, text| pass(&mut o.for_input, "jobs", text)), "Worker threads; the output is the same for any number [one a CPU]"),
    flag("d dsos", Value("FILES", |o, text| pass(&mut o.for_filter, "dsos", text)), "Only code in these programs and libraries"),
    flag("C comms", Value("NAMES", |o, text| pass(&mut o.for_filter, "comms", text)), "Only threads with these names"),
    flag("time", Value("RANGES", |o: &mut Options, text| pass(&mut o.for_filter, "time", text)), "Only these times: 10%/2, 0%-10%, or START,STOP for each file with : between")
        .differs("seconds need a range for each file, since each has its own clock"),
];

pub(super) const REFUSED: &[Flag<()>] = &[
    flag(
        "cycles-hist stream",
        Refused,
        "`diff` compares samples, not the paths in branch records; use `tachy report -b` on each file",
    ),
    flag("i input", Refused, "name the recordings without a flag, the baseline first"),
];

impl Options {
    /// Refuses flags that would have to be ignored, with so many files.
    pub fn check(&self, files: usize) -> Result<()> {
        self.check_order(files).context("--order")?;
        ensure!(!self.json || self.separator.is_none(), "-t separates columns of text; leave out -t or --json");
        let of_tables = [
            (self.json, "--json"),
            (self.method.is_some(), "-c"),
            (self.keys.is_some(), "--sort"),
            (self.order.is_some(), "--order"),
            (self.only_matched, "-b"),
            (self.hides_noise, "--hide-noise"),
            (self.periods, "-p"),
            (self.formulas, "-F"),
            (self.separator.is_some(), "-t"),
            (self.relative == Some(true), "--percentage"),
            (self.all_settings, "--all"),
        ];
        match of_tables.into_iter().find(|(is_given, _)| *is_given) {
            Some((_, flag)) if self.dumps => bail!("{flag} is about the table, which -D leaves out; give one of them"),
            _ if self.dumps && self.html.is_some() => bail!("give only one of -D and --html"),
            _ if self.html.is_none() => Ok(()),
            _ if files > 2 => bail!("--html shows two recordings; name the old one and the new one"),
            Some((_, flag)) => bail!("{flag} is about the table, and a page has its own; leave out it or --html"),
            None => Ok(()),
        }
    }

    /// Takes what no flag has said from the config file.
    pub fn configure(&mut self, files: usize) -> Result<()> {
        let config = Config::load()?;
        if self.method.is_none() {
            // The file has no place for weights.
            config.get("diff.compute", |text| match &text.to_lowercase()[..] {
                "wdiff" => set_method(self, "wdiff:1,1"),
                method => set_method(self, method),
            })?;
        }
        if self.order.is_none() {
            config.get("diff.order", |text| set_order(self, text).and_then(|()| self.check_order(files)))?;
        }
        if self.relative.is_none() {
            config.get("hist.percentage", |text| set_percentage(self, &text.to_lowercase()))?;
        }
        Ok(())
    }

    fn check_order(&self, files: usize) -> Result<()> {
        ensure!(self.settings().order < files, "the files are numbered from 0 to {}", files - 1);
        Ok(())
    }

    pub fn is_relative(&self) -> bool {
        self.relative == Some(true)
    }

    pub fn settings(&self) -> Settings {
        Settings {
            method: self.method.unwrap_or_default(),
            order: self.order.unwrap_or(1),
            only_matched: self.only_matched,
            only_real: self.hides_noise,
        }
    }

    pub fn layout(&self, filter: &Filter) -> Layout {
        let keys = self.keys.clone().unwrap_or_else(|| keys(USUAL_KEYS).unwrap_or_default());
        let lists = [(Key::Comm, &filter.comms), (Key::Dso, &filter.dsos), (Key::Symbol, &filter.symbols)];
        let mut fixed: Vec<Key> = lists.into_iter().filter(|(_, list)| list.len() == 1).map(|(key, _)| key).collect();
        if keys.iter().filter_map(Field::key).all(|key| fixed.contains(&key)) {
            fixed.clear();
        }
        Layout {
            keys,
            fixed,
            method: self.settings().method,
            periods: self.periods,
            formulas: self.formulas,
            separator: self.separator.clone(),
            quiet: self.quiet,
            all_settings: self.all_settings,
        }
    }
}

fn pass(arguments: &mut Vec<String>, flag: &str, value: &str) -> Result<()> {
    arguments.push(format!("--{flag}={value}"));
    Ok(())
}

fn set_method(options: &mut Options, text: &str) -> Result<()> {
    let weights = |list: &str| {
        let (old, new) = list.split_once(',')?;
        Some([number(old).ok()?, number(new).ok()?]).filter(|weights| !weights.contains(&0))
    };
    options.method = Some(match text.split_once(':').unwrap_or((text, "")) {
        ("delta", "") => Method::Delta,
        ("delta-abs", "") => Method::DeltaAbs,
        ("ratio", "") => Method::Ratio,
        ("wdiff", list) => Method::Weighted(weights(list).context("give two whole weights above 0, as in wdiff:1,1")?),
        ("cycles", _) => bail!("`cycles` is not supported: `diff` compares samples, not the blocks between branches"),
        _ => bail!("give delta, delta-abs, ratio or wdiff:1,1, not `{text}`"),
    });
    Ok(())
}

fn set_keys(options: &mut Options, text: &str) -> Result<()> {
    let list = text.strip_prefix('+').map_or(text.into(), |more| format!("{USUAL_KEYS},{more}"));
    options.keys = Some(keys(&list)?);
    Ok(())
}

fn keys(list: &str) -> Result<Vec<Field>> {
    let (mut keys, known) =
        (Vec::<Field>::new(), || Field::all().iter().filter(|it| is_comparable(it)).map(|it| it.name));
    for name in list.split([',', ' ']).filter(|name| !name.is_empty()) {
        let Some(field) = Field::named(name).ok().filter(is_comparable) else {
            let (nearest, all) = (suggestion(name, known()), known().collect::<Vec<_>>().join(", "));
            bail!("`{name}` is not a key that recordings can be compared by{nearest}; those are {all}");
        };
        keys.extend(keys.iter().all(|other| other.key() != field.key()).then_some(field));
    }
    ensure!(!keys.is_empty(), "the list is empty");
    Ok(keys)
}

fn set_order(options: &mut Options, text: &str) -> Result<()> {
    options.order = Some(number(text)?);
    Ok(())
}

fn set_separator(options: &mut Options, text: &str) -> Result<()> {
    options.separator = Some(separator(text)?);
    Ok(())
}

fn set_percentage(options: &mut Options, text: &str) -> Result<()> {
    ensure!(matches!(text, "absolute" | "relative"), "give `absolute` or `relative`, not `{text}`");
    options.relative = Some(text == "relative");
    Ok(())
}
