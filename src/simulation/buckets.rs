//! Sorting by counting.

/// The positions of items in the order of their buckets, which are below `count`. Those of one
/// bucket keep their order. Linear in the items and the buckets.
pub fn order_by_bucket(count: usize, buckets: impl Iterator<Item = usize> + Clone) -> Vec<usize> {
    let mut starts = vec![0; count];
    buckets.clone().for_each(|bucket| starts[bucket] += 1);
    let len = starts.iter_mut().fold(0, |start, it| start + std::mem::replace(it, start));
    let mut order = vec![0; len];
    for (position, bucket) in buckets.enumerate() {
        order[starts[bucket]] = position;
        starts[bucket] += 1;
    }
    order
}
