//! From words to a tree.

use super::tokens::{self, Token};
use super::{Constant, MAX_LENGTH, MAX_NESTING, Node, Operator, SyntaxError};

/// The nodes of `text`, each after its operands.
pub(super) fn nodes(text: &str) -> Result<Vec<Node>, SyntaxError> {
    if text.len() > MAX_LENGTH {
        let offset = text.floor_char_boundary(MAX_LENGTH);
        return Err(SyntaxError::new(text, offset, &format!("a formula has at most {MAX_LENGTH} bytes")));
    }
    let mut parser = Parser { text, tokens: tokens::read(text)?, next: 0, nodes: Vec::new(), nesting: 0 };
    parser.choice()?;
    parser.expect(&Token::End, "an operator")?;
    Ok(parser.nodes)
}

/// An infix operator, and how tightly it binds.
fn infix(token: &Token) -> Option<(Operator, u8)> {
    let Token::Sign(sign) = token else { return None };
    Some(match sign {
        '|' => (Operator::Or, 1),
        '^' => (Operator::Xor, 2),
        '&' => (Operator::And, 3),
        '<' => (Operator::Less, 4),
        '>' => (Operator::Greater, 4),
        '+' => (Operator::Add, 5),
        '-' => (Operator::Subtract, 5),
        '*' => (Operator::Multiply, 6),
        '/' => (Operator::Divide, 6),
        '%' => (Operator::Remainder, 6),
        _ => return None,
    })
}

struct Parser<'a> {
    text: &'a str,
    tokens: Vec<(usize, Token)>,
    next: usize,
    nodes: Vec<Node>,
    nesting: usize,
}

/// The place of a node.
type Parsed = Result<usize, SyntaxError>;

impl Parser<'_> {
    fn peek(&self) -> &Token {
        &self.tokens[self.next].1
    }

    fn error(&self, problem: &str) -> SyntaxError {
        SyntaxError::new(self.text, self.tokens[self.next].0, problem)
    }

    fn take(&mut self, token: &Token) -> bool {
        let is_next = self.peek() == token;
        self.next += usize::from(is_next);
        is_next
    }

    fn expect(&mut self, token: &Token, what: &str) -> Result<(), SyntaxError> {
        if self.take(token) { Ok(()) } else { Err(self.error(&format!("expected {what}"))) }
    }

    fn expect_sign(&mut self, sign: char) -> Result<(), SyntaxError> {
        self.expect(&Token::Sign(sign), &format!("`{sign}`"))
    }

    fn add(&mut self, node: Node) -> usize {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    fn nested(&mut self, parse: fn(&mut Self) -> Parsed) -> Parsed {
        if self.nesting == MAX_NESTING {
            return Err(self.error(&format!("a formula nests at most {MAX_NESTING} deep")));
        }
        self.nesting += 1;
        let parsed = parse(self);
        self.nesting -= 1;
        parsed
    }

    fn choice(&mut self) -> Parsed {
        let then = self.operations(0)?;
        if !self.take(&Token::Name("if".into())) {
            return Ok(then);
        }
        let condition = self.operations(0)?;
        self.expect(&Token::Name("else".into()), "`else`")?;
        let otherwise = self.nested(Self::choice)?;
        Ok(self.add(Node::If { then, condition, otherwise }))
    }

    /// Operands joined by operators that bind more tightly than `floor`.
    fn operations(&mut self, floor: u8) -> Parsed {
        let mut left = self.operand()?;
        while let Some((operator, binding)) = infix(self.peek()).filter(|(_, binding)| *binding > floor) {
            self.next += 1;
            let right = self.operations(binding)?;
            left = self.add(Node::Binary(operator, left, right));
        }
        Ok(left)
    }

    fn operand(&mut self) -> Parsed {
        let (text, (offset, token)) = (self.text, self.tokens[self.next].clone());
        let missing = || SyntaxError::new(text, offset, "expected a number, a name or `(`");
        self.next += 1;
        let node = match token {
            Token::Number(number) => Node::Number(number),
            Token::Literal(name) => Node::Constant(Constant::Literal(name)),
            Token::Sign('-') => Node::Negate(self.nested(Self::operand)?),
            Token::Sign('(') => {
                let inner = self.nested(Self::choice)?;
                return self.expect_sign(')').map(|()| inner);
            }
            Token::Name(name) => match name.as_str() {
                "if" | "else" => return Err(missing()),
                "NaN" => Node::Number(f64::NAN),
                "min" => self.pair(Operator::Min)?,
                "max" => self.pair(Operator::Max)?,
                "d_ratio" => self.pair(Operator::Ratio)?,
                "source_count" => Node::SourceCount(self.name_argument()?),
                "has_event" => Node::Constant(Constant::HasEvent(self.name_argument()?)),
                "strcmp_cpuid_str" => Node::Constant(Constant::IsCpu(self.name_argument()?)),
                _ if *self.peek() == Token::Sign('(') => {
                    let known = "min, max, d_ratio, source_count, has_event and strcmp_cpuid_str";
                    return Err(SyntaxError::new(text, offset, &format!("the functions are {known}")));
                }
                _ => Node::Name(name),
            },
            Token::Sign(_) | Token::End => return Err(missing()),
        };
        Ok(self.add(node))
    }

    fn pair(&mut self, operator: Operator) -> Result<Node, SyntaxError> {
        self.expect_sign('(')?;
        let left = self.nested(Self::choice)?;
        self.expect_sign(',')?;
        let right = self.nested(Self::choice)?;
        self.expect_sign(')')?;
        Ok(Node::Binary(operator, left, right))
    }

    fn name_argument(&mut self) -> Result<String, SyntaxError> {
        self.expect_sign('(')?;
        let Token::Name(name) = self.peek().clone() else { return Err(self.error("expected a name")) };
        self.next += 1;
        self.expect_sign(')')?;
        Ok(name)
    }
}
