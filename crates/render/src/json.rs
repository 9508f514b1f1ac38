//! What all JSON output shares: its version, and keeping names harmless in it.

use serde_json::Value;

use crate::printable::is_unsafe;

/// The version of every object that a command prints. It changes only if a member goes or changes its meaning.
pub const SCHEMA: u32 = 1;

/// A command's whole output: this object with its [`SCHEMA`], on one line.
pub fn document(object: Value) -> String {
    printable_json(&with_schema(object)) + "\n"
}

/// The same over many lines, for output that people read too. A list has no place for a version, and gets none.
pub fn indented_document(value: Value) -> String {
    escaped(format!("{:#}\n", with_schema(value)))
}

/// A value on one line.
pub fn printable_json(value: &Value) -> String {
    escaped(value.to_string())
}

fn with_schema(mut value: Value) -> Value {
    if let Some(object) = value.as_object_mut() {
        object.insert("schema".into(), SCHEMA.into());
    }
    value
}

/// JSON itself escapes only the control characters of ASCII, so a newline that is left is part of the layout.
fn escaped(json: String) -> String {
    let needs_escape = |c| c != '\n' && is_unsafe(c);
    if !json.contains(needs_escape) {
        return json;
    }
    json.chars().map(|c| if needs_escape(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() }).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_document_has_its_version_and_cannot_drive_a_terminal() {
        let name = "a\n\u{9b}31m\u{202e}";
        for text in [document, indented_document].map(|write| write(json!({ "name": name }))) {
            assert!(text.is_ascii() && text.ends_with("}\n"), "{text}");
            assert_eq!(serde_json::from_str::<Value>(&text).unwrap(), json!({ "schema": 1, "name": name }));
        }
    }
}
