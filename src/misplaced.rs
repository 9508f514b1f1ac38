//! Telling a metric that was given as an event from a misspelt event.

use tachy_events::{Catalogue, Error, Sources};
use tachy_kernel::Error as Kernel;
use tachy_metrics::Library;
use tachy_recorder::Error as Recorder;

/// A better message for an unknown event that has the name of a metric or of a group of them.
pub(crate) fn metric(error: &anyhow::Error) -> Option<String> {
    let cause = match (error.downcast_ref(), error.downcast_ref()) {
        (Some(Recorder::Event(cause) | Recorder::Kernel(Kernel::Event(cause))), _)
        | (_, Some(Kernel::Event(cause))) => cause,
        _ => error.downcast_ref()?,
    };
    let Error::Unknown { what: "event", name, .. } = cause else { return None };
    let catalogue = Catalogue::new(&Sources::from_environment()).ok()?;
    Library::new(&catalogue).ok()?.select(name).ok()?;
    Some(format!("unknown event {name:?}; it names a metric, so measure it with `tachy stat -M {name}`"))
}
