//! `tachy doctor`.

use std::ffi::OsString;

use anyhow::Result;
use tachy_guide::doctor;
use tachy_kernel::{Host, Verdict, examine};
use tachy_render::json::indented_document;

use crate::exit::Exit;
use crate::flags::Action::Switch;
use crate::flags::{self, Flag, Usage, flag, table};
use crate::terminal;

pub(crate) const USAGE: Usage =
    Usage { name: "doctor", operands: "", summary: "Show what works on this machine, what does not, and the fix" };

const FLAGS: &[Flag<bool>] = &[flag("j json", Switch(|json| *json = true), "Print JSON")];

pub(crate) fn run(args: Vec<OsString>) -> Result<Exit> {
    let mut json = false;
    flags::parse(&USAGE, args, &mut [table(FLAGS, &mut json)])?;
    let findings = examine(&Host::running()?);
    terminal::print(&if json {
        indented_document(doctor::json(&findings))
    } else {
        doctor::text(&findings, terminal::width())
    })?;
    Ok(if findings[0].verdict == Verdict::Fails { Exit::FAILURE } else { Exit::SUCCESS })
}
