//! Lends the columns and the resources of a state one by one, with the borrows checked at run time.
//!
//! A *loan* lasts as long as the whole lending does, so nothing is ever given back. That is what
//! lets one `&mut State` be split in safe code, in whatever order the parts are asked for.

use std::any::TypeId;
use std::mem;
use std::sync::Mutex;

use super::State;
use super::claims::{Claims, ColumnLender, Writes};
use super::columns::SharedColumn;
use super::hierarchy::Hierarchy;
use super::roster::Roster;
use super::type_table::TypeTable;
use super::unknown::{UnknownColumns, UnknownComponents};
use crate::component::{Component, reject_query_syntax};
use crate::storage::{AnyValue, BoxedValue};
use crate::threads::lock;

/// A state that is split into its parts.
pub struct Lending<'w> {
    pub roster: &'w Roster,
    pub hierarchy: &'w Hierarchy,
    types: &'w TypeTable,
    unknown: &'w UnknownColumns,
    columns: Loans<'w, SharedColumn>,
    resources: Loans<'w, BoxedValue>,
    resource_names: Vec<&'static str>,
}

/// The loans of the columns, or of the resources, by type. A type that the world lacks is listed
/// once it is asked for, so that a clash is found whatever the world holds.
struct Loans<'w, T>(Mutex<Vec<(TypeId, Loan<'w, T>)>>);

/// How one part is lent. `None` stands for a part that the world lacks.
enum Loan<'w, T> {
    Free(Option<&'w mut T>),
    Read(Option<&'w T>),
    Written,
}

impl State {
    /// Splits the state. It takes time linear in the number of types.
    pub fn lend_parts(&mut self) -> Lending<'_> {
        let resource_names = self.resources.type_names();
        let columns = self.columns.list.iter_mut().map(|column| (column.component().1, column));
        let resources = self.resources.values_mut().map(|value| (value.component_id(), value));
        Lending {
            roster: &self.roster,
            hierarchy: &self.hierarchy,
            types: &self.columns.types,
            unknown: &self.columns.unknown,
            columns: Loans::new(columns),
            resources: Loans::new(resources),
            resource_names,
        }
    }
}

impl Lending<'_> {
    /// The claims of a query or a view, which borrow each column when it is asked for.
    #[inline]
    pub fn claims<'p, W: Writes<'p>>(&'p self) -> Claims<'p, W> {
        Claims::on_loan(self.types, self.unknown, &self.columns)
    }

    /// Panics if the resource is lent for writing.
    #[track_caller]
    pub fn resource<T: Component>(&self) -> Option<&T> {
        if UnknownComponents::is::<T>() {
            return <dyn AnyValue>::downcast(self.unknown.as_resource()?);
        }
        let value = self.resources.read(TypeId::of::<T>(), std::any::type_name::<T>());
        if value.is_none() {
            reject_query_syntax::<T>(|| self.resource_names.clone());
        }
        value?.downcast()
    }

    /// Panics if the resource is lent already.
    #[track_caller]
    pub fn resource_mut<T: Component>(&self) -> Option<&mut T> {
        UnknownComponents::reject_mutable_borrow::<T>();
        let value = self.resources.write(TypeId::of::<T>(), std::any::type_name::<T>());
        if value.is_none() {
            reject_query_syntax::<T>(|| self.resource_names.clone());
        }
        value?.downcast_mut()
    }
}

impl<'w, T> Loans<'w, T> {
    fn new(parts: impl Iterator<Item = (TypeId, &'w mut T)>) -> Self {
        Self(Mutex::new(parts.map(|(id, part)| (id, Loan::Free(Some(part)))).collect()))
    }

    #[track_caller]
    fn read(&self, id: TypeId, name: &str) -> Option<&'w T> {
        let lent = self.update(id, |loan| match loan {
            Loan::Free(part) => {
                let part = part.map(|part| &*part);
                (Loan::Read(part), Some(part))
            }
            Loan::Read(part) => (Loan::Read(part), Some(part)),
            Loan::Written => (Loan::Written, None),
        });
        let Some(part) = lent else {
            panic!(
                "`{name}` is lent for writing, so nothing else can read it or filter by it: read it \
                 through the view that writes it, or from a snapshot taken before `parts`"
            );
        };
        part
    }

    #[track_caller]
    fn write(&self, id: TypeId, name: &str) -> Option<&'w mut T> {
        let lent = self.update(id, |loan| match loan {
            Loan::Free(part) => (Loan::Written, Some(part)),
            lent => (lent, None),
        });
        let Some(part) = lent else {
            panic!(
                "`{name}` is lent already, so it cannot be lent for writing: ask for it once, or \
                 read it from a snapshot taken before `parts`. A loan lasts as long as the `Parts`"
            );
        };
        part
    }

    /// Replaces the loan of a type by the first result of `change`, and returns the second.
    fn update<R>(&self, id: TypeId, change: impl FnOnce(Loan<'w, T>) -> (Loan<'w, T>, R)) -> R {
        let mut loans = lock(&self.0);
        let position = loans.iter().position(|&(other, _)| other == id).unwrap_or_else(|| {
            loans.push((id, Loan::Free(None)));
            loans.len() - 1
        });
        let (loan, result) = change(mem::replace(&mut loans[position].1, Loan::Written));
        loans[position].1 = loan;
        result
    }
}

impl ColumnLender for Loans<'_, SharedColumn> {
    fn read(&self, id: TypeId, name: &str) -> Option<&SharedColumn> {
        Self::read(self, id, name)
    }

    fn write(&self, id: TypeId, name: &str) -> Option<&mut SharedColumn> {
        Self::write(self, id, name)
    }
}
