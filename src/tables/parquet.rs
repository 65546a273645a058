//! Tables as Parquet files.
//!
//! In [`EncodedRows`], a null is an empty cell. A number or a flag is one little-endian word, and a string
//! has a byte before it.

use std::fmt::Display;
use std::io::{self, Write};
use std::iter::repeat_n;
use std::mem;
use std::panic::resume_unwind;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use parquet::basic::{Compression, Encoding, LogicalType, Repetition, Type as Physical};
use parquet::column::writer::{ColumnWriter, ColumnWriterImpl};
use parquet::data_type::{ByteArray, DataType};
use parquet::errors::ParquetError;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::Type;

use super::column_type::ColumnType;
use super::key::KeyCell;
use super::layout::Layout;
use super::rows::{Cells, EncodedRows};
use crate::files::{FileError, Result};
use crate::reflect::Value;
use crate::reflect::cbor::{Token, widen};

/// A row group ends when it has so many bytes for each column, which is some 100,000 rows.
const COLUMN_BYTES: usize = 1 << 20;
/// Or so many in all, since it is gathered in memory.
const MAX_GROUP_BYTES: usize = 32 << 20;
const BEFORE_STRING: u8 = b'"';

type File<W> = Box<SerializedFileWriter<W>>;

pub struct Parquet<W: Write + Send> {
    /// `None` after an error.
    file: Option<Lent<W>>,
    /// Those of the fields.
    kinds: Vec<ColumnType>,
    group: Vec<Block>,
    group_bytes: usize,
}

/// A thread writes one row group while the next gathers.
enum Lent<W: Write + Send> {
    No(File<W>),
    To(JoinHandle<Result<File<W>>>),
}

/// Rows, and a row of the keys that come before each.
struct Block {
    keys: EncodedRows,
    rows: Arc<EncodedRows>,
}

impl<W: Write + Send + 'static> Parquet<W> {
    pub fn new(writer: W, keys: &[(&'static str, ColumnType)], layout: &Layout) -> Result<Self> {
        let kinds = Vec::from_iter(layout.columns().iter().map(|column| column.kind));
        // SQL ignores the case of a name.
        let names = layout.names(&Vec::from_iter(keys.iter().map(|it| it.0)), str::to_lowercase);
        let fields = names.iter().map(String::as_str).zip(kinds.iter().copied());
        let columns = Vec::from_iter(keys.iter().copied().chain(fields));
        let fields = columns.iter().map(|&(name, kind)| {
            let (physical, logical) = types(kind);
            let field = Type::primitive_type_builder(name, physical).with_logical_type(logical);
            field.with_repetition(Repetition::OPTIONAL).build().map(Arc::new)
        });
        let fields = fields.collect::<Result<_, _>>().map_err(fault)?;
        let schema =
            Type::group_type_builder("table").with_fields(fields).build().map_err(fault)?;
        let file = SerializedFileWriter::new(
            writer,
            schema.into(),
            properties(&columns, keys.len()).into(),
        );
        let file = Some(Lent::No(Box::new(file.map_err(fault)?)));
        Ok(Self { file, kinds, group: Vec::new(), group_bytes: 0 })
    }

    pub fn encode(
        &self,
        layout: &mut Layout,
        keys: &[KeyCell],
        value: &[u8],
        rows: &mut EncodedRows,
    ) -> Result<()> {
        let columns = rows.columns_mut(keys.len() + self.kinds.len());
        let (of_keys, of_fields) = columns.split_at_mut(keys.len());
        for ((cell, &kind), column) in layout.cells(value)?.zip(&self.kinds).zip(of_fields) {
            column.push(|out| cell.map_or(Ok(()), |cell| write_cell(cell, kind, out)))?;
        }
        push_keys(keys, of_keys)
    }

    pub fn write(&mut self, keys: &[KeyCell], rows: &Arc<EncodedRows>) -> Result<()> {
        if rows.len() == 0 {
            return Ok(());
        }
        let mut block = Block { keys: EncodedRows::default(), rows: rows.clone() };
        push_keys(keys, block.keys.columns_mut(keys.len()))?;
        self.group_bytes += size_of::<Block>() + block.keys.heap_bytes() + rows.heap_bytes();
        self.group.push(block);
        let columns = keys.len() + rows.columns().len();
        if self.group_bytes >= MAX_GROUP_BYTES.min(COLUMN_BYTES * columns) {
            let file = self.take_file()?;
            let group = mem::take(&mut self.group);
            let thread = thread::Builder::new().spawn(move || write_group(file, &group))?;
            (self.file, self.group_bytes) = (Some(Lent::To(thread)), 0);
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<W> {
        let file = self.take_file()?;
        let file = if self.group.is_empty() { file } else { write_group(file, &self.group)? };
        file.into_inner().map_err(fault)
    }

    fn take_file(&mut self) -> Result<File<W>> {
        match self.file.take().expect("nothing is written after an error") {
            Lent::No(file) => Ok(file),
            Lent::To(thread) => thread.join().unwrap_or_else(|panic| resume_unwind(panic)),
        }
    }
}

impl<W: Write + Send> Drop for Parquet<W> {
    /// The writer may have a temporary file to remove, so its thread must end before the process.
    fn drop(&mut self) {
        if let Some(Lent::To(thread)) = self.file.take() {
            _ = thread.join();
        }
    }
}

fn properties(columns: &[(&str, ColumnType)], keys: usize) -> WriterProperties {
    // An index of pages would be held until the file ends.
    let mut all = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_dictionary_enabled(false)
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_offset_index_disabled(true);
    for (at, &(name, kind)) in columns.iter().enumerate() {
        if is_string(kind) {
            all = all.set_column_dictionary_enabled(name.into(), true);
            all = all.set_column_statistics_enabled(name.into(), EnabledStatistics::None);
        } else if at < keys {
            all = all.set_column_encoding(name.into(), Encoding::DELTA_BINARY_PACKED);
        }
    }
    all.build()
}

fn push_keys(keys: &[KeyCell], columns: &mut [Cells]) -> Result<()> {
    Ok(keys.iter().zip(columns).try_for_each(|(&key, column)| {
        column.push(|out| match key {
            KeyCell::Null => Ok(()),
            KeyCell::Number(n) => out.write_all(&n.to_le_bytes()),
            KeyCell::Word(word) => write_text(word, out),
            KeyCell::Text(text) => write_text(text, out),
        })
    })?)
}

/// Turns an encoded value into one of its column's type.
fn write_cell(value: &[u8], kind: ColumnType, out: &mut Vec<u8>) -> io::Result<()> {
    let word = match (Token::take(&mut &*value), kind) {
        (Token::Null, _) => return Ok(()),
        (Token::F32(x), ColumnType::F32) => x.to_bits().into(),
        (Token::F32(x), ColumnType::F64) => widen(x).to_bits(),
        (Token::F64(x), ColumnType::F64) => x.to_bits(),
        (Token::Unsigned(n), ColumnType::F64) => (n as f64).to_bits(),
        (Token::Negative(n), ColumnType::F64) => (n as f64).to_bits(),
        (Token::Unsigned(n), ColumnType::Integer { .. }) if is_string(kind) => {
            return write_text(n, out);
        }
        (Token::Negative(n), ColumnType::Integer { .. }) if is_string(kind) => {
            return write_text(n, out);
        }
        (Token::Unsigned(n), ColumnType::Integer { .. }) => n as u64,
        (Token::Negative(n), ColumnType::Integer { .. }) => n as u64,
        (Token::Bool(flag), ColumnType::Bool) => flag.into(),
        (Token::Text(text), ColumnType::Text) => return write_text(text, out),
        (Token::Id(id), ColumnType::Id) => return write_text(id, out),
        (Token::Bytes(bytes), ColumnType::Bytes) => {
            return out.write_all(&[&[BEFORE_STRING], bytes].concat());
        }
        _ => return write_text(Value::decode(value), out),
    };
    out.write_all(&word.to_le_bytes())
}

fn write_text(text: impl Display, out: &mut Vec<u8>) -> io::Result<()> {
    out.push(BEFORE_STRING);
    write!(out, "{text}")
}

fn write_group<W: Write + Send>(mut file: File<W>, blocks: &[Block]) -> Result<File<W>> {
    let mut group = file.next_row_group().map_err(fault)?;
    let mut at = 0;
    while let Some(mut column) = group.next_column().map_err(fault)? {
        let word = |cell: &[u8]| u64::from_le_bytes(cell.try_into().expect("it is one word"));
        let written = match column.untyped() {
            ColumnWriter::BoolColumnWriter(it) => write_column(it, blocks, at, |it| word(it) != 0),
            ColumnWriter::Int64ColumnWriter(it) => {
                write_column(it, blocks, at, |it| word(it) as i64)
            }
            ColumnWriter::FloatColumnWriter(it) => {
                write_column(it, blocks, at, |it| f32::from_bits(word(it) as u32))
            }
            ColumnWriter::DoubleColumnWriter(it) => {
                write_column(it, blocks, at, |it| f64::from_bits(word(it)))
            }
            ColumnWriter::ByteArrayColumnWriter(it) => {
                write_column(it, blocks, at, |it| ByteArray::from(it[1..].to_vec()))
            }
            _ => unreachable!("`types` gives no other"),
        };
        written.and_then(|()| column.close()).map_err(fault)?;
        at += 1;
    }
    group.close().map_err(fault)?;
    Ok(file)
}

fn write_column<T: DataType>(
    writer: &mut ColumnWriterImpl<T>,
    blocks: &[Block],
    column: usize,
    decode: impl Fn(&[u8]) -> T::T,
) -> Result<(), ParquetError> {
    // A level is 1 for a value and 0 for a null.
    let mut levels = Vec::new();
    let mut values = Vec::new();
    let mut sources = Vec::<&[u8]>::new();
    for Block { keys, rows } in blocks {
        let mut len = 0;
        let mut take = |cell| {
            levels.push(i16::from(!<[u8]>::is_empty(cell)));
            if cell.is_empty() {
                return;
            }
            // Most strings are as in the tick before, and decoding one takes an allocation.
            if len == values.len() {
                values.push(decode(cell));
                sources.push(cell);
            } else if T::get_physical_type() != Physical::BYTE_ARRAY || sources[len] != cell {
                (values[len], sources[len]) = (decode(cell), cell);
            }
            len += 1;
        };
        match keys.columns().get(column) {
            Some(key) => key.iter().flat_map(|cell| repeat_n(cell, rows.len())).for_each(take),
            None => rows.columns()[column - keys.columns().len()].iter().for_each(&mut take),
        }
        writer.write_batch(&values[..len], Some(&levels), None)?;
        levels.clear();
    }
    Ok(())
}

fn types(kind: ColumnType) -> (Physical, Option<LogicalType>) {
    match kind {
        ColumnType::Bool => (Physical::BOOLEAN, None),
        ColumnType::Integer { least, most }
            if least >= i64::MIN.into() && most <= i64::MAX as u128 =>
        {
            (Physical::INT64, None)
        }
        ColumnType::Integer { least: 0, most } if most <= u64::MAX.into() => {
            (Physical::INT64, Some(LogicalType::integer(64, false)))
        }
        ColumnType::F32 => (Physical::FLOAT, None),
        ColumnType::F64 => (Physical::DOUBLE, None),
        ColumnType::Bytes => (Physical::BYTE_ARRAY, None),
        _ => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
    }
}

fn is_string(kind: ColumnType) -> bool {
    types(kind).0 == Physical::BYTE_ARRAY
}

/// A failure to write keeps its kind, so that a full disk or a closed pipe can be told.
fn fault(error: ParquetError) -> FileError {
    let cause = match error {
        ParquetError::External(cause) => cause,
        error => error.into(),
    };
    cause.downcast().map_or_else(io::Error::other, |error| *error).into()
}
