//! A whole print format, compiled.

use std::collections::HashSet;
use std::sync::Arc;

use super::conversion::Conversion;
use super::parser::Parser;
use super::shortcut::Shortcut;
use super::specifier::{Specifier, take_while};
use super::token::{self, Token};
use super::{Compiled, Sample, write};
use crate::field::Field;
use crate::kernel::Kernel;

/// The kernel's longest print formats, with their macros expanded, are a few tens of KiB.
const MAX_TEXT: usize = 256 << 10;
/// Bounds the time that one sample takes. A probe may have 128 arguments, and some of them arrays.
const MAX_ARGUMENTS: usize = 1024;

#[derive(Debug)]
pub(super) struct Program {
    pub pieces: Vec<Piece>,
    /// Why the first value that prints as `?` does so.
    pub unknown: Option<String>,
}

/// Literal text, and the conversion after it.
#[derive(Debug)]
pub(super) struct Piece {
    pub literal: Vec<u8>,
    pub conversion: Option<Arc<Conversion>>,
    /// The literal with zeros after it, if it is short.
    padded: Option<[u8; 16]>,
    shortcut: Option<Shortcut>,
}

impl Piece {
    fn new(literal: Vec<u8>, conversion: Option<Conversion>) -> Piece {
        let padded = (literal.len() <= 16).then(|| std::array::from_fn(|at| literal.get(at).copied().unwrap_or(0)));
        let shortcut = conversion.as_ref().and_then(Conversion::shortcut);
        Piece { literal, conversion: conversion.map(Arc::new), padded, shortcut }
    }

    #[inline]
    pub fn write(&self, sample: &Sample, out: &mut Vec<u8>) -> Option<()> {
        match &self.padded {
            Some(padded) => write::start_of(padded, self.literal.len(), out),
            None => out.extend_from_slice(&self.literal),
        }
        match (&self.shortcut, &self.conversion) {
            (Some(shortcut), _) => shortcut.write(sample, out),
            (None, Some(conversion)) => conversion.write(sample, out),
            (None, None) => Some(()),
        }
    }
}

impl Program {
    /// A conversion that cannot be compiled prints as `?`, unless that would hide a field: then this fails.
    pub fn compile(print_fmt: &str, fields: &[Field], kernel: &Kernel) -> Compiled<Program> {
        if print_fmt.is_empty() {
            return Err("is missing".into());
        }
        if print_fmt.len() > MAX_TEXT {
            return Err(format!("is longer than {MAX_TEXT} bytes"));
        }
        let (format, arguments) = token::split_format_string(print_fmt)?;
        let tokens = token::tokenize(arguments)?;
        let arguments = split_arguments(&tokens)?;
        let mut binder = Binder { arguments: &arguments, fields, kernel, shown: HashSet::new(), failures: Vec::new() };

        let mut pieces = Vec::new();
        let mut rest = &format[..];
        while !rest.is_empty() {
            let (mut literal, mut conversion) = (take_while(&mut rest, |byte| *byte != b'%').to_vec(), None);
            if let Some(after) = rest.strip_prefix(b"%%") {
                rest = after;
                literal.push(b'%');
            } else if rest.split_off_first().is_some() {
                conversion = binder.bind(&Specifier::take(&mut rest, kernel.long_size)?)?;
                literal.extend(conversion.is_none().then_some(b'?'));
            }
            pieces.push(Piece::new(literal, conversion));
        }
        Ok(Program { pieces, unknown: binder.harmless_failure()? })
    }
}

/// Gives each conversion its arguments, and keeps track of which fields get printed.
struct Binder<'a> {
    arguments: &'a [&'a [Token<'a>]],
    fields: &'a [Field],
    kernel: &'a Kernel,
    shown: HashSet<&'a str>,
    /// Why a conversion was not compiled, and the fields that it would have used.
    failures: Vec<(String, Vec<&'a str>)>,
}

impl Binder<'_> {
    fn bind(&mut self, specifier: &Specifier) -> Compiled<Option<Conversion>> {
        let taken = self.arguments.split_off(..specifier.argument_count()).ok_or("has too few arguments")?;
        let used = taken.iter().flat_map(|tokens| fields_used(tokens));
        let compile = |tokens: &&[Token]| Parser::argument(tokens, self.fields, self.kernel.long_size);
        let operands: Compiled<Vec<_>> = taken.iter().map(compile).collect();
        match operands.and_then(|operands| Conversion::bind(specifier, operands, self.kernel)) {
            Ok(conversion) => {
                self.shown.extend(used);
                Ok(Some(conversion))
            }
            Err(cause) => {
                self.failures.push((cause, used.collect()));
                Ok(None)
            }
        }
    }

    /// The cause of the first failure, or as an error that of the first which hides a field.
    fn harmless_failure(self) -> Compiled<Option<String>> {
        match self.failures.iter().find(|(_, used)| used.iter().any(|name| !self.shown.contains(name))) {
            Some((cause, _)) => Err(cause.clone()),
            None => Ok(self.failures.into_iter().next().map(|(cause, _)| cause)),
        }
    }
}

/// The tokens after each comma that is not nested.
fn split_arguments<'a>(mut tokens: &'a [Token<'a>]) -> Compiled<Vec<&'a [Token<'a>]>> {
    let mut arguments = Vec::new();
    while let [Token::Mark(","), rest @ ..] = tokens {
        if arguments.len() == MAX_ARGUMENTS {
            return Err(format!("has more than {MAX_ARGUMENTS} arguments"));
        }
        let (argument, after) = rest.split_at(token::item_length(rest));
        arguments.push(argument);
        tokens = after;
    }
    if tokens.is_empty() { Ok(arguments) } else { Err("has brackets that do not match".into()) }
}

/// The names in `REC->name` and in calls such as `__get_str(name)`.
fn fields_used<'a>(tokens: &'a [Token<'a>]) -> impl Iterator<Item = &'a str> {
    tokens.windows(3).filter_map(|window| match window {
        [_, Token::Mark("->"), Token::Word(name)] => Some(*name),
        [Token::Word(function), Token::Mark("("), Token::Word(name)]
            if function.starts_with("__get_") || *function == "__print_dynamic_array" =>
        {
            Some(*name)
        }
        _ => None,
    })
}
