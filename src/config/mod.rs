//! perf's config files.

#![allow(dead_code)]

use anyhow::Result;

/// The keys of the system's and the user's config files.
pub(crate) struct Config;

impl Config {
    /// Reads the files that the environment names.
    pub fn load() -> Result<Self> {
        Ok(Self)
    }

    /// The value of a key such as `report.sort_order`. An error from `parse` is given the file and the line.
    pub fn get<T>(&self, _key: &str, _parse: impl FnOnce(&str) -> Result<T>) -> Result<Option<T>> {
        Ok(None)
    }

    /// The value of a key that is on or off.
    pub fn switch(&self, _key: &str) -> Result<Option<bool>> {
        Ok(None)
    }
}
