//! The living entities of one page.

use triomphe::Arc;

use super::cow::make_mut;
use super::mask::Mask;
use super::meter::Meter;
use super::signature::Signature;
use super::tree::Leaf;
use crate::id::PAGE_SLOTS;

/// Which slots are occupied, with each occupant's generation and signature. Those linger in a
/// vacant slot, so that a despawn writes only the mask.
#[derive(Clone, Default)]
pub struct Occupants {
    mask: Mask,
    /// `None` while all are 0.
    generations: Option<Arc<[u32; PAGE_SLOTS]>>,
    signatures: Signatures,
}

#[derive(Clone)]
enum Signatures {
    /// The usual case where entities of one kind lie together.
    Same(Signature),
    Each(Arc<[Signature; PAGE_SLOTS]>),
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
    pub fn generations(&self) -> &[u32; PAGE_SLOTS] {
        self.generations.as_deref().unwrap_or(&[0; PAGE_SLOTS])
    }

    #[inline]
    pub fn holds(&self, slot: usize, generation: u32) -> bool {
        self.mask.contains(slot) && self.generations()[slot] == generation
    }

    #[inline]
    pub fn signature(&self, slot: usize) -> Signature {
        match &self.signatures {
            Signatures::Same(signature) => *signature,
            Signatures::Each(signatures) => signatures[slot],
        }
    }

    /// Returns the signature that the slot happens to have.
    #[inline]
    pub fn insert(&mut self, slot: usize, generation: u32) -> Signature {
        self.mask.insert(slot);
        if self.generations.is_some() || generation != 0 {
            make_mut(self.generations.get_or_insert_with(zeros))[slot] = generation;
        }
        self.signature(slot)
    }

    #[inline]
    pub fn set_signature(&mut self, slot: usize, signature: Signature) {
        match &mut self.signatures {
            Signatures::Each(signatures) => make_mut(signatures)[slot] = signature,
            Signatures::Same(_) => self.set_signatures(Mask::only(slot), signature),
        }
    }

    /// For some of the occupants.
    pub fn set_signatures(&mut self, slots: Mask, signature: Signature) {
        if slots == self.mask {
            self.signatures = Signatures::Same(signature);
        }
        match &mut self.signatures {
            Signatures::Same(same) if *same == signature => {}
            Signatures::Same(others) => {
                self.signatures = Signatures::Each(Arc::new([*others; PAGE_SLOTS]));
                self.set_signatures(slots, signature);
            }
            Signatures::Each(signatures) => {
                let signatures = make_mut(signatures);
                slots.slots().for_each(|slot| signatures[slot] = signature);
            }
        }
    }

    #[inline]
    pub fn remove(&mut self, slot: usize) {
        self.mask.remove(slot);
    }

    /// The slots whose occupants differ.
    pub fn slots_unlike(&self, other: &Self) -> Mask {
        let mut unlike = self.mask ^ other.mask;
        if self.address() != other.address() {
            let (ours, theirs) = (self.generations(), other.generations());
            let in_both = (self.mask & other.mask).slots();
            in_both.filter(|&slot| ours[slot] != theirs[slot]).for_each(|slot| unlike.insert(slot));
        }
        unlike
    }
}

#[cold]
fn zeros() -> Arc<[u32; PAGE_SLOTS]> {
    Arc::new([0; PAGE_SLOTS])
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

    fn measure(&self, meter: &mut Meter, _: usize) {
        if let Some(generations) = &self.generations {
            meter.enter(&**generations);
        }
        if let Signatures::Each(signatures) = &self.signatures {
            meter.enter(&**signatures);
        }
    }
}
