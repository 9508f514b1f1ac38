//! One tracepoint's `format` text.

use std::sync::{Arc, OnceLock};

use crate::error::{FormatError, PrintProblem};
use crate::field::{Field, FieldReader, Value};
use crate::kernel::Kernel;
use crate::print::{Printer, Sample};

/// Real events have a few dozen fields; a probe may have 128.
const MAX_FIELDS: usize = 1024;

/// The layout of one tracepoint's samples, and how to print them.
#[derive(Debug)]
pub struct EventFormat {
    id: u64,
    system: Arc<str>,
    name: String,
    fields: Vec<Field>,
    print_fmt: String,
    kernel: Arc<Kernel>,
    printer: OnceLock<Printer>,
}

impl EventFormat {
    pub(crate) fn parse(system: &Arc<str>, text: &str, kernel: &Arc<Kernel>) -> Result<Self, FormatError> {
        // The print format may hold line breaks, so it is all that follows its label.
        let (head, print_fmt) = text.split_once("print fmt:").unwrap_or((text, ""));
        let labelled = |label| head.lines().filter_map(move |line| Some(line.trim().strip_prefix(label)?.trim()));
        let name = labelled("name:").next();
        let error = |cause: &str| FormatError {
            event: format!("{system:.64}:{:.64}", name.unwrap_or("?")),
            cause: cause.to_owned(),
        };
        let name = name.ok_or_else(|| error("has no name"))?;
        let id = labelled("ID:").find_map(|id| id.parse().ok()).ok_or_else(|| error("has no ID"))?;
        let parse_field = |line| {
            Field::parse(line, kernel.long_size).ok_or_else(|| error(&format!("has the unreadable field {line:.80?}")))
        };
        let fields: Vec<Field> = labelled("field:").take(MAX_FIELDS + 1).map(parse_field).collect::<Result<_, _>>()?;
        if fields.len() > MAX_FIELDS {
            return Err(error(&format!("has more than {MAX_FIELDS} fields")));
        }
        Ok(EventFormat {
            id,
            system: Arc::clone(system),
            name: name.to_owned(),
            fields,
            print_fmt: print_fmt.trim().to_owned(),
            kernel: Arc::clone(kernel),
            printer: OnceLock::new(),
        })
    }

    /// The tracepoint's number, which is the `config` of its event.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// The part before the colon in `sched:sched_switch`.
    pub fn system(&self) -> &str {
        &self.system
    }

    /// The part after the colon in `sched:sched_switch`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// All fields in their order, the [common](Field::is_common) ones first.
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    /// The field of this name.
    pub fn field(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.name() == name)
    }

    /// A field's value in the payload `raw`, or `None` if it lies outside.
    pub fn value<'a>(&self, field: &Field, raw: &'a [u8]) -> Option<Value<'a>> {
        field.value(&self.kernel, raw)
    }

    /// A reader of the field of this name, for use on many samples.
    pub fn reader(&self, name: &str) -> Option<FieldReader> {
        Some(FieldReader { field: self.field(name)?.clone(), kernel: Arc::clone(&self.kernel) })
    }

    /// The masks and names of the first `__print_flags` in the print format, such as the states in `sched_switch`.
    pub fn flag_names(&self) -> Option<&[(u64, Vec<u8>)]> {
        self.printer().flag_names()
    }

    /// Appends the sample's text, as in the `trace` field of `perf script`.
    ///
    /// `kernel_symbol` names a kernel address for `%ps` and `%pS`: the name, and the offset into it. Recorded strings
    /// are written unchanged, control characters included. A value that lies outside `raw` is written as `?`.
    pub fn print(&self, raw: &[u8], kernel_symbol: &dyn Fn(u64) -> Option<(String, u64)>, out: &mut Vec<u8>) {
        self.printer().print(&self.fields, &Sample { raw, kernel: &self.kernel, kernel_symbol }, out);
    }

    /// Appends `name=value` for every field that is not common, with a space between them, as
    /// `perf report --raw-trace` shows. Kernel addresses stay numbers.
    pub fn print_fields(&self, raw: &[u8], out: &mut Vec<u8>) {
        self.printer().print_fields(&self.fields, &Sample { raw, kernel: &self.kernel, kernel_symbol: &|_| None }, out);
    }

    /// Appends the value of the field at this index of [`fields`](Self::fields), as `print_fields` writes it.
    pub fn print_field(&self, index: usize, raw: &[u8], out: &mut Vec<u8>) {
        let sample = Sample { raw, kernel: &self.kernel, kernel_symbol: &|_| None };
        self.printer().print_field(&self.fields, index, &sample, out);
    }

    /// Why [`print`](Self::print) cannot follow the kernel's print format in full. Tell the user once for each event.
    pub fn print_problem(&self) -> Option<&PrintProblem> {
        self.printer().problem()
    }

    fn printer(&self) -> &Printer {
        self.printer.get_or_init(|| Printer::compile(&self.print_fmt, &self.fields, &self.kernel))
    }
}
