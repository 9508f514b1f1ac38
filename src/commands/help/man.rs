//! Man pages, from the flag tables and `manual.txt`.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::roff::{Roff, bold, placeholders};
use super::topic::Topic;
use crate::commands::LACKING;
use crate::flags::{Description, Takes, dashed};

const MANUAL: &str = include_str!("manual.txt");

const SUMMARY: &str = "A profiler for Linux that reads and writes perf.data";

/// Writes `tachy.1`, and a page such as `tachy-sched-latency.1` for each command and subcommand.
pub(super) fn write_pages(folder: &Path) -> Result<()> {
    let (topics, date) = (Topic::all()?, date()?);
    tachy_files::Folder::make(folder, 0o777).with_context(|| format!("cannot make the folder {}", folder.display()))?;
    for topic in &topics {
        let path = folder.join(format!("{}.1", page_name(&topic.name)));
        tachy_files::overwrite(&path)
            .and_then(|mut file| file.write_all(page(topic, &topics, &date).as_bytes()))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}

/// Packagers set the variable, so that two builds give the same files.
fn date() -> Result<String> {
    let time = match std::env::var("SOURCE_DATE_EPOCH") {
        Ok(text) => (text.parse().ok().and_then(|seconds| Timestamp::from_second(seconds).ok()))
            .with_context(|| format!("SOURCE_DATE_EPOCH is {text:?}; give the seconds since 1970"))?,
        Err(_) => Timestamp::now(),
    };
    Ok(time.strftime("%F").to_string())
}

fn command_line(topic: &str) -> String {
    format!("tachy {topic}").trim_end().into()
}

fn page_name(topic: &str) -> String {
    command_line(topic).replace(' ', "-")
}

fn reference(topic: &str) -> String {
    format!("{}(1)", bold(&page_name(topic)))
}

/// The lines below `[HEADING]` in `manual.txt`.
fn entry(heading: &str) -> impl Iterator<Item = &'static str> + use<> {
    let heading = format!("[{heading}]");
    let lines = MANUAL.lines().skip_while(move |line| *line != heading).skip(1);
    lines.take_while(|line| !line.starts_with('[')).filter(|line| !line.is_empty())
}

/// A command line, and what it does.
fn examples(topic: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    entry(&command_line(topic)).filter_map(|line| line.strip_prefix("$ ")?.split_once(" # "))
}

fn page(topic: &Topic, all: &[Topic], date: &str) -> String {
    let (name, is_program) = (&topic.name[..], topic.name.is_empty());
    let summary = if is_program { SUMMARY } else { topic.described.usage.summary };
    let (title, version) = (page_name(name).to_uppercase(), env!("CARGO_PKG_VERSION"));
    let mut page = Roff::default();
    page.line(format_args!(".TH {title} 1 {date} \"tachy {version}\" \"tachy manual\"")).line(".nh").line(".ad l");
    let first_clause = summary.split(". ").flat_map(|it| it.split([';', '['])).next().unwrap_or_default();
    page.section("NAME").text(&format!("{} - {first_clause}", page_name(name)));
    let operands = placeholders(if is_program { "COMMAND [ARGUMENT...]" } else { topic.operands() });
    let synopsis = format!("{} [\\fIFLAGS\\fR] {operands}", bold(&command_line(name)));
    page.section("SYNOPSIS").line(synopsis.trim_end());
    page.section("DESCRIPTION").text(&sentence(summary));
    for paragraph in entry(&command_line(name)).filter(|line| !line.starts_with("$ ")) {
        page.line(".PP").text(paragraph);
    }

    let children = topic.children();
    let children = all.iter().filter(|it| children.contains(&it.name));
    list(&mut page, "COMMANDS", children.map(|it| (reference(&it.name), sentence(it.described.usage.summary))));
    list(&mut page, "OPTIONS", topic.described.usable().map(|flag| (spelling(flag), explanation(flag))));
    let is_below = |lacking: &str| lacking.rsplit_once(' ').map_or("", |(command, _)| command) == name;
    let commands = LACKING.iter().filter(|(it, _)| is_below(it)).map(|(it, reason)| (bold(it), sentence(reason)));
    let flags = topic.described.refused().map(|flag| (spelling(flag), sentence(flag.help)));
    list(&mut page, "NOT SUPPORTED", commands.chain(flags));
    for title in ["EXIT STATUS", "ENVIRONMENT", "FILES"].into_iter().filter(|_| is_program) {
        let items = entry(title).filter_map(|line| line.split_once(": "));
        list(&mut page, title, items.map(|(tag, text)| (bold(tag), text.into())));
    }
    list(&mut page, "EXAMPLES", examples(name).map(|(line, effect)| (bold(line), sentence(effect))));

    page.section("SEE ALSO");
    if !is_program {
        let command = name.split_once(' ').map(|(command, _)| command);
        let pages: Vec<_> = [""].into_iter().chain(command).map(reference).collect();
        page.line(pages.join(", ")).line(".PP");
    }
    page.text("The manual is the folder `docs` of the source, or `/usr/share/doc/tachy/docs`.");
    page.0
}

/// A section, if it has items.
fn list(page: &mut Roff, title: &str, items: impl Iterator<Item = (String, String)>) {
    for (index, (tag, text)) in items.enumerate() {
        if index == 0 {
            page.section(title);
        }
        page.item(&tag, &text);
    }
}

fn spelling(flag: &Description) -> String {
    let names = flag.spellings().map(|name| bold(&name)).collect::<Vec<_>>().join(", ");
    let has_long_name = flag.names.last().is_some_and(|name| dashed(name).starts_with("--"));
    match flag.takes {
        Takes::Value(value) => format!("{names} {}", placeholders(value)),
        Takes::Attached(value) => format!("{names}[{}{}]", if has_long_name { "=" } else { "" }, placeholders(value)),
        Takes::Optional(value) => format!("{names} [{}]", placeholders(value)),
        Takes::Nothing | Takes::NothingOrNo | Takes::Refused => names,
    }
}

fn explanation(flag: &Description) -> String {
    let difference = flag.difference.map(|text| format!(" Differs from perf: {text}."));
    // One that starts in lower case starts with a value, which is typed so.
    format!("{}.{}", flag.help.trim_end_matches('.'), difference.unwrap_or_default())
}

/// With a capital and a full stop. The two programs' names keep their case.
fn sentence(text: &str) -> String {
    let mut text = format!("{}.", text.trim_end_matches('.'));
    let is_name = ["tachy", "perf"].iter().any(|name| text.starts_with(name));
    if let Some(first) = text.get_mut(..1).filter(|_| !is_name) {
        first.make_ascii_uppercase();
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_has_an_example_whose_flags_it_takes() {
        let topics = Topic::all().unwrap();
        let headings = MANUAL.lines().filter_map(|line| line.strip_prefix("[tachy")?.strip_suffix(']'));
        for name in headings.map(str::trim) {
            assert!(topics.iter().any(|topic| topic.name == name), "there is no command `{name}`");
        }
        for topic in topics.iter().filter(|topic| !topic.name.contains(' ')) {
            assert!(examples(&topic.name).next().is_some(), "give `{}` an example in manual.txt", topic.name);
        }
        for (line, _) in topics.iter().flat_map(|topic| examples(&topic.name)) {
            let words = line.trim_start_matches("sudo ").trim_start_matches("tachy ");
            let topic = topics.iter().rfind(|topic| format!("{words} ").starts_with(&format!("{} ", topic.name)));
            let flags = words.split(' ').filter(|word| word.starts_with('-') && word.len() > 1);
            for name in flags.filter_map(|word| word.trim_start_matches('-').split('=').next()) {
                let is_usable = topic.unwrap().described.usable().any(|flag| flag.names.contains(&name));
                assert!(is_usable, "`{name}` in `{line}`");
            }
        }
    }
}
