//! Ways through a query that hold several of its items at once.

use super::lane::Lane;
use super::opened::Opened;
use super::term::Term;
use super::{Query, QueryIter};
use crate::id::EntityId;
use crate::storage::BlockMask;

impl<'w, Q: Query> QueryIter<'w, Q> {
    /// The items of these entities, in the order of the list. O(m log m) for `m` ids, and a look-up
    /// or a write for each of their pages.
    ///
    /// An id that is not alive or does not match is skipped, and so is one that has come before.
    ///
    /// ```
    /// # let mut draft = stillframe::Draft::new();
    /// let ids = draft.spawn_batch([(0_usize,); 3]);
    /// for (place, rank) in draft.query_mut::<&mut usize>().among([ids[2], ids[0]]).enumerate() {
    ///     *rank = place + 1;
    /// }
    /// assert!(draft.query::<&usize>().eq(&[2, 0, 1]));
    /// ```
    ///
    /// # Panics
    ///
    /// If an item has been taken already.
    #[track_caller]
    pub fn among<I: IntoIterator<Item = EntityId>>(
        self,
        ids: I,
    ) -> impl Iterator<Item = Q::Item<'w>> + use<'w, Q, I> {
        let mut join = self.into_parts().1.join;
        join.assert_unstarted();
        // Cursors only go forward, and give each block out once.
        let mut wanted = Vec::from_iter(ids.into_iter().zip(0_usize..));
        let mut items = Vec::from_iter(wanted.iter().map(|_| None));
        wanted.retain(|&(id, _)| join.roster().contains(id));
        wanted.sort_unstable();
        wanted.dedup_by_key(|&mut (id, _)| id);

        for in_block in wanted.chunk_by(|a, b| a.0.key().block() == b.0.key().block()) {
            let mut matches = BlockMask::of(in_block.iter().map(|(id, _)| id.key()));
            join.leap(&mut matches);
            if matches.is_empty() {
                continue;
            }
            let mut block = Q::Term::open(join.take(&matches), &matches);
            for in_page in in_block.chunk_by(|a, b| a.0.key().page() == b.0.key().page()) {
                let mut lane = None;
                for &(id, place) in in_page.iter().filter(|(id, _)| matches.contains(id.key())) {
                    let lane = lane.get_or_insert_with(|| block.page(id.key().page()));
                    items[place] = Some(lane.single(id.key().offset()));
                }
            }
        }
        items.into_iter().flatten()
    }

    /// Calls `f` once with each pair of different items, of which the first has the lower id. The
    /// pairs come in ascending order. O(n²): for neighbours, see
    /// [`SpatialIndex`](crate::SpatialIndex).
    ///
    /// ```
    /// #[derive(Clone, Debug, PartialEq)]
    /// struct Force(f32);
    ///
    /// # let mut draft = stillframe::Draft::new();
    /// draft.spawn_batch([0.0_f32, 1.0, 5.0].map(|x| (x, Force(0.0))));
    /// draft.query_mut::<(&f32, &mut Force)>().for_each_pair(|(x, ours), (y, theirs)| {
    ///     ours.0 += *y - *x;
    ///     theirs.0 -= *y - *x;
    /// });
    /// assert!(draft.query::<&Force>().eq(&[Force(6.0), Force(3.0), Force(-9.0)]));
    /// ```
    pub fn for_each_pair(self, mut f: impl FnMut(&mut Q::Item<'w>, &mut Q::Item<'w>)) {
        let mut items = Vec::from_iter(self);
        let mut later = &mut items[..];
        while let Some(first) = later.split_off_first_mut() {
            later.iter_mut().for_each(|second| f(first, second));
        }
    }
}
