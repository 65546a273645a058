//! Sorting by counting.

/// The positions of items in the order of their buckets, which are below `count`. Those of one
/// bucket keep their order. Linear in the items and the buckets.
///
/// They are `u32`s because fresh memory can cost more than the sorting does.
pub fn order_by_bucket(
    count: usize,
    buckets: impl ExactSizeIterator<Item = usize> + Clone,
) -> Vec<u32> {
    let len = u32::try_from(buckets.len()).expect("fewer than 2³² items");
    let mut starts = vec![0; count];
    let mut order = vec![0; len as usize];
    buckets.clone().for_each(|bucket| starts[bucket] += 1);
    starts.iter_mut().fold(0_u32, |start, it| start + std::mem::replace(it, start));
    for (bucket, position) in buckets.zip(0..len) {
        order[starts[bucket] as usize] = position;
        starts[bucket] += 1;
    }
    order
}
