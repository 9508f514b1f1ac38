//! What `doctor` found.

use serde_json::{Value, json};
use tachy_kernel::{Finding, Verdict};

use crate::page::Page;

fn word(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Works => "ok",
        Verdict::Limited => "limited",
        Verdict::Fails => "no",
    }
}

/// The findings for a terminal, and what they come to.
pub fn text(findings: &[Finding], width: usize) -> String {
    let mut page = Page::new(width, "limited".len() + 1);
    for (index, finding) in findings.iter().enumerate() {
        let earlier = findings[..index].iter().find(|other| other.fix.is_some() && other.detail == finding.detail);
        match earlier {
            Some(earlier) => {
                page.field(word(finding.verdict), &format!("{}: as for \"{}\"", finding.title, earlier.title))
            }
            None => {
                page.field(word(finding.verdict), &format!("{}: {}", finding.title, finding.detail));
                page.fields("", finding.fix.iter().map(|fix| format!("Fix: {fix}")));
            }
        }
    }
    let works = |id| findings.iter().any(|finding| finding.id == id && finding.verdict == Verdict::Works);
    page.blank();
    page.paragraph(match (works("perf_events"), works("hardware_counters")) {
        (false, _) => "Nothing can be measured until the first is fixed. Recordings from elsewhere can still be read.",
        (true, false) => "`tachy profile PROGRAM` works here, with a timer in place of cycles.",
        (true, true) => "`tachy profile PROGRAM` works here.",
    });
    page.finish()
}

/// The findings for programs.
pub fn json(findings: &[Finding]) -> Value {
    let check = |Finding { id, title, verdict, detail, fix }: &Finding| json!({ "id": id, "title": title, "status": word(*verdict), "detail": detail, "fix": fix });
    json!({ "schema": crate::SCHEMA, "checks": Vec::from_iter(findings.iter().map(check)) })
}
