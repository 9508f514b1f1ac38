//! `tachy annotate`.

mod aarch64;
pub(crate) mod fixture;
mod missing;
mod model;
mod shares;
mod source;
mod versus_tools;
#[cfg(target_arch = "x86_64")]
mod x86_64;
