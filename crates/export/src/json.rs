//! Lists that are written as they are made.

use serde::{Serialize, Serializer};

/// The items of the iterator that this makes.
pub(crate) struct Each<F>(pub F);

impl<F: Fn() -> I, I: IntoIterator<Item: Serialize>> Serialize for Each<F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq((self.0)())
    }
}

/// Writes the members of an object, whose values may be of any types.
macro_rules! members {
    ($out:expr, $($name:literal: $value:expr),+ $(,)?) => {{
        let mut separator = "";
        $(
            write!($out, "{}\"{}\":", std::mem::replace(&mut separator, ","), $name)?;
            serde_json::to_writer(&mut *$out, &$value)?;
        )+
    }};
}

pub(crate) use members;
