//! The union of the shapes of all values in a table, from which the table's columns are derived.
//!
//! The tree has a node for each field that any value has: each map entry and each list item, at
//! any depth. A list or a map is *spread* if its items or entries get columns of their own.
//! Otherwise it is written to a single cell, as JSON.
//!
//! The *survey* is the first pass over the values, which builds the tree. A list is spread only if
//! no value has more than [`MAX_SPREAD`] items at that path.

use std::collections::{BTreeMap, HashMap};

use super::column_type::ColumnType;
use crate::files::{FileError, Result};
use crate::reflect::cbor::Token;
use crate::reflect::fields::{MAX_SPREAD, key_path};
use crate::reflect::{FileErrorKind, Value};

/// The most columns that a table's values may have. Without a limit, a map whose keys keep changing
/// would make the table arbitrarily wide.
const MAX_COLUMNS: usize = 1000;
/// The number of nodes at which the survey fails. It is far above `MAX_COLUMNS` because many nodes
/// may end up without a column: a later value can show that a list is too long to be spread.
const MAX_NODES: usize = 4 * MAX_SPREAD * MAX_COLUMNS;

/// One or more trees of fields, whose nodes refer to each other by index.
#[derive(Default)]
pub struct FieldTree {
    /// The roots, and then the other nodes in the order in which they were first seen. A child
    /// therefore always comes after its parent.
    pub nodes: Vec<FieldNode>,
}

/// What has been seen at one path in all surveyed values.
#[derive(Default)]
pub struct FieldNode {
    /// The path of the field, such as `stats.hp` or `position[0]`.
    path: String,
    /// The type of the values that were neither lists nor maps, if there were any.
    scalar_type: Option<ColumnType>,
    /// The length of the longest list, if any value was a list.
    longest_list: Option<usize>,
    /// The fewest and the most entries in a map, if any value was a map.
    map_lens: Option<(usize, usize)>,
    /// The node of each list item. Once columns are assigned, it is empty unless lists are spread.
    pub items: Vec<usize>,
    /// The node of each map entry, by encoded key. Maps are spread unless this is empty.
    pub entries: BTreeMap<Box<[u8]>, usize>,
    /// Whether the maps are taken for enum variants, whose names go into this node's own column.
    /// Set by [`FieldTree::assign_columns`].
    pub is_enum: bool,
    /// The index of this node's own column, if it needs one. Set by [`FieldTree::assign_columns`].
    pub column: Option<usize>,
}

/// A column that holds one field of the table's values.
pub struct FieldColumn {
    pub path: String,
    pub kind: ColumnType,
}

impl FieldTree {
    /// A tree with one root for each path.
    pub fn new(root_paths: &[String]) -> Self {
        let root = |path: &String| FieldNode { path: path.clone(), ..FieldNode::default() };
        Self { nodes: root_paths.iter().map(root).collect() }
    }

    /// Consumes one encoded value from `input`, and records its shape in the node at `index` and in
    /// that node's descendants.
    ///
    /// Recurses as deep as the value nests, which the registry's `depth` limit bounds.
    pub fn survey(&mut self, index: usize, input: &mut &[u8]) -> Result<()> {
        let token = Token::take(input);
        let node = &mut self.nodes[index];
        match token {
            Token::List(len) => {
                node.longest_list = node.longest_list.max(Some(len));
                if node.longest_list <= Some(MAX_SPREAD) {
                    return (0..len).try_for_each(|item| self.survey_item(index, item, input));
                }
            }
            Token::Map(len) => {
                let (fewest, most) = node.map_lens.unwrap_or((len, len));
                node.map_lens = Some((fewest.min(len), most.max(len)));
                return (0..len).try_for_each(|_| self.survey_entry(index, input));
            }
            _ => {
                let so_far = node.scalar_type.unwrap_or(ColumnType::Null);
                node.scalar_type = Some(so_far.join(ColumnType::of(token)));
            }
        }
        // The value will be a single cell, so the shape of its contents does not matter.
        for _ in 0..token.parts() {
            Token::take_value(input);
        }
        Ok(())
    }

    /// Ends the survey: decides which nodes get a column, and returns the columns in node order.
    pub fn assign_columns(&mut self) -> Result<Vec<FieldColumn>> {
        let mut columns = Vec::<FieldColumn>::new();
        let mut column_by_path = HashMap::new();
        // Whether each node lies inside a list that is not spread, and so needs no column.
        let mut is_hidden = vec![false; self.nodes.len()];
        for (index, node) in self.nodes.iter_mut().enumerate() {
            if node.longest_list > Some(MAX_SPREAD) {
                for item in node.items.drain(..) {
                    is_hidden[item] = true;
                }
            }
            if is_hidden[index] {
                for &child in node.items.iter().chain(node.entries.values()) {
                    is_hidden[child] = true;
                }
                continue;
            }
            node.is_enum = node.looks_like_an_enum();
            let Some(kind) = node.own_column_type() else { continue };
            // Nodes with the same path share a column. For example, item 0 of a list and the entry
            // with key 0 of a map are both `[0]`.
            let column = *column_by_path.entry(&node.path).or_insert(columns.len());
            match columns.get_mut(column) {
                Some(shared) => shared.kind = shared.kind.join(kind),
                None if column == MAX_COLUMNS => return Err(too_many_fields()),
                None => columns.push(FieldColumn { path: node.path.clone(), kind }),
            }
            node.column = Some(column);
        }
        Ok(columns)
    }

    /// Surveys the item at `position` of a list whose node is `list`.
    fn survey_item(&mut self, list: usize, position: usize, input: &mut &[u8]) -> Result<()> {
        if position == self.nodes[list].items.len() {
            let item = self.add_node(format!("{}[{position}]", self.nodes[list].path))?;
            self.nodes[list].items.push(item);
        }
        self.survey(self.nodes[list].items[position], input)
    }

    /// Surveys the next key and value of a map whose node is `map`.
    fn survey_entry(&mut self, map: usize, input: &mut &[u8]) -> Result<()> {
        let key = Token::take_value(input);
        if let Some(&entry) = self.nodes[map].entries.get(key) {
            return self.survey(entry, input);
        }
        let entry = self.add_node(key_path(&self.nodes[map].path, &Value::decode(key)))?;
        self.nodes[map].entries.insert(key.into(), entry);
        self.survey(entry, input)
    }

    /// Appends an empty node and returns its index.
    #[cold]
    fn add_node(&mut self, path: String) -> Result<usize> {
        if self.nodes.len() == MAX_NODES {
            return Err(too_many_fields());
        }
        self.nodes.push(FieldNode { path, ..FieldNode::default() });
        Ok(self.nodes.len() - 1)
    }
}

impl FieldNode {
    /// Guesses whether the maps at this path are variants of an enum. Files carry no Rust types.
    ///
    /// A variant with contents is encoded as a map of one entry, but so is a struct of one field.
    /// The maps count as variants if their key varies, if plain text (a unit variant) also occurs
    /// here, or if the key begins with a capital letter.
    fn looks_like_an_enum(&self) -> bool {
        let mut are_capitalised = true;
        for key in self.entries.keys() {
            let Token::Text(name) = Token::take(&mut &**key) else { return false };
            are_capitalised &= name.starts_with(char::is_uppercase);
        }
        let has_unit_variants = self.scalar_type == Some(ColumnType::Text);
        self.map_lens == Some((1, 1))
            && (self.entries.len() > 1 || has_unit_variants || are_capitalised)
    }

    /// The type of this node's own column. `None` if all its data goes to its children's columns.
    fn own_column_type(&self) -> Option<ColumnType> {
        let has_whole_lists = self.longest_list.is_some() && self.items.is_empty();
        let has_whole_maps = self.map_lens.is_some() && self.entries.is_empty();
        let whole = (has_whole_lists || has_whole_maps).then_some(ColumnType::Json);
        let variant_names = self.is_enum.then_some(ColumnType::Text);
        [self.scalar_type, whole, variant_names].into_iter().flatten().reduce(ColumnType::join)
    }
}

fn too_many_fields() -> FileError {
    let cause = format!("it has over {MAX_COLUMNS} fields: use --format jsonl");
    FileError::new(FileErrorKind::Limit, cause)
}
