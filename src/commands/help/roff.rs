//! Text in the markup of man pages.

use std::fmt::Display;

/// Longer lines of source are broken, as mandoc's checks ask.
const WIDTH: usize = 78;

/// A page, as far as it is written.
#[derive(Default)]
pub(super) struct Roff(pub String);

impl Roff {
    /// A line that is markup already.
    pub fn line(&mut self, markup: impl Display) -> &mut Self {
        self.0 += &format!("{markup}\n");
        self
    }

    pub fn section(&mut self, title: &str) -> &mut Self {
        self.line(format_args!(".SH {title}"))
    }

    /// Running text. What is in backquotes becomes bold.
    pub fn text(&mut self, text: &str) -> &mut Self {
        let part = |(at, part): (usize, &str)| if at % 2 == 1 { bold(part) } else { escaped(part) };
        let markup: String = text.split('`').enumerate().map(part).collect();
        let mut line = String::new();
        for word in markup.split_whitespace() {
            if !line.is_empty() && line.len() + 1 + word.len() > WIDTH {
                self.line(std::mem::take(&mut line));
            }
            // A dot would begin a request.
            let lead = if !line.is_empty() {
                " "
            } else if word.starts_with('.') {
                "\\&"
            } else {
                ""
            };
            line.extend([lead, word]);
        }
        self.line(line)
    }

    /// An item of a list: markup, with text indented below it.
    pub fn item(&mut self, tag: &str, text: &str) -> &mut Self {
        self.line(".TP").line(tag).text(text)
    }
}

pub(super) fn bold(text: &str) -> String {
    format!("\\fB{}\\fR", escaped(text))
}

/// A value or operands, with the capitals that stand for something in italics.
pub(super) fn placeholders(text: &str) -> String {
    let is_capital = |byte: &u8| byte.is_ascii_uppercase();
    let runs = text.as_bytes().chunk_by(|one, other| is_capital(one) == is_capital(other));
    let markup = |run: &[u8]| match escaped(&String::from_utf8_lossy(run)) {
        text if is_capital(&run[0]) => format!("\\fI{text}\\fR"),
        text => text,
    };
    runs.map(markup).collect()
}

/// Formatters would turn these into typographic signs, which cannot be pasted into a shell.
fn escaped(text: &str) -> String {
    let escape = |letter: char| match letter {
        '\\' => "\\e".into(),
        '-' => "\\-".into(),
        '\'' => "\\(aq".into(),
        '"' => "\\(dq".into(),
        '~' => "\\(ti".into(),
        '^' => "\\(ha".into(),
        _ if letter.is_ascii() => letter.to_string(),
        _ => format!("\\[u{:04X}]", u32::from(letter)),
    };
    text.chars().map(escape).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_never_becomes_markup() {
        let mut page = Roff::default();
        page.text(".gz or `-x 'a\\b'` in µs");
        assert_eq!(page.0, "\\&.gz or \\fB\\-x \\(aqa\\eb\\(aq\\fR in \\[u00B5]s\n");
    }
}
