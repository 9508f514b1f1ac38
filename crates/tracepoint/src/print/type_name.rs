//! Type names in casts, declarations and `sizeof`. A format does not define its types, so some are guessed from use.

use super::token::Token;
use crate::ctype::Int;
use crate::field::{Field, Shape};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Type {
    Int(Int),
    Bool,
    /// The type pointed at, if we know it. As in GNU C, `void` is one byte.
    Pointer(Option<Int>),
    /// A type that we do not know. A cast to it keeps the value.
    Opaque,
}

impl Type {
    /// The type that these tokens name, if they are only words and then stars.
    pub fn parse(tokens: &[Token], fields: &[Field], long_size: u8) -> Option<Type> {
        let mut words = Vec::new();
        let mut stars = 0;
        for token in tokens {
            match token {
                Token::Word("const" | "volatile" | "static") => {}
                Token::Word(word) if stars == 0 && !matches!(*word, "REC" | "sizeof") => words.push(*word),
                Token::Mark("*") if !words.is_empty() => stars += 1,
                _ => return None,
            }
        }
        let int = Int::named(&words, long_size).or_else(|| declared_by_field(&words.join(" "), fields));
        Some(match (&words[..], stars) {
            ([], _) => return None,
            (["bool" | "_Bool"], 0) => Type::Bool,
            (_, 0) => int.map_or(Type::Opaque, Type::Int),
            (["void"], 1) => Type::Pointer(Some(Int::BYTE)),
            (_, 1) => Type::Pointer(int),
            _ => Type::Pointer(Some(Int::unsigned(long_size))),
        })
    }

    pub fn size(self, long_size: u8) -> Option<usize> {
        match self {
            Type::Int(int) => Some(int.size.into()),
            Type::Bool => Some(1),
            Type::Pointer(_) => Some(long_size.into()),
            Type::Opaque => None,
        }
    }
}

/// A field of this type shows what the type is.
fn declared_by_field(type_name: &str, fields: &[Field]) -> Option<Int> {
    fields.iter().filter(|field| field.type_name() == type_name).find_map(|field| match field.shape {
        Shape::Scalar(int) => Some(int),
        Shape::Array(_) => None,
    })
}
