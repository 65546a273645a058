//! Writes tables in the two text formats, CSV and JSON Lines.
//!
//! *Keys* are the cells that identify a row. The *leading* keys, such as the tick, are the same for
//! a whole batch of rows. The *trailing* keys, such as the entity, are encoded with each row. So a
//! batch is encoded once, and can be written again under other leading keys.

use std::io::{self, Write};
use std::ops::Range;

use super::layout::TableLayout;
use super::rows::{EncodedRows, KeyCell};
use crate::files::Result;
use crate::reflect::Value;
use crate::reflect::cbor::{Token, widen};
use crate::terminal::printable;

/// Lines are buffered up to this size, so that a system call writes many of them at once.
const BUFFER_BYTES: usize = 64 << 10;
/// The magnitudes for which the fast `ryu` prints an `f32` exactly as `Debug` prints the *widened*
/// `f64`, which has the same decimal digits. Neither uses an exponent in this range.
const PLAIN_FLOATS: Range<f32> = 1e-3..1e12;

/// Which of the text formats to write.
#[derive(Clone, Copy)]
pub enum Syntax {
    /// If the output is a terminal, control characters are escaped.
    Csv {
        is_terminal: bool,
    },
    Json,
}

/// Writes a table with one line per row.
pub struct TextWriter<W> {
    out: W,
    syntax: Syntax,
    /// The names of all key columns, the leading ones first.
    key_names: Vec<&'static str>,
    /// Complete lines that have not been written to `out` yet.
    buffer: Vec<u8>,
}

impl<W: Write> TextWriter<W> {
    /// Begins a table. In CSV, the first line has the names of the columns.
    pub fn new(out: W, syntax: Syntax, key_names: Vec<&'static str>, layout: &TableLayout) -> Self {
        let mut header = String::new();
        if let Syntax::Csv { is_terminal } = syntax {
            let quote = |name: &str| quoted(name, is_terminal);
            let mut names = Vec::from_iter(key_names.iter().map(|&name| name.to_owned()));
            names.extend(layout.names(&key_names, quote).iter().map(|name| quote(name)));
            header = names.join(",") + "\n";
        }
        Self { out, syntax, key_names, buffer: header.into() }
    }

    /// Appends to `rows` the end of a line: the trailing `keys`, the `value` and the line break.
    pub fn encode_row(
        &self,
        layout: &mut TableLayout,
        keys: &[KeyCell],
        value: &[u8],
        rows: &mut EncodedRows,
    ) -> Result<()> {
        rows.columns_mut(1)[0].push(|line| {
            self.write_keys(self.key_names.len() - keys.len(), keys, line)?;
            if let Syntax::Csv { is_terminal } = self.syntax {
                for (cell, _) in layout.cells(value)? {
                    line.push(b',');
                    cell.map_or(Ok(()), |cell| write_cell(cell, is_terminal, line))?;
                }
            } else {
                let json = printable(&layout.decode_selected(value).to_string());
                write!(line, r#", "value": {json}}}"#)?;
            }
            line.push(b'\n');
            Ok(())
        })
    }

    /// Writes a line for each of `rows`, which begins with the leading `keys`.
    pub fn write(&mut self, keys: &[KeyCell], rows: &EncodedRows) -> Result<()> {
        let Some(line_ends) = rows.columns.first() else { return Ok(()) };
        let mut line_start = Vec::new();
        self.write_keys(0, keys, &mut line_start)?;
        for line_end in line_ends.iter() {
            self.buffer.extend_from_slice(&line_start);
            self.buffer.extend_from_slice(line_end);
            if self.buffer.len() >= BUFFER_BYTES {
                self.out.write_all(&self.buffer)?;
                self.buffer.clear();
            }
        }
        Ok(())
    }

    /// Writes the buffered lines and returns the destination.
    pub fn finish(mut self) -> Result<W> {
        self.out.write_all(&self.buffer)?;
        self.out.flush()?;
        Ok(self.out)
    }

    /// Appends `keys` to `line`, as the key columns from number `first_column` on.
    fn write_keys(&self, first_column: usize, keys: &[KeyCell], line: &mut Vec<u8>) -> Result<()> {
        use Syntax::{Csv, Json};
        for (column, &key) in (first_column..).zip(keys) {
            match (column, self.syntax) {
                (0, Csv { .. }) => {}
                (_, Csv { .. }) => line.push(b','),
                (0, Json) => write!(line, r#"{{"{}": "#, self.key_names[column])?,
                (_, Json) => write!(line, r#", "{}": "#, self.key_names[column])?,
            }
            match (key, self.syntax) {
                (KeyCell::Number(number), _) => write!(line, "{number}")?,
                (KeyCell::Null, Csv { .. }) => {}
                (KeyCell::Null, Json) => write!(line, "null")?,
                (KeyCell::Word(word), Csv { .. }) => write!(line, "{word}")?,
                (KeyCell::Word(word), Json) => write!(line, "\"{word}\"")?,
                (KeyCell::Text(text), Csv { is_terminal }) => {
                    line.extend(quoted(text, is_terminal).bytes());
                }
                (KeyCell::Text(text), Json) => {
                    line.extend(printable(&Value::Text(text.into()).to_string()).bytes());
                }
            }
        }
        Ok(())
    }
}

/// Writes a CBOR-encoded value as one CSV field. A null leaves the field empty.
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
        // Lists, maps and the like are written as JSON.
        _ => out.write_all(quoted(&Value::decode(value).to_string(), is_terminal).as_bytes()),
    }
}

/// Returns `text` as a quoted CSV field.
///
/// Text is always quoted, so that a reader can tell `""` from a null and `"7"` from a number. Text
/// that a spreadsheet would run as a formula gets a leading apostrophe.
fn quoted(text: &str, is_terminal: bool) -> String {
    let is_formula =
        text.trim_start().starts_with(['=', '+', '-', '@']) || text.starts_with(['\t', '\r']);
    let guard = if is_formula { "'" } else { "" };
    let text = if is_terminal { &printable(text) } else { text };

    // Lines are assembled from cached pieces, so `csv` cannot write whole records. It is given a
    // record of this one field, and the line break that it adds is removed. Its buffer holds
    // the whole field, since `csv` searches the rest of a field again after each flush.
    let mut writer = csv::WriterBuilder::new()
        .quote_style(csv::QuoteStyle::Always)
        .buffer_capacity(2 * text.len() + 4)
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
