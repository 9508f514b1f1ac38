//! What a page says of a recording as a whole.

use serde_json::{Value, json};
use tachy_analysis::Summary;
use tachy_analysis::profile::Profile;
use tachy_format::{Header, SampleType, Tags};
use tachy_render::configuration::in_sections;

/// What one event counts.
pub struct Definition {
    /// The event's index in the recording.
    pub event: usize,
    /// Texts, each with its label.
    pub fields: Vec<(&'static str, String)>,
}

/// A recording that has been read.
pub struct Source<'a> {
    /// What to call its file.
    pub name: String,
    /// The answer to [`queries::stacks`](crate::queries::stacks).
    pub profile: &'a Profile,
    /// What that pass saw.
    pub summary: &'a Summary,
    /// Every warning about it.
    pub warnings: Vec<String>,
    /// The settings that it was made under.
    pub configuration: Tags,
    /// Those of its events.
    pub definitions: Vec<Definition>,
}

impl Source<'_> {
    /// The command that was recorded, if that is known.
    pub(crate) fn title(&self) -> String {
        let command = self.configuration.get("asked.command").filter(|command| !command.is_empty());
        command.map_or(self.name.clone(), |command| {
            let program = command.split(' ').next().unwrap_or_default();
            command[program.rfind('/').map_or(0, |slash| slash + 1)..].into()
        })
    }

    pub(crate) fn definition(&self, event: usize) -> Value {
        json!(self.definitions.iter().find(|it| it.event == event).map_or(&[][..], |it| &it.fields))
    }

    pub(crate) fn json(&self) -> Value {
        let trust = self.profile.trust(self.summary);
        let findings = trust.findings().into_iter().map(|finding| [finding.problem, finding.fix]);
        let headline = trust.lines().swap_remove(0);
        json!({
            "name": self.name,
            "trust": headline.trim_start_matches("Trust: "),
            "findings": findings.collect::<Vec<_>>(),
            "warnings": self.warnings,
            "caveats": self.summary.caveats,
            "isComplete": !self.summary.is_incomplete(),
            "hasStacks": has_stacks(self.profile.events().header()),
            "flags": self.flags(),
            "configuration": in_sections(&self.configuration),
        })
    }

    /// The flags that chose samples or changed stacks, which whoever gets the page cannot know otherwise.
    fn flags(&self) -> Vec<String> {
        fn list(flag: &str, items: impl IntoIterator<Item: ToString>) -> Option<String> {
            let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
            (!items.is_empty()).then(|| format!("--{flag} {}", items.join(",")))
        }
        let query = self.profile.query();
        let (filter, shape) = (&query.filter, &query.shape);
        let seconds = |time: u64| match time {
            0 | u64::MAX => String::new(),
            time => format!("{}.{:06}", time / 1_000_000_000, time % 1_000_000_000 / 1000),
        };
        let times = filter.times.iter().map(|range| list("time", [seconds(*range.start()), seconds(*range.end())]));
        let others = [
            list("comms", &filter.comms),
            list("pid", &filter.pids),
            list("tid", &filter.tids),
            list("cpu", filter.cpus.iter().map(|cpus| format!("{}-{}", cpus.start(), cpus.end()))),
            list("dsos", &filter.dsos),
            list("symbols", &filter.symbols),
            list("symbol-filter", &filter.symbol_part),
            list("focus", &shape.focus),
            list("collapse", &shape.collapse),
            list("group-by", shape.group_by.map(|by| format!("{by:?}").to_lowercase())),
            list("max-stack", Some(query.max_stack).filter(|most| *most != usize::MAX)),
            shape.fold_recursion.then(|| "--fold-recursion".into()),
            shape.short_names.then(|| "--short-names".into()),
            query.hide_unresolved.then(|| "--hide-unresolved".into()),
        ];
        times.chain(others).flatten().collect()
    }
}

pub(crate) fn has_stacks(header: &Header) -> bool {
    header.events().iter().any(|event| event.attr.sample_type.contains(SampleType::CALLCHAIN))
}
