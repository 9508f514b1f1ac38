//! An explanation for a terminal.

use tachy_cpus::Aspect;

use super::{Elsewhere, Encoding, Explanation, Here};
use crate::page::Page;

/// The explanations, in lines of at most `width` characters.
pub fn text(explanations: &[Explanation], width: usize) -> String {
    explanations.iter().map(|explanation| one(explanation, width)).collect::<Vec<_>>().join("\n")
}

pub(crate) fn label(aspect: Aspect) -> &'static str {
    match aspect {
        Aspect::Level => "Level",
        Aspect::Side => "Code or data",
        Aspect::Prefetches => "Prefetches",
        Aspect::Stage => "Speculation",
        Aspect::Branches => "Branches",
        Aspect::Frequency => "Frequency",
        Aspect::Clock => "Clock",
    }
}

fn one(it: &Explanation, width: usize) -> String {
    let mut page = Page::new(width, "Code or data".len() + 1);
    page.paragraph(&match it.core {
        Some(core) if it.cpu_is_known && !it.cpu.contains(core) => format!("{} on {} ({core})", it.event, it.cpu),
        Some(_) => format!("{} on {}", it.event, it.cpu),
        None => it.event.clone(),
    });
    fields(it).iter().for_each(|(label, text)| page.field(label, text));
    page.finish()
}

/// Texts beside labels. An empty label continues the one above.
struct Fields(Vec<(&'static str, String)>);

impl Fields {
    fn field(&mut self, label: &'static str, text: &str) {
        self.0.push((label, text.into()));
    }

    fn fields(&mut self, label: &'static str, texts: impl IntoIterator<Item = impl AsRef<str>>) {
        for (index, text) in texts.into_iter().enumerate() {
            self.field(if index == 0 { label } else { "" }, text.as_ref());
        }
    }
}

/// What is said of an event, each text with its label. An empty label continues the one above.
pub fn fields(it: &Explanation) -> Vec<(&'static str, String)> {
    let mut page = Fields(Vec::new());
    page.field("Counts", &format!("{}. {}", it.summary, it.detail.as_deref().unwrap_or_default()));
    if !it.cpu_is_known {
        page.field("Unknown CPU", "tachy does not know this model, so this is only what its architecture guarantees.");
    }
    for aspect in Aspect::ALL {
        page.fields(label(aspect), it.aspects.get(aspect.key()));
    }
    let scale = it.scale.map(|scale| format!("each count is {scale}"));
    page.fields(
        "Unit",
        Some(Vec::from_iter(it.unit.clone().into_iter().chain(scale)).join("; ")).filter(|unit| !unit.is_empty()),
    );
    page.fields("Encoding", encoding(&it.encoding));
    page.field("Source", &it.encoding.source);
    page.fields("PMUs", (it.pmus.len() > 1).then(|| it.pmus.join(", ")));
    page.fields("Same as", (!it.same_as.is_empty()).then(|| it.same_as.join(", ")));
    page.fields("Counters", &it.counters);
    page.fields(
        "Leader",
        it.leader.iter().map(|leader| format!("it may need {leader} to lead its group, which tachy then adds")),
    );
    page.field("Precision", &it.precision);
    page.fields("Traps", &it.traps);
    page.fields("Ratios", it.ratios.iter().map(|ratio| format!("{ratio}.")));
    page.fields("Elsewhere", it.other_vendors.iter().map(elsewhere));
    page.fields(
        "Here",
        it.here.iter().map(|here| match here {
            Here { cause: Some(cause), fix, .. } => {
                format!("it cannot be opened: {cause}; {}", fix.as_deref().unwrap_or_default())
            }
            Here { precision: None, .. } => "it can be counted, and not sampled".into(),
            Here { precision: Some(level), .. } if it.precision.starts_with("up to") || !it.cpu_is_known => {
                format!("it opens, and can be sampled at precision {level}")
            }
            _ => "it opens, and can be sampled".into(),
        }),
    );
    page.0
}

fn encoding(Encoding { kind, config, config1, config2, raw, terms, .. }: &Encoding) -> Vec<String> {
    let words = [("config1", config1), ("config2", config2)].into_iter().filter(|(_, value)| *value != "0x0");
    let more: String = words.map(|(word, value)| format!(", {word} {value}")).collect();
    let programmed =
        raw.iter().map(|raw| terms.iter().fold(format!("raw {raw}"), |raw, terms| format!("{raw}, {terms}")));
    programmed.chain(kind.map(|kind| format!("opened as type {kind}, config {config}{more}"))).collect()
}

fn elsewhere(Elsewhere { vendor, core, raw, summary }: &Elsewhere) -> String {
    let name = if core.starts_with(vendor) { core.to_string() } else { format!("{vendor} {core}") };
    format!("{name}{}: {summary}.", raw.as_ref().map(|raw| format!(" ({raw})")).unwrap_or_default())
}
