//! Tables as lines of text: CSV and JSON Lines.

use std::io::{self, Write};
use std::ops::Range;

use super::key::KeyCell;
use super::layout::Layout;
use super::printable::printable;
use super::rows::EncodedRows;
use crate::files::Result;
use crate::reflect::Value;
use crate::reflect::cbor::{Token, widen};

/// So much gathers before it is written.
const BUFFER_BYTES: usize = 64 << 10;
/// Here `ryu` writes an `f32` as `Debug` writes its widened form, with no exponent.
const PLAIN_FLOATS: Range<f32> = 1e-3..1e12;

#[derive(Clone, Copy)]
pub enum Syntax {
    /// On a terminal, control characters are escaped.
    Csv {
        is_terminal: bool,
    },
    Json,
}

pub struct Text<W> {
    writer: W,
    syntax: Syntax,
    keys: Vec<&'static str>,
    /// Whole lines.
    pending: Vec<u8>,
}

impl<W: Write> Text<W> {
    pub fn new(writer: W, syntax: Syntax, keys: Vec<&'static str>, layout: &Layout) -> Self {
        let mut header = String::new();
        if let Syntax::Csv { is_terminal } = syntax {
            let fields = layout.names(&keys, |name| quoted(name, is_terminal)).into_iter();
            let all =
                keys.iter().map(|&it| it.into()).chain(fields.map(|it| quoted(&it, is_terminal)));
            header = Vec::from_iter(all).join(",") + "\n";
        }
        Self { writer, syntax, keys, pending: header.into() }
    }

    pub fn encode(
        &self,
        layout: &mut Layout,
        keys: &[KeyCell],
        value: &[u8],
        rows: &mut EncodedRows,
    ) -> Result<()> {
        rows.columns_mut(1)[0].push(|line| {
            self.write_keys(self.keys.len() - keys.len(), keys, line)?;
            if let Syntax::Csv { is_terminal } = self.syntax {
                for cell in layout.cells(value)? {
                    line.push(b',');
                    cell.map_or(Ok(()), |cell| write_cell(cell, is_terminal, line))?;
                }
            } else {
                let entry =
                    |(path, part): (&str, _)| (Value::Text(path.into()), Value::decode(part));
                let chosen = layout.parts(value).map(|it| it.into_iter().map(entry).collect());
                let value = chosen.map_or_else(|| Value::decode(value), Value::Map);
                write!(line, r#", "value": {}}}"#, printable(&value.to_string()))?;
            }
            line.push(b'\n');
            Ok(())
        })
    }

    pub fn write(&mut self, keys: &[KeyCell], rows: &EncodedRows) -> Result<()> {
        let (mut start, Some(lines)) = (Vec::new(), rows.columns().first()) else { return Ok(()) };
        self.write_keys(0, keys, &mut start)?;
        for rest in lines.iter() {
            self.pending.extend_from_slice(&start);
            self.pending.extend_from_slice(rest);
            if self.pending.len() >= BUFFER_BYTES {
                self.writer.write_all(&self.pending)?;
                self.pending.clear();
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<W> {
        self.writer.write_all(&self.pending)?;
        self.writer.flush()?;
        Ok(self.writer)
    }

    fn write_keys(&self, first: usize, keys: &[KeyCell], out: &mut Vec<u8>) -> io::Result<()> {
        use Syntax::{Csv, Json};
        (first..).zip(keys).try_for_each(|(at, &key)| {
            match self.syntax {
                Csv { .. } => out.extend((at > 0).then_some(b',')),
                Json => {
                    write!(out, r#"{}"{}": "#, if at == 0 { "{" } else { ", " }, self.keys[at])?;
                }
            }
            match (key, self.syntax) {
                (KeyCell::Number(n), _) => write!(out, "{n}"),
                (KeyCell::Null, Csv { .. }) => Ok(()),
                (KeyCell::Null, Json) => write!(out, "null"),
                (KeyCell::Word(word), Csv { .. }) => write!(out, "{word}"),
                (KeyCell::Word(word), Json) => write!(out, "\"{word}\""),
                (KeyCell::Text(text), Csv { is_terminal }) => {
                    write!(out, "{}", quoted(text, is_terminal))
                }
                (KeyCell::Text(text), Json) => {
                    write!(out, "{}", printable(&Value::Text(text.into()).to_string()))
                }
            }
        })
    }
}

/// Writes an encoded value as CSV. A null leaves the cell empty.
fn write_cell(value: &[u8], is_terminal: bool, out: &mut Vec<u8>) -> io::Result<()> {
    match Token::take(&mut &*value) {
        Token::Null => Ok(()),
        Token::Bool(flag) => write!(out, "{flag}"),
        Token::Unsigned(n) => write!(out, "{n}"),
        Token::Negative(n) => write!(out, "{n}"),
        Token::F32(x) if PLAIN_FLOATS.contains(&x.abs()) => {
            out.write_all(ryu::Buffer::new().format_finite(x).as_bytes())
        }
        Token::F32(x) => write!(out, "{:?}", widen(x)),
        Token::F64(x) => write!(out, "{x:?}"),
        Token::Id(id) => write!(out, "{id}"),
        Token::Text(text) => out.write_all(quoted(text, is_terminal).as_bytes()),
        _ => out.write_all(quoted(&Value::decode(value).to_string(), is_terminal).as_bytes()),
    }
}

/// A CSV field for a text. What a spreadsheet would take for a formula gets an apostrophe before it.
///
/// Every text is quoted, so that a reader can tell `""` from a null and `"7"` from a number.
fn quoted(text: &str, is_terminal: bool) -> String {
    let is_formula =
        text.trim_start().starts_with(['=', '+', '-', '@']) || text.starts_with(['\t', '\r']);
    let guard = if is_formula { "'" } else { "" };
    let text = if is_terminal { &printable(text) } else { text };

    // A line is put together from cached parts, so each field is a record of its own here.
    let mut writer = csv::WriterBuilder::new()
        .quote_style(csv::QuoteStyle::Always)
        .buffer_capacity(64)
        .from_writer(Vec::new());
    writer.write_record([[guard, text].concat()]).expect("a `Vec` takes any bytes");
    let mut record = writer.into_inner().expect("a `Vec` takes any bytes");
    record.pop_if(|last| *last == b'\n');
    String::from_utf8(record).expect("quoting adds only ASCII")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_f32_is_written_as_its_widened_form() {
        let edges = [PLAIN_FLOATS.start, PLAIN_FLOATS.end, 1.0].map(f32::to_bits);
        let near_edges = edges.into_iter().flat_map(|bits| bits - 100..bits + 100);
        for x in (0..=u32::MAX).step_by(9973).chain(near_edges).map(f32::from_bits) {
            let mut value = Vec::new();
            let mut cell = Vec::new();
            Token::F32(x).write(&mut value);
            write_cell(&value, false, &mut cell).unwrap();
            assert_eq!(str::from_utf8(&cell).unwrap(), format!("{:?}", widen(x)));
        }
    }
}
