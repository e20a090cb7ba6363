//! The fixed limits. Those that an operator can change are in `[limits]`.

use serde_json::Value;
use serde_json::value::RawValue;

use super::json;

const KIB: usize = 1024;

/// An envelope as Outpost sends it, after its escaping.
pub const ENVELOPE_BYTES: usize = 256 * KIB;
pub const MCP_REQUEST_BYTES: usize = 64 * KIB;
/// A request for `server.upstream`, and its answer to a handshake.
pub const PROXIED_REQUEST_BYTES: usize = 4 * 1024 * KIB;
/// Clients cut the text of a longer result, and some keep its cursor.
pub const TOOL_RESULT_BYTES: usize = 40_000;
pub const ARGUMENTS_BYTES: usize = 4 * KIB;
pub const CALLBACK_URL_CHARS: usize = 2048;
pub const EVENT_ID_BYTES: usize = 256;
pub const PRINCIPAL_BYTES: usize = 512;
/// One publish request. It leaves room for indentation and `principals` around a full envelope.
pub const EVENT_REQUEST_BYTES: usize = 1024 * KIB;
/// A payload before `keep`, from a source that takes one so large.
pub const UNTRIMMED_BYTES: usize = 25 * 1024 * KIB;
pub const BATCH_BYTES: usize = 16 * 1024 * KIB;
/// The bodies of all batches under way, and apart from them those of all single events.
pub const PUBLISHING_BYTES: usize = 4 * BATCH_BYTES;
/// The bodies of all webhooks under way that declare at most 1 MiB, and apart from them all others.
pub const USUAL_WEBHOOKS_BYTES: usize = 32 * 1024 * KIB;
pub const LARGE_WEBHOOKS_BYTES: usize = 2 * UNTRIMMED_BYTES;
pub const BATCH_EVENTS: usize = 1000;
pub const JSON_DEPTH: usize = 64;
/// Outpost compares float64s, which tell integers apart only this far.
pub const EXACT_INTEGER: u64 = 1 << 53;

/// An envelope without its name, id and data: keys, the longest timestamp, and a cursor.
const ENVELOPE_FRAME: usize =
    r#"{"eventId":,"name":"","timestamp":"","data":,"cursor":""}"#.len() + 30 + 35;
/// The quoted `eventId` of the draft dialect, which stands in for a shorter one of the publisher's.
const DERIVED_ID: usize = 38;

/// The most that the event takes as Outpost sends it.
pub fn envelope_bytes(name: &str, id: &str, data: &RawValue) -> usize {
    let id_length = json::length_as_sent(&Value::from(id).to_string()).max(DERIVED_ID);
    ENVELOPE_FRAME + id_length + name.len() + json::length_as_sent(data.get())
}
