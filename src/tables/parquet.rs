//! Writes tables as Parquet files.
//!
//! Parquet stores rows in *row groups*, each of which is written column by column. The rows of a
//! group are therefore collected in memory first, as [`EncodedRows`] whose cells hold:
//!
//! | Value | Cell |
//! |---|---|
//! | Null | No bytes |
//! | A number or a boolean | One little-endian `u64` |
//! | A string or bytes | [`STRING_MARKER`], and then the bytes |
//!
//! *Keys* are the cells that identify a row. The *leading* keys, such as the tick, are the same for
//! a whole batch of rows. The *trailing* keys, such as the entity, are encoded with each row. So a
//! batch is encoded once, and can be written again under other leading keys.

use std::fmt::Display;
use std::io::{self, Write};
use std::iter::repeat_n;
use std::mem;
use std::panic::resume_unwind;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use parquet::basic::{Compression, Encoding, LogicalType, Repetition, Type as Physical};
use parquet::column::writer::{ColumnWriter, ColumnWriterImpl};
use parquet::data_type::DataType;
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::Type;

use super::column_type::ColumnType;
use super::layout::TableLayout;
use super::rows::{EncodedColumn, EncodedRows, KeyCell};
use crate::files::{FileError, Result};
use crate::reflect::Value;
use crate::reflect::cbor::{Token, widen};

/// A row group ends when it takes this much memory per column, which is about 100,000 rows.
const GROUP_BYTES_PER_COLUMN: usize = 1 << 20;
/// The row group of a wide table ends sooner, at this total, because the group is held in memory.
const MAX_GROUP_BYTES: usize = 32 << 20;
/// The first byte of a string's cell. It distinguishes the empty string from a null.
const STRING_MARKER: u8 = b'"';

type ParquetFile<W> = Box<SerializedFileWriter<W>>;

/// Collects rows into row groups. A thread compresses and writes one group while the next fills.
pub struct ParquetWriter<W: Write + Send> {
    /// `None` after an error.
    file: Option<FileState<W>>,
    /// The rows of the current row group.
    group: Vec<RowBatch>,
    /// The memory that `group` takes.
    group_bytes: usize,
}

/// Who has the file at the moment.
enum FileState<W: Write + Send> {
    Idle(ParquetFile<W>),
    /// A thread is writing a row group, and returns the file when it is done.
    Busy(JoinHandle<ParquetResult<ParquetFile<W>>>),
}

/// The rows of one call to [`ParquetWriter::write`].
struct RowBatch {
    /// A single row with the leading keys, which all of `rows` share.
    leading_keys: EncodedRows,
    rows: Arc<EncodedRows>,
}

impl<W: Write + Send + 'static> ParquetWriter<W> {
    /// Begins a file with the key columns `keys`, followed by the columns of `layout`.
    pub fn new(out: W, keys: &[(&str, ColumnType)], layout: &TableLayout) -> Result<Self> {
        let key_names = Vec::from_iter(keys.iter().map(|&(name, _)| name));
        // SQL ignores case, so the names must differ in more than their case.
        let names = layout.names(&key_names, str::to_lowercase);
        let fields = names.iter().zip(&layout.columns).map(|(name, field)| (&**name, field.kind));
        let columns = Vec::from_iter(keys.iter().copied().chain(fields));
        let file = begin_file(out, &columns, keys.len()).map_err(file_error)?;
        Ok(Self { file: Some(FileState::Idle(file)), group: Vec::new(), group_bytes: 0 })
    }

    /// Adds `rows` to the current row group, each after the leading `keys`. If the group is then
    /// full, a thread starts to write it. An error of that thread is returned by a later call.
    pub fn write(&mut self, keys: &[KeyCell], rows: &Arc<EncodedRows>) -> Result<()> {
        if rows.len() == 0 {
            return Ok(());
        }
        let mut leading_keys = EncodedRows::default();
        encode_keys(keys, leading_keys.columns_mut(keys.len()))?;
        self.group_bytes += size_of::<RowBatch>() + leading_keys.heap_bytes() + rows.heap_bytes();
        self.group.push(RowBatch { leading_keys, rows: rows.clone() });

        let column_count = keys.len() + rows.columns.len();
        if self.group_bytes >= MAX_GROUP_BYTES.min(GROUP_BYTES_PER_COLUMN * column_count) {
            let file = self.take_file().map_err(file_error)?;
            let group = mem::take(&mut self.group);
            let thread = thread::Builder::new().spawn(move || write_group(file, &group))?;
            self.file = Some(FileState::Busy(thread));
            self.group_bytes = 0;
        }
        Ok(())
    }

    /// Writes the last row group and the file's footer, and returns the destination.
    pub fn finish(mut self) -> Result<W> {
        let mut file = self.take_file().map_err(file_error)?;
        if !self.group.is_empty() {
            file = write_group(file, &self.group).map_err(file_error)?;
        }
        file.into_inner().map_err(file_error)
    }

    /// Takes the file, and first waits for the thread that is writing to it, if there is one.
    fn take_file(&mut self) -> ParquetResult<ParquetFile<W>> {
        match self.file.take().expect("nothing is written after an error") {
            FileState::Idle(file) => Ok(file),
            FileState::Busy(thread) => thread.join().unwrap_or_else(|panic| resume_unwind(panic)),
        }
    }
}

impl<W: Write + Send> Drop for ParquetWriter<W> {
    fn drop(&mut self) {
        // The thread owns the destination, which may have a temporary file to remove when it is
        // dropped. The process must not exit before that.
        if let Some(FileState::Busy(thread)) = self.file.take() {
            _ = thread.join();
        }
    }
}

/// Begins a Parquet file with these columns, of which the first `key_count` are keys.
fn begin_file<W: Write + Send>(
    out: W,
    columns: &[(&str, ColumnType)],
    key_count: usize,
) -> ParquetResult<ParquetFile<W>> {
    let mut options = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_dictionary_enabled(false)
        // An index with statistics or offsets for each page would stay in memory until the end.
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_offset_index_disabled(true);
    let mut fields = Vec::new();
    for (index, &(name, kind)) in columns.iter().enumerate() {
        let (physical, logical) = parquet_types(kind);
        let field = Type::primitive_type_builder(name, physical).with_logical_type(logical);
        fields.push(Arc::new(field.with_repetition(Repetition::OPTIONAL).build()?));
        if physical == Physical::BYTE_ARRAY {
            // Strings such as entity ids repeat at every tick, which suits a dictionary.
            options = options.set_column_dictionary_enabled(name.into(), true);
            options = options.set_column_statistics_enabled(name.into(), EnabledStatistics::None);
        } else if index < key_count {
            // Numeric keys such as the tick change little from row to row.
            options = options.set_column_encoding(name.into(), Encoding::DELTA_BINARY_PACKED);
        }
    }
    let schema = Type::group_type_builder("table").with_fields(fields).build()?;
    SerializedFileWriter::new(out, schema.into(), options.build().into()).map(Box::new)
}

/// Appends one row to `rows`: a cell for each of the trailing `keys` and each field of `value`.
pub fn encode_row(
    layout: &mut TableLayout,
    keys: &[KeyCell],
    value: &[u8],
    rows: &mut EncodedRows,
) -> Result<()> {
    let columns = rows.columns_mut(keys.len() + layout.columns.len());
    let (key_columns, field_columns) = columns.split_at_mut(keys.len());
    for ((field, kind), column) in layout.cells(value)?.zip(field_columns) {
        column.push(|cell| field.map_or(Ok(()), |field| encode_field(field, kind, cell)))?;
    }
    Ok(encode_keys(keys, key_columns)?)
}

/// Appends each key to its column.
fn encode_keys(keys: &[KeyCell], columns: &mut [EncodedColumn]) -> io::Result<()> {
    keys.iter().zip(columns).try_for_each(|(&key, column)| {
        column.push(|cell| match key {
            KeyCell::Null => Ok(()),
            KeyCell::Number(n) => cell.write_all(&n.to_le_bytes()),
            KeyCell::Word(word) => encode_text(word, cell),
            KeyCell::Text(text) => encode_text(text, cell),
        })
    })
}

/// Converts a CBOR-encoded `field` to a cell for a column of type `kind`.
fn encode_field(field: &[u8], kind: ColumnType, cell: &mut Vec<u8>) -> io::Result<()> {
    use ColumnType::{Bool, Bytes, F32, F64, Id, Integer, Text};
    // An integer column whose range needs more than 64 bits is stored as decimal text.
    let is_wide = || parquet_types(kind).0 == Physical::BYTE_ARRAY;
    let bits = match (Token::take(&mut &*field), kind) {
        (Token::Null, _) => return Ok(()),
        (Token::F32(x), F32) => x.to_bits().into(),
        (Token::F32(x), F64) => widen(x).to_bits(),
        (Token::F64(x), F64) => x.to_bits(),
        (Token::Unsigned(n), F64) => (n as f64).to_bits(),
        (Token::Negative(n), F64) => (n as f64).to_bits(),
        (Token::Unsigned(n), Integer { .. }) if is_wide() => return encode_text(n, cell),
        (Token::Negative(n), Integer { .. }) if is_wide() => return encode_text(n, cell),
        (Token::Unsigned(n), Integer { .. }) => n as u64,
        (Token::Negative(n), Integer { .. }) => n as u64,
        (Token::Bool(flag), Bool) => flag.into(),
        (Token::Text(text), Text) => return encode_text(text, cell),
        (Token::Id(id), Id) => return encode_text(id, cell),
        (Token::Bytes(bytes), Bytes) => return cell.write_all(&[&[STRING_MARKER], bytes].concat()),
        // The column holds JSON.
        _ => return encode_text(Value::decode(field), cell),
    };
    cell.write_all(&bits.to_le_bytes())
}

/// Writes the cell of a string.
fn encode_text(text: impl Display, cell: &mut Vec<u8>) -> io::Result<()> {
    cell.push(STRING_MARKER);
    write!(cell, "{text}")
}

/// Writes the batches of `group` to `file` as one row group, and hands the file back.
fn write_group<W: Write + Send>(
    mut file: ParquetFile<W>,
    group: &[RowBatch],
) -> ParquetResult<ParquetFile<W>> {
    use ColumnWriter::*;
    let bits = |cell: &[u8]| u64::from_le_bytes(cell.try_into().expect("a number has 8 bytes"));
    let float = |cell: &[u8]| f32::from_bits(bits(cell) as u32);
    let double = |cell: &[u8]| f64::from_bits(bits(cell));
    let string = |cell: &[u8]| cell[1..].to_vec().into();

    let mut group_writer = file.next_row_group()?;
    let mut index = 0;
    while let Some(mut column) = group_writer.next_column()? {
        match column.untyped() {
            BoolColumnWriter(out) => write_column(out, group, index, |cell| bits(cell) != 0)?,
            Int64ColumnWriter(out) => write_column(out, group, index, |cell| bits(cell) as i64)?,
            FloatColumnWriter(out) => write_column(out, group, index, float)?,
            DoubleColumnWriter(out) => write_column(out, group, index, double)?,
            ByteArrayColumnWriter(out) => write_column(out, group, index, string)?,
            _ => unreachable!("`parquet_types` returns no other physical type"),
        }
        column.close()?;
        index += 1;
    }
    group_writer.close()?;
    Ok(file)
}

/// Writes the column at `index` of each batch. `decode` converts a cell that is not null.
fn write_column<T: DataType>(
    out: &mut ColumnWriterImpl<T>,
    group: &[RowBatch],
    index: usize,
    decode: impl Fn(&[u8]) -> T::T,
) -> ParquetResult<()> {
    // Parquet's definition level of each row: 1 for a value and 0 for a null.
    let mut levels = Vec::new();
    // The decoded values, and the cell that each came from. Both are kept from batch to batch.
    let mut values = Vec::new();
    let mut sources = Vec::<&[u8]>::new();
    for RowBatch { leading_keys, rows } in group {
        // How many of `values` belong to this batch. Any beyond are left from earlier batches.
        let mut len = 0;
        let mut add_cell = |cell| {
            levels.push(i16::from(!<[u8]>::is_empty(cell)));
            if cell.is_empty() {
                return;
            }
            if len == values.len() {
                values.push(decode(cell));
                sources.push(cell);
            } else if T::get_physical_type() != Physical::BYTE_ARRAY || sources[len] != cell {
                // Decoding a string allocates, so it is skipped if the previous batch (the tick
                // before) had the same string in this position, as it usually did.
                values[len] = decode(cell);
                sources[len] = cell;
            }
            len += 1;
        };
        match leading_keys.columns.get(index) {
            Some(key) => key.iter().flat_map(|cell| repeat_n(cell, rows.len())).for_each(add_cell),
            None => rows.columns[index - leading_keys.columns.len()].iter().for_each(&mut add_cell),
        }
        out.write_batch(&values[..len], Some(&levels), None)?;
        levels.clear();
    }
    Ok(())
}

/// How a column is stored, and the annotation that tells readers how to interpret it.
fn parquet_types(kind: ColumnType) -> (Physical, Option<LogicalType>) {
    match kind {
        ColumnType::Bool => (Physical::BOOLEAN, None),
        ColumnType::Integer { min, max } if min >= i64::MIN.into() && max <= i64::MAX as u128 => {
            (Physical::INT64, None)
        }
        ColumnType::Integer { min: 0, max } if max <= u64::MAX.into() => {
            (Physical::INT64, Some(LogicalType::integer(64, false)))
        }
        ColumnType::F32 => (Physical::FLOAT, None),
        ColumnType::F64 => (Physical::DOUBLE, None),
        ColumnType::Bytes => (Physical::BYTE_ARRAY, None),
        _ => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
    }
}

/// Converts an error of the `parquet` crate. An I/O error inside it keeps its `ErrorKind`, so that
/// callers can recognise a full disk or a closed pipe.
fn file_error(error: ParquetError) -> FileError {
    let cause = match error {
        ParquetError::External(cause) => cause,
        error => error.into(),
    };
    cause.downcast().map_or_else(io::Error::other, |error| *error).into()
}
