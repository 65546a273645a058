//! The search for neighbours in the table of a spatial index.

use std::fmt::{self, Debug};

use super::grid::{Block, Grid, Way};
use super::table::{Entry, NODE_LEN, Table};
use crate::id::EntityId;

/// The number of a cell, an entity, and its place.
pub type Point<const N: usize> = Entry<u64, [f64; N]>;

/// The entities of one world by place, from [`SpatialIndex::of`](crate::SpatialIndex::of). It
/// borrows nothing, so the draft that it was made of can be edited meanwhile. Cloning is O(1).
///
/// An entity that lies on the point is found like any other, so one that looks around finds itself.
/// Nothing is near a point that is not finite.
///
/// ```
/// use stillframe::SpatialIndex;
///
/// # let mut draft = stillframe::Draft::new();
/// let ids = draft.spawn_batch([([9.0],), ([1.0],), ([4.0],)]);
/// let places = SpatialIndex::new(5.0, |at: &[f64; 1]| *at).of(&draft);
/// assert_eq!(places.within([0.0], 5.0).count(), 2);
/// assert!(places.nearest([10.0], 2).map(|it| it.id).eq([ids[0], ids[2]]));
/// ```
#[derive(Clone)]
pub struct Neighbours<const N: usize> {
    pub(super) grid: Grid<N>,
    pub(super) table: Table<u64, [f64; N]>,
}

/// An entity that was found near a point.
///
/// ```
/// use stillframe::SpatialIndex;
///
/// # let mut draft = stillframe::Draft::new();
/// draft.spawn(([3.0, 4.0],));
/// let places = SpatialIndex::new(10.0, |at: &[f64; 2]| *at).of(&draft);
/// let found = places.within([0.0, 0.0], 10.0).next().unwrap();
/// assert_eq!((found.offset, found.distance()), ([3.0, 4.0], 5.0));
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Neighbour<const N: usize> {
    /// The entity.
    pub id: EntityId,
    /// The shortest way from the point to it, which may lead round the edge of a wrapping space.
    pub offset: [f64; N],
}

impl<const N: usize> Neighbour<N> {
    /// The length of the offset, to the same bits on every platform.
    pub fn distance(&self) -> f64 {
        let scale = scale_for(self.offset.iter().fold(0.0, |most, x| x.abs().max(most)));
        squared(self.offset, scale).sqrt() / scale
    }
}

impl<const N: usize> Neighbours<N> {
    /// Each entity that is at most `radius` from `point`, once. None is within a radius that is
    /// negative or NaN. It costs the entities in the cells around, and O(log n) for each row of
    /// those cells that has any.
    ///
    /// They come cell by cell, and by id within a cell. That order is the same for equal worlds,
    /// so a sum of floats over it is deterministic.
    ///
    /// ```
    /// use stillframe::SpatialIndex;
    ///
    /// # let mut draft = stillframe::Draft::new();
    /// let ids = draft.spawn_batch([([0.0, 0.0],), ([3.0, 4.0],), ([30.0, 40.0],)]);
    /// let places = SpatialIndex::new(5.0, |at: &[f64; 2]| *at).of(&draft);
    /// let others = places.within([0.0, 0.0], 5.0).filter(|it| it.id != ids[0]);
    /// assert!(others.map(|it| it.id).eq([ids[1]]));
    /// ```
    #[inline]
    pub fn within(&self, point: [f64; N], radius: f64) -> impl Iterator<Item = Neighbour<N>> {
        let place = self.grid.place(point).filter(|_| radius >= 0.0);
        Within { search: place.map(|place| Search::new(self, place, radius)), hits: Hits::NONE }
    }

    /// The `count` entities that are nearest to `point`, or all if there are fewer: by distance,
    /// and then by id. It searches [`within`](Self::within) a cell's width, and doubles that until
    /// it has enough.
    pub fn nearest(&self, point: [f64; N], count: usize) -> impl Iterator<Item = Neighbour<N>> {
        let has_more = self.table.entries_from(self.table.seek(|_, _| false)).nth(count).is_some();
        let mut found = Vec::new();
        let mut radius = if has_more { self.grid.cell } else { f64::INFINITY };
        while found.len() < count {
            found.clear();
            found.extend(self.within(point, radius).map(|it| (it.distance(), it)));
            if radius.is_infinite() {
                break;
            }
            radius =
                if self.grid.is_covered_by(2.0 * radius) { f64::INFINITY } else { 2.0 * radius };
        }
        // A root can round two squares to one, and it is by the squares that `within` cuts.
        let rank = |&(distance, it): &(f64, Neighbour<N>)| {
            (distance.to_bits(), squared(it.offset, scale_for(distance)).to_bits(), it.id)
        };
        if found.len() > count {
            found.select_nth_unstable_by_key(count, rank);
            found.truncate(count);
        }
        found.sort_unstable_by_key(rank);
        found.into_iter().map(|(_, neighbour)| neighbour)
    }
}

/// Unlike `Flatten`, it folds in one place, so that a caller's closure is inlined.
struct Within<'a, const N: usize> {
    search: Option<Search<'a, N>>,
    hits: Hits<'a, N>,
}

impl<const N: usize> Iterator for Within<'_, N> {
    type Item = Neighbour<N>;

    #[inline]
    fn next(&mut self) -> Option<Neighbour<N>> {
        if self.hits.bits == 0 {
            self.hits = self.search.as_mut()?.next_hits()?;
        }
        self.hits.next()
    }

    #[inline]
    fn fold<B, F: FnMut(B, Neighbour<N>) -> B>(self, mut folded: B, mut f: F) -> B {
        let Self { mut search, mut hits } = self;
        loop {
            for neighbour in hits {
                folded = f(folded, neighbour);
            }
            let Some(more) = search.as_mut().and_then(Search::next_hits) else { return folded };
            hits = more;
        }
    }
}

/// Goes through the rows of a block of cells. From the end of each it leaps to the next that the
/// following point could lie in, so empty rows cost nothing.
struct Search<'a, const N: usize> {
    neighbours: &'a Neighbours<N>,
    place: [f64; N],
    scale: f64,
    /// The square of the radius, at that scale.
    most: f64,
    block: Block<N>,
    /// How many points of a row are sure to lie the same way round the space.
    batch: usize,
    /// The rest of a leaf. Empty at the end.
    rest: &'a [Point<N>],
}

impl<'a, const N: usize> Search<'a, N> {
    #[inline]
    fn new(neighbours: &'a Neighbours<N>, place: [f64; N], radius: f64) -> Self {
        let block = neighbours.grid.block(place, radius);
        let batch = if neighbours.grid.is_roomy_for(radius) { NODE_LEN } else { 1 };
        let first = block.row_from(0).map_or(0, |row| *row.start());
        let rest = neighbours.table.seek(|&key, _| key < first);
        let scale = scale_for(radius);
        Self { neighbours, place, scale, most: squared([radius], scale), block, batch, rest }
    }

    /// The next points of which any is within the radius.
    #[inline(never)]
    fn next_hits(&mut self) -> Option<Hits<'a, N>> {
        let Neighbours { grid, table } = self.neighbours;
        let Self { scale, most, .. } = *self;
        loop {
            let mut points = self.rest;
            let (first, last) = self.block.row_from(points.first()?.key)?.into_inner();
            if points[points.len() - 1].key < first {
                points = table.seek(|&key, _| key < first);
            } else if points[0].key < first {
                points = &points[points.partition_point(|it| it.key < first)..];
            }
            let way = grid.way(self.place, points.first()?.value);
            // A branch on the distance would be mispredicted for a third of the points.
            let mut bits = 0;
            let mut tested = 0;
            for point in
                points[..points.len().min(self.batch)].iter().take_while(|it| it.key <= last)
            {
                bits |= u64::from(squared(way.to(point.value), scale) <= most) << tested;
                tested += 1;
            }
            self.rest = match &points[tested..] {
                [] => table.leaf_after(points.last()?),
                rest => rest,
            };
            if bits != 0 {
                return Some(Hits { points, bits, way });
            }
        }
    }
}

/// Some points, with a bit for each that is within the radius.
struct Hits<'a, const N: usize> {
    points: &'a [Point<N>],
    bits: u64,
    way: Way<N>,
}

impl<const N: usize> Hits<'_, N> {
    const NONE: Self = Self { points: &[], bits: 0, way: Way::STRAIGHT };
}

impl<const N: usize> Iterator for Hits<'_, N> {
    type Item = Neighbour<N>;

    #[inline]
    fn next(&mut self) -> Option<Neighbour<N>> {
        let point = self.points.get(self.bits.trailing_zeros() as usize)?;
        self.bits &= self.bits - 1;
        Some(Neighbour { id: point.id, offset: self.way.to(point.value) })
    }
}

#[inline(always)]
fn squared<const N: usize>(offset: [f64; N], scale: f64) -> f64 {
    offset.into_iter().map(|x| (x * scale) * (x * scale)).reduce(|a, b| a + b).unwrap_or(0.0)
}

/// A power of two by which lengths like this one can be squared without overflow or underflow.
#[inline]
fn scale_for(length: f64) -> f64 {
    const LARGE: f64 = f64::from_bits((1023 + 600) << 52);
    match length {
        ..1e-100 => LARGE,
        1e100.. => 1.0 / LARGE,
        _ => 1.0,
    }
}

impl<const N: usize> Debug for Neighbours<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Neighbours<{N}>")
    }
}
