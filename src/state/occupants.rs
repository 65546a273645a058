//! The living entities of a world, by key.
//!
//! A *key* is an entity id without its generation, and its *occupant* is the living entity there.
//! An *offset* is the position of a key in its page. A *signature* is the set of component columns
//! in which an entity may have a value.

use triomphe::Arc;

use super::signature::Signature;
use crate::id::{EntityId, Key, PAGE_LEN};
use crate::storage::{Mask, Meter, Pages, Payload, Tree, make_mut};

/// The occupied keys, with the generation and the [`Signature`] of each occupant.
pub type Occupants = Tree<BlockDetails>;

/// The details of the pages of one block. A page that it lacks has [`Details::NONE`].
#[derive(Clone, Default)]
pub struct BlockDetails(Option<Pages<Details>>);

/// The generations and the signatures of one page.
///
/// A vacant offset keeps its stale generation and signature, so a despawn writes only the mask.
#[derive(Clone, Default)]
pub struct Details {
    /// The generation at each offset, or `None` while all are 0.
    generations: Option<Arc<[u32; PAGE_LEN]>>,
    /// The signature at each offset, or `None` while all are `common_signature`. That is the usual
    /// case among entities of one kind.
    signatures: Option<Arc<[Signature; PAGE_LEN]>>,
    common_signature: Signature,
}

/// The occupants of one page.
#[derive(Clone, Copy)]
pub struct PageOccupants<'a> {
    pub mask: Mask,
    details: &'a Details,
}

impl Occupants {
    #[inline]
    pub fn page(&self, number: u64) -> PageOccupants<'_> {
        match self.block_of_page(number) {
            Some(block) => PageOccupants {
                mask: block.masks.of_page(number),
                details: block.payload.page(number),
            },
            None => PageOccupants { mask: Mask::EMPTY, details: Details::NONE },
        }
    }
}

impl BlockDetails {
    #[inline]
    pub fn page(&self, number: u64) -> &Details {
        self.0.as_ref().and_then(|pages| pages.get(number)).unwrap_or(Details::NONE)
    }

    /// The details of a page of this block, for writing.
    #[inline]
    pub fn page_mut(&mut self, number: u64) -> &mut Details {
        self.0.get_or_insert_with(|| Pages::new(number)).entry(number).0
    }

    /// Whether any generation may be other than 0.
    pub fn has_generations(&self) -> bool {
        self.0.iter().flat_map(Pages::items).any(|details| details.generations.is_some())
    }
}

impl Details {
    /// Generation 0 and the empty signature at every offset.
    const NONE: &'static Self =
        &Self { generations: None, signatures: None, common_signature: Signature::EMPTY };

    /// The generation at an offset. It is meaningless at a vacant one.
    #[inline]
    pub fn generation(&self, offset: usize) -> u32 {
        self.generations()[offset % PAGE_LEN]
    }

    #[inline]
    pub fn generations(&self) -> &[u32; PAGE_LEN] {
        self.generations.as_deref().unwrap_or(&[0; PAGE_LEN])
    }

    pub fn set_generation(&mut self, offset: usize, generation: u32) {
        make_mut(self.generations.get_or_insert_with(|| Arc::new([0; PAGE_LEN])))[offset] =
            generation;
    }

    #[inline]
    pub fn signature(&self, offset: usize) -> Signature {
        self.signatures.as_ref().map_or(self.common_signature, |signatures| signatures[offset])
    }

    /// Sets the signature at each of `offsets`, which must be among those that are `occupied`.
    #[inline]
    pub fn set_signatures(&mut self, offsets: Mask, occupied: Mask, signature: Signature) {
        if offsets == occupied {
            // All occupants agree now, so the array is not needed.
            self.signatures = None;
            self.common_signature = signature;
        } else if self.signatures.is_some() || signature != self.common_signature {
            let spread = || Arc::new([self.common_signature; PAGE_LEN]);
            let signatures = make_mut(self.signatures.get_or_insert_with(spread));
            offsets.offsets().for_each(|offset| signatures[offset] = signature);
        }
    }

    /// Whether the signature at each of `offsets` has all columns of `signature`.
    pub fn all_include(&self, offsets: Mask, signature: Signature) -> bool {
        let includes = |stored: Signature| stored | signature == stored;
        match &self.signatures {
            Some(signatures) => offsets.offsets().all(|offset| includes(signatures[offset])),
            None => includes(self.common_signature),
        }
    }

    /// Adds columns to the signature at each of `offsets`, which must be among the `occupied`.
    pub fn widen_signatures(&mut self, offsets: Mask, occupied: Mask, added: Signature) {
        match &mut self.signatures {
            Some(signatures) => {
                let signatures = make_mut(signatures);
                offsets
                    .offsets()
                    .for_each(|offset| signatures[offset] = signatures[offset] | added);
            }
            None => self.set_signatures(offsets, occupied, self.common_signature | added),
        }
    }

    /// The address of the generations, by which a diff recognises a shared page. The signatures are
    /// only an optimisation, so two pages that differ in them still count as the same.
    fn address(&self) -> usize {
        self.generations.as_ref().map_or(0, |generations| generations.heap_ptr().addr())
    }
}

impl PageOccupants<'_> {
    /// The id of the occupant of `key`, which must be occupied.
    #[inline]
    pub fn id(&self, key: Key) -> EntityId {
        key.id(self.details.generation(key.offset()))
    }

    /// The offsets that are occupied in only one of the pages, or by different generations.
    pub fn offsets_unlike(&self, other: &Self) -> Mask {
        let in_one = self.mask ^ other.mask;
        if self.details.address() == other.details.address() {
            return in_one;
        }
        let [ours, theirs] = [self, other].map(|page| page.details.generations());
        in_one | (self.mask & Mask::from_fn(|offset| ours[offset] != theirs[offset]))
    }
}

impl Payload for BlockDetails {
    fn page_addresses(&self, number: u64) -> [usize; 2] {
        [self.page(number).address(), 0]
    }

    fn addresses(&self) -> [usize; 2] {
        [self.0.as_ref().map_or(0, Pages::address), 0]
    }

    fn measure(&self, meter: &mut Meter) {
        let Some(pages) = &self.0 else { return };
        for details in pages.measure(meter) {
            if let Some(generations) = &details.generations {
                meter.enter(&**generations);
            }
            if let Some(signatures) = &details.signatures {
                meter.enter(&**signatures);
            }
        }
    }
}
