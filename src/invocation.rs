//! The name that the program was started under.

use std::borrow::Cow;
use std::path::Path;
use std::sync::LazyLock;

const OWN_NAME: &str = "tachy";

static STARTED_AS: LazyLock<String> = LazyLock::new(|| {
    let path = std::env::args_os().next().unwrap_or_default();
    Path::new(&path).file_name().unwrap_or_default().to_string_lossy().into()
});

/// The last part of the path that started the program.
pub(crate) fn started_as() -> &'static str {
    &STARTED_AS
}

/// Whether it stands in for perf: as `perf`, or with a version, as in Debian's `perf_5.10`.
pub(crate) fn is_perf() -> bool {
    started_as().strip_prefix("perf").is_some_and(|rest| {
        rest.is_empty() || rest.trim_start_matches(['_', '-', '.']).starts_with(|first: char| first.is_ascii_digit())
    })
}

/// What the user types to run the program.
pub(crate) fn name() -> &'static str {
    if is_perf() { started_as() } else { OWN_NAME }
}

/// A message or help text whose command lines begin with [`name`], since `tachy` itself may not be on the path.
pub(crate) fn with_name(text: &str) -> Cow<'_, str> {
    if !is_perf() {
        return text.into();
    }
    let rename = |text: String, lead: &str| text.replace(&format!("{lead}{OWN_NAME} "), &format!("{lead}{} ", name()));
    ["`", "`sudo ", "Usage: "].into_iter().fold(text.into(), rename).into()
}
