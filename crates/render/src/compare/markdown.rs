//! A comparison for a pull request, in GitHub's Markdown.

use super::Report;
use super::outline::{Block, Column, Holds, blocks};
use crate::printable;

/// The report. No name in it can add a link, a mention, HTML or a cell.
pub fn markdown(report: &Report) -> String {
    let block = |block: &Block| match block {
        Block::Conclusion(lines) => format!("**{}**\n", prose(&lines.join(" "))),
        Block::Paragraph(text) => format!("{}\n", prose(text)),
        Block::Notes(notes) => notes.iter().map(|note| format!("- {}\n", prose(note))).collect(),
        Block::Table(columns, rows) => table(columns, rows),
    };
    blocks(report).iter().map(block).collect::<Vec<_>>().join("\n")
}

fn table(columns: &[Column], rows: &[Vec<String>]) -> String {
    let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let rule = |Column(_, holds): &Column| if *holds == Holds::Figures { "--:" } else { "---" }.into();
    let mut text = line(columns.iter().map(|Column(heading, _)| prose(heading)).collect());
    text += &line(columns.iter().map(rule).collect());
    for row in rows {
        let cells = row.iter().zip(columns);
        text += &line(
            cells.map(|(cell, column)| if column.1 == Holds::Names { code(cell) } else { prose(cell) }).collect(),
        );
    }
    text
}

fn prose(text: &str) -> String {
    let text = printable(text);
    let mut escaped = String::new();
    for (at, letter) in text.char_indices() {
        if "\\`*_[]<>|&#~$".contains(letter) {
            escaped.push('\\');
        }
        escaped.push(letter);
        // Mentions and bare links are found after escapes are undone, so only an invisible character stops them.
        let through = &text[..at + letter.len_utf8()];
        if ["@", ":/", "www"].iter().any(|start| through.ends_with(start)) {
            escaped += "&#8288;";
        }
    }
    escaped
}

/// A code span for a table's cell.
fn code(name: &str) -> String {
    let name = printable(name).replace('|', "\\|");
    let fence = "`".repeat(1 + name.split(|letter| letter != '`').map(str::len).max().unwrap_or(0));
    let padding = if name.is_empty() || name.contains('`') { " " } else { "" };
    format!("{fence}{padding}{name}{padding}{fence}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_cannot_become_markup() {
        assert_eq!(code("a|b``c\n"), r"``` a\|b``c\x0a ```");
        assert_eq!(prose("[a](http://b) <i> @c"), r"\[a\](http:/&#8288;/b) \<i\> @&#8288;c");
    }
}
