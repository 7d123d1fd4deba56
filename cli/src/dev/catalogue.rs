//! What the demo sells.

use outcry_shared::wire::Timestamp;
use serde_json::{Value, json};

pub const GROUP: &str = "demo";

/// Emoji, category, title, currency, starting price in minor units, description.
type Piece = (&'static str, &'static str, &'static str, &'static str, i64, &'static str);

#[rustfmt::skip]
const PIECES: [Piece; 12] = [
    ("🕰️", "Clocks", "Walnut bracket clock, about 1890", "USD", 24_000, "Eight days, striking on a gong."),
    ("📷", "Cameras", "Rangefinder camera with 50 mm lens", "USD", 45_000, "Clear glass and a true shutter."),
    ("🍵", "Ceramics", "Hagi tea bowl with its box", "JPY", 30_000, "A soft pink glaze, finely crackled."),
    ("🎸", "Music", "Sunburst archtop guitar, 1958", "USD", 120_000, "Spruce top, original tuners and honest wear."),
    ("🦪", "Jewellery", "Strand of natural Gulf pearls", "KWD", 350_000, "Sixty-one pearls and a gold clasp."),
    ("🗺️", "Maps", "Hand-coloured chart of the Azores", "EUR", 18_000, "A copper engraving, framed."),
    ("🪑", "Furniture", "Pair of Danish teak armchairs", "USD", 60_000, "Newly covered in moss-green wool."),
    ("🌊", "Prints", "Woodblock print of a winter harbour", "JPY", 48_000, "An early impression with fresh colour."),
    ("🔭", "Science", "Brass library telescope on its stand", "GBP", 32_000, "Two eyepieces and a case."),
    ("🚲", "Cycling", "Italian steel racing bicycle, 1974", "USD", 80_000, "A 56 cm frame in its first paint."),
    ("⛵", "Models", "Teak model of a pearling dhow", "KWD", 95_000, "Plank on frame, fully rigged, 80 cm long."),
    ("♟️", "Games", "Boxwood and ebony chess set", "USD", 15_000, "Weighted pieces with a folding board."),
];

/// The lot for place `slot` of the catalogue. Every third has a reserve.
pub fn lot(id: &str, slot: u32, ends_at: Timestamp) -> Value {
    let (emoji, category, title, currency, price, description) = PIECES[slot as usize % PIECES.len()];
    let title = if slot < PIECES.len() as u32 { title.to_owned() } else { format!("{title} (no. {})", slot + 1) };
    let step = 10_i64.pow((price / 10).ilog10()) / 2;
    let mut lot = json!({
        "id": id, "group": GROUP, "title": title, "currency": currency, "starting_price": price, "ends_at": ends_at,
        "increment": [{ "from": 0, "step": step }, { "from": 2 * price, "step": 2 * step }],
        "soft_close": { "window_seconds": 15, "extend_seconds": 15, "cap_seconds": 120 },
        "metadata": { "emoji": emoji, "category": category, "description": description },
    });
    if slot % 3 == 1 {
        lot["reserve_price"] = (price + 16 * step).into();
    }
    lot
}

/// A lot that stays open and that simulated bidders leave alone, for trying the API.
pub fn practice_lot(id: &str, ends_at: Timestamp) -> Value {
    json!({
        "id": id, "group": GROUP, "title": "Auctioneer's gavel", "currency": "USD", "starting_price": 1000,
        "increment": 100, "ends_at": ends_at,
        "metadata": { "emoji": "🔨", "category": "Practice", "description": "Open for a year, to try the API." },
    })
}

pub fn sale(id: &str, ends_at: Timestamp) -> Value {
    json!({
        "id": id, "title": "Numbered screen print, edition of 40", "currency": "USD", "price": 4500, "stock": 40,
        "per_buyer": 3, "hold_seconds": 30, "ends_at": ends_at,
    })
}
