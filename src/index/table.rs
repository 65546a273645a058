//! A persistent B-tree of entries, sorted by key and then by id.

use std::iter;

use triomphe::Arc;

use crate::id::EntityId;

/// The most entries of a leaf, and children of a branch. A word has a bit for each.
pub const NODE_LEN: usize = u64::BITS as usize;

#[derive(Clone, PartialEq)]
pub struct Entry<K, V> {
    pub key: K,
    pub id: EntityId,
    pub value: V,
}

impl<K, V> Entry<K, V> {
    fn place(&self) -> (&K, EntityId) {
        (&self.key, self.id)
    }
}

/// An entry that goes, or one that comes.
pub struct Edit<K, V> {
    pub entry: Entry<K, V>,
    pub is_added: bool,
}

/// Cloning is O(1). Nodes split when they are full and go when they are empty. They are never
/// joined, since each takes only the memory of what it holds.
#[derive(Clone)]
pub enum Table<K, V> {
    Leaf(Arc<[Entry<K, V>]>),
    Branch(Arc<[Child<K, V>]>),
}

/// A table that is not empty, with the key and the id of its last entry.
#[derive(Clone)]
pub struct Child<K, V> {
    key: K,
    id: EntityId,
    table: Table<K, V>,
}

impl<K: Ord + Clone, V: Clone> Table<K, V> {
    pub fn from_sorted(entries: impl ExactSizeIterator<Item = Entry<K, V>>) -> Self {
        Self::above(Vec::from_iter(nodes(entries, Self::Leaf)))
    }

    /// Costs a path for each edit, and shares all other nodes.
    pub fn edited(&self, mut edits: Vec<Edit<K, V>>) -> Self {
        if edits.is_empty() {
            return self.clone();
        }
        edits.sort_unstable_by(|a, b| {
            (a.entry.place(), a.is_added).cmp(&(b.entry.place(), b.is_added))
        });
        let mut level = Vec::new();
        self.edit_into(&edits, &mut level);
        Self::above(level)
    }

    /// The first entry that is not `before`, and the rest of its leaf. Empty if there is none.
    #[inline]
    pub fn seek(&self, before: impl Fn(&K, EntityId) -> bool) -> &[Entry<K, V>] {
        let mut node = self;
        loop {
            match node {
                Self::Leaf(entries) => {
                    return &entries[entries.partition_point(|it| before(&it.key, it.id))..];
                }
                Self::Branch(children) => {
                    let at = children.partition_point(|it| before(&it.key, it.id));
                    let Some(child) = children.get(at) else { return &[] };
                    node = &child.table;
                }
            }
        }
    }

    /// The leaf that follows the one that ends with `last`.
    pub fn leaf_after(&self, last: &Entry<K, V>) -> &[Entry<K, V>] {
        self.seek(|key, id| (key, id) <= last.place())
    }

    /// What [`seek`](Self::seek) has given, and all entries after it.
    #[inline]
    pub fn entries_from<'a>(
        &'a self,
        start: &'a [Entry<K, V>],
    ) -> impl Iterator<Item = &'a Entry<K, V>> {
        let mut leaf = start;
        let mut entries = start.iter();
        iter::from_fn(move || {
            entries.next().or_else(|| {
                leaf = self.leaf_after(leaf.last()?);
                entries = leaf.iter();
                entries.next()
            })
        })
    }

    /// The root over some nodes of one height.
    fn above(mut level: Vec<Child<K, V>>) -> Self {
        while level.len() > 1 {
            level = nodes(level.into_iter(), Self::Branch).collect();
        }
        let Some(Child { mut table, .. }) = level.pop() else {
            return Self::Leaf(Arc::from_iter([]));
        };
        while let Self::Branch(children) = &table
            && let [only] = &children[..]
        {
            table = only.table.clone();
        }
        table
    }

    /// Adds to `level` the nodes that take the place of this one.
    fn edit_into(&self, mut edits: &[Edit<K, V>], level: &mut Vec<Child<K, V>>) {
        match self {
            Self::Leaf(old) => level.extend(nodes(merge(old, edits).into_iter(), Self::Leaf)),
            Self::Branch(old) => {
                let mut children = Vec::with_capacity(old.len() + 1);
                for (at, child) in old.iter().enumerate() {
                    let is_own = |edit: &Edit<K, V>| {
                        at + 1 == old.len() || edit.entry.place() <= (&child.key, child.id)
                    };
                    let own;
                    (own, edits) = edits.split_at(edits.partition_point(is_own));
                    match own {
                        [] => children.push(child.clone()),
                        _ => child.table.edit_into(own, &mut children),
                    }
                }
                level.extend(nodes(children.into_iter(), Self::Branch));
            }
        }
    }

    fn into_child(self) -> Child<K, V> {
        let last = match &self {
            Self::Leaf(entries) => entries.last().map(Entry::place),
            Self::Branch(children) => children.last().map(|it| (&it.key, it.id)),
        };
        let (key, id) = last.expect("only a root can be empty");
        Child { key: key.clone(), id, table: self }
    }
}

/// Shares items out evenly among the fewest nodes that can hold them.
fn nodes<T, K: Ord + Clone, V: Clone>(
    mut items: impl ExactSizeIterator<Item = T>,
    node: fn(Arc<[T]>) -> Table<K, V>,
) -> impl Iterator<Item = Child<K, V>> {
    (1..=items.len().div_ceil(NODE_LEN)).rev().map(move |nodes_left| {
        let len = items.len() / nodes_left;
        node(items.by_ref().take(len).collect()).into_child()
    })
}

fn merge<K: Ord + Clone, V: Clone>(
    mut old: &[Entry<K, V>],
    edits: &[Edit<K, V>],
) -> Vec<Entry<K, V>> {
    let mut new = Vec::with_capacity(old.len() + edits.len());
    for Edit { entry, is_added } in edits {
        let passed;
        (passed, old) = old.split_at(old.partition_point(|it| it.place() < entry.place()));
        new.extend_from_slice(passed);
        if old.first().is_some_and(|it| it.place() == entry.place()) {
            old = &old[1..];
        }
        new.extend(is_added.then(|| entry.clone()));
    }
    new.extend_from_slice(old);
    new
}
