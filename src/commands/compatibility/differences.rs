//! How whole commands differ from perf's, whatever their flags.

const DIFFERENCES: &[(&str, &str)] = &[
    ("config", "setting a key keeps the file's comments and layout; see [the config file](config.md)"),
    (
        "diff",
        "it also says how the configurations differ, and marks sampling noise; see [its page](diff.md#differences-from-perf-612)",
    ),
    ("help", "the help is built in, and opens no manual page"),
    (
        "list",
        "it marks the events that cannot be opened, and has its own definitions; see [the catalogue](catalogue.md)",
    ),
];

pub(super) fn of_command(name: &str) -> Option<&'static str> {
    DIFFERENCES.iter().find(|(names, _)| names.split(", ").any(|own| own == name)).map(|(_, reason)| *reason)
}
