//! What becomes of each record.

use tachy_analysis::Item;
use tachy_format::configuration::CAVEATS;
use tachy_format::features::BuildId;
use tachy_format::note::Note;
use tachy_format::record::{EventUpdate, Mmap};
use tachy_format::{Damage, Form, Header, RawRecord, Record, RecordKind as Kind, SampleId};

use crate::build_ids::{Stamper, carried_entry};
use crate::jit::Jit;
use crate::sink::Sink;
use crate::sleeps::Sleeps;
use crate::usage::Use;
use crate::{Error, Rewritten};

pub(crate) struct Copier {
    /// What the copy began with.
    pub header: Header,
    pub sink: Sink,
    pub stamper: Option<Stamper>,
    pub jit: Option<Jit>,
    pub sleeps: Option<Sleeps>,
    /// The original's form.
    pub form: Form,
    /// How many more of the original's ATTR records the header already has, and the same for its list of build ids.
    pub sent: (usize, usize),
}

/// Whether the user gives another id for an entry's path.
fn overrules(stamper: &Option<Stamper>, entry: &BuildId) -> bool {
    stamper.as_ref().is_some_and(|stamper| stamper.identifier.is_overruled(&entry.path))
}

impl Copier {
    /// Takes in the build ids that a pipe has added to its header.
    pub fn follow(&mut self, header: &Header) -> Result<(), Error> {
        let all = &header.features.build_ids;
        for entry in all.iter().skip(self.sent.1) {
            if overrules(&self.stamper, entry) {
                continue;
            }
            self.stamper.iter_mut().for_each(|stamper| stamper.identifier.learn(&entry.path, &entry.id));
            self.sink.list(entry.clone())?;
        }
        self.sent.1 = self.sent.1.max(all.len());
        Ok(())
    }

    /// Call before [`take`](Self::take) for a sample that is the first to use a mapping.
    pub fn prepare_for(&mut self, used: &Use, item: &Item<'_>, header: &Header) -> Result<(), Error> {
        let (Some(stamper), Some(first)) = (&mut self.stamper, self.header.events().first()) else { return Ok(()) };
        let (thread, time) = (&**item.thread, header.time_of(item.record));
        let task = Some((thread.pid, thread.identity.tid));
        let trailer = SampleId { task, time, id: first.ids.first().copied(), ..SampleId::default() };
        let trailer = trailer.to_bytes(&first.attr, header.byte_order);
        Ok(stamper.prepare_for((thread, &used.place(thread)), (header, &trailer), &mut self.sink)?)
    }

    /// Copies, changes or drops a record that has the layout of `self.header`.
    pub fn take(&mut self, record: RawRecord<'_>) -> Result<(), Error> {
        let time = self.header.time_of(record).filter(|time| *time != u64::MAX);
        if let Some(jit) = self.jit.as_mut().filter(|_| record.kind().is_from_kernel()) {
            jit.advance(time.unwrap_or(0), &self.header, &mut self.sink)?;
        }
        let is_done = match record.kind() {
            Kind::SAMPLE => {
                let joined = self.sleeps.as_mut().zip(self.header.event_of(record));
                if !joined.map_or(Ok(false), |(sleeps, event)| sleeps.take(record, event, &mut self.sink))? {
                    self.sink.copy_sample(record.bytes(), time);
                }
                true
            }
            Kind::ATTR => self.take_event()?,
            // These have gone into the header, or have been expanded.
            Kind::EVENT_TYPE | Kind::TRACING_DATA | Kind::BUILD_ID | Kind::FEATURE => true,
            Kind::COMPRESSED | Kind::COMPRESSED2 => true,
            // A round promises an order that several files together do not have.
            Kind::FINISHED_ROUND => self.form == Form::Directory,
            Kind::MMAP | Kind::MMAP2 | Kind::COMM | Kind::FORK | Kind::EVENT_UPDATE | Kind::TIME_CONV => {
                Record::parse(record).map_or(Ok(false), |parsed| self.take_parsed(record, &parsed))?
            }
            _ => false,
        };
        Ok(if is_done { Ok(()) } else { self.sink.copy(record) }?)
    }

    fn take_event(&mut self) -> Result<bool, Error> {
        let was_sent = self.sent.0 > 0;
        self.sent.0 = self.sent.0.saturating_sub(1);
        match was_sent || self.sink.is_pipe() {
            true => Ok(was_sent),
            false => Err(Error::Unsuitable("adds an event after its first sample, which a file cannot; use -o -")),
        }
    }

    /// Returns false if the record is to be copied as it is.
    fn take_parsed(&mut self, raw: RawRecord<'_>, record: &Record<'_>) -> Result<bool, Error> {
        let is_done = match record {
            Record::Mmap(mmap) => self.take_mapping(raw, mmap)?,
            Record::EventUpdate { id, update: EventUpdate::Name(name) } => {
                let event = self.header.event_with_id(*id).map(|index| &self.header.events()[index]);
                event.and_then(|event| event.name.as_ref()).is_some_and(|known| known.as_bytes() == *name)
            }
            Record::EventUpdate { id, .. } => return self.take_note(*id, record),
            _ => false,
        };
        if !is_done {
            self.jit.iter_mut().for_each(|jit| jit.follow(record));
            self.stamper.iter_mut().for_each(|stamper| stamper.follow(record, &self.header));
        }
        Ok(is_done)
    }

    fn take_mapping(&mut self, raw: RawRecord<'_>, mmap: &Mmap<'_>) -> Result<bool, Error> {
        let Self { header, sink, .. } = self;
        let Ok((event, writer)) = header.trailer_of(raw) else { return Ok(false) };
        let trailer = writer.to_bytes(&header.events()[event].attr, header.byte_order);
        if let Some(jit) = &mut self.jit
            && jit.take_mapping(mmap, (event, writer), header, sink)?
        {
            return Ok(true);
        }
        // A file lists what a pipe's mappings only carry.
        if let Some(entry) = carried_entry(mmap).filter(|_| self.form == Form::Pipe && !sink.is_pipe())
            && !overrules(&self.stamper, &entry)
        {
            sink.list(entry)?;
        }
        Ok(self.stamper.as_mut().map_or(Ok(false), |stamper| stamper.take_mapping(mmap, &trailer, sink))?)
    }

    fn take_note(&mut self, id: u64, record: &Record<'_>) -> Result<bool, Error> {
        match (Note::of(record), &mut self.stamper) {
            // These stand in for the header of a file that is never finished.
            (Some(Note::Feature(_)), _) => Ok(true),
            (Some(Note::Symbols(mut names)), Some(stamper)) => {
                let mut records = Vec::new();
                if stamper.renumber(&mut names) {
                    Note::Symbols(names).encode(id, self.header.byte_order, &mut records)?;
                    self.sink.copy_all(&records)?;
                }
                Ok(!records.is_empty())
            }
            _ => Ok(false),
        }
    }

    /// `last` is the copy's header as it stands after the original's last record.
    pub fn finish(mut self, mut last: Header, damage: Vec<Damage>) -> Result<Rewritten, Error> {
        if damage.iter().any(Damage::is_loss) {
            last.features.tags.set(format!("{CAVEATS}.copied"), "part of it was lost before it was copied");
        }
        let mut outcome = Rewritten { samples: self.sink.samples, damage, ..Rewritten::default() };
        if let Some(mut jit) = self.jit {
            jit.advance(u64::MAX, &self.header, &mut self.sink)?;
            jit.finish(&mut outcome);
        }
        self.stamper.into_iter().for_each(|stamper| stamper.finish(&mut outcome));
        self.sink.finish(last)?;
        Ok(outcome)
    }
}
