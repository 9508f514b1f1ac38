//! The tree of commands and subcommands, each with the flags that its `--help` describes.

use std::ffi::OsString;

use anyhow::{Result, anyhow};

use crate::commands::global::{self, Global};
use crate::commands::{find, names};
use crate::flags::{self, Described, Help, table};

/// The program itself, a command or a subcommand.
pub(super) struct Topic {
    /// What is typed to reach it, such as `sched latency`; nothing for the program.
    pub name: String,
    /// Its usage may have another name: `sched script` is `script`, and `test list` has the flags of `test`.
    pub described: Described,
}

impl Topic {
    pub fn named(name: &str) -> Result<Self> {
        let mut args: Vec<OsString> = name.split_whitespace().chain(["--help"]).map(Into::into).collect();
        let (usage, outcome) = match name {
            "" => {
                let tables = &mut Global::default();
                (&global::USAGE, flags::parse(&global::USAGE, args, &mut [table(global::FLAGS, tables)]).map(drop))
            }
            _ => {
                let (usage, run) = find(&args.remove(0).to_string_lossy(), &[])?;
                (*usage, run(args).map(drop))
            }
        };
        let described = match outcome.err().ok_or_else(|| anyhow!("`{name}` has no help"))?.downcast() {
            Ok(described) => described,
            Err(answer) if answer.is::<Help>() => Described::without_flags(*usage),
            Err(failure) => return Err(failure),
        };
        Ok(Self { name: name.into(), described })
    }

    /// The names of the topics directly below it.
    pub fn children(&self) -> Vec<String> {
        let usage = &self.described.usage;
        match &self.name[..] {
            "" => names().map(Into::into).collect(),
            name if name.contains(' ') => Vec::new(),
            name => {
                let supported = usage.subcommands().into_iter().filter(|words| find(name, &[words.into()]).is_ok());
                supported.map(|words| format!("{name} {words}")).collect()
            }
        }
    }

    /// The program, then each command followed by its subcommands.
    pub fn all() -> Result<Vec<Self>> {
        let (mut topics, mut waiting) = (Vec::new(), vec![String::new()]);
        while let Some(name) = waiting.pop() {
            let topic = Self::named(&name)?;
            waiting.extend(topic.children().into_iter().rev());
            topics.push(topic);
        }
        Ok(topics)
    }

    /// What may follow its flags.
    pub fn operands(&self) -> &'static str {
        let usage = &self.described.usage;
        let operands = usage.operands.trim_end_matches(" [FLAGS]");
        // One that shares its command's usage is that usage's first operand.
        match self.name.strip_prefix(usage.name).is_some_and(|rest| !rest.is_empty()) {
            true => operands.split_once(' ').map_or("", |(_, rest)| rest),
            false => operands,
        }
    }
}
