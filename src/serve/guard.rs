//! Lets in only requests that are addressed to this server, from its own page, with its token.

use super::refusal::{Code, Refusal};
use axum::extract::{Query, Request, State};
use axum::http::{HeaderValue, header};
use axum::middleware::Next;
use axum::response::{Html, IntoResponse, Response};
use std::sync::Arc;
use subtle::ConstantTimeEq;

const OPEN_ROUTE: &str = "/health";

pub struct Guard {
    /// As a browser writes it in `Host`.
    authority: String,
    token: String,
}

impl Guard {
    pub fn new(port: u16) -> std::io::Result<Self> {
        let mut secret = [0; 24];
        getrandom::fill(&mut secret).map_err(|error| std::io::Error::other(error.to_string()))?;
        let authority = if port == 80 { "127.0.0.1".to_owned() } else { format!("127.0.0.1:{port}") };
        Ok(Self { authority, token: secret.map(|byte| format!("{byte:02x}")).concat() })
    }

    pub fn address(&self) -> String {
        format!("http://{}/?token={}", self.authority, self.token)
    }

    fn admit(&self, request: &Request) -> Result<(), Refusal> {
        let values = |name| request.headers().get_all(name).into_iter().map(HeaderValue::as_bytes);
        // Another name for this address may be a web site's, which its owner has pointed here.
        let is_addressed = values(header::HOST).eq([self.authority.as_bytes()])
            && request.uri().authority().is_none_or(|it| *it == *self.authority);
        if !is_addressed {
            return Err(Refusal::new(Code::WrongHost, format!("the Host must be {}", self.authority)));
        }
        let origin = format!("http://{}", self.authority);
        if values(header::ORIGIN).any(|it| it != origin.as_bytes()) {
            return Err(Refusal::new(
                Code::WrongOrigin,
                format!("the Origin must be {origin}, if there is one"),
            ));
        }
        let is_token = |given: &[u8]| bool::from(given.ct_eq(self.token.as_bytes()));
        let is_bearer = |value: &[u8]| {
            value
                .split_at_checked(7)
                .is_some_and(|it| it.0.eq_ignore_ascii_case(b"bearer ") && is_token(it.1))
        };
        let Query(query) = Query::<Vec<(String, String)>>::try_from_uri(request.uri()).unwrap_or_default();
        let has_token = values(header::AUTHORIZATION).any(is_bearer)
            || query.iter().any(|(name, value)| name == "token" && is_token(value.as_bytes()));
        if !has_token && request.uri().path() != OPEN_ROUTE {
            let message = "the token is missing or wrong: use the address that `waveport serve` printed, or send \
                           its token as `Authorization: Bearer TOKEN`";
            return Err(Refusal::new(Code::WrongToken, message));
        }
        Ok(())
    }
}

/// Whether a person has opened the address in a browser.
fn wants_page(request: &Request) -> bool {
    request.headers().get(header::ACCEPT).is_some_and(|kinds| kinds.as_bytes().starts_with(b"text/html"))
}

pub async fn guard(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    let mut response = match guard.admit(&request) {
        Ok(()) => next.run(request).await,
        Err(refusal) if wants_page(&request) => {
            let (head, _) = refusal.into_response().into_parts();
            let challenge =
                head.headers.get(header::WWW_AUTHENTICATE).map(|value| [(header::WWW_AUTHENTICATE, value)]);
            (head.status, challenge, Html(crate::web::refused())).into_response()
        }
        Err(refusal) => refusal.into_response(),
    };
    // The address holds the token, so it must not be kept or passed on.
    let headers = [
        (header::CACHE_CONTROL, "no-store"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::X_FRAME_OPTIONS, "DENY"),
    ];
    response.headers_mut().extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}
