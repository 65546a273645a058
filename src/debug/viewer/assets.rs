//! The files of the page, which are built into the program.

macro_rules! assets {
    ($($name:literal)*) => { &[$((concat!("/", $name), include_str!(concat!("assets/", $name)))),*] };
}

const ASSETS: &[(&str, &str)] = assets!(
    "index.html" "style.css" "vendor/preact.js"
    "main.js" "state.js" "address.js" "api.js" "ticks.js" "reading.js" "series.js" "searches.js" "moves.js"
    "page.js" "controls.js" "canvas.js" "runs.js" "tree.js" "findings.js" "axes.js" "map.js" "plot.js"
    "inspector.js" "steps.js" "timeline.js"
);

/// Its media type and its text.
pub fn asset(path: &str) -> Option<(&'static str, &'static str)> {
    let path = if path == "/" { "/index.html" } else { path };
    let kind = match path.rsplit_once('.')?.1 {
        "html" => "text/html; charset=utf-8",
        "css" => "text/css",
        _ => "text/javascript",
    };
    ASSETS.iter().find(|(name, _)| *name == path).map(|&(_, text)| (kind, text))
}
