//! Text for a terminal: labels, with wrapped text beside them.

use tachy_render::printable;
use textwrap::{Options, WordSplitter};

/// Lines of at most a width, but for words that are longer. All text is made printable.
pub(crate) struct Page {
    text: String,
    width: usize,
    label_width: usize,
}

impl Page {
    pub fn new(width: usize, label_width: usize) -> Self {
        Self { text: String::new(), width, label_width }
    }

    pub fn blank(&mut self) {
        self.text.push('\n');
    }

    /// Text at the margin.
    pub fn paragraph(&mut self, text: &str) {
        self.wrap("", "", text);
    }

    /// Text beside a label. An empty label continues the one above.
    pub fn field(&mut self, label: &str, text: &str) {
        let first = format!("  {:1$} ", printable(label), self.label_width);
        self.wrap(&first, &" ".repeat(self.label_width + 3), text);
    }

    /// Several texts beside one label.
    pub fn fields(&mut self, label: &str, texts: impl IntoIterator<Item = impl AsRef<str>>) {
        for (index, text) in texts.into_iter().enumerate() {
            self.field(if index == 0 { label } else { "" }, text.as_ref());
        }
    }

    fn wrap(&mut self, first: &str, rest: &str, text: &str) {
        const HARD_SPACE: &str = "\u{1}";
        // A command between backticks stays on one line, so that it can be copied.
        let text = printable(text);
        let parts = text
            .split('`')
            .enumerate()
            .map(|(index, part)| part.replace(' ', if index % 2 == 1 { HARD_SPACE } else { " " }));
        let options = Options::new(self.width).initial_indent(first).subsequent_indent(rest);
        let options = options.break_words(false).word_splitter(WordSplitter::NoHyphenation);
        self.text += &textwrap::fill(&parts.collect::<Vec<_>>().join("`"), options).replace(HARD_SPACE, " ");
        self.text.push('\n');
    }

    pub fn finish(self) -> String {
        self.text
    }
}
