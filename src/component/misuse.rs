//! Catches a reference or a tuple that was written where one component type belongs.
//!
//! `&Pos` and `(Pos, Vel)` are valid component types, so the compiler accepts `get::<&Pos>(id)` and
//! `set(id, (pos, vel))`, although both are almost always mistakes. The checks here inspect the
//! type's name at run time, and panic with advice. The name is a constant, so for every other type
//! they compile to nothing.
//!
//! A type is *held* if the world or entity in question has a component of that type. A *term* is
//! one part of a query, such as `&Pos` or `Option<&mut Pos>`.

use std::any::type_name;

/// How the name of an `Option` type begins.
const OPTION: &str = "core::option::Option<";
/// Types of this crate that are more often a part of a component than a component themselves.
/// Finding one in a tuple is no sign of a mistake.
const OFTEN_IN_TUPLES: [&str; 2] = ["stillframe::id::EntityId", "stillframe::component::Opaque<"];

/// Panics if `T` looks like `&Pos` written for `Pos`, or like `(Pos, Vel)` written for the two
/// separate components.
///
/// Call it when no `T` was found. `held` returns the names of the held types.
#[inline]
#[track_caller]
pub fn reject_query_syntax<T>(held: impl FnOnce() -> Vec<&'static str>) {
    let name = type_name::<T>();
    if is_suspect(name) {
        reject_if_held(name, &held());
    }
}

#[inline(always)]
fn is_suspect(name: &str) -> bool {
    name.starts_with('&') || name.starts_with('(') || name.starts_with(OPTION)
}

#[cold]
#[track_caller]
fn reject_if_held(name: &str, held: &[&str]) {
    if let Some(advice) = advice(name, held) {
        panic!("no component has the type `{name}`: {advice}");
    }
}

/// Panics if `T`, which is about to be stored as one component, looks like a tuple of several.
///
/// A tuple type passes at once if `is_held` says that it is already used as a component. `held`
/// returns the names of the held types.
#[inline]
#[track_caller]
pub fn reject_bundle<T>(is_held: impl FnOnce() -> bool, held: impl FnOnce() -> Vec<&'static str>) {
    let name = type_name::<T>();
    if name.starts_with('(') && !is_held() && is_bundle(name, held) {
        panic!(
            "`{name}` would be stored as one component: call `set_all` to set each of its members, \
             or `set_all(id, (tuple,))` if the tuple is meant as one"
        );
    }
}

/// The advice for someone who asked for the missing type `asked`. `None` if the request does not
/// look like a mistake.
#[cold]
fn advice(asked: &str, held: &[&str]) -> Option<&'static str> {
    if !asked.starts_with('(') {
        let is_term = asked.trim_start_matches(OPTION).starts_with('&');
        return (is_term && held.contains(&fetched_type(asked)))
            .then_some("leave out the `&`, which only the terms of a query take");
    }
    lists_held_types(&members(asked), held)
        .then_some("name one type at a time, or use `query_one` or `remove_all` for several")
}

/// Whether the tuple type with this name looks like several components rather than one.
#[cold]
fn is_bundle(tuple: &str, held: impl FnOnce() -> Vec<&'static str>) -> bool {
    let members = members(tuple);
    if !could_be_components(&members) {
        return false;
    }
    let has_users_type = members.iter().any(|member| is_users_type(member));
    has_users_type || lists_held_types(&members, &held())
}

/// Whether the members of a tuple look like a list of held components, or of terms that fetch them.
/// `members` and `held` are both names of types.
fn lists_held_types(members: &[&str], held: &[&str]) -> bool {
    let is_held = |member: &&str| held.contains(&fetched_type(member));
    // A plain number or string is weak evidence, since it is often both a component and a part of a
    // tuple. So either all members must be held and none a primitive, whose name has no `::`. Or
    // some member must be held, and some member must be a user's type or a reference.
    let are_all_held = members.iter().all(|member| member.contains("::") && is_held(member));
    let is_evidence = |member: &&str| {
        is_users_type(fetched_type(member)) || member.starts_with('&') && *member != "&str"
    };
    could_be_components(members)
        && (are_all_held || members.iter().any(is_evidence) && members.iter().any(is_held))
}

/// Whether there are members, and all of them differ. An entity cannot have one type twice, so
/// `(Vec2, Vec2)` must be meant as one component.
fn could_be_components(members: &[&str]) -> bool {
    let is_repeated = |at: usize| members[..at].contains(&members[at]);
    !members.is_empty() && !(0..members.len()).any(is_repeated)
}

/// Whether `name` is a struct or an enum from outside the standard library, other than those in
/// [`OFTEN_IN_TUPLES`].
fn is_users_type(name: &str) -> bool {
    let Some((krate, _)) = name.split_once("::") else { return false };
    // In a reference, a tuple or an array, the text before the first `::` includes punctuation.
    krate.chars().all(|character| character.is_alphanumeric() || character == '_')
        && !["core", "alloc", "std"].contains(&krate)
        && !OFTEN_IN_TUPLES.iter().any(|ours| name.starts_with(ours))
}

/// The component type that a term fetches: `Pos` for `&Pos`, `&mut Pos` and `Option<&Pos>`. Any
/// other name is returned unchanged.
fn fetched_type(term: &str) -> &str {
    let optional = term.strip_prefix(OPTION).and_then(|rest| rest.strip_suffix('>'));
    let term = optional.filter(|inner| inner.starts_with('&')).unwrap_or(term);
    term.strip_prefix("&mut ").or(term.strip_prefix('&')).unwrap_or(term)
}

/// Splits the name of a tuple type into the names of its members. Commas inside a member's own
/// brackets do not split it.
fn members(tuple: &str) -> Vec<&str> {
    let mut depth = 0_usize;
    let is_separator = |character| {
        match character {
            '(' | '<' | '[' => depth += 1,
            ')' | '>' | ']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        character == ',' && depth == 0
    };
    let inside = &tuple[1..tuple.len() - 1];
    inside.split(is_separator).map(str::trim).filter(|member| !member.is_empty()).collect()
}
