//! Which column each field of a value goes to.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::mem;
use std::ops::Range;

use super::kind::Kind;
use crate::reflect::cbor::Token;
use crate::reflect::fields::{MAX_SPREAD, full_name, key_path};
use crate::reflect::path::locate;
use crate::reflect::{FileError, FileErrorKind, Result, Value, invalid};

/// A map with ever new keys would make a table without end.
const MAX_COLUMNS: usize = 1000;

/// The columns for some values: the same fields as [`fields`](crate::reflect::fields::fields)
/// gives, in the order in which they were first met. The default has none.
#[derive(Default)]
pub struct Layout {
    /// The paths of the parts that were chosen. The first nodes are theirs.
    chosen: Vec<String>,
    /// Every part that any value had, so that each path is spelled out once.
    nodes: Vec<Node>,
    columns: Vec<Column>,
    /// Two parts can have one path: the first item of a list, and the key 0 of a map.
    by_path: HashMap<String, usize>,
    /// Where each column's field lies in the value at hand. It is kept to spare an allocation.
    cells: Vec<Option<Range<usize>>>,
}

pub struct Column {
    path: String,
    pub kind: Kind,
}

#[derive(Default)]
struct Node {
    path: String,
    column: Option<usize>,
    items: Vec<usize>,
    /// By the encoded key.
    entries: BTreeMap<Box<[u8]>, usize>,
}

impl Layout {
    pub fn whole() -> Self {
        Self::of(vec![String::new()])
    }

    /// Only for the parts at these paths.
    pub fn of(chosen: Vec<String>) -> Self {
        let nodes = chosen.iter().map(|path| Node { path: path.clone(), ..Node::default() });
        Self { nodes: nodes.collect(), chosen, ..Self::default() }
    }

    /// Makes room for a value.
    pub fn survey(&mut self, value: &[u8]) -> Result<()> {
        self.visit(value, &mut |_, column, token, _| {
            column.kind = column.kind.join(Kind::of(token));
            Ok(())
        })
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
        self.visit(value, &mut |at, column, token, bytes| {
            let fits = column.kind.join(Kind::of(token)) == column.kind;
            *cells.get_mut(at).filter(|_| fits).ok_or_else(changed)? = Some(bytes);
            Ok(())
        })?;
        self.cells = cells;
        Ok(self.cells.iter().map(|cell| Some(&value[cell.clone()?])))
    }

    /// Names that are distinct once they are read as `seen`. Where two columns would have one name,
    /// or one would have a key's, the longer path gets `value.` before it.
    pub(super) fn names(&self, keys: &[&str], seen: impl Fn(&str) -> String) -> Vec<String> {
        let mut columns = Vec::from_iter(self.columns.iter().map(|it| &it.path).enumerate());
        columns.sort_by_key(|(_, path)| path.len());
        let (mut names, mut taken) = (vec![String::new(); columns.len()], HashSet::new());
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

    fn visit(&mut self, value: &[u8], visitor: &mut impl Visitor) -> Result<()> {
        for node in 0..self.chosen.len() {
            let path = &self.chosen[node];
            let part = if path.is_empty() { Ok(0..value.len()) } else { locate(value, path) };
            let Ok(part) = part else { continue };
            self.walk(node, &mut &value[part.start..], value.len(), visitor)?;
        }
        Ok(())
    }

    /// `input` is the rest of a value of `len` bytes. It recurses as deep as that nests, which the
    /// `depth` limit bounds.
    fn walk(
        &mut self,
        node: usize,
        input: &mut &[u8],
        len: usize,
        visitor: &mut impl Visitor,
    ) -> Result<()> {
        let start = len - input.len();
        match Token::take(input) {
            Token::List(items @ 1..=MAX_SPREAD) => (0..items).try_for_each(|at| {
                let item = self.item(node, at);
                self.walk(item, input, len, visitor)
            }),
            Token::Map(entries @ 1..) => (0..entries).try_for_each(|_| {
                let entry = self.entry(node, Token::take_value(input));
                self.walk(entry, input, len, visitor)
            }),
            token => {
                (0..token.parts()).for_each(|_| _ = Token::take_value(input));
                let at = self.nodes[node].column.map_or_else(|| self.new_column(node), Ok)?;
                visitor(at, &mut self.columns[at], token, start..len - input.len())
            }
        }
    }

    fn item(&mut self, node: usize, at: usize) -> usize {
        self.nodes[node].items.get(at).copied().unwrap_or_else(|| {
            let item = self.new_node(format!("{}[{at}]", self.nodes[node].path));
            self.nodes[node].items.push(item);
            item
        })
    }

    fn entry(&mut self, node: usize, key: &[u8]) -> usize {
        self.nodes[node].entries.get(key).copied().unwrap_or_else(|| {
            let entry = self.new_node(key_path(&self.nodes[node].path, &Value::decode(key)));
            self.nodes[node].entries.insert(key.into(), entry);
            entry
        })
    }

    fn new_node(&mut self, path: String) -> usize {
        self.nodes.push(Node { path, ..Node::default() });
        self.nodes.len() - 1
    }

    #[cold]
    fn new_column(&mut self, node: usize) -> Result<usize> {
        let Node { path, column, .. } = &mut self.nodes[node];
        let at = *self.by_path.entry(path.clone()).or_insert(self.columns.len());
        if at == MAX_COLUMNS {
            let cause = format!("it has over {MAX_COLUMNS} fields: use --format jsonl");
            return Err(FileErrorKind::Limit.because(cause));
        }
        if at == self.columns.len() {
            self.columns.push(Column { path: path.clone(), kind: Kind::Null });
        }
        Ok(*column.insert(at))
    }
}

/// Is shown each field: the number of its column, that column, its first token and where it lies.
trait Visitor: FnMut(usize, &mut Column, Token, Range<usize>) -> Result<()> {}

impl<F: FnMut(usize, &mut Column, Token, Range<usize>) -> Result<()>> Visitor for F {}

fn changed() -> FileError {
    invalid("the input changed while its table was being written")
}
