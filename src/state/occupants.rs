//! One page of the *roster*, the set of living entities. It records which of 128 consecutive keys
//! have a living entity, their *occupant*.
//!
//! A *key* is an entity id without its generation. An *offset* is the position of a key in its
//! page. A *signature* is the set of component columns in which an entity may have a value.

use triomphe::Arc;

use super::signature::Signature;
use crate::id::{EntityId, Key, PAGE_LEN};
use crate::storage::{Leaf, Mask, Meter, make_mut};

/// The occupied offsets of a page, with the generation and the [`Signature`] of each occupant.
///
/// A vacant offset keeps its stale generation and signature, so a despawn writes only the mask.
#[derive(Clone, Default)]
pub struct Occupants {
    mask: Mask,
    /// The generation at each offset, or `None` while all are 0.
    generations: Option<Arc<[u32; PAGE_LEN]>>,
    /// The signature at each offset, or `None` while all are `common_signature`. That is the usual
    /// case where entities of one kind are spawned together.
    signatures: Option<Arc<[Signature; PAGE_LEN]>>,
    common_signature: Signature,
}

impl Occupants {
    /// A page in which every offset is occupied in generation 0.
    pub fn full() -> Self {
        Self { mask: Mask::FULL, ..Self::default() }
    }

    /// The generation at each offset. It is meaningless at a vacant offset.
    #[inline]
    pub fn generations(&self) -> &[u32; PAGE_LEN] {
        self.generations.as_deref().unwrap_or(&[0; PAGE_LEN])
    }

    /// The id of the occupant of `key`, which must be occupied.
    #[inline]
    pub fn id(&self, key: Key) -> EntityId {
        key.id(self.generations()[key.offset()])
    }

    /// Whether `offset` has an occupant of this generation.
    #[inline]
    pub fn holds(&self, offset: usize, generation: u32) -> bool {
        self.mask.contains(offset) && self.generations()[offset] == generation
    }

    #[inline]
    pub fn signature(&self, offset: usize) -> Signature {
        self.signatures.as_ref().map_or(self.common_signature, |signatures| signatures[offset])
    }

    /// Marks `offset` as occupied, and returns the stale signature that is stored there, so that
    /// the caller can skip writing an equal one.
    #[inline]
    pub fn insert(&mut self, offset: usize, generation: u32) -> Signature {
        self.mask.insert(offset);
        if self.generations.is_some() || generation != 0 {
            make_mut(self.generations.get_or_insert_with(zero_generations))[offset] = generation;
        }
        self.signature(offset)
    }

    #[inline]
    pub fn set_signature(&mut self, offset: usize, signature: Signature) {
        match &mut self.signatures {
            Some(signatures) => make_mut(signatures)[offset] = signature,
            None => self.set_signatures(Mask::only(offset), signature),
        }
    }

    /// Sets the signature at each of `offsets`, which must all be occupied.
    pub fn set_signatures(&mut self, offsets: Mask, signature: Signature) {
        if offsets == self.mask {
            // All occupants agree now, so the array is not needed.
            self.signatures = None;
            self.common_signature = signature;
        } else if self.signatures.is_some() || signature != self.common_signature {
            let spread = || Arc::new([self.common_signature; PAGE_LEN]);
            let signatures = make_mut(self.signatures.get_or_insert_with(spread));
            offsets.offsets().for_each(|offset| signatures[offset] = signature);
        }
    }

    #[inline]
    pub fn remove(&mut self, offset: usize) {
        self.mask.remove(offset);
    }

    /// The offsets that are occupied in only one of the pages, or by different generations.
    pub fn offsets_unlike(&self, other: &Self) -> Mask {
        let in_one = self.mask ^ other.mask;
        if self.address() == other.address() {
            return in_one;
        }
        let ours = self.generations();
        let theirs = other.generations();
        in_one | (self.mask & Mask::from_fn(|offset| ours[offset] != theirs[offset]))
    }
}

#[cold]
fn zero_generations() -> Arc<[u32; PAGE_LEN]> {
    Arc::new([0; PAGE_LEN])
}

impl Leaf for Occupants {
    #[inline]
    fn mask(&self) -> &Mask {
        &self.mask
    }

    /// The address of the generations, by which a diff recognises a shared page. The signatures are
    /// only an optimisation, so two pages that differ in them still count as the same.
    fn address(&self) -> usize {
        self.generations.as_ref().map_or(0, |generations| generations.heap_ptr().addr())
    }

    fn measure(&self, meter: &mut Meter) {
        if let Some(generations) = &self.generations {
            meter.enter(&**generations);
        }
        if let Some(signatures) = &self.signatures {
            meter.enter(&**signatures);
        }
    }
}
