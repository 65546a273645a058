//! Catches the spelling of a query or of a bundle where one component type belongs.
//!
//! `&Pos` and `(Pos, Vel)` are valid component types, so the compiler cannot refuse them. A type's
//! name is a constant, so for every other type these checks compile to nothing.

use std::any::type_name;

const OPTION: &str = "core::option::Option<";
/// These are more often a part of a component than one of their own.
const OFTEN_IN_TUPLES: [&str; 2] = ["stillframe::id::EntityId", "stillframe::component::Opaque<"];

/// Panics for `&Pos` written for `Pos`, and for `(Pos, Vel)` written for each of the two.
///
/// Call it when no `T` was found. `held` gives the names of the types that are there.
#[inline]
#[track_caller]
pub fn reject_query_syntax<T>(held: impl FnOnce() -> Vec<&'static str>) {
    let name = type_name::<T>();
    let is_suspect = name.starts_with('&') || name.starts_with('(') || name.starts_with(OPTION);
    if is_suspect && let Some(advice) = advice(name, &held()) {
        panic!("no component has the type `{name}`: {advice}");
    }
}

/// Panics for a tuple of components that is about to be stored as one component. A tuple type that
/// `is_held` as a component already passes at once.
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

#[cold]
fn is_bundle(tuple: &str, held: impl FnOnce() -> Vec<&'static str>) -> bool {
    let members = members(tuple);
    if !could_be_components(&members) {
        return false;
    }
    let has_users_type = members.iter().any(|member| is_users_type(member));
    has_users_type || lists_held_types(&members, &held())
}

/// Whether the members of a tuple look like a list of the components that are there.
fn lists_held_types(members: &[&str], held: &[&str]) -> bool {
    // A plain number or string says little: it is often both a component and a part of a tuple.
    let is_held = |member: &&str| held.contains(&fetched_type(member));
    let is_telling = |member: &&str| {
        is_users_type(fetched_type(member)) || member.starts_with('&') && *member != "&str"
    };
    let are_all_held = members.iter().all(|member| member.contains("::") && is_held(member));
    could_be_components(members)
        && (are_all_held || members.iter().any(is_telling) && members.iter().any(is_held))
}

/// An entity cannot have one type twice, so `(Vec2, Vec2)` is meant as one component.
fn could_be_components(members: &[&str]) -> bool {
    let is_repeated = |at: usize| members[..at].contains(&members[at]);
    !members.is_empty() && !(0..members.len()).any(is_repeated)
}

fn is_users_type(name: &str) -> bool {
    let krate = name.split_once("::").map(|(krate, _)| krate);
    let is_identifier = |krate: &str| krate.chars().all(|c| c.is_alphanumeric() || c == '_');
    let is_standard = |krate| ["core", "alloc", "std"].contains(&krate);
    krate.is_some_and(|krate| is_identifier(krate) && !is_standard(krate))
        && !OFTEN_IN_TUPLES.iter().any(|ours| name.starts_with(ours))
}

/// `Pos`, for `&Pos`, `&mut Pos`, `Option<&Pos>` and `Pos` itself.
fn fetched_type(term: &str) -> &str {
    let optional = term.strip_prefix(OPTION).and_then(|rest| rest.strip_suffix('>'));
    let term = optional.filter(|inner| inner.starts_with('&')).unwrap_or(term);
    term.strip_prefix("&mut ").or(term.strip_prefix('&')).unwrap_or(term)
}

/// Splits the name of a tuple type at its own commas, and not at those of its members.
fn members(tuple: &str) -> Vec<&str> {
    let mut depth = 0_usize;
    let is_separator = |letter| {
        match letter {
            '(' | '<' | '[' => depth += 1,
            ')' | '>' | ']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        letter == ',' && depth == 0
    };
    let inside = &tuple[1..tuple.len() - 1];
    inside.split(is_separator).map(str::trim).filter(|member| !member.is_empty()).collect()
}
