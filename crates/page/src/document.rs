//! The HTML around a page's data.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use sha2::{Digest, Sha256};

macro_rules! assets {
    ($($name:literal)*) => { [$(include_str!(concat!("../assets/", $name))),*] };
}

const STYLES: [&str; 4] = assets!["theme.css" "layout.css" "timeline.css" "views.css"];
/// Each comes after those whose constants it needs as it loads.
const MODULES: &[&str] = &assets![
    "dom.js" "format.js" "unpack.js" "shape.js" "branches.js" "sums.js" "change.js" "model.js" "colors.js" "table.js"
    "figures.js" "tooltip.js" "timeline.js" "tracks.js" "boxes.js" "flame.js" "functions.js" "lines.js" "details.js" "toolbar.js"
    "memory.js" "sharing.js" "about.js" "header.js" "tabs.js" "main.js"
];
const MAX_TITLE_CHARACTERS: usize = 120;

/// The modules as one. Modules in a page cannot import each other, so they share a scope instead.
fn script() -> String {
    let mut is_in_import = false;
    let is_kept = |line: &&str| {
        let is_import = is_in_import || line.starts_with("import ");
        is_in_import = is_import && !line.ends_with(';');
        !is_import && !line.starts_with("/** @import ")
    };
    MODULES.iter().flat_map(|module| module.lines()).filter(is_kept).flat_map(|line| [line, "\n"]).collect()
}

/// Nothing from a recording is in the markup but the title. The policy allows this script and style, and no request.
pub(crate) fn document(title: &str, data: &[u8]) -> String {
    let (style, script, data) = (STYLES.concat(), script(), STANDARD.encode(data));
    let [style_hash, script_hash] = [&style, &script].map(|text| STANDARD.encode(Sha256::digest(text)));
    let title: String = tachy_render::printable(title).chars().take(MAX_TITLE_CHARACTERS).collect();
    let (title, version) = (title.replace('&', "&amp;").replace('<', "&lt;"), env!("CARGO_PKG_VERSION"));
    format!(
        r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'sha256-{script_hash}'; style-src 'sha256-{style_hash}'; img-src data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="generator" content="tachy {version}">
<link rel="icon" href="data:,">
<title>{title} · tachy</title>
<style>{style}</style>
</head>
<body>
<p id="waiting">This profile is drawn by a script. If nothing appears, save the file and open it in a browser.</p>
<script id="data" type="application/gzip">{data}</script>
<script type="module">{script}</script>
</body>
</html>
"#
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_asset_ends_its_element_or_is_left_out() {
        let script = script();
        assert!(["</script", "<!--", "\nimport "].iter().all(|text| !script.contains(text)));
        assert!(!STYLES.concat().contains("</style"));
        let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/assets")).unwrap();
        let modules = files.filter(|file| file.as_ref().unwrap().path().extension().is_some_and(|it| it == "js"));
        assert_eq!(modules.count(), MODULES.len());
    }
}
