//! Flags and config keys that say how functions are annotated, in `annotate` and in the browser.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use tachy_analysis::annotate::{self, Syntax};
use tachy_render::annotate::{Arrows, Figure, Layout, PercentType};
use tachy_tui::AnnotationSettings;

use crate::config::Config;
use crate::flags::Action::{Path, Toggle, Value};
use crate::flags::{Flag, UsageError, flag, number};

/// `None` leaves the choice to the config file.
#[derive(Clone, Default)]
pub(crate) struct ListingOptions {
    source: Option<bool>,
    arrows: Option<bool>,
    bytes: bool,
    syntax: Option<Syntax>,
    prefix: Option<PathBuf>,
    prefix_strip: usize,
    percent_type: PercentType,
    pub samples: Option<bool>,
    pub period: Option<bool>,
}

#[rustfmt::skip]
pub(crate) const LISTING_FLAGS: &[Flag<ListingOptions>] = &[
    flag("source", Toggle(|o, on| o.source = Some(on)), "Annotate with the source and inlined calls [on; --no-source]"),
    flag("arrows", Toggle(|o, on| o.arrows = Some(on)), "Draw jumps in an annotation's margin [on; --no-arrows]"),
    flag("asm-raw", Toggle(|o, on| o.bytes = on), "Show each instruction's bytes"),
    flag("M disassembler-style", Value("STYLE", |o, text| syntax(text).map(|it| o.syntax = Some(it))), "att or intel, for x86 [att]"),
    flag("prefix", Path("DIR", |o, path| o.prefix = Some(path)), "Look for source files under this folder first"),
    flag("prefix-strip", Value("N", |o, text| number(text).map(|it| o.prefix_strip = it)), "Take N folders off their paths there"),
    flag("percent-type", Value("TYPE", set_percent_type), "local (of the function) or global, then -period or -hits [local-period]"),
    flag::<ListingOptions>("objdump", Path("PATH", |_, _| ()), "For perf's sake; instructions are decoded in process")
        .differs("the program is not run, since tachy decodes x86-64 and aarch64 itself"),
];

impl ListingOptions {
    /// Checks the flags, and takes from the `annotate` section what they have not said.
    pub fn configure(&mut self, config: &Config) -> Result<()> {
        let refuse = |message: &str| Err(UsageError(message.into()).into());
        match &self.prefix {
            None if self.prefix_strip > 0 => {
                return refuse("--prefix-strip needs --prefix; `--prefix .` is this folder");
            }
            Some(prefix) if !prefix.is_dir() => {
                return refuse(&format!(
                    "--prefix {}: not a folder; name the one that holds the source",
                    prefix.display()
                ));
            }
            _ => {}
        }
        self.source = self.source.or(config.switch("annotate.hide_src_code")?.map(|hides| !hides));
        self.arrows = self.arrows.or(config.switch("annotate.jump_arrows")?);
        self.syntax = self.syntax.or(config.get("annotate.disassembler_style", syntax)?);
        if self.samples != Some(true) && self.period != Some(true) {
            self.period = self.period.or(config.switch("annotate.show_total_period")?);
            self.samples = self.samples.or(config.switch("annotate.show_nr_samples")?);
        }
        Ok(())
    }

    /// Whether a flag adds a column to the instructions, or changes what their percentages are of.
    pub fn changes_columns(&self) -> bool {
        self.bytes || self.percent_type != PercentType::default()
    }

    pub fn settings(&self) -> AnnotationSettings {
        let asked = [(self.samples, Figure::Samples), (self.period, Figure::Period)];
        let figures: Vec<Figure> = asked.into_iter().filter_map(|(is_asked, it)| is_asked?.then_some(it)).collect();
        let mut layout = Layout {
            figures: if figures.is_empty() { vec![Figure::Percent] } else { figures },
            percent_type: self.percent_type,
            lanes: if self.arrows == Some(false) { 0 } else { Arrows::USUAL_LANES },
            ..Layout::default()
        };
        layout.style.bytes = self.bytes;
        let options = annotate::Options {
            syntax: self.syntax.unwrap_or_default(),
            without_source: self.source == Some(false),
            prefix: self.prefix.clone(),
            prefix_strip: self.prefix_strip,
        };
        AnnotationSettings { options, layout }
    }
}

fn syntax(style: &str) -> Result<Syntax> {
    Ok(match &style.to_ascii_lowercase()[..] {
        "att" | "att-mnemonic" => Syntax::Att,
        "intel" | "intel-mnemonic" => Syntax::Intel,
        _ => bail!("give att or intel, not `{style}`"),
    })
}

fn set_percent_type(options: &mut ListingOptions, text: &str) -> Result<()> {
    let (first, second) = text.split_once('-').unwrap_or_default();
    let has = |word| first == word || second == word;
    ensure!(
        (has("local") || has("global")) && (has("period") || has("hits")),
        "give local-period, local-hits, global-period or global-hits, not `{text}`"
    );
    options.percent_type = PercentType { is_global: has("global"), counts_hits: has("hits") };
    Ok(())
}
