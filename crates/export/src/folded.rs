//! Folded stacks: `thread;outer;inner WEIGHT`, a line each.

use std::io::{self, Write};

use crate::Export;
use crate::labelled::Labelled;

/// Writes each distinct stack once, in order.
pub fn write_folded(out: &mut dyn Write, export: &Export<'_>) -> io::Result<()> {
    let tree = Labelled::new(export, |frame, is_thread| spelling(&frame.label(), is_thread));
    let (mut line, mut ends) = (Vec::new(), vec![0]);
    for (node, depth) in tree.preorder(|_| true) {
        let node = &tree.nodes[node as usize];
        ends.truncate(depth + 1);
        line.truncate(ends[depth]);
        line.extend((depth > 0).then_some(b';'));
        line.extend_from_slice(tree.labels[node.label as usize].as_bytes());
        ends.push(line.len());
        if let Some(weight) = node.own {
            writeln!(line, " {weight}")?;
            out.write_all(&line)?;
        }
    }
    Ok(())
}

/// The format has no escapes, so what its readers would take for syntax is replaced.
fn spelling(name: &str, is_thread: bool) -> String {
    let name = name.trim().replace(';', ":");
    // A number before the weight makes a line differential, and `# ` makes it a comment.
    let ends_in_number =
        name.rsplit_once(' ').is_some_and(|(_, last)| last.chars().all(|c| c.is_ascii_digit() || c == '.'));
    match () {
        _ if name.is_empty() => "[unnamed]".into(),
        _ if name == "#" => "#_".into(),
        _ if is_thread || ends_in_number || name.starts_with("# ") => name.replace(' ', "_"),
        _ => name,
    }
}
