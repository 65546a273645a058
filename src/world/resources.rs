//! Editing resources: values that belong to the world itself, at most one of each type.
//!
//! Code that handles components and resources alike treats a resource as a component of the
//! reserved id `WORLD`. Values that were loaded without their Rust types appear as one
//! `UnknownComponents`. That is only a copy of the stored values, so borrowing it for writing
//! panics.

use std::any::type_name;

use super::Draft;
use crate::component::Component;
use crate::error::Error;
use crate::id::WORLD;
use crate::state::UnknownComponents;
use crate::storage::BoxedValue;

impl Draft {
    /// Adds a resource, or replaces the resource of the same type. O(r) for `r` resources.
    ///
    /// ```
    /// # let mut draft = stillframe::Draft::new();
    /// draft.set_resource("day");
    /// draft.set_resource("night");
    /// assert_eq!(draft.resource(), Some(&"night"));
    /// ```
    pub fn set_resource<T: Component>(&mut self, value: T) {
        self.state_mut().set_value(WORLD, BoxedValue::new(value));
    }

    /// The resource of type `T`, for writing, if there is one. O(r) for `r` resources. The
    /// value is cloned if another version holds it.
    ///
    /// ```
    /// # let mut draft = stillframe::Draft::new();
    /// draft.set_resource(0_u64);
    /// *draft.resource_mut::<u64>().unwrap() += 1;
    /// assert_eq!(draft.resource(), Some(&1_u64));
    /// ```
    #[track_caller]
    pub fn resource_mut<T: Component>(&mut self) -> Option<&mut T> {
        UnknownComponents::reject_mutable_borrow::<T>();
        self.state_mut().resources_mut().get_mut()
    }

    /// Removes and returns the resource of type `T`, if there is one. O(r) for `r` resources.
    /// The value is cloned if another version holds it.
    ///
    /// ```
    /// # let mut draft = stillframe::Draft::new();
    /// draft.set_resource("storm");
    /// assert_eq!(draft.remove_resource(), Some("storm"));
    /// ```
    #[track_caller]
    pub fn remove_resource<T: Component>(&mut self) -> Option<T> {
        // Resources that were loaded without their types are stored apart from the typed ones.
        if UnknownComponents::is::<T>() {
            return self.state_mut().unknown_mut().take_all(WORLD.key());
        }
        self.state_mut().resources_mut().remove::<T>()?.into_inner()
    }

    /// Calls `f` with both the draft and its resource of type `T`, so that `f` can write to both.
    /// O(r) for `r` resources. The value is cloned if another version holds it.
    ///
    /// The resource is taken out of the draft while `f` runs, so a snapshot taken inside `f` lacks
    /// it. It is put back afterwards, even if `f` panics.
    ///
    /// ```
    /// #[derive(Clone, Debug, PartialEq)]
    /// struct Treasury(u32);
    ///
    /// # let mut draft = stillframe::Draft::new();
    /// draft.set_resource(Treasury(0));
    /// draft.spawn_batch([(10_u32,), (20_u32,)]);
    /// draft.lend_resource(|draft, treasury: &mut Treasury| {
    ///     draft.query_mut::<&mut u32>().for_each(|gold| treasury.0 += std::mem::take(gold));
    /// })?;
    /// assert_eq!(draft.resource(), Some(&Treasury(30)));
    /// # Ok::<(), stillframe::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchResource`] if the draft has no `T`. In that case `f` is not called.
    ///
    /// [`Error::ResourceSetWhileLent`] if `f` has given the draft another `T`. The new `T` stays,
    /// as do the other edits of `f`, and the lent `T` is dropped.
    #[track_caller]
    pub fn lend_resource<T: Component, R>(
        &mut self,
        f: impl FnOnce(&mut Self, &mut T) -> R,
    ) -> Result<R, Error> {
        UnknownComponents::reject_mutable_borrow::<T>();
        let mut loan = Loan { value: self.state_mut().resources_mut().remove::<T>(), draft: self };
        let value = loan.value.as_mut().and_then(BoxedValue::downcast_mut);
        let resource = type_name::<T>();
        let result = f(loan.draft, value.ok_or(Error::NoSuchResource { resource })?);
        if loan.draft.resource::<T>().is_some() {
            return Err(Error::ResourceSetWhileLent { resource });
        }
        Ok(result)
    }
}

/// A resource that has been taken out of a draft. Dropping the loan puts the resource back, unless
/// the draft has another of the same type by then.
struct Loan<'a> {
    draft: &'a mut Draft,
    /// `None` if the draft had no such resource.
    value: Option<BoxedValue>,
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        let resources = self.draft.state_mut().resources_mut();
        if let Some(value) = self.value.take()
            && resources.by_id(value.component_id()).is_none()
        {
            resources.set(value);
        }
    }
}
