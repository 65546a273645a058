//! The ratios at 100,000 entities, as a bar chart in SVG.

use crate::report::{Row, rounded};

const LINE: usize = 20;
/// Where a ratio of 1 lies.
const AXIS: f64 = 620.0;
const PIXELS_PER_DOUBLING: f64 = 45.0;

pub fn svg(rows: &[Row]) -> String {
    let rows: Vec<_> = rows.iter().filter(|row| row.size == 100_000).collect();
    let height = (rows.len() + 3) * LINE;
    let bars: String = rows.iter().zip(2..).map(|(row, line)| bar(row, line * LINE)).collect();
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="840" height="{height}" font-family="sans-serif" font-size="12">
<rect width="100%" height="100%" fill="#fff"/>
<text x="10" y="22" font-weight="bold">Stillframe's time over the best other's, 100,000 entities</text>
<text x="{AXIS}" y="22" text-anchor="middle" fill="#555">← faster   1   slower →</text>
{bars}<path d="M{AXIS} 30V{}" stroke="#333"/>
</svg>
"##,
        height - LINE / 2,
    )
}

fn bar(row: &Row, top: usize) -> String {
    let length = row.ratio.log2().clamp(-4.0, 3.0) * PIXELS_PER_DOUBLING;
    let (colour, anchor, gap) =
        if length > 0.0 { ("#d9822b", "start", 5.0) } else { ("#2b7bba", "end", -5.0) };
    let work = row.work.replace('`', "").replace('&', "&amp;").replace('<', "&lt;");
    format!(
        r#"<text x="10" y="{text}">{work}</text><rect x="{:.1}" y="{top}" width="{:.1}" height="14" fill="{colour}"/><text x="{:.1}" y="{text}" text-anchor="{anchor}">{}</text>
"#,
        AXIS + length.min(0.0),
        length.abs(),
        AXIS + length + gap,
        rounded(row.ratio),
        text = top + 11,
    )
}
