//! The overview, for people.

use tachy_analysis::memory::{Code, Cost, Level, Overview, RegionKind, Spread, Subset};
use tachy_analysis::profile::{Profile, Weight};

use super::{Limits, words};
use crate::grid::{Grid, paragraph};
use crate::printable;

/// The rows of the lists that come after the main ones.
const MINOR_ROWS: usize = 3;
/// With fewer latencies than this, a share may be off by ten points or more.
const FEW_LATENCIES: u64 = 100;

/// What an event's accesses cost: by level, then code, then data, then TLB misses and locked accesses.
pub fn overview_text(profile: &Profile, overview: &Overview<'_>, limits: Limits) -> String {
    let mut page = Page { out: String::new(), overview, limits };
    let event = profile.events().header().events().get(overview.event);
    page.introduce(&event.map(|event| profile.events().name(event)).unwrap_or_default());
    if overview.all.weight.is_empty() {
        return page.out;
    }
    page.levels();
    page.code("Costliest code", &overview.all.code, limits.rows);
    page.data();
    page.fields();
    page.pages();
    page.subset("TLB misses", overview.tlb_misses.as_ref(), "Huge pages, or keeping the data closer together, help.");
    page.subset("Locked accesses", overview.locked.as_ref(), "`tachy c2c` shows whether threads contend for them.");
    page.out
}

/// The heading of a column of shares.
pub(super) fn share_heading(cost: Cost) -> &'static str {
    match cost {
        Cost::Latency => "Latency",
        Cost::Time => "Est. time",
        Cost::Events | Cost::Samples => "Share",
    }
}

struct Page<'a> {
    out: String,
    overview: &'a Overview<'a>,
    limits: Limits,
}

impl Page<'_> {
    fn say(&mut self, text: &str) {
        paragraph(&mut self.out, text, "", self.limits.width);
    }

    fn percent(&self, weight: Weight) -> f64 {
        weight.percent_of(self.overview.whole)
    }

    fn share(&self, weight: Weight) -> String {
        format!("{:.1}%", self.percent(weight))
    }

    /// A list of at most `most` rows, each after its share and its samples.
    fn list<const N: usize>(
        &mut self,
        headings: [&str; N],
        most: usize,
        rows: impl Iterator<Item = (Weight, [String; N])>,
    ) {
        let mut grid = Grid::new(2, [share_heading(self.overview.cost), "Samples"].into_iter().chain(headings));
        for (weight, cells) in rows.take(most).take_while(|(weight, _)| self.percent(*weight) >= self.limits.percent) {
            let cells = cells.map(|cell| printable(&cell).into_owned());
            grid.add([self.share(weight), weight.samples.to_string()].into_iter().chain(cells));
        }
        self.write(&grid);
    }

    fn write(&mut self, grid: &Grid) {
        let start = self.out.len();
        grid.write(&mut self.out, "", self.limits.width);
        if self.out.len() > start {
            self.out.insert(start, '\n');
        }
    }

    fn weight_names(&self) -> [&'static str; 3] {
        self.overview.kind.weight_names(self.overview.levels.iter().any(|level| level.spreads[1].is_some()))
    }

    fn introduce(&mut self, name: &str) {
        let Overview { kind, cost, whole, other_samples, all, .. } = self.overview;
        let by = words::mechanism(kind.mechanism).1.map(|by| format!(", measured by {by}")).unwrap_or_default();
        let start = format!("{name}: {} of memory accesses{by}", words::counted(all.weight.samples, "sample"));
        let text = match cost {
            Cost::Time => format!(
                "{} {} of {:.2} s in user mode ({} of {} samples) was at such an access; each share is of all that time.",
                words::ESTIMATE,
                self.share(all.weight),
                whole.period as f64 / 1e9,
                all.weight.samples,
                whole.samples
            ),
            Cost::Latency => format!("{start}, with {} cycles of {}.", whole.period, self.weight_names()[0]),
            Cost::Samples => format!("{start}. None has a latency, so shares are of the samples."),
            Cost::Events => format!("{start}. Latencies were not recorded, so shares are of the event's count."),
        };
        self.say(&text);
        if *other_samples > 0 && *cost != Cost::Time {
            self.say(&format!(
                "{other_samples} more touched no memory, or not in the way asked for, and are in no total."
            ));
        }
        let measured: u64 = self.overview.levels.iter().filter_map(|level| Some(level.spreads[0]?.samples)).sum();
        if *cost == Cost::Latency && measured < FEW_LATENCIES {
            let samples = words::counted(measured, "sample");
            self.say(&format!("The shares rest on {samples} with a latency, so they are rough; record for longer."));
        }
        words::biases(kind).for_each(|bias| self.say(&bias));
    }

    fn levels(&mut self) {
        let (levels, names) = (&self.overview.levels, self.weight_names());
        let later = names[1..].iter().map(|name| format!("Median {name}"));
        let first = [share_heading(self.overview.cost), "Samples", "Median", "99th"].map(String::from);
        let mut grid = Grid::new(6, first.into_iter().chain(later).chain(["Served by".into()]));
        for level in levels {
            let figure = |index: usize, of: fn(Spread) -> u32| match level.spreads[index] {
                Some(spread) => of(spread).to_string(),
                None => if levels.iter().any(|other| other.spreads[index].is_some()) { "-" } else { "" }.into(),
            };
            let unmeasured = match level.weight.samples - level.spreads[0].map_or(0, |spread| spread.samples) {
                _ if self.overview.cost != Cost::Latency => String::new(),
                0 => String::new(),
                all if all == level.weight.samples => "; no miss measured".into(),
                some => format!("; no miss measured in {some}"),
            };
            grid.add([
                self.share(level.weight),
                level.weight.samples.to_string(),
                figure(0, |spread| spread.median),
                figure(0, |spread| spread.tail),
                figure(1, |spread| spread.median),
                figure(2, |spread| spread.median),
                format!("{}: {}{unmeasured}", words::operation(level.operation), words::level(level.level).1),
            ]);
        }
        // A level's name is the answer, so it is never cut.
        let width = std::mem::replace(&mut self.limits.width, usize::MAX / 2);
        self.write(&grid);
        self.limits.width = width;
        if levels.iter().any(|level| level.level == Level::Modified && self.percent(level.weight) >= 1.0) {
            self.say("Other threads are to blame for some of this: `tachy c2c report` names the cache lines.");
        }
    }

    fn code(&mut self, heading: &str, code: &[Code<'_>], most: usize) {
        let mut shown = code.iter().take(most).take_while(|code| self.percent(code.weight) >= self.limits.percent);
        let has_lines = shown.any(|code| words::code(code.line, code.function).0.is_some());
        let rows = code.iter().map(|Code { line, function, weight, touched: (data, field), level }| {
            let (line, function) = words::code(line, function);
            let touched = match (field, &data.name) {
                (Some(field), _) if !field.name.is_empty() => words::field(field),
                (_, Some(name)) if data.kind == RegionKind::Variable => name.to_string(),
                _ if data.kind == RegionKind::Unknown && data.through.is_none() => String::new(),
                _ => data.through.as_deref().map_or_else(|| words::place(data), String::from),
            };
            let level = if *level == Level::Unknown { String::new() } else { words::level(*level).0 };
            (*weight, [line.unwrap_or_default(), function, touched, level])
        });
        self.list([heading, if has_lines { "Function" } else { heading }, "Mostly on", "Level"], most, rows);
    }

    fn data(&mut self) {
        let Overview { data, unaddressed, cost, .. } = self.overview;
        self.list(
            ["Costliest data"],
            self.limits.rows,
            data.iter().map(|(data, weight)| (*weight, [words::data(data)])),
        );
        if self.percent(*unaddressed) >= 1.0 {
            let why = match cost {
                Cost::Time => "as when a load overwrites the register that held it",
                _ => "since the hardware gave none",
            };
            self.say(&format!("{} has no address, {why}.", self.share(*unaddressed)));
        }
    }

    fn fields(&mut self) {
        let Overview { fields, untyped, files_without_types, .. } = self.overview;
        let rows = fields.iter().map(|(field, weight)| (*weight, [words::field(field), format!("+{}", field.offset)]));
        self.list(["Costliest fields", "Offset"], self.limits.rows, rows);
        let mut text = format!("{} could not be attributed to a type", self.share(*untyped));
        text += &match files_without_types[..] {
            [] => ".".into(),
            [only] => format!("; {only} has no debug information here, so build it with -g or install that."),
            [first, ref more @ ..] => format!(
                "; {first} and {} have no debug information here, so build them with -g or install that.",
                words::counted(more.len() as u64, "more file")
            ),
        };
        if fields.iter().any(|(field, _)| !field.name.is_empty()) {
            text += " --layout shows the structures.";
        }
        self.out.push_str(if fields.is_empty() { "\n" } else { "" });
        self.say(&text);
    }

    fn pages(&mut self) {
        let Overview { pages, page_count, nodes, .. } = self.overview;
        let rows = pages.iter().map(|page| {
            let size = page.size.map(words::bytes).unwrap_or_default();
            (page.weight, [format!("{:#x}", page.address), size, words::data(&page.data)])
        });
        self.list([&format!("Costliest of {page_count} pages"), "Size", "Mostly"], self.minor_rows(), rows);
        let rows = nodes.iter().map(|node| {
            (node.weight, [node.id.to_string(), format!("{:.1}%", node.from_elsewhere.percent_of(node.weight))])
        });
        self.list(["NUMA node of the data", "From other nodes' CPUs"], self.limits.rows, rows);
    }

    fn minor_rows(&self) -> usize {
        if self.limits.rows == usize::MAX { usize::MAX } else { MINOR_ROWS }
    }

    fn subset(&mut self, name: &str, subset: Option<&Subset<'_>>, advice: &str) {
        self.out.push('\n');
        let Some(Subset { weight, code }) = subset else {
            return self.say(&format!("{name}: this kind of sample does not say."));
        };
        if weight.is_empty() {
            return self.say(&format!("{name}: none was sampled."));
        }
        let advice = if self.percent(*weight) >= 5.0 { advice } else { "" };
        self.say(&format!("{name}: {} ({}). {advice}", self.share(*weight), words::counted(weight.samples, "sample")));
        let start = self.out.len();
        self.code("Where", code, self.minor_rows());
        if self.out.len() > start {
            self.out.remove(start);
        }
    }
}
