//! `trace`.

mod live;
mod made;
mod replay;

/// Lines with their runs of blanks made single.
fn squeezed(text: &str) -> Vec<String> {
    text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

/// Lines from the thread's name on.
fn without_times(text: &str) -> Vec<String> {
    squeezed(text).iter().map(|line| line.split_once("): ").map_or(&line[..], |(_, rest)| rest).into()).collect()
}
