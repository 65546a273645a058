//! Every part that any value of a table has, and which of them are spread over columns.

use std::collections::BTreeMap;

use super::column_type::ColumnType;
use crate::files::{FileError, Result};
use crate::reflect::cbor::Token;
use crate::reflect::fields::{MAX_SPREAD, key_path};
use crate::reflect::{FileErrorKind, Value};

/// A map with ever new keys would make a table without end.
pub const MAX_COLUMNS: usize = 1000;
/// The survey gives up here. Until then, a list may yet turn out too long to be spread.
const MAX_PARTS: usize = 4 * MAX_SPREAD * MAX_COLUMNS;

/// A tree, in the order in which its parts were first met. So a part comes after its parent.
#[derive(Default)]
pub struct Parts(Vec<Part>);

/// How the lists and the maps in one place are laid out.
#[derive(Clone, Copy, Default)]
pub struct Spread {
    /// Each item of a list has columns of its own. Otherwise the list is one cell of JSON.
    pub items: bool,
    /// The same for the entries of a map.
    pub entries: bool,
    /// The maps are variants of an enum, whose names go into the part's own column.
    pub variant: bool,
}

#[derive(Default)]
struct Part {
    path: String,
    /// That of the values which are neither lists nor maps, if there were any.
    scalars: Option<ColumnType>,
    longest_list: Option<usize>,
    /// The fewest and the most entries that a map had.
    map_lens: Option<(usize, usize)>,
    items: Vec<usize>,
    /// By the encoded key.
    entries: BTreeMap<Box<[u8]>, usize>,
    /// It is decided when the survey is over.
    spread: Spread,
}

impl Parts {
    pub fn new(roots: &[String]) -> Self {
        Self(roots.iter().map(|path| Part { path: path.clone(), ..Part::default() }).collect())
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    #[inline]
    pub fn spread(&self, part: usize) -> Spread {
        self.0[part].spread
    }

    #[inline]
    pub fn item(&self, part: usize, at: usize) -> Option<usize> {
        self.0[part].items.get(at).copied()
    }

    #[inline]
    pub fn entry(&self, part: usize, key: &[u8]) -> Option<usize> {
        self.0[part].entries.get(key).copied()
    }

    /// Takes in the next value. It recurses as deep as that nests, which the `depth` limit bounds.
    pub fn survey(&mut self, part: usize, input: &mut &[u8]) -> Result<()> {
        let token = Token::take(input);
        let seen = &mut self.0[part];
        match token {
            Token::List(len) => {
                seen.longest_list = seen.longest_list.max(Some(len));
                if seen.longest_list <= Some(MAX_SPREAD) {
                    return (0..len).try_for_each(|at| self.survey_item(part, at, input));
                }
            }
            Token::Map(len) => {
                let (fewest, most) = seen.map_lens.unwrap_or((len, len));
                seen.map_lens = Some((fewest.min(len), most.max(len)));
                return (0..len).try_for_each(|_| self.survey_entry(part, input));
            }
            _ => {
                seen.scalars =
                    Some(seen.scalars.unwrap_or(ColumnType::Null).join(ColumnType::of(token)))
            }
        }
        (0..token.parts()).for_each(|_| _ = Token::take_value(input));
        Ok(())
    }

    /// Decides how each part is laid out. Gives those that have a column, with its path and kind.
    pub fn settle(&mut self) -> impl Iterator<Item = (usize, &str, ColumnType)> {
        // The items of a list that stays whole have no columns, and neither have their parts.
        let mut is_hidden = vec![false; self.len()];
        for (at, part) in self.0.iter_mut().enumerate() {
            part.spread = Spread {
                items: matches!(part.longest_list, Some(1..=MAX_SPREAD)),
                entries: !part.entries.is_empty(),
                variant: part.looks_like_an_enum(),
            };
            let hides_entries = is_hidden[at];
            part.items
                .iter()
                .for_each(|&item| is_hidden[item] = hides_entries || !part.spread.items);
            part.entries.values().for_each(|&entry| is_hidden[entry] = hides_entries);
        }
        let shown = self.0.iter().enumerate().filter(move |&(at, _)| !is_hidden[at]);
        shown.filter_map(|(at, part)| Some((at, &*part.path, part.own_kind()?)))
    }

    fn survey_item(&mut self, list: usize, at: usize, input: &mut &[u8]) -> Result<()> {
        if self.item(list, at).is_none() {
            let item = self.add(format!("{}[{at}]", self.0[list].path))?;
            self.0[list].items.push(item);
        }
        self.survey(self.0[list].items[at], input)
    }

    fn survey_entry(&mut self, map: usize, input: &mut &[u8]) -> Result<()> {
        let key = Token::take_value(input);
        let entry = match self.entry(map, key) {
            Some(entry) => entry,
            None => {
                let entry = self.add(key_path(&self.0[map].path, &Value::decode(key)))?;
                self.0[map].entries.insert(key.into(), entry);
                entry
            }
        };
        self.survey(entry, input)
    }

    #[cold]
    fn add(&mut self, path: String) -> Result<usize> {
        if self.len() == MAX_PARTS {
            return Err(too_many_fields());
        }
        self.0.push(Part { path, ..Part::default() });
        Ok(self.len() - 1)
    }
}

impl Part {
    /// A file has no types. A variant with contents is a map of one entry, and so is a struct of one
    /// field. But a variant is one of several names, or else is spelled with a capital.
    fn looks_like_an_enum(&self) -> bool {
        let names = self.entries.keys().map(|key| match Token::take(&mut &**key) {
            Token::Text(name) => Some(name),
            _ => None,
        });
        let Some(names) = names.collect::<Option<Vec<_>>>() else { return false };
        let has_several_names = names.len() > 1 || self.scalars == Some(ColumnType::Text);
        self.map_lens == Some((1, 1))
            && (has_several_names || names.iter().all(|name| name.starts_with(char::is_uppercase)))
    }

    /// The kind of its own column, if it needs one.
    fn own_kind(&self) -> Option<ColumnType> {
        let has_whole_lists = self.longest_list.is_some() && !self.spread.items;
        let has_whole_maps = self.map_lens.is_some() && !self.spread.entries;
        let whole = (has_whole_lists || has_whole_maps).then_some(ColumnType::Json);
        let names = self.spread.variant.then_some(ColumnType::Text);
        [self.scalars, whole, names].into_iter().flatten().reduce(ColumnType::join)
    }
}

pub fn too_many_fields() -> FileError {
    FileError::new(
        FileErrorKind::Limit,
        format!("it has over {MAX_COLUMNS} fields: use --format jsonl"),
    )
}
