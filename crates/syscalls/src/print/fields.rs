//! A tracepoint's fields, as if they were a call's arguments.

use std::fmt::{self, Write};

use tachy_tracepoint::{EventFormat, Value};

use super::Lines;
use crate::decode::{Abi, Call, escaped};
use crate::selection::usual_name;

/// The kernel's addresses start here on every 64-bit machine that is known.
const KERNEL_ADDRESSES: u64 = 0xff00 << 48;
const ADDRESS_NAMES: [&str; 6] = ["addr", "address", "ptr", "ip", "start", "end"];

pub(crate) fn write_fields(format: &EventFormat, raw: &[u8], abi: Abi, lines: &mut Lines) -> fmt::Result {
    let Lines { text: out, style, names, .. } = lines;
    if let Some(call) = as_call(format, raw, abi) {
        return call.write_arguments(style, names, out);
    }
    let start = out.len();
    for field in format.fields().iter().filter(|field| !field.is_common()) {
        let (name, value) = (field.name(), format.value(field, raw));
        if style.names && !style.zeros && matches!(value, Some(Value::Signed(0) | Value::Unsigned(0))) {
            continue;
        }
        out.push_str(if out.len() > start { ", " } else { "" });
        if style.names {
            write!(out, "{}: ", escaped(name.as_bytes()))?;
        }
        let last_word = name.rsplit('_').next().unwrap_or(name);
        match value {
            Some(Value::Signed(id)) if last_word == "pid" => names.write_task(id as i32, out),
            Some(Value::Signed(number)) => write!(out, "{number}"),
            Some(Value::Unsigned(address)) if address >= KERNEL_ADDRESSES || ADDRESS_NAMES.contains(&last_word) => {
                write!(out, "{address:#x}")
            }
            Some(Value::Unsigned(number)) => write!(out, "{number}"),
            Some(Value::Text(text)) => write!(out, "\"{}\"", escaped(text)),
            Some(Value::Bytes(bytes)) => {
                write!(out, "[{}]", Vec::from_iter(bytes.iter().map(|byte| format!("{byte:02x}"))).join(" "))
            }
            None => out.write_char('?'),
        }?;
    }
    Ok(())
}

/// The call of a `syscalls:sys_enter_*` event, which the kernel gives only for processes of its own width.
fn as_call(format: &EventFormat, raw: &[u8], abi: Abi) -> Option<Call> {
    let name = format.name().strip_prefix("sys_enter_").filter(|_| format.system() == "syscalls")?;
    let own = format.fields().iter().filter(|field| !field.is_common());
    let mut numbers = own.map_while(|field| match format.value(field, raw)? {
        Value::Signed(number) => Some(number as u64),
        Value::Unsigned(number) => Some(number),
        _ => None,
    });
    let call = Call::new(abi, numbers.next()? as i64, std::array::from_fn(|_| numbers.next().unwrap_or(0)));
    (call.family() == usual_name(name)).then_some(call)
}
