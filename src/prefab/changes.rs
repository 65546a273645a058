//! Compares two versions of a prefab, entity by entity.

use std::collections::BTreeSet;

use super::template::{Node, Role, Template, TemplateValue};

/// How one entity differs between two versions of a prefab.
pub struct NodeChange<'a> {
    pub role: Role,
    /// The older version with its entity. `None` if the entity is new.
    pub before: Option<(&'a Template, &'a Node)>,
    pub after: &'a Node,
    /// Whether the entity's children, or their order, differ.
    pub has_other_children: bool,
    /// The name of each component that differs, with its older and its newer value.
    pub values: Vec<(&'a str, [Option<&'a TemplateValue>; 2])>,
}

impl<'a> NodeChange<'a> {
    /// The entities that were added or changed, parents first. The roles in `withheld` count as
    /// added, and so each reference to one and each list of children with one counts as changed.
    pub fn all(
        old: Option<&'a Template>,
        new: &'a Template,
        withheld: &BTreeSet<Role>,
    ) -> Vec<Self> {
        let is_withheld = |role: &Role| withheld.contains(role);
        let is_suspect = |value: &TemplateValue| value.targets.iter().flatten().any(is_withheld);
        let compare = |&role: &Role| {
            let mut change =
                Self::between(old.filter(|_| !is_withheld(&role)), new, role, is_suspect);
            change.has_other_children |= change.after.children.iter().any(is_withheld);
            change
        };
        new.order.iter().map(compare).filter(Self::is_real).collect()
    }

    /// Compares the entity with this role. A component that `is_suspect` accepts counts as changed
    /// in any case.
    pub fn between(
        old: Option<&'a Template>,
        new: &'a Template,
        role: Role,
        is_suspect: impl Fn(&TemplateValue) -> bool,
    ) -> Self {
        let before = old.and_then(|old| Some((old, old.nodes.get(&role)?)));
        let after = &new.nodes[&role];
        let nodes = [before.map(|(_, node)| node), Some(after)];
        let all = nodes.into_iter().flatten().flat_map(|node| &node.values);
        let mut values = Vec::new();
        for name in BTreeSet::from_iter(all.map(|value| value.encoded.name())) {
            let [older, newer] = nodes.map(|node| node?.value(name));
            if older != newer || newer.is_some_and(&is_suspect) {
                values.push((name, [older, newer]));
            }
        }
        let old_children = before.map_or(&[][..], |(_, node)| &node.children);
        Self { role, before, after, has_other_children: old_children != after.children, values }
    }

    fn is_real(&self) -> bool {
        self.before.is_none_or(|(_, before)| {
            !self.values.is_empty() || self.has_other_children || before.parent != self.after.parent
        })
    }
}
