//! What each PMU can do, and how that was learned.

use serde_json::{Value, json};
use tachy_events::{Catalogue, Event, Pmu, format_cpu_list};
use tachy_kernel::{Ability, Evidence, Prober};

use crate::page::Page;

/// A PMU, or the kernel as a whole.
#[derive(Debug)]
pub struct Description {
    name: String,
    kind: Option<u32>,
    abilities: Vec<Ability>,
}

/// The kernel's abilities, then those of each PMU whose name `is_wanted`. Without a prober, only what sysfs says.
pub fn describe(
    catalogue: &Catalogue,
    prober: Option<&Prober<'_>>,
    is_wanted: impl Fn(&str) -> bool,
) -> Vec<Description> {
    let kernel = prober.filter(|_| is_wanted("kernel"));
    let kernel =
        kernel.map(|prober| Description { name: "kernel".into(), kind: None, abilities: prober.kernel_abilities() });
    let of_pmu = |pmu: &Pmu| {
        let from_sysfs = |name: &str, answer| Ability { name: name.into(), answer, evidence: Evidence::Sysfs };
        let terms: Vec<_> = pmu.formats().iter().map(|format| format!("{}={format}", format.name)).collect();
        let cpus = pmu.cpus.clone().or_else(|| Some(format_cpu_list(&pmu.cpumask()?)));
        let mut abilities = Vec::from_iter(cpus.map(|cpus| from_sysfs("CPUs", cpus)));
        abilities.extend((!terms.is_empty()).then(|| from_sysfs("terms", terms.join(" "))));
        abilities.extend(pmu.capabilities().into_iter().map(|(name, value)| from_sysfs(&name, value)));
        abilities.extend(prober.into_iter().flat_map(|prober| prober.abilities(pmu, example(catalogue, pmu).as_ref())));
        Description { name: pmu.name.clone(), kind: Some(pmu.kind), abilities }
    };
    kernel.into_iter().chain(catalogue.pmus().listed().filter(|pmu| is_wanted(&pmu.name)).map(of_pmu)).collect()
}

/// An event to try a PMU with.
fn example(catalogue: &Catalogue, pmu: &Pmu) -> Option<Event> {
    let name = &pmu.name;
    let text = match &name[..] {
        _ if pmu.is_core() => format!("{name}/cycles/"),
        "software" => "cpu-clock".into(),
        "tracepoint" => "sched:sched_switch".into(),
        "breakpoint" => "mem:0x1000/8:w".into(),
        "kprobe" | "uprobe" => return None,
        _ => format!("{name}/{}/", pmu.alias_names().first().map_or("", |alias| alias)),
    };
    catalogue.resolve(&text).ok()?.pop()?.events.pop()
}

fn source(evidence: Evidence) -> &'static str {
    match evidence {
        Evidence::Sysfs => "sysfs",
        Evidence::Probe => "probe",
        Evidence::None => "not learned",
    }
}

/// The descriptions for a terminal.
pub fn text(descriptions: &[Description], width: usize) -> String {
    let labels = descriptions.iter().flat_map(|description| &description.abilities).map(|ability| ability.name.len());
    let mut page = Page::new(width, labels.max().unwrap_or(0) + 1);
    for Description { name, kind, abilities } in descriptions {
        page.paragraph(
            &kind.map_or_else(|| "The kernel, for every PMU".into(), |kind| format!("{name} (type {kind})")),
        );
        for Ability { name, answer, evidence } in abilities {
            page.field(name, &format!("{answer} [{}]", source(*evidence)));
        }
        page.blank();
    }
    page.paragraph(
        "[sysfs] was read there. [probe] comes from opening an event that differs in only that, switched off.",
    );
    page.finish()
}

/// The descriptions for programs.
pub fn json(descriptions: &[Description]) -> Value {
    let ability = |Ability { name, answer, evidence }: &Ability| json!({ "name": name, "value": answer, "source": source(*evidence) });
    let abilities = |description: &Description| Vec::from_iter(description.abilities.iter().map(ability));
    let (pmus, kernel): (Vec<_>, Vec<_>) = descriptions.iter().partition(|description| description.kind.is_some());
    let pmu = |pmu: &Description| json!({ "name": pmu.name, "type": pmu.kind, "capabilities": abilities(pmu) });
    json!({
        "kernel": kernel.first().copied().map(abilities),
        "pmus": Vec::from_iter(pmus.into_iter().map(pmu)),
    })
}
