//! The events of a command line.

use crate::{Catalogue, Error, Group, Terms, Tracefs, Tracepoint, probes, syntax};

/// The texts of `-e`, each with the `--filter`s that follow it, and the tracepoints that were made for their probes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct EventList(Vec<(String, Option<String>)>, Vec<(String, Tracepoint)>);

impl EventList {
    /// Adds the text of one `-e`.
    pub fn push(&mut self, text: impl Into<String>) {
        self.0.push((text.into(), None));
    }

    /// Puts the text of one `-e` before all others.
    pub fn push_front(&mut self, text: impl Into<String>) {
        self.0.insert(0, (text.into(), None));
    }

    /// Filters every tracepoint of the latest `-e`. Several filters must all hold.
    pub fn filter(&mut self, filter: &str) -> Result<(), Error> {
        let (_, all) = self.0.last_mut().ok_or(Error::StrayFilter)?;
        *all = Some(all.take().map_or_else(|| filter.into(), |earlier| format!("({earlier}) && ({filter})")));
        Ok(())
    }

    /// Whether no `-e` was given.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The text of each `-e`.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(text, _)| &text[..])
    }

    /// What events set between their slashes. Mistakes are left for [`resolve`](Self::resolve) to report.
    pub fn terms(&self) -> impl Iterator<Item = Terms> {
        self.texts().flat_map(syntax::members).filter_map(|member| Some(Terms::parse(&member.terms?).ok()?.0))
    }

    /// The events such as `uprobe:./app:parse`, and those that may be markers, without terms and modifiers.
    pub fn probes(&self) -> impl Iterator<Item = &str> {
        self.texts().flat_map(probes::named_in)
    }

    /// Makes one of [`probes`](Self::probes) stand for a tracepoint. It may stand for several.
    pub fn place(&mut self, probe: &str, tracepoint: Tracepoint) {
        self.1.push((probe.into(), tracepoint));
    }

    /// Resolves them all. If one names a tracepoint and the catalogue has no tracefs, `find_tracefs` gives it one.
    pub fn resolve<E: From<Error>>(
        &self,
        catalogue: &mut Catalogue,
        mut find_tracefs: impl FnMut() -> Result<Tracefs, E>,
    ) -> Result<Vec<Group>, E> {
        let mut all = Vec::new();
        catalogue.placed.clone_from(&self.1);
        for (text, filter) in &self.0 {
            let mut resolved = catalogue.resolve(text);
            if let Err(Error::NoTracefs(_)) = resolved {
                catalogue.tracefs = Some(find_tracefs()?);
                resolved = catalogue.resolve(text);
            }
            let mut groups = resolved?;
            for event in groups.iter_mut().flat_map(|group| &mut group.events) {
                if filter.is_some() && event.tracepoint.is_none() {
                    return Err(Error::CannotFilter(event.name()).into());
                }
                event.filter.clone_from(filter);
            }
            all.extend(groups);
        }
        Ok(all)
    }
}

impl<S: Into<String>> FromIterator<S> for EventList {
    fn from_iter<I: IntoIterator<Item = S>>(texts: I) -> Self {
        Self(texts.into_iter().map(|text| (text.into(), None)).collect(), Vec::new())
    }
}
