//! The views of a profile beyond `report`'s text: terminal, page, annotation, differences and exports.

#[path = "../support"]
mod support {
    pub mod program;
    pub mod recording;
}

mod annotate;
mod diff;
mod export;
mod page;
mod shape;
mod top;
mod tui;
