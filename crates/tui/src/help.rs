//! The lists of keys.

use crate::canvas::wrapped;
use crate::outline::Line;

const KEY_WIDTH: usize = 16;

/// A heading, and keys with what they do.
pub(crate) type Topic = (&'static str, &'static [(&'static str, &'static str)]);

pub(crate) const EVERYWHERE: Topic = (
    "Everywhere",
    &[
        ("arrows", "move; so do Page Up, Page Down, Space, Home and End"),
        ("g  M  X", "flame graph; memory; contended cache lines. Again for the table"),
        ("a", "annotate the selected function"),
        ("w  i", "trust summary and warnings; the recording's header"),
        ("Tab  Shift-Tab", "next and previous event"),
        ("?  h  F1", "these keys"),
        ("q  Ctrl-C", "go back, or quit"),
        ("Ctrl-L  Ctrl-Z", "redraw; suspend"),
    ],
);

pub(crate) const TABLE: Topic = (
    "Table",
    &[
        ("Enter  m", "menu for the selected row"),
        ("+", "open or close one level of callees and callers"),
        ("e  c", "open or close all of the row's levels; close them"),
        ("E  C", "open every row; close every row"),
        ("/", "show only the functions that have some text"),
        ("o  0-9", "sort by a column; by an event of a group"),
        ("L", "leave out what is under a percentage"),
        ("A  T", "count what functions called, or not; a column of threads"),
        ("K  U", "hide the kernel's rows; hide user mode's"),
        ("H  V", "headings; files beside frames"),
        ("P", "write the table to perf.hist.N"),
        ("Left  Right", "scroll the columns"),
    ],
);

pub(crate) const FLAME: Topic = (
    "Flame graph",
    &[
        ("Enter  Esc", "zoom into the selected box; zoom out"),
        ("Home  End", "the whole graph; the end of the widest stack"),
        ("/", "mark the functions that have some text"),
        ("n  p", "next and previous marked box, the widest first"),
        ("u", "invert: start from where the samples were"),
        ("m", "menu for the selected box"),
    ],
);

pub(crate) const ZOOM: Topic = (
    "Zoom",
    &[
        ("t  d  Z", "into the selected thread; file; function. Again to leave"),
        ("k", "into the kernel"),
        ("Esc  Left", "back out"),
        ("F", "shares of what is zoomed into, or of all"),
    ],
);

pub(crate) const STACKS: Topic = (
    "Readable stacks",
    &[
        (">", "focus: only the stacks through this function, from there on"),
        ("<", "collapse this library into the ways into it"),
        ("R  N", "fold recursion; leave out generic arguments"),
        ("G", "group by crate, by namespace, by library, or not"),
    ],
);

pub(crate) const OUTLINE: Topic = (
    "Memory and cache lines",
    &[
        ("Enter  +", "open or close a line's details"),
        ("E  C", "open all; close all"),
        ("/  n", "find some text; find it again"),
    ],
);

pub(crate) const ANNOTATION: Topic = (
    "Annotation",
    &[
        ("Up  Down", "move; so do Page Up, Page Down, Space, Home and End"),
        ("H", "the hottest instruction"),
        ("Tab  Shift-Tab", "the next and previous hottest"),
        ("Enter  Right", "follow a jump, a call or a return"),
        ("q  Esc  Left", "go back"),
        ("<  >", "the next hotter and colder function"),
        ("/  ?  n", "find some text below; above; again"),
        ("s  k  l", "source; its line numbers; the whole path of this line"),
        ("o  f", "as objdump would show it; addresses in place of offsets"),
        ("O", "offsets at jumps' targets, at calls too, or everywhere"),
        ("j  J", "arrows; how many jumps go to each target"),
        ("t", "percentages, event counts or samples"),
        ("p  b", "of this function or of all; by period or by sample"),
        ("[  ]", "scroll sideways"),
        ("P", "write it to FUNCTION.annotation"),
        ("w  i  h", "warnings; the recording's header; these keys"),
    ],
);

pub(crate) const LIVE: Topic =
    ("Live", &[("f", "freeze, or go on"), ("z", "start afresh at each update, or let old samples decay")]);

pub(crate) fn lines(topics: &[Topic], width: usize) -> Vec<Line> {
    let mut lines = Vec::new();
    for (heading, keys) in topics {
        lines.push(Line::heading(*heading));
        for (key, words) in *keys {
            let text = wrapped(&format!("  {key:KEY_WIDTH$}{words}"), width, &" ".repeat(KEY_WIDTH + 2));
            lines.extend(text.into_iter().map(Line::plain));
        }
        lines.push(Line::default());
    }
    lines.pop();
    lines
}
