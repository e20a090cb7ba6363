use std::{
    error::Error,
    io::{self, ErrorKind},
};

/// Outpost's `code` for an attempt that got no HTTP status.
pub fn code(error: &(dyn Error + 'static)) -> &'static str {
    std::iter::successors(Some(error), |error| cause(*error))
        .find_map(known_code)
        .unwrap_or("network_error")
}

/// `source` skips the error that an I/O error wraps.
fn cause<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a (dyn Error + 'static)> {
    match error.downcast_ref::<io::Error>() {
        Some(io) => Some(io.get_ref()?),
        None => error.source(),
    }
}

fn known_code(error: &(dyn Error + 'static)) -> Option<&'static str> {
    if let Some(request) = error.downcast_ref::<reqwest::Error>() {
        return request.is_timeout().then_some("timeout");
    }
    match error.downcast_ref::<io::Error>().map(io::Error::kind) {
        Some(ErrorKind::ConnectionRefused) => Some("connection_refused"),
        Some(ErrorKind::ConnectionReset) => Some("connection_reset"),
        Some(ErrorKind::NetworkUnreachable) => Some("network_unreachable"),
        // How rustls reports a failed handshake.
        Some(ErrorKind::InvalidData) => Some("tls_error"),
        // The connector's error has no public type.
        _ => error
            .to_string()
            .starts_with("dns error")
            .then_some("dns_error"),
    }
}
