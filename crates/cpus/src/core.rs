//! A kind of core.

use crate::data::{CORES, Layers};

/// Whose performance-monitoring architecture a core has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vendor {
    /// Intel's.
    Intel,
    /// AMD's.
    Amd,
    /// Arm PMUv3, whoever made the core.
    Arm,
    /// One that is not described.
    Other,
}

impl Vendor {
    /// `Intel`, `AMD`, `Arm` or `other`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Intel => "Intel",
            Self::Amd => "AMD",
            Self::Arm => "Arm",
            Self::Other => "other",
        }
    }
}

/// A term of a PMU, as a file in its sysfs `format` folder gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    /// Such as `umask`.
    pub name: &'static str,
    /// Such as `config:8-15`.
    pub bits: &'static str,
}

/// A kind of core, and the events that it has.
#[derive(Clone, Debug, PartialEq)]
pub struct Core {
    /// Its design, such as `golden-cove` or `zen4`; `intel`, `amd` or `unknown` if that is not known.
    pub design: &'static str,
    /// What people call it, such as `Golden Cove`.
    pub name: &'static str,
    /// Whose architecture it has.
    pub vendor: Vendor,
    /// The usual name of its PMU.
    pub pmu: &'static str,
    /// Whether the design is known. If not, the core has only what its architecture guarantees.
    pub is_known: bool,
    pub(crate) data: Layers,
}

impl Core {
    pub(crate) fn new(section: &'static str, pmu: Option<&'static str>) -> Self {
        let mut data = CORES.layers(section);
        let own = |key| data.0.first().and_then(|first| first.get(key));
        let (design, is_known) = (own("design").unwrap_or(section), own("known") != Some("no"));
        if let Some(caches) = data.get("caches") {
            data.0.extend(CORES.layers(caches).0);
        }
        let is_vendor = |vendor: &Vendor| data.get("vendor") == Some(vendor.name());
        Self {
            design,
            name: data.get("name").unwrap_or(section),
            vendor: [Vendor::Intel, Vendor::Amd, Vendor::Arm].into_iter().find(is_vendor).unwrap_or(Vendor::Other),
            pmu: pmu.or(data.get("pmu")).unwrap_or("cpu"),
            is_known,
            data,
        }
    }

    /// The terms of its PMU, for when there is no sysfs to ask.
    pub fn formats(&self) -> Vec<Format> {
        self.formats_under("format.")
    }

    /// The other PMUs that come with it, such as `ibs_op`, each with its terms.
    pub fn other_pmus(&self) -> Vec<(&'static str, Vec<Format>)> {
        let names = self.data.get("other-pmus").unwrap_or_default().split_whitespace();
        names.map(|name| (name, self.formats_under(&format!("{name}.")))).collect()
    }

    /// Whether one of [`Self::other_pmus`] has this name.
    pub fn has_other_pmu(&self, name: &str) -> bool {
        self.data.get("other-pmus").unwrap_or_default().split_whitespace().any(|own| own == name)
    }

    fn formats_under(&self, prefix: &str) -> Vec<Format> {
        self.data.under(prefix).into_iter().map(|(name, bits)| Format { name, bits }).collect()
    }
}
