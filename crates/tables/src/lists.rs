//! Reading a file of a vendor's tree.

use std::path::Path;

use serde_json::{Map, Value};

use crate::Error;
use crate::convert::Object;
use crate::keys::respell;

/// The largest list that a vendor publishes has about 7 MB.
pub(crate) const MAX_FILE_SIZE: u64 = 256 << 20;
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
const QUOTED_CHARACTERS: usize = 24;
/// The one file of a model that is an object and no list: it describes groups.
const GROUPS_FILE: &str = "metricgroups.json";

/// The objects of a list, and whether it has the header of Intel's own lists. What is amiss is added to `faults`.
pub(crate) fn read_objects(path: &Path, faults: &mut Vec<String>) -> Result<(Vec<Object>, bool), Error> {
    let bytes = read_limited(path)?;
    let text = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&bytes);
    let json = serde_json::from_slice(text);
    let (list, has_header) = match json.map_err(|cause| Error::in_source(path, not_json(text, &cause)))? {
        Value::Object(mut file) => match file.remove("Events") {
            Some(list) => (list, true),
            None => {
                if !path.ends_with(GROUPS_FILE) {
                    faults.push(format!("{} is left out: it is one object, not a list; put it in [ ]", path.display()));
                }
                return Ok((Vec::new(), false));
            }
        },
        list => (list, false),
    };
    let objects: Vec<Map<_, _>> =
        serde_json::from_value(list).map_err(|_| Error::in_source(path, "it is no list of objects"))?;
    let read = |(index, object)| {
        let mut complaints = Vec::new();
        let object = Object(respell(object, &mut |complaint| complaints.push(complaint)));
        faults.extend(complaints.iter().map(|complaint| format!("{}: {complaint}", object.place(path, index))));
        object
    };
    Ok((objects.into_iter().enumerate().map(read).collect(), has_header))
}

/// Quotes the place, since "expected value" does not tell that a comment is the cause.
fn not_json(text: &[u8], cause: &serde_json::Error) -> String {
    let line = text.split(|byte| *byte == b'\n').nth(cause.line().saturating_sub(1)).unwrap_or_default();
    let rest = line.get(cause.column().saturating_sub(1)..).unwrap_or_default().trim_ascii();
    match String::from_utf8_lossy(rest).chars().take(QUOTED_CHARACTERS).collect::<String>() {
        rest if rest.is_empty() || cause.is_eof() => format!("it is not JSON: {cause}"),
        rest => format!("it is not JSON: {cause}, where it has {rest:?}"),
    }
}

pub(crate) fn read_limited(path: &Path) -> Result<Vec<u8>, Error> {
    let bytes = tachy_files::read_regular(path, MAX_FILE_SIZE).map_err(|cause| Error::in_source(path, cause))?;
    if bytes.contains(&0) {
        return Err(Error::new(path, "it is UTF-16, or not text at all", "save it as UTF-8, and import again"));
    }
    Ok(bytes)
}
