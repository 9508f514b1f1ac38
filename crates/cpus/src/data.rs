//! The embedded data: sections of `key = value` lines, searched where they lie.

use memchr::memmem;

pub(crate) const MODELS: File = File(include_str!("../data/models.ini"));
pub(crate) const CORES: File = File(concat!(
    include_str!("../data/intel/cores.ini"),
    include_str!("../data/amd/cores.ini"),
    include_str!("../data/arm/cores.ini"),
    include_str!("../data/common/cores.ini"),
));
pub(crate) const MEANINGS: File = File(concat!(
    include_str!("../data/common/meanings.ini"),
    include_str!("../data/intel/generic.ini"),
    include_str!("../data/intel/caches.ini"),
    include_str!("../data/intel/additions.ini"),
    include_str!("../data/amd/meanings.ini"),
    include_str!("../data/arm/meanings.ini"),
    include_str!("../data/common/software.ini"),
    include_str!("../data/common/pmus.ini"),
));

/// Sections, each under a `[name]` line.
#[derive(Clone, Copy)]
pub(crate) struct File(&'static str);

impl File {
    pub fn sections(self) -> impl Iterator<Item = Section> {
        let sections = self.0.split("\n[").skip(1).filter_map(|text| text.split_once("]\n"));
        sections.map(|(name, body)| Section { name, body })
    }

    fn section(self, name: &str) -> Option<Section> {
        // Every command looks up a few of these, and `str::find` is many times slower.
        let heading = format!("\n[{name}]\n");
        let start = memmem::find(self.0.as_bytes(), heading.as_bytes())?;
        let (heading, rest) = self.0[start..].split_at(heading.len());
        let end = memmem::find(rest.as_bytes(), b"\n[").unwrap_or(rest.len());
        Some(Section { name: &heading[2..][..name.len()], body: &rest[..end] })
    }

    /// A section and those that it builds on.
    pub fn layers(self, name: &str) -> Layers {
        let base = |section: &Section| self.section(section.get("base")?);
        Layers(std::iter::successors(self.section(name), base).collect())
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Section {
    pub name: &'static str,
    body: &'static str,
}

impl Section {
    pub fn entries(self) -> impl Iterator<Item = (&'static str, &'static str)> {
        self.body.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once(" = "))
    }

    pub fn get(self, key: &str) -> Option<&'static str> {
        self.all(key).next()
    }

    /// Only the lines with this key are split.
    fn all(self, key: &str) -> impl Iterator<Item = &'static str> {
        let starts = memmem::find_iter(self.body.as_bytes(), key.as_bytes());
        let starts = starts.filter(move |at| *at == 0 || self.body.as_bytes()[at - 1] == b'\n');
        starts.filter_map(move |at| self.body[at + key.len()..].strip_prefix(" = ")?.lines().next())
    }
}

/// Sections, of which an earlier one overrides a later one.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Layers(pub Vec<Section>);

impl Layers {
    /// Every entry, the overridden ones too.
    pub fn entries(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        self.0.iter().flat_map(|section| section.entries())
    }

    pub fn all(&self, key: &str) -> impl Iterator<Item = &'static str> {
        self.0.iter().flat_map(move |section| section.all(key))
    }

    /// The values of a key in the first section that has it.
    pub fn nearest(&self, key: &str) -> impl Iterator<Item = &'static str> {
        let section = self.0.iter().find(|section| section.get(key).is_some());
        section.into_iter().flat_map(move |section| section.all(key))
    }

    pub fn get(&self, key: &str) -> Option<&'static str> {
        self.all(key).next()
    }

    /// The entries in force whose keys have a prefix, without it, in order of key. The value `none` removes one.
    pub fn under(&self, prefix: &str) -> Vec<(&'static str, &'static str)> {
        let found = self.entries().filter_map(|(key, value)| Some((key.strip_prefix(prefix)?, value)));
        let mut found: Vec<_> = found.collect();
        found.sort_by_key(|(key, _)| *key);
        found.dedup_by_key(|(key, _)| *key);
        found.retain(|(_, value)| *value != "none");
        found
    }
}

/// A hexadecimal number, with or without `0x`.
pub(crate) fn hex(text: &str) -> Option<u64> {
    let digits = text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")).unwrap_or(text);
    u64::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))
}
