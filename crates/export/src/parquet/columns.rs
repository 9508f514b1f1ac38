//! The schema, and how each column is filled. `docs/export.md` describes it.

use parquet::data_type::{BoolType, ByteArrayType, DataType, Int32Type, Int64Type};
use parquet::errors::Result;
use parquet::file::writer::SerializedColumnWriter;
use tachy_format::SampleType;

use super::row::{Place, Row, Text, Touched};

/// Rows whose values are copied out at once.
const ROWS_AT_ONCE: usize = 1024;

/// A column's type, and where its value is.
#[derive(Clone, Copy)]
pub(super) enum Column {
    Text(fn(&Row) -> Option<&Text>),
    Flag(fn(&Row) -> Option<bool>),
    Int(fn(&Row) -> Option<i32>),
    Long(fn(&Row) -> Option<u64>),
    Unsigned(fn(&Row) -> Option<u64>),
    /// Microseconds since 1970.
    Timestamp(fn(&Row) -> Option<u64>),
    /// A list with an element for each frame.
    Stack(fn(&Place) -> &Text),
    /// A map, which is stored as two columns.
    Tags,
}

fn touched(row: &Row) -> Option<&Touched> {
    row.touched.as_deref()
}

fn known(value: u64) -> Option<u64> {
    (value != 0).then_some(value)
}

/// One of the three weights, which are 32, 16 and 16 bits if there are three.
fn weight(row: &Row, index: usize) -> Option<u64> {
    let parts = match row.origin.has_weights {
        [_, true, _] => [row.weight & 0xffff_ffff, row.weight >> 32 & 0xffff, row.weight >> 48],
        _ => [row.weight; 3],
    };
    row.origin.has_weights[index].then_some(parts[index])
}

#[rustfmt::skip]
pub(super) const COLUMNS: &[(&str, Column)] = &[
    ("recording", Column::Text(|row| Some(&row.origin.recording))),
    ("host", Column::Text(|row| row.origin.host.as_ref())),
    ("kernel", Column::Text(|row| row.origin.kernel.as_ref())),
    ("cpu_model", Column::Text(|row| row.origin.cpu_model.as_ref())),
    ("tags", Column::Tags),
    ("event", Column::Text(|row| Some(&row.origin.event))),
    ("is_estimate", Column::Flag(|row| Some(row.origin.is_estimate))),
    ("time_ns", Column::Long(|row| row.time)),
    ("wall_time", Column::Timestamp(|row| Some(row.time?.wrapping_add(row.origin.to_wall_time?) / 1000))),
    ("period", Column::Long(|row| Some(row.period))),
    ("pid", Column::Int(|row| Some(row.task.0))),
    ("tid", Column::Int(|row| Some(row.task.1))),
    ("comm", Column::Text(|row| Some(&row.comm))),
    ("cpu", Column::Int(|row| row.cpu.map(|cpu| cpu as i32))),
    ("mode", Column::Text(|row| Some(&row.mode))),
    ("ip", Column::Unsigned(|row| row.origin.fields.contains(SampleType::IP).then_some(row.ip))),
    ("symbol", Column::Text(|row| Some(&row.own.symbol))),
    ("dso", Column::Text(|row| Some(&row.own.dso))),
    ("build_id", Column::Text(|row| row.own.build_id.as_ref())),
    ("source_file", Column::Text(|row| Some(&row.own.line.as_ref()?.0))),
    ("source_line", Column::Int(|row| Some(row.own.line.as_ref()?.1 as i32))),
    ("stack", Column::Stack(|place| &place.symbol)),
    ("stack_dsos", Column::Stack(|place| &place.dso)),
    ("trace", Column::Text(|row| row.trace.as_ref())),
    ("data_address", Column::Unsigned(|row| known(touched(row)?.access.address))),
    ("physical_address", Column::Unsigned(|row| known(touched(row)?.access.physical))),
    ("page_size", Column::Long(|row| known(touched(row)?.access.page_shift.into()).map(|shift| 1 << shift))),
    ("node", Column::Int(|row| touched(row)?.access.node.map(i32::from))),
    ("latency", Column::Long(|row| weight(row, 0))),
    ("weight2", Column::Long(|row| weight(row, 1))),
    ("weight3", Column::Long(|row| weight(row, 2))),
    ("operation", Column::Text(|row| touched(row)?.source.operation.as_ref())),
    ("level", Column::Text(|row| touched(row)?.source.level.as_ref())),
    ("snoop", Column::Text(|row| touched(row)?.source.snoop.as_ref())),
    ("tlb", Column::Text(|row| touched(row)?.source.tlb.as_ref())),
    ("is_locked", Column::Flag(|row| touched(row)?.access.source.is_locked())),
    ("data_source", Column::Unsigned(|row| known(touched(row)?.access.source.0))),
    ("data_name", Column::Text(|row| touched(row)?.variable.as_ref())),
    ("data_mapping", Column::Text(|row| touched(row)?.mapping.as_ref())),
    ("data_type", Column::Text(|row| touched(row)?.type_name.as_ref())),
    ("data_field", Column::Text(|row| touched(row)?.field.as_ref())),
];

/// The schema, in Parquet's own language.
pub(super) fn schema() -> String {
    let field = |(name, column): &(&str, Column)| match column {
        Column::Text(_) => format!("optional binary {name} (STRING);"),
        Column::Flag(_) => format!("optional boolean {name};"),
        Column::Int(_) => format!("optional int32 {name};"),
        Column::Long(_) => format!("optional int64 {name};"),
        Column::Unsigned(_) => format!("optional int64 {name} (INTEGER(64,false));"),
        Column::Timestamp(_) => format!("optional int64 {name} (TIMESTAMP(MICROS,true));"),
        Column::Stack(_) => {
            format!("required group {name} (LIST) {{ repeated group list {{ required binary element (STRING); }} }}")
        }
        Column::Tags => format!(
            "required group {name} (MAP) {{ repeated group key_value {{ \
             required binary key (STRING); required binary value (STRING); }} }}"
        ),
    };
    format!("message sample {{ {} }}", COLUMNS.iter().map(field).collect::<String>())
}

impl Column {
    /// How many columns it is stored as.
    pub fn parts(self) -> usize {
        if matches!(self, Self::Tags) { 2 } else { 1 }
    }

    pub fn write(self, out: &mut SerializedColumnWriter<'_>, part: usize, rows: &[Row]) -> Result<()> {
        match self {
            Self::Text(get) => write::<ByteArrayType, _>(out, rows, false, |row| get(row).cloned()),
            Self::Flag(get) => write::<BoolType, _>(out, rows, false, get),
            Self::Int(get) => write::<Int32Type, _>(out, rows, false, get),
            Self::Long(get) | Self::Unsigned(get) | Self::Timestamp(get) => {
                write::<Int64Type, _>(out, rows, false, |row| get(row).map(u64::cast_signed))
            }
            Self::Stack(get) => {
                write::<ByteArrayType, _>(out, rows, true, |row| row.stack.iter().map(move |place| get(place).clone()))
            }
            Self::Tags => write::<ByteArrayType, _>(out, rows, true, |row| {
                row.origin.tags.iter().map(move |tag| tag[part].clone())
            }),
        }
    }
}

/// Null and an empty list are both stored as one entry of definition level 0, and a list's later entries repeat.
fn write<'a, T: DataType, I: IntoIterator<Item = T::T>>(
    out: &mut SerializedColumnWriter<'_>,
    rows: &'a [Row],
    is_list: bool,
    values_of: impl Fn(&'a Row) -> I,
) -> Result<()> {
    let (mut values, mut definitions, mut repetitions) = (Vec::new(), Vec::<i16>::new(), Vec::<i16>::new());
    for some in rows.chunks(ROWS_AT_ONCE) {
        for row in some {
            let before = values.len();
            values.extend(values_of(row));
            let count = values.len() - before;
            definitions.resize(definitions.len() + count.max(1), (count > 0).into());
            repetitions.push(0);
            repetitions.resize(definitions.len(), 1);
        }
        out.typed::<T>().write_batch(&values, Some(&definitions), is_list.then_some(&repetitions))?;
        values.clear();
        definitions.clear();
        repetitions.clear();
    }
    Ok(())
}
