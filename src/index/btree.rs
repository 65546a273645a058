//! The persistent B-tree that holds an index's entries, sorted by key and then by entity id.

use std::iter;

use triomphe::Arc;

use crate::id::EntityId;

/// The most entries in a leaf, and the most children of a branch. A neighbour search marks the
/// entries of a leaf in the bits of one `u64`.
pub const NODE_LEN: usize = u64::BITS as usize;

/// States that entity `id` is found under `key`. No two entries of a tree have the same key and id.
#[derive(Clone, PartialEq)]
pub struct IndexEntry<K, V> {
    pub key: K,
    pub id: EntityId,
    /// Extra data that the index stores with the entry, such as a position.
    pub value: V,
}

impl<K, V> IndexEntry<K, V> {
    fn sort_key(&self) -> (&K, EntityId) {
        (&self.key, self.id)
    }
}

/// An entry to add to a tree, or to remove from it.
pub struct EntryChange<K, V> {
    pub entry: IndexEntry<K, V>,
    /// Whether the entry is added. If not, it is removed.
    pub adds: bool,
}

/// A tree or a subtree of entries with keys `K` and extra data `V`. Cloning is O(1).
///
/// A node is split when it overflows, and dropped when it is empty. Small nodes are never merged,
/// since a node takes only the memory of what it holds.
#[derive(Clone)]
pub enum BTree<K, V> {
    Leaf(Arc<[IndexEntry<K, V>]>),
    Branch(Arc<[Child<K, V>]>),
}

/// A subtree that is not empty, with the key and the id of its last entry.
#[derive(Clone)]
pub struct Child<K, V> {
    key: K,
    id: EntityId,
    tree: BTree<K, V>,
}

impl<K: Ord + Clone, V: Clone> BTree<K, V> {
    /// Builds a tree from entries that are sorted by key and then by id. O(n).
    pub fn from_sorted(entries: impl ExactSizeIterator<Item = IndexEntry<K, V>>) -> Self {
        Self::root_over(Vec::from_iter(split_into_nodes(entries, Self::Leaf)))
    }

    /// Returns a changed copy. It copies the path to each change, and shares all other nodes.
    pub fn with_changes(&self, mut changes: Vec<EntryChange<K, V>>) -> Self {
        if changes.is_empty() {
            return self.clone();
        }
        // A removal sorts before an addition of the same key and id, so the pair is a replacement.
        changes.sort_unstable_by(|a, b| {
            (a.entry.sort_key(), a.adds).cmp(&(b.entry.sort_key(), b.adds))
        });
        let mut level = Vec::new();
        self.apply_into(&changes, &mut level);
        Self::root_over(level)
    }

    /// Finds the first entry for which `is_before` is false, by binary search. Returns that entry
    /// and the rest of its leaf, or an empty slice if there is no such entry.
    #[inline]
    pub fn seek(&self, is_before: impl Fn(&K, EntityId) -> bool) -> &[IndexEntry<K, V>] {
        let mut node = self;
        loop {
            match node {
                Self::Leaf(leaf) => {
                    return &leaf[leaf.partition_point(|entry| is_before(&entry.key, entry.id))..];
                }
                Self::Branch(children) => {
                    let index = children.partition_point(|child| is_before(&child.key, child.id));
                    let Some(child) = children.get(index) else { return &[] };
                    node = &child.tree;
                }
            }
        }
    }

    /// Given the last entry of a leaf, returns the next leaf, or an empty slice at the end.
    pub fn leaf_after(&self, last: &IndexEntry<K, V>) -> &[IndexEntry<K, V>] {
        self.seek(|key, id| (key, id) <= last.sort_key())
    }

    /// Iterates over `start`, which is a result of [`seek`](Self::seek), and all later entries.
    #[inline]
    pub fn entries_from<'a>(
        &'a self,
        start: &'a [IndexEntry<K, V>],
    ) -> impl Iterator<Item = &'a IndexEntry<K, V>> {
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

    /// Builds branches over nodes of equal height until a single root is left.
    fn root_over(mut level: Vec<Child<K, V>>) -> Self {
        while level.len() > 1 {
            level = split_into_nodes(level.into_iter(), Self::Branch).collect();
        }
        let Some(Child { mut tree, .. }) = level.pop() else {
            return Self::Leaf(Arc::from_iter([]));
        };
        // Removals can leave a chain of branches with one child each at the top.
        while let Self::Branch(children) = &tree
            && let [only] = &children[..]
        {
            tree = only.tree.clone();
        }
        tree
    }

    /// Applies sorted changes to this subtree, and appends the nodes that replace it to `level`.
    /// There are none if it has become empty, and several if it has overflowed.
    fn apply_into(&self, mut changes: &[EntryChange<K, V>], level: &mut Vec<Child<K, V>>) {
        match self {
            Self::Leaf(old) => {
                level.extend(split_into_nodes(changed_leaf(old, changes).into_iter(), Self::Leaf));
            }
            Self::Branch(old) => {
                let mut children = Vec::with_capacity(old.len() + 1);
                for (index, child) in old.iter().enumerate() {
                    // The last child also takes the changes that sort after all entries.
                    let count = changes.partition_point(|change| {
                        index + 1 == old.len() || change.entry.sort_key() <= (&child.key, child.id)
                    });
                    match count {
                        0 => children.push(child.clone()),
                        _ => child.tree.apply_into(&changes[..count], &mut children),
                    }
                    changes = &changes[count..];
                }
                level.extend(split_into_nodes(children.into_iter(), Self::Branch));
            }
        }
    }

    /// Labels this node with its last key and id, for its parent. It must not be empty.
    fn into_child(self) -> Child<K, V> {
        let last = match &self {
            Self::Leaf(entries) => entries.last().map(IndexEntry::sort_key),
            Self::Branch(children) => children.last().map(|child| (&child.key, child.id)),
        };
        let (key, id) = last.expect("only a root can be empty");
        Child { key: key.clone(), id, tree: self }
    }
}

/// Divides entries or children evenly among the fewest nodes that can hold them. `make_node` is
/// `BTree::Leaf` for entries, and `BTree::Branch` for children.
fn split_into_nodes<T, K: Ord + Clone, V: Clone>(
    mut items: impl ExactSizeIterator<Item = T>,
    make_node: fn(Arc<[T]>) -> BTree<K, V>,
) -> impl Iterator<Item = Child<K, V>> {
    (1..=items.len().div_ceil(NODE_LEN)).rev().map(move |nodes_left| {
        let len = items.len() / nodes_left;
        make_node(items.by_ref().take(len).collect()).into_child()
    })
}

/// Returns the entries of a leaf after sorted changes. There may be too many for one leaf.
fn changed_leaf<K: Ord + Clone, V: Clone>(
    mut old: &[IndexEntry<K, V>],
    changes: &[EntryChange<K, V>],
) -> Vec<IndexEntry<K, V>> {
    let mut new = Vec::with_capacity(old.len() + changes.len());
    for EntryChange { entry, adds } in changes {
        let unchanged = old.partition_point(|other| other.sort_key() < entry.sort_key());
        new.extend_from_slice(&old[..unchanged]);
        // An old entry with this key and id is being removed or overwritten, so skip it.
        let exists = old.get(unchanged).is_some_and(|other| other.sort_key() == entry.sort_key());
        old = &old[unchanged + usize::from(exists)..];
        new.extend(adds.then(|| entry.clone()));
    }
    new.extend_from_slice(old);
    new
}
