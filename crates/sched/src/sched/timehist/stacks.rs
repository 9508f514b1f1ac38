//! Where a task was when it left its CPU.

use hashbrown::HashMap;
use tachy_analysis::{Frame, Resolver, Session, StackReader, Symbol};
use tachy_render::printable;

use crate::sched::timeline::Event;

/// Every stack starts with two of these, so they say nothing.
const SCHEDULER: [&str; 3] = ["__schedule", "schedule", "preempt_schedule"];

pub(super) struct Stacks {
    reader: StackReader,
    resolver: Resolver,
    most: usize,
    names: HashMap<Symbol, String>,
    frames: Vec<Frame>,
    text: String,
}

impl Stacks {
    pub fn new(session: &Session, most: usize) -> Self {
        let (reader, resolver) = (StackReader::new(session.header()), Resolver::new(session.symbols().clone()));
        Self { reader, resolver, most, names: HashMap::new(), frames: Vec::new(), text: String::new() }
    }

    /// The functions, innermost first, with arrows between them.
    pub fn text(&mut self, &Event { batch, item, sample, .. }: &Event<'_>) -> &str {
        let Self { reader, resolver, most, names, frames, text } = self;
        resolver.follow(batch.header());
        reader.load((item, sample, &batch.header().events()[item.event].attr), resolver, usize::MAX, frames);
        text.clear();
        for frame in frames.iter().take(most.saturating_add(2)) {
            let place = resolver.locate(item.thread, frame.mode, frame.address);
            let name = resolver.symbol(item.thread, &place).map_or("[unknown]", |symbol| {
                names.entry(symbol).or_insert_with(|| printable(&resolver.name(&symbol)).into_owned())
            });
            if !SCHEDULER.contains(&name) {
                text.extend([if text.is_empty() { "" } else { " <- " }, name]);
            }
        }
        text
    }
}
