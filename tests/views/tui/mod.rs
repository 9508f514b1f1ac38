//! The interactive views: without a terminal in the first tier, and in tmux in the second.

mod fixture;
mod flame;
mod in_tmux;
mod live;
mod table;
mod terminal;
mod tmux;
