//! Which column each field of a value goes to.

use std::collections::{HashMap, HashSet};
use std::mem;
use std::ops::Range;

use super::column_type::ColumnType;
use super::parts::{MAX_COLUMNS, Parts, Spread, too_many_fields};
use crate::files::{FileError, Result, invalid};
use crate::reflect::cbor::Token;
use crate::reflect::fields::full_name;
use crate::reflect::path::locate;

/// The columns for some values, in the order in which their fields were first met. The default has
/// none.
///
/// It first [surveys](Self::survey) all values, and is then [settled](Self::settle), so that each
/// field has one layout in all rows.
#[derive(Default)]
pub struct Layout {
    /// The paths of the parts that were chosen. The first of `parts` are theirs.
    chosen: Vec<String>,
    parts: Parts,
    columns: Vec<Column>,
    /// For each of `parts`, its own column if it has one.
    column_of: Vec<Option<usize>>,
    /// Where each column's field lies in the value at hand. It is kept to spare an allocation.
    cells: Vec<Option<Range<usize>>>,
}

pub struct Column {
    path: String,
    pub kind: ColumnType,
}

impl Layout {
    pub fn whole() -> Self {
        Self::of(vec![String::new()])
    }

    /// Only for the parts at these paths.
    pub fn of(chosen: Vec<String>) -> Self {
        Self { parts: Parts::new(&chosen), chosen, ..Self::default() }
    }

    /// Makes room for a value.
    pub fn survey(&mut self, value: &[u8]) -> Result<()> {
        chosen_in(&self.chosen, value)
            .try_for_each(|(part, mut input)| self.parts.survey(part, &mut input))
    }

    /// Decides on the columns.
    pub(super) fn settle(&mut self) -> Result<()> {
        // Two parts can have one path: the first item of a list, and the key 0 of a map.
        let mut by_path = HashMap::new();
        self.column_of = vec![None; self.parts.len()];
        for (part, path, kind) in self.parts.settle() {
            let at = *by_path.entry(path).or_insert(self.columns.len());
            if at == MAX_COLUMNS {
                return Err(too_many_fields());
            }
            match self.columns.get_mut(at) {
                Some(column) => column.kind = column.kind.join(kind),
                None => self.columns.push(Column { path: path.into(), kind }),
            }
            self.column_of[part] = Some(at);
        }
        Ok(())
    }

    pub(super) fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// The chosen parts that a value has, with their paths. `None` if all of it is chosen.
    pub(super) fn parts<'v>(&self, value: &'v [u8]) -> Option<Vec<(&str, &'v [u8])>> {
        let part = |path| Some((path, &value[locate(value, path).ok()?]));
        let paths = || self.chosen.iter().map(String::as_str);
        (!paths().any(str::is_empty)).then(|| paths().filter_map(part).collect())
    }

    /// For each column, the encoded field of a value that was surveyed.
    pub(super) fn cells<'v>(
        &mut self,
        value: &'v [u8],
    ) -> Result<impl Iterator<Item = Option<&'v [u8]>>> {
        let mut cells = mem::take(&mut self.cells);
        cells.clear();
        cells.resize(self.columns.len(), None);
        for (part, mut input) in chosen_in(&self.chosen, value) {
            self.place(part, &mut input, value.len(), &mut cells)?;
        }
        self.cells = cells;
        Ok(self.cells.iter().map(|cell| Some(&value[cell.clone()?])))
    }

    /// Names that are distinct once they are read as `seen`. Where two columns would have one name,
    /// or one would have a key's, the longer path gets `value.` before it.
    pub(super) fn names(&self, keys: &[&str], seen: impl Fn(&str) -> String) -> Vec<String> {
        let mut columns = Vec::from_iter(self.columns.iter().map(|it| &it.path).enumerate());
        columns.sort_by_key(|(_, path)| path.len());
        let mut names = vec![String::new(); columns.len()];
        let mut taken = HashSet::new();
        for (at, path) in columns {
            let lower = path.to_lowercase();
            let is_reserved = lower == "value" || keys.contains(&&*lower);
            let is_bare = path.is_empty() || path.starts_with('[');
            let mut name =
                if is_reserved || is_bare { full_name("value", path) } else { path.clone() };
            while !taken.insert(seen(&name)) {
                name = full_name("value", &name);
            }
            names[at] = name;
        }
        names
    }

    /// Notes where the fields of the next value lie. `input` is the rest of a value of `len` bytes.
    /// It recurses as deep as that nests, which the `depth` limit bounds.
    fn place(
        &self,
        part: usize,
        input: &mut &[u8],
        len: usize,
        cells: &mut [Option<Range<usize>>],
    ) -> Result<()> {
        let mut fill = |token, span| {
            let at = self.column_of[part].ok_or_else(changed)?;
            let kind = self.columns[at].kind;
            cells[at] = Some(span);
            if kind.join(ColumnType::of(token)) == kind { Ok(()) } else { Err(changed()) }
        };
        let start = len - input.len();
        let token = Token::take(input);
        match (token, self.parts.spread(part)) {
            (Token::List(items), Spread { items: true, .. }) => (0..items).try_for_each(|at| {
                self.place(self.parts.item(part, at).ok_or_else(changed)?, input, len, cells)
            }),
            (Token::Map(entries), Spread { entries: true, variant, .. }) => {
                if variant {
                    let mut rest = *input;
                    let name = Token::take(&mut rest);
                    fill(name, len - input.len()..len - rest.len())?;
                }
                (0..entries).try_for_each(|_| {
                    let entry = self.parts.entry(part, Token::take_value(input));
                    self.place(entry.ok_or_else(changed)?, input, len, cells)
                })
            }
            _ => {
                (0..token.parts()).for_each(|_| _ = Token::take_value(input));
                fill(token, start..len - input.len())
            }
        }
    }
}

/// The chosen parts that a value has: the position of each, and the value from there on.
fn chosen_in<'v>(chosen: &[String], value: &'v [u8]) -> impl Iterator<Item = (usize, &'v [u8])> {
    chosen.iter().enumerate().filter_map(move |(part, path)| {
        let start = if path.is_empty() { 0 } else { locate(value, path).ok()?.start };
        Some((part, &value[start..]))
    })
}

fn changed() -> FileError {
    invalid("the input changed while its table was being written")
}
