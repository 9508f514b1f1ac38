//! The flags that say what a recording stores of its configuration.

use std::ffi::OsString;

use anyhow::{Result, bail};
use tachy_kernel::Tagging;

use crate::flags::Action::{Path, Switch, Value};
use crate::flags::{Flag, UsageError, flag};

const MAX_KEY_SIZE: usize = 1024;

/// What [`TAG_FLAGS`] said.
#[derive(Default)]
pub(crate) struct TagOptions {
    /// As typed, since a value that is not text must be refused rather than changed.
    tags: Vec<OsString>,
    tagging: Tagging,
}

#[rustfmt::skip]
pub(crate) const TAG_FLAGS: &[Flag<TagOptions>] = &[
    flag("tag", Path("KEY=VALUE", |o, tag| o.tags.push(tag.into())), "store a value of your own in the file; may be repeated"),
    flag("tag-env", Value("NAME,...", |o, names| o.add_variables(names)), "store these environment variables; no others ever are"),
    flag("no-env", Switch(|o| o.tagging.omit_settings = true), "leave the machine's settings out of the file"),
];

impl TagOptions {
    fn add_variables(&mut self, names: &str) -> Result<()> {
        for name in names.split(',').map(str::trim) {
            if name.is_empty() || name.contains('=') || name.len() > MAX_KEY_SIZE {
                bail!("give only the names of variables, as in RUSTFLAGS,CC; --tag takes KEY=VALUE");
            }
            self.tagging.variables.push(name.into());
        }
        Ok(())
    }

    /// Checks the tags. Of two with one key, the later wins.
    pub fn into_tagging(mut self) -> Result<Tagging, UsageError> {
        for tag in self.tags {
            let refuse = |why: &str| {
                let start: String = tag.to_string_lossy().chars().take(40).collect();
                UsageError(format!("--tag: `{start}` {why}"))
            };
            let text = tag.to_str().ok_or_else(|| refuse("is not UTF-8 text; encode it, for example with base64"))?;
            match text.split_once('=') {
                None | Some(("", _)) => return Err(refuse("is not KEY=VALUE, as in --tag commit=1a2b3c")),
                Some((key, _)) if key.len() > MAX_KEY_SIZE => {
                    return Err(refuse(&format!("has a key of over {MAX_KEY_SIZE} bytes; put long text after the =")));
                }
                Some((key, value)) => self.tagging.tags.set(key, value),
            }
        }
        Ok(self.tagging)
    }
}
