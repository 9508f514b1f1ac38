//! What the config file says of reports. A flag wins over it, and it never makes a command line wrong.

use anyhow::Result;
use tachy_analysis::profile::Grouping;

use super::call_graph::CallGraph;
use super::keys::KeyList;
use super::values::is_relative;
use crate::config::Config;
use crate::flags::percentage;

#[derive(Default)]
pub(crate) struct Defaults {
    pub children: Option<bool>,
    pub percent_limit: Option<f64>,
    pub sort: Option<KeyList>,
    pub grouping: Grouping,
    pub keeps_empty: bool,
    pub call_graph: CallGraph,
    pub relative: bool,
    pub hides_headings: bool,
    /// Text is printed in a terminal too.
    pub prints: bool,
}

impl Defaults {
    /// The keys of `command`, which is `report` or `top`, and those that they share.
    pub fn load(config: &Config, command: &str) -> Result<Self> {
        let shared = Self {
            children: config.switch(&format!("{command}.children"))?,
            call_graph: CallGraph::configured(config)?,
            relative: config.get("hist.percentage", is_relative)?.unwrap_or(false),
            hides_headings: config.switch("ui.show-headers")? == Some(false),
            prints: config.switch(&format!("tui.{command}"))? == Some(false),
            ..Self::default()
        };
        if command != "report" {
            return Ok(shared);
        }
        Ok(Self {
            percent_limit: config.get("report.percent-limit", percentage)?,
            sort: KeyList::configured(config, "report.sort_order")?,
            grouping: if config.switch("report.group")? == Some(false) { Grouping::Apart } else { Grouping::Recorded },
            keeps_empty: config.switch("report.skip-empty")? == Some(false),
            ..shared
        })
    }
}
