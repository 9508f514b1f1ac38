//! What `sched` and `lock` share to read a recording: their common flags, their subcommands, and how they end.

use std::ffi::OsString;
use std::io::BufWriter;
use std::num::NonZeroUsize;

use anyhow::{Context, Result, anyhow, ensure};
use tachy_analysis::Session;
use tachy_sched::{Doubt, Error, Outcome};

use crate::commands::script;
use crate::exit::Exit;
use crate::flags::Action::Switch;
use crate::flags::{Flag, Table, Usage, UsageError, flag, parse, suggestion, table};
use crate::input::{INPUT_FLAGS, Input, SymbolOptions, output_failure, standard_output};
use crate::notice::warning;

/// The flags that go before a subcommand or after it.
#[derive(Default)]
pub(crate) struct Reading {
    pub input: Input,
    pub detail: Detail,
}

#[derive(Default)]
pub(crate) struct Detail {
    pub verbose: bool,
    pub dumps: bool,
}

const DETAIL_FLAGS: &[Flag<Detail>] = &[
    flag("v verbose", Switch(|o| o.verbose = true), "Say more, and name every file whose symbols are missing"),
    flag::<Detail>("D dump-raw-trace", Switch(|o| o.dumps = true), "Print every record, as bytes and decoded")
        .differs("the records are printed in place of the table, not before it"),
];

impl Reading {
    pub fn tables(&mut self) -> Vec<Box<dyn Table + '_>> {
        vec![table(INPUT_FLAGS, &mut self.input), table(DETAIL_FLAGS, &mut self.detail)]
    }

    /// Makes a view, which returns its outcome, and then warns of what that lacks.
    pub fn run(
        mut self,
        symbols: &SymbolOptions,
        view: impl FnOnce(Session) -> Result<Outcome, Error>,
    ) -> Result<Exit> {
        let input = &mut self.input;
        if self.detail.dumps {
            return script::run(vec!["-D".into(), "-i".into(), input.path().into()]);
        }
        input.verbose = self.detail.verbose;
        let session = Session::new(input.open()?, symbols.settings()?, NonZeroUsize::MIN);
        let Outcome { summary, doubts } = view(session).map_err(|error| match error {
            Error::Run(error) => input.failure(error),
            other => anyhow!("{} {other}", input.name()),
        })?;
        let is_damage = |doubt: &Doubt| matches!(doubt, Doubt::Unreadable(_));
        doubts.iter().filter(|doubt| !input.quiet || is_damage(doubt)).for_each(warning);
        let exit = input.conclude(&summary, []);
        Ok(if doubts.iter().any(is_damage) { Exit::INCOMPLETE } else { exit })
    }
}

pub(super) fn buffered_output() -> Result<BufWriter<std::fs::File>> {
    Ok(BufWriter::with_capacity(64 << 10, standard_output().map_err(output_failure)?))
}

/// The word that chooses a subcommand, and the arguments around it.
pub(crate) struct Subcommand {
    before: Vec<OsString>,
    word: String,
    after: Vec<OsString>,
}

impl Subcommand {
    /// `tables` has the flags that may come before the word.
    pub fn take(usage: &Usage, mut args: Vec<OsString>, tables: &mut [Box<dyn Table + '_>]) -> Result<Self> {
        let mut after = parse(usage, args.clone(), tables)?;
        args.truncate(args.len() - after.len());
        args.pop_if(|last| last == "--");
        let word = after.drain(..after.len().min(1)).next().unwrap_or_default();
        Ok(Self { before: args, word: word.to_string_lossy().into(), after })
    }

    /// As in perf, three letters are enough.
    pub fn is(&self, name: &str) -> bool {
        self.word.len() >= 3 && name.starts_with(&self.word)
    }

    pub fn args(self) -> Vec<OsString> {
        [self.before, self.after].concat()
    }

    /// The same for `record`, to which `-i` and `-D` mean something else.
    pub fn for_recording(self, Reading { input, detail }: &Reading) -> Result<Vec<OsString>> {
        let message = "-i and -D before `record` are for reading; `record`'s own flags, such as -o, go after it";
        ensure!(input.path.is_none() && !detail.dumps, UsageError(message.into()));
        Ok(self.args())
    }

    pub fn unknown(&self, Usage { name, operands, .. }: &Usage) -> anyhow::Error {
        let problem = match &self.word[..] {
            "" => format!("`{name}` needs a subcommand"),
            word => format!("`{word}` is not a subcommand of `{name}`{}", suggestion(word, operands.split('|'))),
        };
        UsageError(format!("{problem}; choose from {}", operands.replace('|', ", "))).into()
    }
}

/// The items of a list, which commas or spaces separate.
pub(crate) fn list<T>(text: &str, item: impl Fn(&str) -> Result<T>) -> Result<Vec<T>> {
    let items: Vec<T> = text.split([',', ' ']).filter(|word| !word.is_empty()).map(item).collect::<Result<_>>()?;
    ensure!(!items.is_empty(), "the list is empty");
    Ok(items)
}

/// The one of `known` that has this name, in any case.
pub(crate) fn choice<T: Copy>(name: &str, known: &[(&str, T)]) -> Result<T> {
    let found = known.iter().find(|(known, _)| known.eq_ignore_ascii_case(name.trim()));
    found.map(|(_, value)| *value).with_context(|| {
        let names = Vec::from_iter(known.iter().map(|(name, _)| *name));
        format!("`{name}` is not one of {}{}", names.join(", "), suggestion(name, names.iter().copied()))
    })
}

/// The numbers of a list such as `0,2-3`.
pub(super) fn ranges(text: &str) -> Result<Vec<u32>> {
    let numbers = tachy_events::parse_cpu_list(text).filter(|numbers| !numbers.is_empty());
    numbers.with_context(|| format!("`{text}` is not a list such as 0,2-3"))
}
