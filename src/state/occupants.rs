//! The living entities of one page.

use triomphe::Arc;

use super::signature::Signature;
use crate::id::{EntityId, Key, PAGE_LEN};
use crate::storage::{Leaf, Mask, Meter, make_mut};

/// Which offsets are occupied, with each occupant's generation and signature. Those linger in a
/// vacant offset, so that a despawn writes only the mask.
#[derive(Clone, Default)]
pub struct Occupants {
    mask: Mask,
    /// `None` while all are 0.
    generations: Option<Arc<[u32; PAGE_LEN]>>,
    signatures: Signatures,
}

#[derive(Clone)]
enum Signatures {
    /// The usual case where entities of one kind lie together.
    Same(Signature),
    Each(Arc<[Signature; PAGE_LEN]>),
}

impl Default for Signatures {
    fn default() -> Self {
        Self::Same(Signature::default())
    }
}

impl Occupants {
    /// A page of first generations.
    pub fn full() -> Self {
        Self { mask: Mask::FULL, ..Self::default() }
    }

    #[inline]
    pub fn generations(&self) -> &[u32; PAGE_LEN] {
        self.generations.as_deref().unwrap_or(&[0; PAGE_LEN])
    }

    /// The id of a key that is occupied.
    #[inline]
    pub fn id(&self, key: Key) -> EntityId {
        key.id(self.generations()[key.offset()])
    }

    #[inline]
    pub fn holds(&self, offset: usize, generation: u32) -> bool {
        self.mask.contains(offset) && self.generations()[offset] == generation
    }

    #[inline]
    pub fn signature(&self, offset: usize) -> Signature {
        match &self.signatures {
            Signatures::Same(signature) => *signature,
            Signatures::Each(signatures) => signatures[offset],
        }
    }

    /// Returns the signature that was left at the offset.
    #[inline]
    pub fn insert(&mut self, offset: usize, generation: u32) -> Signature {
        self.mask.insert(offset);
        if self.generations.is_some() || generation != 0 {
            make_mut(self.generations.get_or_insert_with(zeros))[offset] = generation;
        }
        self.signature(offset)
    }

    #[inline]
    pub fn set_signature(&mut self, offset: usize, signature: Signature) {
        match &mut self.signatures {
            Signatures::Each(signatures) => make_mut(signatures)[offset] = signature,
            Signatures::Same(_) => self.set_signatures(Mask::only(offset), signature),
        }
    }

    /// For some of the occupants.
    pub fn set_signatures(&mut self, offsets: Mask, signature: Signature) {
        if offsets == self.mask {
            self.signatures = Signatures::Same(signature);
        }
        match &mut self.signatures {
            Signatures::Same(same) if *same == signature => {}
            Signatures::Same(others) => {
                self.signatures = Signatures::Each(Arc::new([*others; PAGE_LEN]));
                self.set_signatures(offsets, signature);
            }
            Signatures::Each(signatures) => {
                let signatures = make_mut(signatures);
                offsets.offsets().for_each(|offset| signatures[offset] = signature);
            }
        }
    }

    #[inline]
    pub fn remove(&mut self, offset: usize) {
        self.mask.remove(offset);
    }

    /// The offsets whose occupants differ.
    pub fn offsets_unlike(&self, other: &Self) -> Mask {
        let mut unlike = self.mask ^ other.mask;
        if self.address() != other.address() {
            let ours = self.generations();
            let theirs = other.generations();
            unlike = unlike | self.mask & Mask::from_fn(|at| ours[at] != theirs[at]);
        }
        unlike
    }
}

#[cold]
fn zeros() -> Arc<[u32; PAGE_LEN]> {
    Arc::new([0; PAGE_LEN])
}

impl Leaf for Occupants {
    #[inline]
    fn mask(&self) -> &Mask {
        &self.mask
    }

    /// Signatures are no part of what a world is, so they do not count.
    fn address(&self) -> usize {
        self.generations.as_ref().map_or(0, |generations| generations.heap_ptr().addr())
    }

    fn measure(&self, meter: &mut Meter) {
        if let Some(generations) = &self.generations {
            meter.enter(&**generations);
        }
        if let Signatures::Each(signatures) = &self.signatures {
            meter.enter(&**signatures);
        }
    }
}
