//! What must be remembered of threads and processes to make sense of their calls.

mod arguments;
mod descriptors;
mod literals;
mod names;
mod processes;
mod survey;

pub(crate) use arguments::Arguments;
pub(crate) use descriptors::changes_descriptors;
pub(crate) use literals::Literals;
pub(crate) use names::Names;
pub(crate) use processes::Processes;
pub use survey::Survey;
