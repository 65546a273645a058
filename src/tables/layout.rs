//! Maps the fields of CBOR-encoded values to the columns of a table.
//!
//! A table takes two passes over its values. The first, the *survey*, builds a tree with a node for
//! each field that occurs. The second splits each value into cells. A list or a map is either
//! spread over a column for each item or entry, or kept whole in one cell.

use std::collections::HashSet;
use std::mem;
use std::ops::Range;

use super::column_type::ColumnType;
use super::field_tree::{FieldColumn, FieldTree};
use crate::files::{FileError, Result, invalid};
use crate::reflect::Value;
use crate::reflect::cbor::Token;
use crate::reflect::fields::full_name;
use crate::reflect::path::locate;

/// The columns that a table's values need, in the order in which their fields were first seen.
///
/// Call [`survey`](Self::survey) with every value before creating the table, so that each field is
/// laid out the same way in all rows. The default layout selects no fields and has no columns.
#[derive(Default)]
pub struct TableLayout {
    /// The paths of the fields to export. The empty path selects the whole value. Each path has
    /// the root node with the same index in `tree`.
    selected: Vec<String>,
    tree: FieldTree,
    /// Empty until [`assign_columns`](Self::assign_columns) is called.
    pub(super) columns: Vec<FieldColumn>,
    /// For each column, the bytes that its field takes in the current value. Only
    /// [`cells`](Self::cells) uses it. It is kept here to save an allocation per row.
    spans: Vec<Option<Range<usize>>>,
}

impl TableLayout {
    /// A layout for all fields of the values.
    pub fn whole() -> Self {
        Self::of(vec![String::new()])
    }

    /// A layout for only the fields at the `selected` paths.
    pub fn of(selected: Vec<String>) -> Self {
        Self { tree: FieldTree::new(&selected), selected, ..Self::default() }
    }

    /// Records the fields of `value` and their types. Fails if there are too many fields.
    pub fn survey(&mut self, value: &[u8]) -> Result<()> {
        locate_selected(&self.selected, value)
            .try_for_each(|(root, span)| self.tree.survey(root, &mut &value[span]))
    }

    /// Ends the survey and fixes the columns. Fails if there would be too many.
    pub(super) fn assign_columns(&mut self) -> Result<()> {
        self.columns = self.tree.assign_columns()?;
        Ok(())
    }

    /// Decodes all of `value` if the whole is selected, or else a map from each selected path to
    /// the field there. Fields that `value` lacks are left out. JSON Lines writes this, and so
    /// needs no survey.
    pub(super) fn decode_selected(&self, value: &[u8]) -> Value {
        if self.selected.iter().any(String::is_empty) {
            return Value::decode(value);
        }
        let path = |root: usize| Value::Text(self.selected[root].clone());
        let fields = locate_selected(&self.selected, value);
        Value::Map(fields.map(|(root, span)| (path(root), Value::decode(&value[span]))).collect())
    }

    /// Splits `value` into one cell per column: the encoded field if `value` has it, and the
    /// column's type. Fails if `value` does not fit the columns, as when it was not surveyed.
    pub(super) fn cells<'v>(
        &mut self,
        value: &'v [u8],
    ) -> Result<impl Iterator<Item = (Option<&'v [u8]>, ColumnType)>> {
        let mut spans = mem::take(&mut self.spans);
        spans.clear();
        spans.resize(self.columns.len(), None);
        for (root, Range { start, end }) in locate_selected(&self.selected, value) {
            self.find_spans(root, &mut &value[start..end], end, &mut spans)?;
        }
        self.spans = spans;
        let cells = self.spans.iter().map(|span| span.clone().map(|span| &value[span]));
        Ok(cells.zip(self.columns.iter().map(|column| column.kind)))
    }

    /// A unique name for each column. `normalize` gives a name as the file's reader will compare
    /// it.
    ///
    /// The name is normally the field's path. It gets the prefix `value` if the path is empty,
    /// begins with an index, or equals `value` or one of the `keys`, which are the names of the
    /// columns that identify a row. Where two names still collide, the column with the longer path
    /// gets that prefix until its name is unique.
    pub(super) fn names(&self, keys: &[&str], normalize: impl Fn(&str) -> String) -> Vec<String> {
        let mut paths = Vec::from_iter(self.columns.iter().map(|column| &column.path).enumerate());
        paths.sort_by_key(|(_, path)| path.len());
        let mut names = vec![String::new(); paths.len()];
        let mut taken = HashSet::new();
        for (column, path) in paths {
            let lowercase = path.to_lowercase();
            let is_reserved = lowercase == "value" || keys.contains(&&*lowercase);
            let needs_prefix = is_reserved || path.is_empty() || path.starts_with('[');
            let mut name = if needs_prefix { full_name("value", path) } else { path.clone() };
            while !taken.insert(normalize(&name)) {
                name = full_name("value", &name);
            }
            names[column] = name;
        }
        names
    }

    /// Consumes one encoded field from `input`, whose node is at `index`, and notes in `spans`
    /// which bytes belong to which column. `end` is the offset in the whole value at which `input`
    /// ends.
    ///
    /// Recurses as deep as the field nests, which the registry's `depth` limit bounds.
    fn find_spans(
        &self,
        index: usize,
        input: &mut &[u8],
        end: usize,
        spans: &mut [Option<Range<usize>>],
    ) -> Result<()> {
        let node = &self.tree.nodes[index];
        // Notes the span for this node's own column, and checks that the column's type holds it.
        let mut fill_own_column = |token, span| {
            let column = node.column.ok_or_else(input_changed)?;
            let kind = self.columns[column].kind;
            spans[column] = Some(span);
            if kind.join(ColumnType::of(token)) == kind { Ok(()) } else { Err(input_changed()) }
        };
        let start = end - input.len();
        match Token::take(input) {
            Token::List(len) if !node.items.is_empty() => {
                let items = node.items.get(..len).ok_or_else(input_changed)?;
                items.iter().try_for_each(|&item| self.find_spans(item, input, end, spans))
            }
            Token::Map(len) if !node.entries.is_empty() => {
                if node.is_enum {
                    // The variant's name is the map's only key. Peek, since the loop reads it too.
                    let mut rest = *input;
                    let name = Token::take(&mut rest);
                    fill_own_column(name, end - input.len()..end - rest.len())?;
                }
                (0..len).try_for_each(|_| {
                    let entry = node.entries.get(Token::take_value(input));
                    self.find_spans(*entry.ok_or_else(input_changed)?, input, end, spans)
                })
            }
            token => {
                // The field is a single cell, so skip whatever values it contains.
                for _ in 0..token.parts() {
                    Token::take_value(input);
                }
                fill_own_column(token, start..end - input.len())
            }
        }
    }
}

/// For each of the `paths` that exists in `value`: its index in `paths`, and the bytes of its
/// field.
fn locate_selected(paths: &[String], value: &[u8]) -> impl Iterator<Item = (usize, Range<usize>)> {
    paths.iter().enumerate().filter_map(move |(index, path)| {
        // `locate` would scan the whole value just to find its end.
        let span = if path.is_empty() { 0..value.len() } else { locate(value, path).ok()? };
        Some((index, span))
    })
}

/// The error for a value that differs from all that the first pass surveyed.
fn input_changed() -> FileError {
    invalid("the input changed while its table was being written")
}
