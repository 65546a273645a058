//! The HTML, CSS and JavaScript of the page, which are compiled into the program.

/// Pairs the URL path of each named file in `assets/` with the file's contents.
macro_rules! assets {
    ($($name:literal)*) => { &[$((concat!("/", $name), include_str!(concat!("assets/", $name)))),*] };
}

const ASSETS: &[(&str, &str)] = assets!(
    "index.html" "style.css" "vendor/preact.js"
    "main.js" "state.js" "address.js" "api.js" "ticks.js" "reading.js" "series.js" "searches.js" "moves.js"
    "page.js" "controls.js" "canvas.js" "runs.js" "tree.js" "findings.js" "axes.js" "map.js" "plot.js"
    "inspector.js" "editor.js" "relations.js" "steps.js" "timeline.js" "costs.js" "progress.js" "values.js"
);

/// The media type and the contents of the file at a URL path.
pub fn asset(path: &str) -> Option<(&'static str, &'static str)> {
    let path = if path == "/" { "/index.html" } else { path };
    let media_type = match path.rsplit_once('.')?.1 {
        "html" => "text/html; charset=utf-8",
        "css" => "text/css",
        _ => "text/javascript",
    };
    ASSETS.iter().find(|(name, _)| *name == path).map(|&(_, text)| (media_type, text))
}
