//! `docs/events.md` is what the catalogue says.

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/events.md");

#[test]
fn the_page_is_up_to_date() {
    if std::env::var_os("TACHY_WRITE_DOCS").is_some() {
        std::fs::write(PAGE, tachy_guide::manual()).unwrap();
    }
    let page = std::fs::read_to_string(PAGE).unwrap();
    assert!(page == tachy_guide::manual(), "run this test with TACHY_WRITE_DOCS=1 to write docs/events.md afresh");
}
