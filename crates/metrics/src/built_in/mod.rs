//! The metrics that need no imported table.

pub(crate) mod rates;
mod topdown;

use tachy_cpus::{Core, RatioWarning, SOFTWARE_EVENTS};
use tachy_events::{Catalogue, Origin, Pmu};

use self::rates::{RATES, Rate, Style};
use crate::Metric;

const PERCENT: &str = "100%";

/// The rates, and top-down analysis where there is a method. On a hybrid CPU each kind of core has its own.
pub(crate) fn metrics(catalogue: &Catalogue) -> Vec<Metric> {
    let (software, hardware): (Vec<_>, Vec<_>) = RATES.iter().partition(|rate| SOFTWARE_EVENTS.contains(&rate.beside));
    let mut metrics: Vec<_> = software.iter().map(|rate| rate.metric(None)).collect();
    let pmus = catalogue.pmus().cores();
    for pmu in &pmus {
        let core = catalogue.cpu().core(&pmu.name);
        let slots = core.into_iter().flat_map(|core| topdown_metrics(catalogue, pmu, core));
        let own = hardware.iter().map(|rate| rate.metric(core)).chain(slots);
        metrics.extend(own.map(|metric| Metric { core: (pmus.len() > 1).then(|| pmu.name.clone()), ..metric }));
    }
    metrics
}

impl Rate {
    fn metric(&self, core: Option<&Core>) -> Metric {
        let (summary, description) = self.meaning.split_once(". ").unzip();
        Metric {
            name: self.name.into(),
            groups: vec![self.group.into()],
            formula: self.formula.into(),
            scale_unit: (self.style == Style::Percent).then(|| PERCENT.into()),
            summary: summary.unwrap_or(self.meaning).trim_end_matches('.').into(),
            description: description.map(Into::into),
            warning: core.and_then(|core| self.warning(core)),
            ..Metric::default()
        }
    }

    /// What is wrong with it on a core, if it is one event over another.
    pub(crate) fn warning(&self, core: &Core) -> Option<RatioWarning> {
        let formula = self.formula.replace('\\', "");
        let (above, below) = formula.split_once(" / ").filter(|_| !formula.contains(rates::CLOCK))?;
        core.ratio_warning(above, below)
    }
}

fn topdown_metrics(catalogue: &Catalogue, pmu: &Pmu, core: &Core) -> Vec<Metric> {
    let is_in_sysfs = |name: &str| {
        let groups = catalogue.resolve(&format!("{}/{name}/", pmu.name)).unwrap_or_default();
        groups.iter().flat_map(|group| &group.events).any(|event| event.origin() == Origin::Sysfs)
    };
    let Some(method) = topdown::method(core.design, is_in_sysfs) else { return Vec::new() };
    let metric = |(part, formula): &(&topdown::Part, String)| {
        let is_share = part.level > 0;
        Metric {
            name: format!("{}{}", if is_share { method.prefix } else { "" }, part.name),
            groups: is_share.then(|| format!("TopdownL{}", part.level)).into_iter().collect(),
            formula: formula.clone(),
            scale_unit: is_share.then(|| PERCENT.into()),
            summary: part.meaning.trim_end_matches('.').into(),
            own_events: method.events.clone(),
            ..Metric::default()
        }
    };
    method.formulas.iter().map(metric).collect()
}

/// Whether a built-in metric belongs to top-down analysis, whose parts make sense only together.
pub(crate) fn is_topdown(metric: &Metric) -> bool {
    RATES.iter().all(|rate| rate.name != metric.name)
}
