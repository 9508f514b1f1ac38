//! Open-ended keys and values that a recording carries.

mod escape;
mod storage;

use indexmap::IndexMap;

/// Keys and values of any text, in the order in which the keys were first set.
///
/// They are stored as the capabilities of PMUs that cannot be real, which stock perf shows and keeps.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tags(IndexMap<String, String>);

impl Tags {
    /// The value of a key.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }

    /// Adds a key, or replaces its value and keeps its place.
    pub fn set(&mut self, key: impl Into<String>, value: impl Into<String>) {
        self.0.insert(key.into(), value.into());
    }

    /// The keys and values.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }

    /// Those whose key starts with `SECTION.`, each with the rest of its key.
    pub fn section<'a>(&'a self, section: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.iter().filter_map(move |(key, value)| Some((key.strip_prefix(section)?.strip_prefix('.')?, value)))
    }

    /// Those that `earlier` lacks, or has with another value.
    pub fn changed_since(&self, earlier: &Self) -> Self {
        self.iter().filter(|(key, value)| earlier.get(key) != Some(value)).collect()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<K: Into<String>, V: Into<String>> Extend<(K, V)> for Tags {
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, pairs: I) {
        pairs.into_iter().for_each(|(key, value)| self.set(key, value));
    }
}

impl<K: Into<String>, V: Into<String>> FromIterator<(K, V)> for Tags {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        let mut tags = Self::default();
        tags.extend(pairs);
        tags
    }
}
