//! Splitting a list of events at its commas and braces.

use crate::Error;

/// One item of a list: a lone event, or a group in braces.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Item<'a> {
    /// What precedes the opening brace; `None` for a lone event.
    pub group_name: Option<&'a str>,
    pub members: Vec<&'a str>,
    /// The modifiers after the closing brace.
    pub letters: &'a str,
}

pub(crate) fn split(text: &str) -> Result<Vec<Item<'_>>, Error> {
    if text.contains('/') {
        return Err(Error::Unsupported {
            text: text.into(),
            form: "terms between slashes",
            instead: "give a generic name or a raw code as rNNNN, and set the rate with -F or -c",
        });
    }
    let mut in_group = false;
    let items = text.split(|character| {
        in_group = character == '{' || (in_group && character != '}');
        character == ',' && !in_group
    });
    items.map(|item| parse_item(item.trim()).map_err(|problem| Error::syntax(text, problem))).collect()
}

fn parse_item(text: &str) -> Result<Item<'_>, &'static str> {
    let item = match text.split_once('{') {
        None => Item { group_name: None, members: vec![text], letters: "" },
        Some((name, rest)) => {
            let (members, after) = rest.split_once('}').ok_or("a group has no closing brace")?;
            let letters = if after.is_empty() { Some("") } else { after.strip_prefix(':') };
            let letters = letters.ok_or("only :MODIFIERS or a comma can follow a group")?;
            Item { group_name: Some(name), members: members.split(',').map(str::trim).collect(), letters }
        }
    };
    if item.members.iter().chain(&item.group_name).any(|member| member.contains(['{', '}'])) {
        return Err("braces must pair up, and groups cannot nest");
    }
    if item.members.contains(&"") {
        return Err("an event's name is missing");
    }
    Ok(item)
}
