//! How a command or flag of perf's fares here, learned by asking the command for its help.

use std::mem::discriminant;

use super::differences::of_command;
use crate::commands::find;
use crate::flags::{Described, Description, Help, PerfCommand, PerfFlag, Takes, dashed, opposite};

#[derive(Clone, PartialEq)]
pub(super) enum Verdict {
    Same,
    Differs(String),
    NotSupported(String),
    /// A disagreement with perf that no table owns up to. A test keeps these out of the page.
    Fault(String),
}

/// A flag as it is typed, such as `-e --event`, and how it fares.
pub(super) type Row = (String, Verdict);

/// A command's verdict, and those of its flags. One that only chooses a subcommand has none of the latter.
pub(super) fn judge(command: PerfCommand) -> (Verdict, Vec<Row>) {
    let mut words = command.name.split(' ');
    let name = words.next().unwrap_or_default();
    let args: Vec<_> = words.chain(["--help"]).map(Into::into).collect();
    let outcome = find(name, &args).map_err(anyhow::Error::from).and_then(|(_, run)| run(args));
    let Err(answer) = outcome else { return (Verdict::Fault("it ignores --help".into()), Vec::new()) };
    if !answer.is::<Help>() {
        let message = format!("{answer:#}");
        let reason = message.split_once("not supported: ").and_then(|(_, reason)| reason.split("; see `tachy").next());
        return (reason.map_or(Verdict::Fault(message.clone()), |it| Verdict::NotSupported(it.into())), Vec::new());
    }
    let rows = answer.downcast_ref().map(|described| rows(command, described)).unwrap_or_default();
    (of_command(command.name).map_or(Verdict::Same, |reason| Verdict::Differs(reason.into())), rows)
}

fn rows(command: PerfCommand, described: &Described) -> Vec<Row> {
    let mut rows = Vec::new();
    for perfs in command.flags().iter() {
        let each: Vec<Row> = perfs.names().map(|name| (dashed(name), judge_name(name, perfs, described))).collect();
        match &each[..] {
            [(letter, one), (long, other)] if one == other => rows.push((format!("{letter} {long}"), one.clone())),
            _ => rows.extend(each),
        }
        if let Some(long) = perfs.long.filter(|_| perfs.has_own_opposite) {
            let negated = described.flag(&opposite(long));
            let verdict = negated.map_or(Verdict::Fault("it is in no flag table".into()), of_flag);
            let is_implied = negated.zip(described.flag(long)).is_some_and(|(one, other)| std::ptr::eq(one, other));
            rows.extend((!is_implied).then(|| (dashed(&opposite(long)), verdict)));
        }
    }
    let captured = |(own, long): (String, &str)| {
        (
            dashed(&own),
            Verdict::Differs(format!("it is a flag of its own here, where perf reads the start of `--{long}`")),
        )
    };
    rows.extend(described.captured_abbreviations().into_iter().map(captured));
    rows
}

fn judge_name(name: &str, perfs: &PerfFlag, described: &Described) -> Verdict {
    let Some(own) = described.flag(name) else { return Verdict::Fault("it is in no flag table".into()) };
    let is_parsed_alike = match (perfs.takes, own.takes) {
        (Takes::Nothing, Takes::NothingOrNo | Takes::Attached(_)) => true,
        (perfs, own) => discriminant(&perfs) == discriminant(&own),
    };
    // A letter may have a row to itself.
    let is_perfs = |long: &&str| perfs.long.is_none_or(|perfs| perfs == *long || opposite(perfs) == *long);
    let is_same_flag = own.names.iter().any(is_perfs) || own.names.iter().all(|name| name.len() == 1);
    match of_flag(own) {
        Verdict::Same if !is_parsed_alike => Verdict::Fault("it takes a value differently".into()),
        Verdict::Same if !is_same_flag => Verdict::Fault("it is another flag's letter".into()),
        verdict => verdict,
    }
}

pub(super) fn of_flag(flag: &Description) -> Verdict {
    match (flag.takes, flag.difference) {
        (Takes::Refused, _) => Verdict::NotSupported(flag.help.into()),
        (_, Some(reason)) => Verdict::Differs(reason.into()),
        (_, None) => Verdict::Same,
    }
}
