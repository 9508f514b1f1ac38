//! A command's help, from its flag tables.

use super::{Description, Takes, Usage};

const HELP_COLUMN: usize = 32;

pub(super) fn text(usage: &Usage, flags: &[Description]) -> String {
    let synopsis = format!("tachy {} [FLAGS] {}", usage.name, usage.operands);
    let mut text = format!("{}\n\nUsage: {}\n\n", usage.summary, synopsis.trim_end());
    for flag in flags.iter().filter(|flag| flag.takes != Takes::Refused && !flag.names.is_empty()) {
        let spelling = format!("  {}", spelling(flag));
        if spelling.len() + 2 > HELP_COLUMN {
            text += &format!("{spelling}\n{:HELP_COLUMN$}{}\n", "", flag.help);
        } else {
            text += &format!("{spelling:HELP_COLUMN$}{}\n", flag.help);
        }
    }
    text
}

fn spelling(flag: &Description) -> String {
    let dashed = |name: &str| if name.len() == 1 { format!("-{name}") } else { format!("--{name}") };
    let names = flag.names.iter().copied().map(dashed).collect::<Vec<_>>().join(", ");
    let indent = if names.starts_with("--") { "    " } else { "" };
    match flag.takes {
        Takes::Value(value) => format!("{indent}{names} {value}"),
        Takes::Attached(value) => format!("{indent}{names}[={value}]"),
        Takes::Optional(value) => format!("{indent}{names} [{value}]"),
        Takes::Nothing | Takes::NothingOrNo | Takes::Refused => format!("{indent}{names}"),
    }
}
