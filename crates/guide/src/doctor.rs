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
        let is_alike =
            |other: &&Finding| other.fix.is_some() && (&other.detail, &other.fix) == (&finding.detail, &finding.fix);
        let earlier = findings[..index].iter().find(is_alike);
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
    let is = |id, verdict| findings.iter().any(|finding| finding.id == id && finding.verdict == verdict);
    let works = |id| is(id, Verdict::Works);
    page.blank();
    page.paragraph(match (works("perf_events"), works("hardware_counters")) {
        (false, _) => "Nothing can be measured until the first is fixed. Recordings from elsewhere can still be read.",
        (true, false) => "`tachy profile PROGRAM` works here, with a timer in place of cycles.",
        (true, true) if is("free_counters", Verdict::Fails) => {
            "Hardware events may count nothing until counters are freed. `tachy record -e cpu-clock PROGRAM` needs none."
        }
        (true, true) => "`tachy profile PROGRAM` works here.",
    });
    page.finish()
}

/// The findings for programs.
pub fn json(findings: &[Finding]) -> Value {
    let check = |Finding { id, title, verdict, detail, fix }: &Finding| json!({ "id": id, "title": title, "status": word(*verdict), "detail": detail, "fix": fix });
    json!({ "checks": Vec::from_iter(findings.iter().map(check)) })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn finding(id: &'static str, fix: Option<&str>) -> Finding {
        let verdict = if fix.is_some() { Verdict::Fails } else { Verdict::Works };
        Finding { id, title: id, verdict, detail: "cause".into(), fix: fix.map(Into::into) }
    }

    #[test]
    fn a_finding_refers_to_an_earlier_one_only_if_the_fix_is_the_same_too() {
        let text = text(&[finding("a", Some("one")), finding("b", Some("two")), finding("c", Some("two"))], 100);
        assert!(text.contains("Fix: two") && text.contains("c: as for \"b\""), "{text}");
    }

    #[test]
    fn profiling_is_not_said_to_work_without_a_free_counter() {
        let findings =
            [finding("perf_events", None), finding("hardware_counters", None), finding("free_counters", Some("stop"))];
        assert!(text(&findings[..2], 100).contains("works here") && !text(&findings, 100).contains("works here"));
    }
}
