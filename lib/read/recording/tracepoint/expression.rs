//! The arguments of a format's last line: expressions in C over the fields.
//!
//! ```text
//! REC->state & 0xff ? __print_flags(REC->state & 0xff, "|", { 1, "S" }, { 2, "D" }) : "R"
//! ```
//!
//! Numbers have 64 bits and a sign, and casts are passed over. An expression that needs more than
//! that, such as a variable of the kernel's, is not parsed, and its field is written plainly.

use std::io::Write;

use super::field::{FieldFormat, Payload};
use super::token::Token;

#[derive(PartialEq)]
pub enum Expression {
    Number(i64),
    Text(Vec<u8>),
    Field(usize),
    Binary(Operator, Box<[Expression; 2]>),
    /// A condition, and what holds with and without it.
    Choice(Box<[Expression; 3]>),
    /// The names of the bits that are set, with a separator.
    Flags(Box<Expression>, Vec<u8>, Vec<Constant>),
    /// The name of the value.
    Symbolic(Box<Expression>, Vec<Constant>),
}

#[derive(PartialEq)]
pub struct Constant {
    value: i64,
    name: Vec<u8>,
}

/// An index into [`OPERATORS`].
#[derive(Clone, Copy, PartialEq)]
pub struct Operator(usize);

/// Each sign, how tightly it binds, and what it does.
type Meaning = (&'static [u8], u8, fn(i64, i64) -> i64);

const OPERATORS: [Meaning; 18] = [
    (b"||", 1, |a, b| i64::from(a != 0 || b != 0)),
    (b"&&", 2, |a, b| i64::from(a != 0 && b != 0)),
    (b"|", 3, |a, b| a | b),
    (b"^", 4, |a, b| a ^ b),
    (b"&", 5, |a, b| a & b),
    (b"==", 6, |a, b| i64::from(a == b)),
    (b"!=", 6, |a, b| i64::from(a != b)),
    (b"<", 7, |a, b| i64::from(a < b)),
    (b">", 7, |a, b| i64::from(a > b)),
    (b"<=", 7, |a, b| i64::from(a <= b)),
    (b">=", 7, |a, b| i64::from(a >= b)),
    (b"<<", 8, |a, b| a.wrapping_shl(b as u32)),
    (b">>", 8, |a, b| a.cast_unsigned().wrapping_shr(b as u32).cast_signed()),
    (b"+", 9, i64::wrapping_add),
    (b"-", 9, i64::wrapping_sub),
    (b"*", 10, i64::wrapping_mul),
    (b"/", 10, |a, b| a.checked_div(b).unwrap_or(0)),
    (b"%", 10, |a, b| a.checked_rem(b).unwrap_or(0)),
];

/// Bounds the nesting of brackets, and the operators that do not fold into a constant.
const MOST_STEPS: usize = 200;

impl Expression {
    pub fn parse(tokens: &[Token<'_>], fields: &[FieldFormat]) -> Option<Expression> {
        let mut parser = Parser { tokens, fields, depth: 0, operators: 0 };
        parser.choice().filter(|_| parser.tokens.is_empty())
    }

    pub fn is_number(&self, fields: &[FieldFormat]) -> bool {
        match self {
            Expression::Number(_) => true,
            Expression::Field(index) => fields[*index].is_number(),
            Expression::Binary(_, sides) => sides.iter().all(|side| side.is_number(fields)),
            Expression::Choice(parts) => parts.iter().all(|part| part.is_number(fields)),
            _ => false,
        }
    }

    pub fn is_text(&self, fields: &[FieldFormat]) -> bool {
        match self {
            Expression::Text(_) => true,
            Expression::Field(index) => fields[*index].is_text(),
            Expression::Choice(parts) => {
                parts[0].is_number(fields) && parts[1..].iter().all(|part| part.is_text(fields))
            }
            Expression::Flags(value, ..) | Expression::Symbolic(value, _) => {
                value.is_number(fields)
            }
            _ => false,
        }
    }

    pub fn number(&self, payload: &Payload<'_>) -> Option<i64> {
        match self {
            Expression::Number(number) => Some(*number),
            Expression::Field(index) => payload.number(*index),
            Expression::Binary(Operator(at), sides) => {
                Some(OPERATORS[*at].2(sides[0].number(payload)?, sides[1].number(payload)?))
            }
            Expression::Choice(parts) => chosen(parts, payload)?.number(payload),
            _ => None,
        }
    }

    pub fn write_text(&self, payload: &Payload<'_>, out: &mut Vec<u8>) -> Option<()> {
        match self {
            Expression::Text(text) => out.extend_from_slice(text),
            Expression::Field(index) => out.extend_from_slice(payload.text(*index)?),
            Expression::Choice(parts) => chosen(parts, payload)?.write_text(payload, out)?,
            Expression::Symbolic(value, constants) => {
                let value = value.number(payload)?;
                match constants.iter().find(|constant| constant.value == value) {
                    Some(constant) => out.extend_from_slice(&constant.name),
                    None => write!(out, "{value:#x}").ok()?,
                }
            }
            Expression::Flags(value, separator, constants) => {
                let (mut left, mut between) = (value.number(payload)?, &[][..]);
                for Constant { value, name } in constants {
                    if *value != 0 && left & value == *value {
                        out.extend_from_slice(between);
                        between = separator;
                        out.extend_from_slice(name);
                        left &= !value;
                    }
                }
                if left != 0 {
                    out.extend_from_slice(between);
                    write!(out, "{left:#x}").ok()?;
                }
            }
            _ => return None,
        }
        Some(())
    }
}

fn chosen<'a>(parts: &'a [Expression; 3], payload: &Payload<'_>) -> Option<&'a Expression> {
    let [condition, with, without] = parts;
    Some(if condition.number(payload)? != 0 { with } else { without })
}

struct Parser<'a> {
    tokens: &'a [Token<'a>],
    fields: &'a [FieldFormat],
    depth: usize,
    operators: usize,
}

impl<'a> Parser<'a> {
    fn choice(&mut self) -> Option<Expression> {
        let condition = self.binary(0)?;
        if self.take(b"?").is_none() {
            return Some(condition);
        }
        self.count_operator()?;
        let with = self.choice()?;
        self.take(b":")?;
        Some(Expression::Choice(Box::new([condition, with, self.choice()?])))
    }

    /// Takes the operators that bind more tightly than `level`.
    fn binary(&mut self, level: u8) -> Option<Expression> {
        let mut left = self.operand()?;
        while let Some(&Token::Sign(sign)) = self.tokens.first()
            && let Some(&(_, own, _)) = OPERATORS.iter().find(|it| it.0 == sign && it.1 > level)
        {
            self.next();
            let right = self.binary(own)?;
            left = self.join(left, sign, right)?;
        }
        Some(left)
    }

    fn join(&mut self, left: Expression, sign: &[u8], right: Expression) -> Option<Expression> {
        let at = OPERATORS.iter().position(|operator| operator.0 == sign)?;
        if let (Expression::Number(a), Expression::Number(b)) = (&left, &right) {
            return Some(Expression::Number(OPERATORS[at].2(*a, *b)));
        }
        self.count_operator()?;
        Some(Expression::Binary(Operator(at), Box::new([left, right])))
    }

    fn operand(&mut self) -> Option<Expression> {
        self.depth = Some(self.depth + 1).filter(|depth| *depth < MOST_STEPS)?;
        let operand = match self.next()? {
            Token::Number(number) => Expression::Number(number),
            Token::Text(text) => Expression::Text(text.to_vec()),
            Token::Sign(b"-") => self.unary(0, b"-")?,
            Token::Sign(b"~") => self.unary(-1, b"^")?,
            Token::Sign(b"!") => self.unary(0, b"==")?,
            Token::Sign(b"(") if self.take_cast().is_some() => self.operand()?,
            Token::Sign(b"(") => self.choice().filter(|_| self.take(b")").is_some())?,
            Token::Word(b"REC") => self.take(b"->").and_then(|()| self.field())?,
            Token::Word(function) => {
                self.take(b"(")?;
                self.call(function).filter(|_| self.take(b")").is_some())?
            }
            Token::Sign(_) => return None,
        };
        self.depth -= 1;
        Some(operand)
    }

    /// An operator with one operand is one with two, of which the first is a constant.
    fn unary(&mut self, constant: i64, sign: &[u8]) -> Option<Expression> {
        let operand = self.operand()?;
        self.join(Expression::Number(constant), sign, operand)
    }

    fn call(&mut self, function: &[u8]) -> Option<Expression> {
        match function {
            b"__get_str" | b"__get_rel_str" => self.field(),
            b"__print_symbolic" | b"__print_symbolic_u64" => {
                Some(Expression::Symbolic(self.choice()?.into(), self.constants()?))
            }
            b"__print_flags" | b"__print_flags_u64" => {
                let value = self.choice()?;
                self.take(b",")?;
                let Token::Text(separator) = self.next()? else { return None };
                Some(Expression::Flags(value.into(), separator.to_vec(), self.constants()?))
            }
            _ => None,
        }
    }

    /// `, { 1, "S" }, { 2, "D" }`. One with a null pointer for a name marks the end.
    fn constants(&mut self) -> Option<Vec<Constant>> {
        let mut constants = Vec::new();
        while self.take(b",").is_some() {
            self.take(b"{")?;
            let Expression::Number(value) = self.choice()? else { return None };
            self.take(b",")?;
            if let Expression::Text(name) = self.choice()? {
                constants.push(Constant { value, name });
            }
            self.take(b"}")?;
        }
        Some(constants)
    }

    fn field(&mut self) -> Option<Expression> {
        let Token::Word(name) = self.next()? else { return None };
        self.fields.iter().position(|field| field.name == name).map(Expression::Field)
    }

    /// Takes `unsigned long)`, after the bracket that opens it. `(LIMIT) - 1` starts the same way,
    /// but the kernel's types are in lower case.
    fn take_cast(&mut self) -> Option<()> {
        let is_of_type = |token: &&Token<'_>| match token {
            Token::Word(word) => !word.iter().any(u8::is_ascii_uppercase),
            _ => **token == Token::Sign(b"*"),
        };
        let len = self.tokens.iter().take_while(is_of_type).count();
        self.tokens = self.tokens[len..].strip_prefix(&[Token::Sign(b")")])?;
        Some(())
    }

    fn count_operator(&mut self) -> Option<()> {
        self.operators += 1;
        (self.operators < MOST_STEPS).then_some(())
    }

    fn next(&mut self) -> Option<Token<'a>> {
        self.tokens.split_off_first().copied()
    }

    fn take(&mut self, sign: &'static [u8]) -> Option<()> {
        self.tokens = self.tokens.strip_prefix(&[Token::Sign(sign)])?;
        Some(())
    }
}
