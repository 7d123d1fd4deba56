/// Drops the white space of valid JSON. Parsing and printing it would also reorder fields and round long numbers.
pub fn compact_json(json: &str) -> String {
    let (mut in_string, mut escaped) = (false, false);
    let mut compact = json.to_owned();
    compact.retain(|character| {
        in_string ^= character == '"' && !escaped;
        escaped = in_string && !escaped && character == '\\';
        in_string || !character.is_ascii_whitespace()
    });
    compact
}
