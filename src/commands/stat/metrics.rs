//! From `-M` and `--topdown` to the events to count.

use anyhow::{Result, bail};
use tachy_counts::Counter;
use tachy_events::{Catalogue, Sources};
use tachy_kernel::{Configuration, Host, Subject, Target, find_tracefs};
use tachy_metrics::{Chosen, Error, Library, Machine, Plan, Sharing};

use crate::flags::UsageError;
use crate::notice::warning;

/// More metrics than this that are left out are only counted, without `-v`.
const MAX_REASONS: usize = 8;

/// So many hardware events are on the counters at once on any CPU.
const ALWAYS_FIT: usize = 4;

/// What the flags said of metrics.
#[derive(Default)]
pub(super) struct MetricOptions {
    pub names: Vec<String>,
    pub topdown_level: Option<u8>,
    pub sharing: Sharing,
}

impl MetricOptions {
    pub fn is_empty(&self) -> bool {
        self.names.is_empty() && self.topdown_level.is_none()
    }

    /// Notes in a recording what was asked for.
    pub fn describe(&self, configuration: &mut Configuration, has_events: bool) {
        if !self.is_empty() && !has_events {
            configuration.add_request("events", "those of the metrics");
        }
        if !self.names.is_empty() {
            configuration.add_request("metrics", self.names.join(","));
        }
        self.topdown_level.inspect(|level| configuration.add_request("topdown_level", level.to_string()));
    }

    /// Whether each of these lists of default events should be a group: if they take turns on the counters, a ratio
    /// is then still of counts from the same stretches of the run.
    pub fn groups_ratios(&self, catalogue: &Catalogue, ratios: &[String]) -> bool {
        let events = ratios.iter().flat_map(|names| names.split(',')).count();
        events > ALWAYS_FIT && self.sharing != Sharing::Ungrouped && catalogue.pmus().has_counters()
    }

    /// With no metrics, no table is read.
    pub fn plan(&self, host: &Host<'_>, target: &Target) -> Result<Plan> {
        if self.is_empty() {
            return Ok(Plan::default());
        }
        let mut catalogue = host.catalogue().clone();
        catalogue.tracefs = find_tracefs().ok();
        let library = Library::new(&catalogue)?;
        let mut metrics = self.topdown_level.map(|level| library.topdown(level)).transpose()?.unwrap_or_default();
        for name in &self.names {
            metrics.extend(library.select(name).map_err(|error| match error {
                Error::Unknown { .. } => UsageError(error.to_string()).into(),
                _ => anyhow::Error::from(error),
            })?);
        }
        let watched_cpus = match &target.subject {
            Subject::Cpus(cpus) => cpus.clone().unwrap_or_else(|| host.online_cpus().into()),
            _ => Vec::new(),
        };
        let machine = Machine { sysfs: Some(Sources::from_environment().sysfs_root()), watched_cpus };
        let plan = library.plan(&metrics, &machine, &host.conditions(), self.sharing);
        fail_if_none(&plan.chosen, &plan.left_out)?;
        Ok(plan)
    }
}

/// The metrics whose events opened. It warns of the others, and fails if that is all of them.
pub(super) fn confirm(plan: Plan, counters: &[Counter], is_verbose: bool) -> Result<Chosen> {
    let Plan { mut chosen, left_out, .. } = plan;
    let mut reasons = chosen.drop_unsupported(counters);
    reasons.extend(left_out);
    fail_if_none(&chosen, &reasons)?;
    let shown = if is_verbose { reasons.len() } else { reasons.len().min(MAX_REASONS) };
    reasons[..shown].iter().for_each(warning);
    if shown < reasons.len() {
        warning(format_args!("{} more metrics cannot be measured; -v says why", reasons.len() - shown));
    }
    Ok(chosen)
}

fn fail_if_none(chosen: &Chosen, reasons: &[Error]) -> Result<()> {
    match reasons.len() {
        1 if chosen.is_empty() => bail!("{}", reasons[0]),
        count @ 2.. if chosen.is_empty() => bail!("none of the {count} metrics can be measured; first, {}", reasons[0]),
        _ => Ok(()),
    }
}
