//! One sample, with all that its columns are made of.

use std::sync::Arc;

use hashbrown::HashMap;
use parquet::data_type::ByteArray;
use tachy_analysis::Events;
use tachy_analysis::memory::{Access, Level, Mechanism, MemoryEvent};
use tachy_analysis::profile::{Cell, DataKey, Key, NamedFrame, NamedSample};
use tachy_format::{DataSource, Header, Operation, SampleType};
use tachy_render::inspect::build_id_text;
use tachy_render::memory::level_words;
use tachy_render::report::{cell_text, mode_name};

/// Text that costs nothing to copy.
pub(super) type Text = ByteArray;

/// Remembered text is forgotten when there is this much of it.
const MAX_REMEMBERED: usize = 1 << 14;

/// What is true of all a recording's samples of one event.
pub(super) struct Origin {
    pub recording: Text,
    pub host: Option<Text>,
    pub kernel: Option<Text>,
    pub cpu_model: Option<Text>,
    pub tags: Vec<[Text; 2]>,
    pub event: Text,
    pub is_estimate: bool,
    pub has_weights: [bool; 3],
    pub fields: SampleType,
    /// What to add to a sample's time for that since 1970.
    pub to_wall_time: Option<u64>,
}

impl Origin {
    /// One for each event of a header.
    pub fn all(recording: &str, header: &Header, events: &Events) -> Vec<Arc<Self>> {
        let (features, text) = (&header.features, |text: &Option<String>| text.as_deref().map(Text::from));
        let named = features.tags.iter().filter(|(key, _)| key.starts_with("env."));
        let tags: Vec<_> =
            features.tags.section("tag").chain(named).map(|(key, value)| [key.into(), value.into()]).collect();
        let origin = |event: &tachy_format::Event| {
            let fields = event.attr.sample_type;
            let has_three = fields.contains(SampleType::WEIGHT_STRUCT);
            Arc::new(Self {
                recording: recording.into(),
                host: text(&features.hostname),
                kernel: text(&features.os_release),
                cpu_model: text(&features.cpu_description),
                tags: tags.clone(),
                event: events.name(event).as_str().into(),
                is_estimate: MemoryEvent::of(header, event).mechanism == Mechanism::Estimate,
                has_weights: [has_three || fields.contains(SampleType::WEIGHT), has_three, has_three],
                fields,
                to_wall_time: features.clock.as_ref().map(|clock| clock.wall_ns.wrapping_sub(clock.clock_ns)),
            })
        };
        header.events().iter().map(origin).collect()
    }
}

pub(super) struct Place {
    pub symbol: Text,
    pub dso: Text,
    pub build_id: Option<Text>,
    pub line: Option<(Text, u32)>,
}

impl Place {
    pub fn new(frame: NamedFrame<'_>) -> Arc<Self> {
        let unnamed = || match (frame.dso, frame.offset.unwrap_or(0)) {
            (Some(dso), offset) if offset >> 63 == 0 => format!("{}+{offset:#x}", dso.short_name).as_str().into(),
            (_, address) => format!("{address:#x}").as_str().into(),
        };
        Arc::new(Self {
            symbol: frame.function.map_or_else(unnamed, Text::from),
            dso: frame.dso.map_or("[unknown]", |dso| &dso.short_name).into(),
            build_id: frame.build_id.map(|id| build_id_text(id).as_str().into()),
            line: frame.line.map(|(file, line)| (file.into(), line)),
        })
    }
}

/// A data source in words.
pub(super) struct Source {
    pub operation: Option<Text>,
    pub level: Option<Text>,
    pub snoop: Option<Text>,
    pub tlb: Option<Text>,
}

impl Source {
    fn new(source: DataSource) -> Self {
        let words = |key| Some(cell_text(&Cell::Source(source), Key::Data(key))).filter(|words| words != "N/A");
        let operation = match source.operation() {
            both if both.contains(Operation::LOAD | Operation::STORE) => Some("update"),
            kind if kind.contains(Operation::LOAD) => Some("load"),
            kind if kind.contains(Operation::STORE) => Some("store"),
            kind => kind.contains(Operation::PREFETCH).then_some("prefetch"),
        };
        let level = Some(Level::of(source)).filter(|level| *level != Level::Unknown).map(|level| level_words(level).0);
        let [level, snoop, tlb] =
            [level, words(DataKey::Snoop), words(DataKey::Tlb)].map(|words| words.as_deref().map(Text::from));
        Self { operation: operation.map(Text::from), level, snoop, tlb }
    }
}

pub(super) struct Touched {
    pub access: Access,
    pub source: Arc<Source>,
    pub variable: Option<Text>,
    pub mapping: Option<Text>,
    pub type_name: Option<Text>,
    pub field: Option<Text>,
}

pub(super) struct Row {
    pub origin: Arc<Origin>,
    pub time: Option<u64>,
    pub period: u64,
    pub task: (i32, i32),
    pub comm: Text,
    pub cpu: Option<u32>,
    pub mode: Text,
    pub ip: u64,
    pub weight: u64,
    pub own: Arc<Place>,
    pub stack: Vec<Arc<Place>>,
    pub trace: Option<Text>,
    pub touched: Option<Box<Touched>>,
}

/// Makes rows that share their text.
#[derive(Default)]
pub(super) struct RowMaker {
    texts: HashMap<String, Text>,
    sources: HashMap<DataSource, Arc<Source>>,
}

impl RowMaker {
    fn text(&mut self, text: &str) -> Text {
        self.texts.entry_ref(text).or_insert_with(|| text.into()).clone()
    }

    pub fn row(&mut self, named: NamedSample<'_, Arc<Place>>, origin: &Arc<Origin>) -> Row {
        if self.texts.len() + self.sources.len() > MAX_REMEMBERED {
            *self = Self::default();
        }
        let touched = named.access.map(|(access, region, field)| {
            Box::new(Touched {
                source: self.sources.entry(access.source).or_insert_with(|| Source::new(access.source).into()).clone(),
                variable: region.name.map(|name| self.text(&name)),
                mapping: region.mapping.map(|name| self.text(&name)),
                type_name: field.as_ref().map(|field| self.text(&field.type_name)),
                field: field.filter(|field| !field.name.is_empty()).map(|field| self.text(&field.name)),
                access,
            })
        });
        let sample = named.sample;
        Row {
            origin: origin.clone(),
            time: sample.time,
            period: sample.period,
            task: (named.thread.pid, named.thread.identity.tid),
            comm: self.text(&named.thread.name),
            cpu: sample.cpu,
            mode: self.text(mode_name(sample.mode())),
            ip: sample.ip,
            weight: sample.weight,
            own: named.own.clone(),
            stack: named.stack,
            trace: named.trace.map(|text| (&*text).into()),
            touched,
        }
    }
}
