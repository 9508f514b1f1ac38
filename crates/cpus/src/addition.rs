//! Named events that only some cores have: memory sampling and top-down.

use crate::data::hex;
use crate::{Core, Definition};

/// An event that is built in for a kind of core, in the form of a sysfs alias.
#[derive(Clone, Debug, PartialEq)]
pub struct Addition<'a> {
    /// Such as `mem-loads`.
    pub name: &'static str,
    /// The PMU that counts it, if not the core's own: one of [`Core::other_pmus`].
    pub pmu: Option<&'static str>,
    /// Such as `event=0xcd,umask=0x1,ldlat=3`; may be empty.
    pub terms: &'static str,
    /// What a count is multiplied by.
    pub scale: Option<f64>,
    pub(crate) meaning: &'static str,
    core: &'a Core,
}

impl Addition<'_> {
    /// What it counts.
    pub fn definition(&self) -> Definition {
        Definition::read(self.meaning, &self.core.data).unwrap_or_default()
    }

    /// Its raw `config`, if the core's own PMU counts it.
    pub fn config(&self) -> Option<u64> {
        let bits = |term: &str| match term.split_once('=')? {
            ("event", value) => hex(value).map(|event| event & 0xff | event >> 8 << 32),
            ("umask", value) => hex(value).map(|umask| umask << 8),
            ("cmask", value) => hex(value).map(|cmask| cmask << 24),
            _ => None,
        };
        self.pmu.is_none().then(|| self.terms.split(',').filter_map(bits).sum())
    }
}

impl Core {
    /// Its memory sampling and top-down events, in order of name.
    pub fn additions(&self) -> Vec<Addition<'_>> {
        self.data.under("add.").into_iter().filter_map(|(name, value)| self.parse_addition(name, value)).collect()
    }

    /// The one of [`Self::additions`] with a name.
    pub fn addition(&self, name: &str) -> Option<Addition<'_>> {
        self.additions().into_iter().find(|addition| addition.name == name)
    }

    /// `value` is `TERMS MEANING [SCALE]`, where the terms may be `PMU/TERMS/`.
    fn parse_addition(&self, name: &'static str, value: &'static str) -> Option<Addition<'_>> {
        let mut words = value.split(' ');
        let (event, meaning) = (words.next()?, words.next()?);
        let of_other_pmu = event.strip_suffix('/').and_then(|event| event.split_once('/'));
        let (pmu, terms) = of_other_pmu.map_or((None, event), |(pmu, terms)| (Some(pmu), terms));
        let scale = words.next().and_then(|scale| scale.parse().ok());
        Some(Addition { name, pmu, terms, scale, meaning, core: self })
    }
}
