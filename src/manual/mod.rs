//! The manual, whose source is `docs/`. Begin with the [tutorial], and then the [guide].
//!
//! The pictures are only in `docs/`.

/// A page's examples are tested only with the feature that they need. Of two definitions of a link
/// the first counts, so those of `links.md` take the place of the page's own.
macro_rules! pages {
    ($($page:ident $(with $feature:literal)?,)*) => {$(
        #[doc = include_str!("links.md")]
        #[doc = ""]
        #[doc = include_str!(concat!("../../docs/", stringify!($page), ".md"))]
        $(#[cfg(any(not(doctest), feature = $feature))])?
        pub mod $page {}
    )*};
}

pages! {
    tutorial with "live",
    guide,
    scenes,
    time,
    simulation,
    ensembles with "ensemble",
    files with "files",
    editors with "files",
    debugging with "live",
    performance,
    compatibility,
    format,
    architecture,
    glossary,
    testing,
}

#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
struct Readme;
