//! Every link leads somewhere, and every page can be reached.

use regex_lite::Regex;

use super::pages::{Page, assert_none, root};

/// Where a page's links lead, but for other sites.
fn targets(page: &Page) -> Vec<&str> {
    let link = Regex::new(r"\]\(([^)\s]+)\)").unwrap();
    // A regular expression takes seconds over the generated tables, whose cells seldom have a link.
    let lines = page.prose.lines().filter(|line| line.contains("]("));
    let all = lines.flat_map(|line| link.captures_iter(line)).map(|found| found.get(1).unwrap().as_str());
    all.filter(|target| !target.contains("://")).collect()
}

/// The names that GitHub gives to a page's headings.
fn anchors(page: &Page) -> impl Iterator<Item = String> {
    let headings = page.prose.lines().filter(|line| line.starts_with('#'));
    headings.map(|line| {
        let words = line.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.chars().filter(|c| c.is_alphanumeric() || "-_".contains(*c)).collect()
    })
}

#[test]
fn links_lead_to_files_and_headings() {
    let (mut faults, mut count) = (Vec::new(), 0);
    for page in Page::all() {
        for target in targets(&page) {
            let (file, anchor) = target.split_once('#').unwrap_or((target, ""));
            let path = root().join(if file.is_empty() { page.path.clone() } else { page.path.with_file_name(file) });
            count += 1;
            if !path.exists() || !anchor.is_empty() && anchors(&Page::read(&path)).all(|known| known != anchor) {
                faults.push(format!("{}: {target} leads nowhere", page.path.display()));
            }
        }
    }
    assert!(count > 200, "only {count} links were found");
    assert_none(faults);
}

#[test]
fn the_index_has_every_page() {
    let index = Page::read(&root().join("docs/README.md"));
    let listed = targets(&index);
    let names =
        Page::all().into_iter().filter_map(|page| Some(page.path.strip_prefix("docs").ok()?.to_str()?.to_owned()));
    let unlisted = names.filter(|name| name != "README.md" && !listed.contains(&&name[..]));
    assert_none(unlisted.map(|name| format!("docs/README.md has no link to {name}")).collect());
}

#[test]
fn rust_examples_are_doc_tests() {
    let has_rust = |page: &Page| page.blocks.iter().any(|block| block.language == "rust");
    let pages = Vec::from_iter(Page::all().into_iter().filter(has_rust).map(|page| page.path));
    assert!(!pages.is_empty());
    for path in pages {
        let inclusion = format!("#[doc = include_str!(\"../{}\")]", path.display());
        assert!(include_str!("../../../src/lib.rs").contains(&inclusion), "src/lib.rs lacks {inclusion}");
    }
}
