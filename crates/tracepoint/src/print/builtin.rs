//! The functions and constants that print formats use without defining them.

use super::Compiled;
use super::number::Number;
use super::operand::Operand;
use super::parser::Parser;
use super::span::Span;
use super::text::{Names, Text};
use super::token::item_length;
use crate::ctype::Int;
use crate::field::until_nul;

/// C's own names, and the enumerators that kernels before 4.1 left in their interrupt and timer formats.
pub(super) fn constant(name: &str) -> Option<Number> {
    let value = match name {
        "false" | "NULL" | "HI_SOFTIRQ" | "HRTIMER_NORESTART" => 0,
        "true" | "TIMER_SOFTIRQ" | "HRTIMER_RESTART" => 1,
        "NET_TX_SOFTIRQ" => 2,
        "NET_RX_SOFTIRQ" => 3,
        "BLOCK_SOFTIRQ" => 4,
        "BLOCK_IOPOLL_SOFTIRQ" | "IRQ_POLL_SOFTIRQ" => 5,
        "TASKLET_SOFTIRQ" => 6,
        "SCHED_SOFTIRQ" => 7,
        "HRTIMER_SOFTIRQ" => 8,
        "RCU_SOFTIRQ" => 9,
        _ => return None,
    };
    Some(Number::constant(value, Int::INT))
}

/// Compiles a call, taking the arguments between its brackets.
pub(super) fn call(function: &str, parser: &mut Parser) -> Compiled<Operand> {
    Ok(match function {
        "__get_str"
        | "__get_rel_str"
        | "__get_dynamic_array"
        | "__get_rel_dynamic_array"
        | "__get_sockaddr"
        | "__get_rel_sockaddr" => Operand::Span(field_bytes(parser)?),
        "__get_dynamic_array_len" | "__get_rel_dynamic_array_len" => {
            Operand::Number(Number::length(parser.field()?.place))
        }
        "__get_bitmask" | "__get_rel_bitmask" => Operand::Text(Text::Bitmask(field_bytes(parser)?)),
        "__get_cpumask" | "__get_rel_cpumask" => Operand::Text(Text::CpuList(field_bytes(parser)?)),
        "__builtin_expect" => {
            let value = parser.expression()?;
            next_argument(parser)?;
            value
        }
        "__builtin_constant_p" => {
            let is_constant = parser.expression()?.number()?.as_constant().is_some();
            Operand::Number(Number::constant(is_constant.into(), Int::INT))
        }
        "__builtin_bswap16" | "__fswab16" => Operand::Number(parser.expression()?.number()?.swap_bytes(2)?),
        "__builtin_bswap32" | "__fswab32" => Operand::Number(parser.expression()?.number()?.swap_bytes(4)?),
        "__builtin_bswap64" | "__fswab64" => Operand::Number(parser.expression()?.number()?.swap_bytes(8)?),
        "__print_symbolic" | "__print_symbolic_u64" => Operand::Text(symbolic(parser)?),
        "__print_flags" | "__print_flags_u64" => Operand::Text(flags(parser)?),
        "__print_hex" => Operand::Text(hex(parser, " ")?),
        "__print_hex_str" => Operand::Text(hex(parser, "")?),
        "__print_array" => Operand::Text(array(parser)?),
        "__print_dynamic_array" => {
            let place = parser.field()?.place;
            Operand::Text(Text::DynamicArray(Span::field(place, element_type(parser)?)))
        }
        _ => return Err(format!("calls the kernel's {function:.64}()")),
    })
}

fn next_argument(parser: &mut Parser) -> Compiled<Operand> {
    parser.expect(",")?;
    parser.expression()
}

fn field_bytes(parser: &mut Parser) -> Compiled<Span> {
    parser.field().map(|field| Span::field(field.place, Int::BYTE))
}

fn hex(parser: &mut Parser, separator: &'static str) -> Compiled<Text> {
    let mut bytes = parser.expression()?.span()?;
    bytes.element = Int::BYTE;
    Ok(Text::Hex { bytes, count: next_argument(parser)?.number()?, separator })
}

fn array(parser: &mut Parser) -> Compiled<Text> {
    let mut elements = parser.expression()?.span()?;
    let count = next_argument(parser)?.number()?;
    elements.element = element_type(parser)?;
    Ok(Text::Array { elements, count })
}

fn element_type(parser: &mut Parser) -> Compiled<Int> {
    let size = next_argument(parser)?.number()?.as_constant().and_then(|size| usize::try_from(size).ok());
    size.and_then(|size| Int::of_size(size, false)).ok_or("has array elements that are not 1, 2, 4 or 8 bytes".into())
}

fn symbolic(parser: &mut Parser) -> Compiled<Text> {
    let value = unsigned_value(parser)?;
    let names = names(parser, value.int.size)?;
    Ok(Text::Symbolic(value, names))
}

fn flags(parser: &mut Parser) -> Compiled<Text> {
    let value = unsigned_value(parser)?;
    let separator = literal(next_argument(parser)?).ok_or("has a flag separator that is not a string")?;
    let names = names(parser, value.int.size)?;
    Ok(Text::Flags { value, separator, names })
}

/// A negative `int` without a name shows as 32 bits, not as 64.
fn unsigned_value(parser: &mut Parser) -> Compiled<Number> {
    let value = parser.expression()?.number()?;
    let size = value.int.promoted().size;
    value.cast(Int::unsigned(size))
}

fn literal(operand: Operand) -> Option<Vec<u8>> {
    Some(until_nul(operand.span().ok()?.as_literal()?).to_vec())
}

/// Takes `, { value, "name" }` as often as it comes, for a number of `size` bytes.
///
/// An entry whose value the kernel left as an enumerator is dropped, so that such a value prints as a number.
fn names(parser: &mut Parser, size: u8) -> Compiled<Names> {
    let (unsigned, signed) = (Int::unsigned(size), Int::signed(size));
    let fits = |value: &u64| unsigned.wrap(*value) == *value || signed.wrap(*value) == *value;
    let mut names = Names::new();
    while parser.eat(",") && parser.eat("{") {
        if parser.eat("}") {
            continue;
        }
        let (tokens, after_value) = parser.rest.split_at(item_length(parser.rest));
        parser.rest = tokens;
        let value = parser.expression().and_then(Operand::number).ok().filter(|_| parser.rest.is_empty());
        parser.rest = after_value;
        let name = literal(next_argument(parser)?);
        parser.eat(",");
        parser.expect("}")?;
        names.extend(value.and_then(|value| value.as_constant()).filter(fits).map(|v| unsigned.wrap(v)).zip(name));
    }
    Ok(names)
}
