//! The source line of each sample, and the text of the hottest.

use std::cmp::Reverse;
use std::io::Read;
use std::path::Path;

use hashbrown::HashMap;
use serde_json::{Value, json};
use tachy_analysis::annotate::dwarf_author;
use tachy_analysis::profile::{Cell, Key, Moment, Profile, StackTree};

use crate::stacks::Sample;

/// Of so many lines, the page has the text.
const QUOTED_LINES: usize = 1000;
const QUOTED_CHARACTERS: usize = 200;
const MAX_SOURCE_BYTES: u64 = 16 << 20;

/// What tells a sample from the others in both passes: its thread and time or, lacking a time, its function.
type Identity<'a> = (i32, u64, &'a str);

fn identity<'a>(profile: &Profile, tree: &StackTree<'a>, moment: &Moment) -> Identity<'a> {
    let thread = if let Cell::Task { id, .. } = profile.context_cell(moment.context, Key::Thread) { *id } else { -1 };
    let real_name = |frame: u32| match tree.frames[frame as usize].code {
        Cell::Function { name, start: Some(_), .. } => Some(&**name),
        _ => None,
    };
    let function = (moment.time == 0).then(|| tree.stack(moment.node).find_map(real_name)).flatten();
    (thread, moment.time, function.unwrap_or_default())
}

struct Line<'a> {
    function: &'a str,
    program: &'a str,
    path: &'a str,
    number: usize,
    period: u64,
}

/// Gives each sample its line, and returns those lines. The samples are the moments of `tree`, in their order.
pub(crate) fn assign(
    (profile, tree): (&Profile, &StackTree<'_>),
    (line_profile, event): (&Profile, usize),
    samples: &mut [Sample],
) -> Value {
    let line_tree = line_profile.stack_tree(event);
    let (mut lines, mut of_frame) = (Vec::new(), Vec::new());
    for frame in &line_tree.frames {
        let line = match (frame.code, frame.line) {
            (Cell::Function { name, dso, .. }, Some(Cell::Text(place))) => {
                place.rsplit_once(':').map(|(path, number)| Line {
                    function: name,
                    program: dso,
                    path,
                    number: number.parse().unwrap_or(0),
                    period: 0,
                })
            }
            _ => None,
        };
        of_frame.push(line.is_some().then_some(lines.len()));
        lines.extend(line);
    }
    let with_line = |moment: &Moment| {
        let line = of_frame[line_tree.stack(moment.node).next()? as usize]?;
        Some((identity(line_profile, &line_tree, moment), line))
    };
    let mut known: Vec<_> = line_tree.moments.iter().filter_map(with_line).collect();
    if known.is_empty() {
        return json!([]);
    }
    let mut wanted: Vec<_> = tree.moments.iter().map(|moment| identity(profile, tree, moment)).zip(0..).collect();
    known.sort();
    wanted.sort();
    let (mut known, mut is_used) = (known.into_iter().peekable(), vec![false; lines.len()]);
    for (identity, index) in wanted {
        while known.next_if(|next| next.0 < identity).is_some() {}
        if let Some((_, line)) = known.next_if(|next| next.0 == identity) {
            let sample: &mut Sample = &mut samples[index];
            (sample.line, is_used[line]) = (line as u32 + 1, true);
            lines[line].period = lines[line].period.saturating_add(sample.period);
        }
    }

    // What the filters left out must not be in the page.
    let counts = is_used.iter().scan(0, |count, is_used| {
        *count += u32::from(*is_used);
        Some(*count)
    });
    let numbers: Vec<u32> = [0].into_iter().chain(counts).collect();
    samples.iter_mut().for_each(|sample| sample.line = numbers[sample.line as usize]);
    let lines: Vec<Line<'_>> =
        lines.into_iter().zip(is_used).filter_map(|(line, is_used)| is_used.then_some(line)).collect();
    let row = |(line, text): (&Line<'_>, Option<String>)| {
        let name = line.path.rsplit('/').next().filter(|_| !profile.query().full_source_paths).unwrap_or(line.path);
        json!([format!("{name}:{}", line.number), line.function, text])
    };
    lines.iter().zip(texts(line_profile, &lines)).map(row).collect()
}

fn texts(profile: &Profile, lines: &[Line<'_>]) -> Vec<Option<String>> {
    let mut hottest: Vec<usize> = (0..lines.len()).collect();
    hottest.sort_by_key(|index| Reverse(lines[*index].period));
    let mut by_file = HashMap::<_, Vec<usize>>::new();
    for index in hottest.into_iter().take(QUOTED_LINES) {
        by_file.entry((lines[index].path, lines[index].program)).or_default().push(index);
    }
    let mut texts = vec![None; lines.len()];
    for ((path, program), indices) in by_file {
        let author = dwarf_author(profile, program);
        let Some(source) = unchanged_source(Path::new(path), Path::new(program), author) else { continue };
        let rows: Vec<&str> = source.lines().collect();
        for index in indices {
            let row = lines[index].number.checked_sub(1).and_then(|row| rows.get(row));
            texts[index] = row.map(|row| row.trim().replace('\t', " ").chars().take(QUOTED_CHARACTERS).collect());
        }
    }
    texts
}

/// A file's text, unless it may not be what the program was built from.
fn unchanged_source(path: &Path, program: &Path, author: Option<u32>) -> Option<String> {
    let file = tachy_files::open_regular(path).ok()?;
    let (source, program) = (file.metadata().ok()?, program.metadata().ok()?);
    let is_plain = path.is_absolute() && (1..=MAX_SOURCE_BYTES).contains(&source.len());
    // Pages are passed on, and debug information can name anyone's secret as its source.
    let is_private = !tachy_files::is_readable_by(&file, author).ok()?;
    if !is_plain || is_private || source.modified().ok()? > program.modified().ok()? {
        return None;
    }
    let mut bytes = Vec::new();
    file.take(MAX_SOURCE_BYTES).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into())
}
