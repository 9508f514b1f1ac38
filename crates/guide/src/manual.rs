//! `docs/events.md`, written from the catalogue.

use std::fmt::{Result, Write};

use tachy_cpus::{Core, Cpu, Definition};
use tachy_events::generic_events;
use tachy_format::Attr;

use crate::explain::label;

const INTRODUCTION: &str = "\
# What each event counts

This page is generated from the catalogue: change the data in `crates/cpus/data`, and run
`TACHY_WRITE_DOCS=1 cargo test -p tachy-guide --test manual`. `tachy explain EVENT` gives the entry for your CPU, and
[the catalogue](catalogue.md) says where the entries come from. Codes are those of Linux 6.12; a core that is not listed
under an event has none for it.
";

/// The definition of every generic, cache, software and built-in event, in Markdown.
pub fn manual() -> String {
    let mut text = INTRODUCTION.to_owned();
    write_sections(&mut text).expect("writing to a string cannot fail");
    text
}

fn write_sections(out: &mut String) -> Result {
    let cores = Cpu::every_core();
    for (title, kind) in [("Generic hardware events", Attr::HARDWARE), ("Cache events", Attr::HW_CACHE)] {
        writeln!(out, "\n## {title}")?;
        for event in generic_events().filter(|event| event.kind == Some(kind)) {
            let meanings = |core: &Core| {
                let choices = core.choices(&event.name).into_iter();
                choices
                    .filter_map(|mapping| Some((format!("{:#x}", mapping.code?.config), mapping.definition)))
                    .collect()
            };
            write_event(out, &event.name, &cores, meanings)?;
        }
    }
    writeln!(out, "\n## Memory sampling and top-down events")?;
    let mut names: Vec<_> = cores.iter().flat_map(|core| core.additions()).map(|addition| addition.name).collect();
    names.sort_unstable();
    names.dedup();
    for name in names {
        let meanings = |core: &Core| {
            let terms = |terms, pmu: Option<_>| pmu.map_or(String::from(terms), |pmu| format!("{pmu}/{terms}/"));
            core.addition(name)
                .iter()
                .map(|addition| (terms(addition.terms, addition.pmu), addition.definition()))
                .collect()
        };
        write_event(out, name, &cores, meanings)?;
    }
    writeln!(out, "\n## Software and tool events")?;
    for event in generic_events().filter(|event| matches!(event.kind, Some(Attr::SOFTWARE) | None)) {
        writeln!(out, "\n### {}\n\n{}", event.name, prose(&Definition::common(&event.name).unwrap_or_default()))?;
    }
    Ok(())
}

/// A row for each distinct meaning, with the cores that share it.
fn write_event(
    out: &mut String,
    name: &str,
    cores: &[Core],
    meanings: impl Fn(&Core) -> Vec<(String, Definition)>,
) -> Result {
    let mut rows: Vec<((String, Definition), Vec<&str>)> = Vec::new();
    for core in cores {
        for meaning in meanings(core) {
            match rows.iter_mut().find(|(known, _)| *known == meaning) {
                Some((_, names)) => names.extend((!names.contains(&core.name)).then_some(core.name)),
                None => rows.push((meaning, vec![core.name])),
            }
        }
    }
    writeln!(out, "\n### {name}\n")?;
    if rows.is_empty() {
        return writeln!(out, "The kernel has no code for it on any of these cores.");
    }
    writeln!(out, "| Cores | Code | Definition |\n|---|---|---|")?;
    rows.iter().try_for_each(|((code, definition), names)| {
        writeln!(out, "| {} | `{code}` | {} |", names.join(", "), prose(definition))
    })
}

fn prose(Definition { summary, detail, aspects, traps }: &Definition) -> String {
    let aspects = aspects.iter().map(|(aspect, answer)| format!("{}: {answer}.", label(*aspect)));
    let sentences = [format!("**{summary}.**")].into_iter().chain(detail.clone()).chain(aspects).chain(traps.clone());
    sentences.collect::<Vec<_>>().join(" ").replace('|', "\\|")
}
