//! Source lines: which take a probe, and which a number or a pattern means.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::{Path, PathBuf};

use tachy_symbols::types::{SourceLine, Statement};

use super::Finder;
use super::sites::{Site, is_file, some_of};
use crate::locate::beneath;
use crate::pattern::Glob;
use crate::spec::Within;
use crate::{Error, LineRange, Point};

const MAX_SOURCE: u64 = 32 << 20;
/// The lines that are shown after the last that takes a probe.
const TRAILING_LINES: u32 = 3;

/// Some lines of one function or file.
pub struct Listing {
    /// The function, if one was named.
    pub function: Option<String>,
    /// Where the file was found.
    pub path: PathBuf,
    /// The number of the first line. A function's count from 0.
    pub first: u32,
    /// Each line's text, and whether it takes a probe.
    pub lines: Vec<(String, bool)>,
}

/// The statements of a function or a file.
struct Stretch {
    function: Option<String>,
    /// The line that the user's numbers count from, which for a file is line 0.
    start: SourceLine,
    statements: Vec<Statement>,
    is_by_glob: bool,
}

impl Finder<'_> {
    /// One for each function or file that a point names.
    fn stretches(&mut self, point: &Point) -> Result<Vec<Stretch>, Error> {
        let need = format!("`{point}`");
        if let (None, Some(file)) = (&point.function, &point.file) {
            let all = self.debug(&need)?.statements(&|path| is_file(file, path), 1..=u32::MAX);
            if all.is_empty() {
                let cause = format!("{} has no code from a file called {file}", self.target.title());
                return Err(Error::refused(cause, "check its name, and that it was built with -g"));
            }
            let stretch = |statements: &[Statement]| {
                let start = SourceLine { line: 0, ..statements[0].source.clone() };
                Stretch { function: None, start, statements: statements.into(), is_by_glob: false }
            };
            return Ok(all.chunk_by(|a, b| a.source.file == b.source.file).map(stretch).collect());
        }
        let (mut stretches, mut entries) = (BTreeMap::new(), BTreeSet::new());
        for Site { function, instance, is_by_glob, .. } in self.functions(point, true)? {
            let Some((start, entry)) = instance.and_then(|it| Some((it.declared.clone()?, it.entry))) else { continue };
            entries.insert(entry);
            stretches
                .insert(start.clone(), Stretch { function: Some(function), start, statements: Vec::new(), is_by_glob });
        }
        let files = BTreeSet::from_iter(stretches.keys().map(|start| start.file.clone()));
        let first = stretches.keys().map(|start| start.line).min().unwrap_or(1);
        let all = self.debug(&need)?.statements(&|path| files.contains(path), first..=u32::MAX);
        for statement in all {
            let Some(function) = statement.function.as_ref() else { continue };
            let is_piece = self.target.symbol_at(function.entry).is_some_and(|it| it.name.contains(".part."));
            // The rest of a function that was split has its lines too, but not its first.
            let is_rest =
                (is_piece || function.is_continuation) && function.declared.as_ref() != Some(&statement.source);
            let start = function
                .declared
                .as_ref()
                .filter(|it| it.file == statement.source.file && it.line <= statement.source.line);
            if let Some(stretch) = start.and_then(|start| stretches.get_mut(start))
                && (entries.contains(&function.entry) && !function.is_continuation || is_rest)
            {
                stretch.statements.push(statement);
            }
        }
        Ok(stretches.into_values().collect())
    }

    /// The starts of the lines that a number or a pattern means. At least one.
    pub(super) fn on_lines(&mut self, point: &Point) -> Result<Vec<Site>, Error> {
        let (mut sites, mut nearest) = (Vec::new(), Vec::new());
        for Stretch { start, statements, is_by_glob, .. } in self.stretches(point)? {
            let number = |statement: &Statement| statement.source.line - start.line;
            let wanted = match &point.within {
                Within::Pattern(pattern) => self.lines_like(pattern, &start)?,
                Within::Line(line) => {
                    let numbers = || statements.iter().map(number);
                    nearest.extend([numbers().filter(|it| it < line).max(), numbers().find(|it| it > line)]);
                    BTreeSet::from([*line])
                }
                _ => BTreeSet::new(),
            };
            let statements = statements.iter().filter(|statement| wanted.contains(&number(statement)));
            sites.extend(statements.map(|statement| self.site_of(statement.clone(), is_by_glob)));
        }
        if sites.is_empty() {
            let fix = match some_of(nearest.into_iter().flatten().map(|line| line.to_string())) {
                none if none.is_empty() => "-L shows the lines that have code".into(),
                lines => format!("the nearest lines with code are {lines}, as -L shows"),
            };
            return Err(Error::refused(
                format!("probe point '{point}' not found, as no code starts on such a line"),
                fix,
            ));
        }
        Ok(sites)
    }

    /// The numbers, from `start`, of the lines that match a glob when blanks are left out.
    fn lines_like(&self, pattern: &str, start: &SourceLine) -> Result<BTreeSet<u32>, Error> {
        let glob = Glob::new(pattern).ok_or_else(|| Error::syntax(pattern, "a class such as [a-z] is not closed"))?;
        let (_, text) = self.read_source(&start.file)?;
        let lines = (1u32..).zip(text.lines()).filter(|(_, text)| glob.matches(&text.replace(char::is_whitespace, "")));
        Ok(lines.filter_map(|(line, _)| line.checked_sub(start.line)).collect())
    }

    /// The lines of each function or file that a range names.
    pub fn listings(&mut self, range: &LineRange) -> Result<Vec<Listing>, Error> {
        let mut listings = Vec::new();
        for Stretch { function, start, statements, .. } in self.stretches(&range.point)? {
            let first = range.first.max(function.is_none().into());
            let numbers = statements.iter().map(|statement| statement.source.line - start.line);
            let probed =
                BTreeSet::from_iter(numbers.filter(|it| (first..=range.last.unwrap_or(u32::MAX)).contains(it)));
            let Some(last) = probed.last().map(|last| range.last.unwrap_or(last.saturating_add(TRAILING_LINES))) else {
                continue;
            };
            let (path, text) = self.read_source(&start.file)?;
            let texts = text.lines().skip((start.line as usize + first as usize).saturating_sub(1));
            let lines =
                Vec::from_iter(texts.zip(first..=last).map(|(text, number)| (text.into(), probed.contains(&number))));
            if probed.last().is_some_and(|last| (last - first) as usize >= lines.len()) {
                let cause = format!("{} is shorter than the file that was compiled", path.display());
                return Err(Error::refused(cause, "rebuild, or give the right source's folder with -s"));
            }
            listings.push(Listing { function, path, first, lines });
        }
        if listings.is_empty() {
            return Err(Error::refused("no code starts on those lines", "leave out the numbers to see all the lines"));
        }
        Ok(listings)
    }

    /// Beneath the source folder, the longest end of the path that is there.
    fn read_source(&self, compiled: &str) -> Result<(PathBuf, String), Error> {
        let (search, compiled) = (&self.target.search, Path::new(compiled));
        let ends =
            (0..compiled.components().count()).map(|skipped| PathBuf::from_iter(compiled.components().skip(skipped)));
        let moved = search.source.iter().flat_map(|folder| ends.clone().map(|end| beneath(Some(folder), &end)));
        let rooted =
            [&search.settings.symfs, &search.root].into_iter().flatten().map(|root| beneath(Some(root), compiled));
        let path = moved.chain(rooted).find(|path| path.is_file()).unwrap_or_else(|| compiled.into());
        let read = || {
            let (file, mut bytes) = (tachy_files::open_regular(&path)?, Vec::new());
            // Files of /proc have no length, so none of them is read.
            match file.metadata()?.len() {
                length @ ..=MAX_SOURCE => file.take(length).read_to_end(&mut bytes).map(|_| bytes),
                _ => Err(std::io::Error::other("it is over the limit of 32 MiB")),
            }
        };
        let fix = "give the source's folder with -s";
        let bytes = read().map_err(|error| Error::refused(format!("cannot read {}: {error}", path.display()), fix))?;
        Ok((path, String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').into()))
    }
}
