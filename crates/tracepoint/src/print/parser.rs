//! C's expression grammar.

use super::Compiled;
use super::builtin;
use super::number::{Number, Operator};
use super::operand::Operand;
use super::span::Span;
use super::token::{self, Token};
use super::type_name::Type;
use crate::ctype::Int;
use crate::field::Field;

/// Bounds the parser's recursion. A pair of brackets takes two levels, and the kernel's macros nest about 25 pairs.
const MAX_DEPTH: u32 = 160;
/// Macros such as `min` declare two or three variables.
const MAX_VARIABLES: usize = 64;

pub(super) struct Parser<'a> {
    pub rest: &'a [Token<'a>],
    pub long_size: u8,
    fields: &'a [Field],
    variables: Vec<(&'a str, Number)>,
    depth: u32,
}

impl<'a> Parser<'a> {
    /// Compiles one argument, which is all of `tokens`.
    pub fn argument(tokens: &'a [Token<'a>], fields: &'a [Field], long_size: u8) -> Compiled<Operand> {
        let mut parser = Parser { rest: tokens, long_size, fields, variables: Vec::new(), depth: 0 };
        let operand = parser.expression()?;
        if parser.rest.is_empty() { Ok(operand) } else { Err(parser.unexpected()) }
    }

    pub fn eat(&mut self, mark: &str) -> bool {
        let found = self.rest.first() == Some(&Token::Mark(mark));
        self.rest = &self.rest[usize::from(found)..];
        found
    }

    pub fn expect(&mut self, mark: &str) -> Compiled<()> {
        if self.eat(mark) { Ok(()) } else { Err(self.unexpected()) }
    }

    fn unexpected(&self) -> String {
        match self.rest.first() {
            Some(Token::Word(text) | Token::Number(text) | Token::String(text) | Token::Char(text))
            | Some(Token::Mark(text)) => format!("has an unexpected {:?}", format!("{text:.40}")),
            None => "ends too soon".into(),
        }
    }

    /// Takes a field's name.
    pub fn field(&mut self) -> Compiled<&'a Field> {
        let (name, rest) = match self.rest {
            // The kernel keeps the common fields in a structure named `ent`.
            [Token::Word("ent"), Token::Mark("."), Token::Word(name), rest @ ..] => (format!("common_{name}"), rest),
            [Token::Word(name), rest @ ..] => ((*name).to_owned(), rest),
            _ => return Err(self.unexpected()),
        };
        self.rest = rest;
        self.fields.iter().find(|field| field.name() == name).ok_or_else(|| format!("needs a field {name:.64}"))
    }

    fn nested(&mut self, parse: fn(&mut Self) -> Compiled<Operand>) -> Compiled<Operand> {
        if self.depth == MAX_DEPTH {
            return Err("is nested too deeply".into());
        }
        self.depth += 1;
        let operand = parse(self);
        self.depth -= 1;
        operand
    }

    pub fn expression(&mut self) -> Compiled<Operand> {
        self.nested(Self::conditional)
    }

    fn conditional(&mut self) -> Compiled<Operand> {
        let first = self.operations()?;
        if !self.eat("?") {
            return Ok(first);
        }
        if self.eat(":") {
            // GNU C's `first ?: second`.
            let second = self.expression()?;
            let Operand::Span(_) = first else {
                let first = first.number()?;
                return Operand::choose(first.clone(), Operand::Number(first), second);
            };
            return Ok(first);
        }
        let yes = self.expression()?;
        self.expect(":")?;
        Operand::choose(first.test()?, yes, self.expression()?)
    }

    /// Operands with binary operators between them. Each operator waits until a looser one follows it.
    fn operations(&mut self) -> Compiled<Operand> {
        let mut waiting: Vec<(Operand, Operator, u8)> = Vec::new();
        loop {
            let mut right = self.nested(Self::unary)?;
            let next = if let [Token::Mark(mark), ..] = self.rest { Operator::parse(mark) } else { None };
            let binding = next.map_or(0, |(_, binding)| binding);
            while let Some((left, operator, _)) = waiting.pop_if(|(_, _, earlier)| *earlier >= binding) {
                right = left.binary(operator, right)?;
            }
            let Some((operator, _)) = next else { return Ok(right) };
            self.rest = &self.rest[1..];
            waiting.push((right, operator, binding));
        }
    }

    fn unary(&mut self) -> Compiled<Operand> {
        match self.rest {
            [Token::Mark(mark @ ("+" | "-" | "~" | "!" | "*" | "&")), rest @ ..] => {
                self.rest = rest;
                self.nested(Self::unary)?.unary(mark)
            }
            [Token::Word("sizeof"), rest @ ..] => {
                self.rest = rest;
                let size = match self.bracketed_type() {
                    Some(named) => named.size(self.long_size),
                    None => self.nested(Self::unary)?.size(),
                };
                let size = size.ok_or("needs the size of a kernel structure")?;
                Ok(Operand::Number(Number::constant(size as u64, Int::unsigned(self.long_size))))
            }
            _ => match self.bracketed_type() {
                Some(to) => self.nested(Self::unary)?.cast(to, self.long_size),
                None => self.indexed(),
            },
        }
    }

    /// Takes `(TYPE)` if it is next. An unknown name is a type when only an operand can follow the bracket.
    fn bracketed_type(&mut self) -> Option<Type> {
        let [Token::Mark("("), inside @ ..] = self.rest else { return None };
        let length = inside.iter().position(|token| !matches!(token, Token::Word(_) | Token::Mark("*")))?;
        let (name, [Token::Mark(")"), after @ ..]) = inside.split_at(length) else { return None };
        let named = Type::parse(name, self.fields, self.long_size)?;
        let operand_follows = match after.first() {
            Some(Token::Mark(mark)) => matches!(*mark, "(" | "~" | "!"),
            other => other.is_some(),
        };
        let is_type =
            named != Type::Opaque || operand_follows || !matches!(name, [Token::Word(word)] if !word.ends_with("_t"));
        is_type.then(|| {
            self.rest = after;
            named
        })
    }

    fn indexed(&mut self) -> Compiled<Operand> {
        let mut operand = self.primary()?;
        while self.eat("[") {
            let element = operand.span()?.advance(self.expression()?.number()?)?;
            operand = Operand::Number(Number::first(element)?);
            self.expect("]")?;
        }
        Ok(operand)
    }

    fn primary(&mut self) -> Compiled<Operand> {
        use Token::{Mark, Word};
        match self.rest {
            [Word("REC"), Mark("->"), rest @ ..] | [Mark("("), Word("REC"), Mark(")"), Mark("->"), rest @ ..] => {
                self.rest = rest;
                self.field().map(Operand::field)
            }
            [Mark("("), rest @ ..] => {
                self.rest = rest;
                let operand = if self.eat("{") { self.block() } else { self.expression() }?;
                self.expect(")").map(|()| operand)
            }
            [Word(function), Mark("("), rest @ ..] => {
                self.rest = rest;
                let operand = builtin::call(function, self)?;
                self.expect(")").map(|()| operand)
            }
            [Token::String(_), ..] => Ok(Operand::Span(self.adjacent_strings())),
            _ => self.single_token().map(Operand::Number),
        }
    }

    fn adjacent_strings(&mut self) -> Span {
        let mut text = Vec::new();
        while let [Token::String(part), rest @ ..] = self.rest {
            text.extend(token::unescape(part));
            self.rest = rest;
        }
        Span::literal(text)
    }

    fn single_token(&mut self) -> Compiled<Number> {
        let constant = match self.rest.first() {
            Some(Token::Number(text)) => token::integer(text, self.long_size),
            Some(Token::Char(text)) => token::unescape(text).first().map(|byte| ((*byte).into(), Int::INT)),
            Some(Token::Word(name)) => {
                self.rest = &self.rest[1..];
                let variable = self.variables.iter().rfind(|(declared, _)| declared == name);
                let value = variable.map(|(_, value)| value.clone()).or_else(|| builtin::constant(name));
                return value.ok_or_else(|| format!("needs the kernel's {name:.64}, which is not recorded"));
            }
            _ => None,
        };
        let (value, int) = constant.ok_or_else(|| self.unexpected())?;
        self.rest = &self.rest[1..];
        Ok(Number::constant(value, int))
    }

    /// The rest of GNU C's `({ TYPE name = value; ... result; })`, which is what `min` and `max` expand to.
    fn block(&mut self) -> Compiled<Operand> {
        let outer_variables = self.variables.len();
        while let Some((declared, name)) = self.declaration() {
            if self.variables.len() == MAX_VARIABLES {
                return Err(format!("declares more than {MAX_VARIABLES} variables"));
            }
            let value = self.expression()?.cast(declared, self.long_size)?.number()?;
            self.variables.push((name, value));
            self.expect(";")?;
        }
        let result = self.expression();
        self.variables.truncate(outer_variables);
        let result = result.and_then(|result| self.expect(";").and_then(|()| self.expect("}")).map(|()| result));
        result.map_err(|_| "runs C statements".into())
    }

    /// Takes `TYPE name =` if it is next. With `typeof` or `__auto_type` the value keeps its own type.
    fn declaration(&mut self) -> Option<(Type, &'a str)> {
        let statement = &self.rest[..token::item_length(self.rest)];
        let equals = statement.iter().position(|token| *token == Token::Mark("="))?;
        let [type_name @ .., Token::Word(name)] = &statement[..equals] else { return None };
        let declared = match type_name {
            [Token::Word("typeof" | "__typeof__"), ..] => Type::Opaque,
            _ => Type::parse(type_name, self.fields, self.long_size)?,
        };
        self.rest = &self.rest[equals + 1..];
        Some((declared, name))
    }
}
